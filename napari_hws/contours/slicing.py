"""How the network for microscopy gets to see an image of any size and any number of axes.

The network is 2D, and knows objects at one size. So the image is resized to bring its objects
to that size, a large one is cut into tiles, and a volume into slices across each axis.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_hws.contours.cell_size import NETWORK
from napari_hws.contours.networks import MULTIPLE, run
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.resampling import MAX_READ, Resampling
from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import relative, shape_of, tiled
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.runtime import load
from napari_hws.core.threads import spans

#: A faster, 8-bit copy of the network for volumes, where the mean of three views hides rounding.
ROUNDED_NETWORK = "contours/cells-int8.onnx"
#: The number of maps that the network gives.
N_MAPS = 3
#: A tile is TILE pixels high and twice as wide. It is read with a MARGIN, beyond which pixels have
#: next to no effect on the network's maps.
TILE, MARGIN = 768, 128
#: A tile is up to MAX_THICKNESS slices thick, while that leaves MIN_TILES for the threads.
MAX_THICKNESS, MIN_TILES = 16, 8
#: Small slices go through the network in batches of up to this many pixels.
BATCH_PIXELS = 2**16
#: Slices whose values differ by no more than this are empty.
FLAT = 1e-5


@dataclass(frozen=True)
class Slicing:
    """The slices of an image along two `axes`, after it is resized to the shape `seen`."""

    image_shape: tuple[int, ...]
    axes: tuple[int, int]
    seen: tuple[int, ...]
    #: The size of the network's pixel in image pixels, or None if these are the only slices.
    pixel: tuple[float, ...] | None = None
    is_turned: bool = False  # whether each slice is seen upside down
    network: TunedNetwork | None = None  # None is the built-in one

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of this slicing's maps, which are no finer than the image."""
        return tuple(map(min, self.seen, self.image_shape))

    @cached_property
    def to_image(self) -> Resampling:
        """Resamples the maps to the image's shape. A blur hides the streaks between slices."""
        if self.pixel is None:
            return Resampling(self.shape, self.image_shape)
        sigmas = DETECTION.slice_blur * np.multiply(self.pixel, self.shape) / self.image_shape
        return Resampling(self.shape, self.image_shape, tuple(sigmas))

    @cached_property
    def _from_image(self) -> Resampling:
        """Resamples the image to `seen`. A slice stays as thin as the network's pixel."""
        sigmas = [0 if a in self.axes else side / 2 for a, side in enumerate(self.pixel or ())]
        return Resampling(self.image_shape, self.seen, tuple(sigmas))

    def tile_shape(self, box: Box) -> list[int]:
        """The sides of the tiles into which a box of the maps is cut."""
        sides = list(shape_of(box))
        for axis, longest in zip(self.axes, (TILE, 2 * TILE), strict=True):
            seen = sides[axis] * self.seen[axis] / self.shape[axis]
            if (count := math.ceil((seen - 2 * MARGIN) / longest)) > 1:
                sides[axis] = math.ceil(sides[axis] / count / MULTIPLE) * MULTIPLE
        area = math.prod(sides[axis] * self.seen[axis] // self.shape[axis] for axis in self.axes)
        for axis in set(range(len(sides))) - set(self.axes):
            thickness = min(MAX_THICKNESS, math.ceil(sides[axis] / MIN_TILES), MAX_READ // area)
            sides[axis] = max(1, thickness)
            area *= sides[axis]
        return sides

    def tiles(self, box: Box) -> list[Box]:
        return tiled(box, self.tile_shape(box))

    def predict(self, planes: Any, tile: Box, out: Floats) -> None:
        """Write the maps in a tile to `out`. They equal those of a pass over the whole image."""
        to_maps = Resampling(*(self._in_plane(shape) for shape in (self.seen, self.shape)))
        own, box = self._in_plane(tile), list(tile)
        used = to_maps.source(own)
        for axis, part in zip(self.axes, used, strict=True):
            box[axis] = self._with_margin(part, self.seen[axis])
        resized = self._from_image.read(planes, tuple(box))
        moved = 0, *(axis + 1 for axis in self.axes)
        slices, maps = (np.moveaxis(one, moved, (-3, -2, -1)) for one in (resized, out))
        if slices.ndim == 3:
            slices, maps = slices[None], maps[None]
        inner = relative(used, self._in_plane(box))
        batches = spans(slices.shape[-4], max(1, BATCH_PIXELS // math.prod(slices.shape[-2:])))
        for index, batch in itertools.product(np.ndindex(slices.shape[:-4]), batches):
            checkpoint()
            found = self._run(slices[*index, batch])[..., inner[0], inner[1]]
            maps[*index, batch] = to_maps.apply(found, own)

    def _run(self, slices: Floats) -> Floats:
        if np.ptp(slices, axis=(0, 2, 3)).max() <= FLAT:
            return np.zeros((len(slices), N_MAPS, *slices.shape[2:]), np.float32)
        turn = (-2, -1) if self.is_turned else ()
        built_in = NETWORK if self.pixel is None else ROUNDED_NETWORK
        network = load(built_in) if self.network is None else self.network.session
        return np.flip(run(network, np.flip(slices, turn))[0], turn)

    def _in_plane(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[axis] for axis in self.axes)

    def _with_margin(self, part: slice, length: int) -> slice:
        """`part` with a margin, out to multiples of the network's stride from a slice's start."""
        origin = length if self.is_turned else 0
        start, stop = part.start - MARGIN, part.stop + MARGIN
        start, stop = start - (start - origin) % MULTIPLE, stop + (origin - stop) % MULTIPLE
        return slice(max(start, 0), min(stop, length))


def slicings(shape: tuple[int, ...], spacing: Sequence[float], diameter: float) -> list[Slicing]:
    """The ways to slice an image: one for a plane or thin stack, one for each axis of a volume."""
    pairs = directions(shape, spacing)
    finest = min(spacing[axis] for axes in pairs for axis in axes)
    for_tiny = min(DETECTION.least_seen * finest / diameter, DETECTION.max_tiny_zoom)
    most = max(DETECTION.max_zoom, for_tiny) if len(pairs) == 1 else DETECTION.max_volume_zoom
    pixel = max(diameter / DETECTION.diameter, finest / most)
    zooms = np.minimum(np.divide(spacing, pixel), most * DETECTION.max_anisotropy)
    own_pixel, step = (tuple(1 / zooms), DETECTION.slice_step) if len(pairs) > 1 else (None, 1)

    def seen(axes: tuple[int, int]) -> tuple[int, ...]:
        own = [zoom if axis in axes else min(zoom / step, 1) for axis, zoom in enumerate(zooms)]
        return tuple(max(1, round(length * zoom)) for length, zoom in zip(shape, own, strict=True))

    return [Slicing(shape, axes, seen(axes), own_pixel) for axes in pairs]


def directions(shape: Sequence[int], spacing: Sequence[float]) -> list[tuple[int, int]]:
    """The pairs of axes whose slices show the objects' shapes."""
    ranked = sorted(
        range(len(shape)),
        key=lambda axis: (shape[axis] < DETECTION.min_slices, spacing[axis], -axis),
    )
    others = [
        axis
        for axis in ranked[2:]
        if shape[axis] >= DETECTION.min_slices
        and spacing[axis] <= DETECTION.max_anisotropy * spacing[ranked[0]]
    ]
    return list(itertools.combinations(sorted(ranked[:2] + others), 2))
