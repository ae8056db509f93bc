"""The implicit grid graph: an edge is a pixel and an offset to one of its neighbours."""

import itertools
import math

from napari_hws.core.arrays import whole_number
from napari_hws.core.errors import InputError

Offset = tuple[int, ...]
Box = tuple[slice, ...]

#: Kernels number pixels and tree nodes (two for each pixel) with 32-bit integers.
MAX_PIXELS = 1 << 30
#: Kernels number a pixel's edges with 8 bits.
MAX_OFFSETS = 127


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a grid that has no pixels, or more than the kernels can number."""
    if not shape:
        raise InputError("The image is a single number: it needs at least one axis.")
    if 0 in shape:
        raise InputError(f"The image is empty: its shape is {shape}.")
    if math.prod(shape) > MAX_PIXELS:
        raise InputError(
            f"The image has {math.prod(shape):,} pixels and the limit is {MAX_PIXELS:,}. "
            "Crop it, or use a coarser level."
        )


def neighbour_offsets(ndim: int, connectivity: int = 1) -> tuple[Offset, ...]:
    """One offset for each direction of edge: the axes in order, then the diagonals.

    As in scikit-image, neighbours differ along at most `connectivity` axes.
    """
    connectivity = whole_number(f"Connectivity in {ndim}D", connectivity, 1, ndim)
    reaches = range(1, connectivity + 1)
    if sum(math.comb(ndim, reach) << (reach - 1) for reach in reaches) > MAX_OFFSETS:
        raise InputError(
            f"Connectivity {connectivity} gives a pixel more than {2 * MAX_OFFSETS} neighbours "
            f"in {ndim} dimensions. Choose a lower one."
        )
    return tuple(
        tuple(dict(zip(axes, (1, *signs), strict=True)).get(axis, 0) for axis in range(ndim))
        for reach in reaches
        for axes in itertools.combinations(range(ndim), reach)
        for signs in itertools.product((1, -1), repeat=reach - 1)
    )


def edge_slices(offset: Offset) -> tuple[Box, Box]:
    """Slices of an image that give the first and the second ends of the edges along `offset`."""

    def ends(step: int) -> slice:
        return slice(None, -step) if step > 0 else slice(-step or None, None)

    return tuple(ends(step) for step in offset), tuple(ends(-step) for step in offset)


def flat_offset(offset: Offset, shape: tuple[int, ...]) -> int:
    """The offset in the flattened image, or 0 if the grid is too thin to have such an edge."""
    if any(step and length == 1 for step, length in zip(offset, shape, strict=True)):
        return 0
    return sum(step * math.prod(shape[axis + 1 :]) for axis, step in enumerate(offset))
