"""Saliency maps: the level at which the two ends of each edge join."""

import numpy as np

from napari_hws._kernels import saliency as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.grid import Offset, flat_offset
from napari_hws.core.slabs import SLAB
from napari_hws.core.threads import parallel, spans


def saliency_values(
    leaves: Ints, join_levels: Floats, floor: float, offsets: tuple[Offset, ...]
) -> Floats:
    """One plane of levels for each offset. Edges off the grid or the mask are left undefined."""
    near = _windows(join_levels)
    middle = _windows(near[:: kernel.BLOCK_SIZE, -1].copy())
    tables = near, middle, _doubling_maxima(middle[:: kernel.BLOCK_SIZE, -1])
    flat = leaves.reshape(-1)
    values = np.empty((len(offsets), flat.size), np.float32)
    steps = [flat_offset(offset, leaves.shape) for offset in offsets]

    def fill(span: slice) -> None:
        for plane, step in zip(values, steps, strict=True):
            second = flat[span.start + step : span.stop + step]
            kernel.edge_saliency(flat[span], second, *tables, floor, plane[span][: len(second)])

    parallel(fill, spans(flat.size, SLAB))
    return values.reshape(len(offsets), *leaves.shape)


def _windows(levels: Floats) -> Floats:
    """Column k holds the largest of 2**k levels from each one on."""
    table = np.empty((len(levels), kernel.ROWS), np.float32)
    parallel(
        lambda span: kernel.fill_windows(levels, span.start, table[span]), spans(len(levels), SLAB)
    )
    return table


def _doubling_maxima(blocks: Floats) -> Floats:
    """Row k holds the largest of 2**k blocks from each block on, where that many follow."""
    table = np.empty((len(blocks).bit_length(), len(blocks)), np.float32)
    table[0] = blocks
    for row in range(1, len(table)):
        half, count = 1 << (row - 1), len(blocks) - (1 << row) + 1
        np.maximum(table[row - 1, :count], table[row - 1, half:][:count], out=table[row, :count])
    return table
