"""Load the built-in networks, and run them on images of any size."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from napari_hws.core.arrays import Floats

Shape = tuple[int, int]
#: Start and stop along the rows and along the columns. They need not be whole pixels.
Bounds = Sequence[tuple[float, float]]

#: The networks halve their input four times.
MULTIPLE = 16


def run(network: Any, planes: Floats, margin: int = 0) -> list[Floats]:
    """A network's outputs for channels of any size, which are mirrored `margin` pixels outward.

    Each output has its channels first, and covers the image without the margin. An output that
    is coarser than the image stays so. An axis before the channels holds a batch of images.
    """
    shape = planes.shape[-2:]
    margins = [(margin, margin + -side % MULTIPLE) for side in shape]
    batch = planes.reshape(-1, *planes.shape[-3:])
    padded = np.pad(batch, [(0, 0), (0, 0), *margins], mode="symmetric")
    results = []
    for output in network.run(None, {network.get_inputs()[0].name: padded}):
        step = padded.shape[-1] // output.shape[-1]
        rows, columns = (slice(margin // step, math.ceil((margin + n) / step)) for n in shape)
        results.append((output if planes.ndim == 4 else output[0])[..., rows, columns])
    return results


def zoomed(shape: Sequence[int], zoom: float) -> Shape:
    """The shape of a plane after a zoom, at least one pixel a side."""
    return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))


def resize(plane: Floats, shape: Shape, window: Bounds | None = None) -> Floats:
    """A read-only copy of one channel, or of a window on it, at another size, without aliasing.

    The pixels around a window take part, so that resized windows join without a seam.
    """
    kernel = Image.Resampling.BICUBIC
    if window is None:
        return np.asarray(Image.fromarray(plane).resize(shape[::-1], kernel))
    near, inner = [], []
    for (start, stop), old, new in zip(window, plane.shape, shape, strict=True):
        reach = 2 * max((stop - start) / new, 1) + 1  # of the kernel
        first, last = max(int(start - reach), 0), min(math.ceil(stop + reach), old)
        near.append(slice(first, last))
        inner.append((max(start - first, 0), min(stop, last) - first))
    (top, bottom), (left, right) = inner
    part = Image.fromarray(plane[tuple(near)])
    return np.asarray(part.resize(shape[::-1], kernel, (left, top, right, bottom)))
