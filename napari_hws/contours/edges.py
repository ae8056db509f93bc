"""The two ways to weigh an edge: by how its pixels differ, or by a map of contour strength."""

from collections.abc import Callable

import numpy as np

from napari_hws._kernels import gradients as kernels
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.colour import lab_planes
from napari_hws.core.grid import Box, Offset, flat_offset, neighbour_offsets
from napari_hws.core.slabs import Image, slabs
from napari_hws.core.threads import parallel
from napari_hws.core.weights import EdgeWeights


def channel_distances(channels: Image, connectivity: int, mask: Bools | None) -> EdgeWeights:
    """The Euclidean distance between the two pixels, over any number of channels."""

    def planes(slab: Image) -> Image:
        values = np.ascontiguousarray(np.moveaxis(slab, -1, 0), np.float64)
        return values.reshape(len(values), -1)

    return _distances(channels, planes, connectivity, mask)


def lab_distances(
    rgb: Image, black: float, white: float, connectivity: int, mask: Bools | None
) -> EdgeWeights:
    """The Euclidean distance between the two pixels in CIELAB."""
    return _distances(rgb, lambda slab: lab_planes(slab, black, white), connectivity, mask)


def boundary_weights(strength: Image, connectivity: int, mask: Bools | None) -> EdgeWeights:
    """The mean of the two pixels of a boundary map, which has no channel axis."""

    def mean(first: Box, second: Box, offset: Offset, out: Floats) -> None:
        with np.errstate(invalid="ignore", over="ignore"):  # masked pixels may hold anything
            total = np.add(strength[first], strength[second], dtype=np.result_type(strength, "f4"))
            np.multiply(total, 0.5, out=out)

    return EdgeWeights.between_pixels(strength.shape, mean, connectivity, mask)


def _distances(
    channels: Image, planes_of: Callable[[Image], Image], connectivity: int, mask: Bools | None
) -> EdgeWeights:
    """Convert one slab at a time and weigh its edges while it is in cache."""
    shape = channels.shape[:-1]
    offsets = neighbour_offsets(len(shape), connectivity)
    values = np.empty((len(offsets), *shape), np.float32)

    def fill(rows: slice) -> None:
        planes = planes_of(channels[rows.start : rows.stop + 1])
        for out, offset in zip(values[:, rows], offsets, strict=True):
            kernels.distances(planes, flat_offset(offset, shape), out.reshape(-1))

    parallel(fill, slabs(shape, min_rows=8))
    return EdgeWeights.adopt(values, offsets, mask)
