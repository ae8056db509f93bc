"""Where each region of a hierarchy stands in the drawn tree, and which regions are drawn.

A region is a row of its first and its last leaf. Its place depends on the hierarchy alone, so no
branch moves when strokes or a cut bring others into the drawing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Doubles, Floats, Ints
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import RangeMaxIndex

#: Half of the width is shared equally by this many top regions, and the other half by area.
_N_TOP = 32
#: The drawing has this many evenly spread twigs, and at most so many for regions that matter now.
_N_EVEN, _N_WANTED = 56, 32
#: Depth is the logarithm of the number of regions, to this power. It gives the top more room.
_STRETCH = 0.75


@dataclass(frozen=True, eq=False)
class Branches:
    """The drawn regions, each after its parent. A drawn parent may skip some of the true ones."""

    regions: Ints
    parents: NDArray[np.intp]  # -1 for a root
    levels: Floats
    x: Doubles  # from 0 to 1 across the whole tree
    y: Doubles  # from 0 at the root to 1 at the foot, where every twig ends
    is_twig: NDArray[np.bool_]


class TreeLayout:
    """The places and the areas of a hierarchy's regions."""

    def __init__(self, tree: Hierarchy, index: RangeMaxIndex) -> None:
        self.tree, self.index, self._levels = tree, index, tree.levels
        self._pixels_up_to = np.cumsum(tree.areas) - tree.areas[0]
        ends = np.sort([0, *tree.merges[-(_N_TOP - 1) :], tree.n_leaves])
        self._knots = self._pixels_up_to[ends]
        self._places = (self._knots / self._knots[-1] + np.linspace(0, 1, len(ends))) / 2

    def areas(self, regions: NDArray[Any]) -> NDArray[np.int64]:
        return self._pixels_up_to[regions[..., 1]] - self._pixels_up_to[regions[..., 0] - 1]

    def spans(self, regions: NDArray[Any]) -> Doubles:
        """The left and the right end of each region."""
        return np.interp(self._pixels_up_to[regions - (1, 0)], self._knots, self._places)

    def counts(self, levels: ArrayLike) -> NDArray[np.intp]:
        """The number of regions in the cut at each level."""
        merged = np.searchsorted(self._levels, np.asarray(levels, np.float32), "right")
        return self.tree.n_leaves - merged

    def depths(self, counts: ArrayLike) -> Doubles:
        """The y at which a horizontal cut has this many regions."""
        return (np.log(counts) / np.log(self.tree.n_leaves + 0.5)) ** _STRETCH

    def y_of(self, levels: Floats) -> Doubles:
        """The y of the merges at these levels."""
        return self.depths(self.counts(levels) + 0.5)

    def branches(self, view: tuple[float, float], wanted: Ints) -> Branches:
        """The tree that joins some leaves within a span of x. The largest `wanted` regions show."""
        spans, joins = self.spans(wanted), self.tree.join_levels
        wanted = wanted[(spans[:, 1] > view[0]) & (spans[:, 0] < view[1])]
        if len(wanted) > _N_WANTED:
            wanted = wanted[np.argpartition(-self.areas(wanted), _N_WANTED)[:_N_WANTED]]
        first, last = wanted.T
        siblings = np.where(joins[first - 1] <= joins[last], first - 1, last + 1)
        even = np.interp(np.linspace(*view, 2 * _N_EVEN + 1)[1::2], self._places, self._knots)
        leaves = np.concatenate(
            [self._pixels_up_to.searchsorted(even.astype(int) + 1), first, last, siblings]
        )
        leaves = np.unique(leaves.clip(1, self.tree.n_leaves))

        gaps = self.index.levels_between(np.column_stack([leaves[:-1], leaves[1:]]))
        around = np.pad(gaps, 1, constant_values=np.inf)
        twigs = self.index.regions_below(leaves, np.minimum(around[:-1], around[1:]))
        merges = self.index.regions_at(leaves[:-1][gaps < np.inf], gaps[gaps < np.inf])
        regions = np.unique(np.concatenate([twigs, merges]) * (1, -1), axis=0) * (1, -1)
        parents, levels = _parents(regions), self.index.levels_between(regions)
        is_twig = ~np.isin(np.arange(len(regions)), parents)
        x, y = self.spans(regions).clip(*view).mean(axis=1), np.where(is_twig, 1, self.y_of(levels))
        return Branches(regions.astype(np.int32), parents, levels, x, y, is_twig)


def _parents(regions: NDArray[Any]) -> NDArray[np.intp]:
    """For each region, the last one before it that holds it, or -1."""
    lasts, parents, holders = regions[:, 1].tolist(), [], [-1]
    for index, last in enumerate(lasts):
        while holders[-1] >= 0 and lasts[holders[-1]] < last:
            holders.pop()
        parents.append(holders[-1])
        holders.append(index)
    return np.array(parents, np.intp)
