"""The network for microscopy with other weights, which are written into a copy of its own file."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from napari_hws.contours.cell_size import NETWORK
from napari_hws.contours.parameters import DETECTION
from napari_hws.core.arrays import Floats
from napari_hws.core.runtime import load, packaged, start

#: The gradient of the network's loss, which training/cells/gradient.py derives from the network.
GRADIENT = "contours/cells-gradient.onnx"
#: The type in which tuned weights are held, as most of the built-in ones are.
WEIGHT_TYPE = np.dtype("<f2")
#: Diameters that differ by less than this factor are taken for one, as estimates scatter.
SAME_SIZE = 1.5


class Tensor(NamedTuple):
    """Where some weights lie in the network's file."""

    offset: int
    dtype: str
    size: int

    def within(self, network: bytes | bytearray) -> np.ndarray:
        """A view of these weights in the bytes of the file."""
        return np.frombuffer(network, self.dtype, self.size, self.offset)


@cache
def tensors() -> list[Tensor]:
    """The weights that are tuned, in the order that they have in one vector."""
    return [Tensor(*one) for one in json.loads(_metadata("tensors"))]


def network_checksum() -> str:
    """The SHA-256 of the built-in network that the gradient was derived from."""
    return _metadata("network")


def _metadata(name: str) -> str:
    return str(load(GRADIENT).get_modelmeta().custom_metadata_map[name])


def built_in_weights() -> list[Floats]:
    """The built-in values of each of the `tensors`."""
    network = packaged(NETWORK)
    return [tensor.within(network).astype(np.float32) for tensor in tensors()]


@dataclass(frozen=True)
class TunedNetwork:
    """Weights, and the size of the objects that they were tuned on.

    Attributes:
        weights: All `tensors` in one vector of WEIGHT_TYPE.
        diameter: That of a typical object, in pixels.
        pixel_size: The finest spacing of the images. 1 states no size.
        size_ratio: The labelled objects' diameter over the one that `find_diameter` gave, or None
            if that was too far off to be of use.
        level: That at which the hierarchy is cut into objects.
    """

    weights: bytes = field(repr=False)
    diameter: float
    pixel_size: float = 1.0
    size_ratio: float | None = None
    level: float = DETECTION.level

    @property
    def session(self) -> Any:
        """The network, ready to run."""
        return _session(self.weights)


def diameter_for(
    network: TunedNetwork | None, pixel_size: float, estimate: Callable[[], float]
) -> float:
    """The objects' diameter in an image, for which `estimate` gives that of `find_diameter`.

    A tuned network keeps its own, unless the objects clearly differ.
    """
    if network is None:
        return estimate()
    is_calibrated = 1 not in (pixel_size, network.pixel_size)
    learned = network.diameter * (network.pixel_size if is_calibrated else pixel_size)
    if network.size_ratio is None:
        return learned
    return usual_or_own(learned, network.size_ratio * estimate())


def finest_spacing(shape: Sequence[int], spacing: Sequence[float]) -> float:
    """The finest spacing among the axes that are longer than one pixel."""
    return min([step for step, length in zip(spacing, shape, strict=True) if length > 1] or spacing)


def usual_or_own(usual: float, own: float) -> float:
    """The usual diameter, unless an image's own differs clearly from it."""
    return own if abs(math.log(own / usual)) > math.log(SAME_SIZE) else usual


@lru_cache(2)
def _session(weights: bytes) -> Any:
    network, rest = bytearray(packaged(NETWORK)), np.frombuffer(weights, WEIGHT_TYPE)
    for tensor in tensors():
        tensor.within(network)[:], rest = rest[: tensor.size], rest[tensor.size :]
    return start(bytes(network))
