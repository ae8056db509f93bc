"""Which objects of one set lie within which of another, such as nuclei within cells."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from napari_hws.core.boxes import relative
from napari_hws.core.progress import checkpoint
from napari_hws.image.view import View
from napari_hws.objects.patches import KeptObject, extents

Objects = Sequence[KeptObject]


def parents_between(first: Objects, second: Objects, view: View) -> dict[KeptObject, KeptObject]:
    """For each object of either set that has one, the larger one that holds more than half of it.

    Of two that are equally large, that of the second set is the parent.
    """
    parents = {}
    for pair in _neighbours(first, second, view) if first and second else ():
        checkpoint()
        child, parent = sorted(pair, key=lambda one: one.n_pixels / prod(one.grid))
        if shared := parent.sampled(child.grid, child.box):
            inside = child.mask[relative(shared[0], child.box)] & shared[1]
            if 2 * np.count_nonzero(inside) > child.n_pixels:
                parents[child] = parent
    return parents


def _neighbours(
    first: Objects, second: Objects, view: View
) -> Iterator[tuple[KeptObject, KeptObject]]:
    """The pairs whose boxes overlap. The larger of two has the other's middle in reach."""
    from scipy.spatial import KDTree

    ends = [extents(own, view.full_shape) for own in (first, second)]
    apart = np.where(np.array(view.roles) == "time", max(view.full_shape) + 1, 1)
    middles = [own.mean(axis=1) * apart for own in ends]
    pairs = set[tuple[int, int]]()
    for own, other in (0, 1), (1, 0):
        reach = np.ptp(ends[own], axis=1).max(axis=1)
        found = KDTree(middles[other]).query_ball_point(middles[own], reach, p=np.inf)
        pairs.update((b, a) if own else (a, b) for a, near in enumerate(found) for b in near)
    a, b = np.array(sorted(pairs), int).reshape(-1, 2).T
    overlaps = ((ends[0][a, 0] < ends[1][b, 1]) & (ends[1][b, 0] < ends[0][a, 1])).all(axis=1)
    return (
        (first[i], second[j])
        for i, j in zip(a[overlaps].tolist(), b[overlaps].tolist(), strict=True)
    )
