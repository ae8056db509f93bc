"""Draw the edges of a grid between its pixels."""

from collections.abc import Sequence

import numpy as np

from napari_hws.core.arrays import Floats
from napari_hws.core.slabs import slabs
from napari_hws.core.threads import parallel

#: The fewest rows of a slab. Neighbouring slabs both compute the row between them.
MIN_ROWS = 4


def interpixel_image(axes: Sequence[Floats]) -> Floats:
    """The picture of `EdgeWeights.to_image`, from the weights along each axis."""
    shape = (len(axes[0]) + 1, *axes[0].shape[1:])
    picture = np.zeros([2 * length - 1 for length in shape], np.float32)

    def draw(rows: slice) -> None:
        # The cells that are odd along the same axes make one array, which is computed whole.
        cells: dict[tuple[int, ...], Floats] = {}
        for odd in sorted(np.ndindex((2,) * len(axes)), key=sum)[1:]:
            along = np.flatnonzero(odd)
            if len(along) == 1:
                edges = axes[along[0]][rows.start : rows.stop + 1 - odd[0]]
                cells[odd] = np.where(edges < np.inf, edges, 0)
            else:  # the neighbours along any two axes touch all the edges that meet here
                cells[odd] = np.maximum(*(_between(cells, odd, axis) for axis in along[:2]))
            slab = picture[2 * rows.start : 2 * rows.stop]
            out = slab[tuple(slice(start, None, 2) for start in odd)]
            out[...] = cells[odd][: len(out)]

    parallel(draw, slabs(shape, MIN_ROWS))
    return picture


def _between(cells: dict[tuple[int, ...], Floats], odd: tuple[int, ...], axis: int) -> Floats:
    """For the cells that are `odd`, the larger of their two neighbours along an axis."""
    beside, before = cells[(*odd[:axis], 0, *odd[axis + 1 :])], (slice(None),) * axis
    return np.maximum(beside[(*before, slice(-1))], beside[(*before, slice(1, None))])
