"""Which objects of one set lie within which of another, such as nuclei within cells."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import prod

import numpy as np

from napari_hws.core.progress import checkpoint
from napari_hws.image.view import View
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject

Objects = Sequence[KeptObject]


def parents_among(
    children: Objects, others: Objects, view: View, *, may_tie: bool
) -> dict[KeptObject, KeptObject]:
    """For each object that has one, the larger object that holds more than half of it.

    With `may_tie`, one of the same size will do.
    """
    view, times, parents = view.uncropped, view.axes("time"), {}
    frames: dict[tuple[int, ...], dict[int, KeptObject]] = defaultdict(dict)
    for one in others:
        frames[tuple(one.corner[axis] for axis in times)][one.number] = one

    @cache
    def labels(grid: tuple[int, ...], at: tuple[int, ...]) -> LazyLabels:
        return LazyLabels(view.on_grid(grid), frames[at].values(), all_times=True)

    for child in children if others else ():
        checkpoint()
        at, box, mask = next(child.pieces(view.on_grid(child.grid)))
        numbers, counts = np.unique(
            labels(child.grid, at).read_at(at, box)[mask], return_counts=True
        )
        parent = frames[at].get(int(numbers[counts.argmax()]))
        if parent and 2 * counts.max() > counts.sum():
            own, its = (one.n_pixels / prod(one.grid) for one in (child, parent))
            if its > own or (may_tie and its == own):
                parents[child] = parent
    return parents
