"""Load the built-in networks, and run them on images of any size."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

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
    is coarser than the image stays so.
    """
    shape = planes.shape[1:]
    margins = [(margin, margin + -side % MULTIPLE) for side in shape]
    padded = np.pad(planes, [(0, 0), *margins], mode="symmetric")
    results = []
    for output in network.run(None, {network.get_inputs()[0].name: padded[None]}):
        step = padded.shape[-1] // output.shape[-1]
        rows, columns = (slice(margin // step, math.ceil((margin + n) / step)) for n in shape)
        results.append(output[0, :, rows, columns])
    return results


def zoomed(shape: Sequence[int], zoom: float) -> Shape:
    """The shape of a plane after a zoom, at least one pixel a side."""
    return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))


def resize(
    plane: Floats,
    shape: Shape,
    kernel: Image.Resampling = Image.Resampling.BICUBIC,
    window: Bounds | None = None,
) -> Floats:
    """A read-only copy of one channel, or of a window on it, at another size, without aliasing.

    The pixels around a window take part, so that resized windows join without a seam.
    """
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


class TileSpan(NamedTuple):
    """A tile's extent along one axis of an image that the network sees resized.

    Attributes:
        own: The image's pixels for which this tile gives the result.
        length: How many resized pixels the network gets.
        source: Where those lie in the image.
        result: Where `own` lies among those.
    """

    own: slice
    length: int
    source: tuple[float, float]
    result: tuple[float, float]


def tile_spans(length: int, resized: int, tile: int, margin: int) -> list[TileSpan]:
    """Cut an axis into tiles of about `tile` resized pixels, with `margin` more on both sides.

    Tiles start at multiples of the networks' stride. So with a margin as wide as a network's
    view, their results are those of one pass over the whole image.
    """
    zoom = resized / length
    count = min(length, max(1, math.ceil((resized - 2 * margin) / tile)))
    spans = []
    for index in range(count):
        start, stop = index * length // count, (index + 1) * length // count
        first = max(int(start * zoom - margin) // MULTIPLE * MULTIPLE, 0)
        last = min(math.ceil((stop * zoom + margin) / MULTIPLE) * MULTIPLE, resized)
        source, result = (first / zoom, last / zoom), (start * zoom - first, stop * zoom - first)
        spans.append(TileSpan(slice(start, stop), last - first, source, result))
    return spans
