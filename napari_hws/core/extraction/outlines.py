"""Tell from the strength of its outline whether an object runs into the image's border.

The candidates are nested: the regions around the strokes that hold no background stroke and
ever more of the border. The one whose outline has the highest mean weight wins, handicapped by
the share of the border that it takes. All this is judged on a coarse cut, so it is quick.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools, Ints
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT


@dataclass(frozen=True)
class BorderParameters:
    """The tuned numbers of Algorithm 1's automatic border, each with the case that needs it."""

    #: A side stops counting once a stroke comes within this share of the image's length of it.
    #: Case: a stroke that stops just short of the sides.
    near_share: float = 0.02
    #: A candidate's outline strength is divided by 1 + this many times its share of the border.
    #: Case: a bar from one side to the other.
    handicap: float = 2
    #: There is no handicap if background strokes leave the object at most this share of the border.
    #: Case: background strokes that fence the border off.
    fenced_share: float = 0.3
    #: No candidate takes more than this share of the border. Case: one strong edge.
    max_share: float = 0.6
    #: To limit the cost, the coarse cut has this many regions, and its boundaries are measured on
    #: evenly spaced lines that hold about `n_samples` pixels.
    n_regions: int = 300
    n_samples: int = 1 << 19


BORDER = BorderParameters()


class Outlines:
    """The top of a hierarchy, with each region's boundaries, border pixels and markers."""

    def __init__(self, tree: Hierarchy, sides: list[Ints]) -> None:
        regions = min(tree.count_at(tree.level_for(BORDER.n_regions)), BORDER.n_regions)
        kept = tree.merges[tree.n_leaves - regions :]
        self._lacks_contrast = tree.weights.are_levels
        self._cuts = np.sort(kept)
        self._count = len(kept) + 1
        self._nodes = _ranges(np.searchsorted(self._cuts, kept), tree.join_levels[kept])
        self._boundaries = self._measure_boundaries(tree)
        self._border = np.array([self._tally(leaves) for leaves in sides]).reshape(-1, self._count)
        self._object, self._background = np.zeros((2, self._count))
        self._best: tuple[bytes, Bools] = b"", np.zeros(0, bool)

    def region_of(self, leaves: Ints) -> NDArray[np.intp]:
        """The coarse region, from 0, of each leaf."""
        return np.searchsorted(self._cuts, leaves)

    def record_change(self, leaves: Ints, old: NDArray[Any], new: NDArray[Any]) -> None:
        """Note that one pixel in each of these leaves went from an old marker to a new one."""
        for sign, markers in ((-1, old), (1, new)):
            if markers.any():
                self._object += sign * self._tally(leaves[markers >= FIRST_OBJECT])
                self._background += sign * self._tally(leaves[markers == BACKGROUND])

    def best_object(self, counting: Bools) -> Bools:
        """The coarse regions of the best candidate, given which sides of the border count."""
        key = np.concatenate([counting, self._object > 0, self._background > 0]).tobytes()
        if key != self._best[0]:  # most moves of the brush stay within regions that it has marked
            self._best = key, self._find_best_object(counting)
        return self._best[1]

    def _find_best_object(self, counting: Bools) -> Bools:
        shares = self._border[counting].sum(axis=0) / max(self._border.sum(), 1)
        free = (self._sums(self._object) > 0) & (self._sums(self._background) == 0)
        needed = np.full(self._count, np.inf)  # the least share of a candidate that holds it
        for (start, stop), share in zip(self._nodes[free], self._sums(shares)[free], strict=True):
            needed[start:stop] = share
        handicap = BORDER.handicap * (shares[needed < np.inf].sum() > BORDER.fenced_share)
        limits = np.unique(needed[needed <= BORDER.max_share])
        if self._lacks_contrast and handicap:  # no outline says to go beyond the first candidate
            limits = limits[:1]
        if not len(limits):
            return np.zeros(self._count, bool)
        inside = needed <= limits[:, None]
        first, second, totals, lengths = self._boundaries
        outlines = inside[:, first] != inside[:, second]
        strengths = (outlines * totals).sum(axis=1) / (outlines * lengths).sum(axis=1).clip(1)
        return inside[np.argmax(strengths / (1 + handicap * limits))]

    def _tally(self, leaves: Ints) -> NDArray[np.intp]:
        return np.bincount(self.region_of(leaves), minlength=self._count)

    def _sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """The sum over each node's regions."""
        running = np.append(0, values.cumsum())
        return running[self._nodes[:, 1]] - running[self._nodes[:, 0]]

    def _measure_boundaries(self, tree: Hierarchy) -> tuple[NDArray[Any], ...]:
        """The two regions, total weight above the lowest, and length of each boundary."""
        ndim = len(tree.shape)
        stride = math.ceil((tree.leaves.size / BORDER.n_samples) ** (1 / max(ndim - 1, 1)))
        table = np.repeat(
            np.arange(self._count, dtype=np.int32), np.diff([-1, *self._cuts, tree.n_leaves])
        )
        totals, lengths = np.zeros((2, self._count**2))
        lowest = math.inf
        for axis in range(ndim):
            lines = tuple(
                slice(None, None, 1 if other == axis else stride) for other in range(ndim)
            )
            regions = np.moveaxis(table[tree.leaves[lines]], axis, 0)
            weights = np.moveaxis(tree.weights.along(axis)[lines], axis, 0)
            crossing = (regions[:-1] != regions[1:]) & (weights < np.inf)
            pairs = regions[:-1][crossing] * self._count + regions[1:][crossing]
            totals += np.bincount(pairs, weights[crossing], len(totals))
            lengths += np.bincount(pairs, minlength=len(totals))
            lowest = min(lowest, weights.min(initial=np.inf))
        pairs = np.flatnonzero(lengths)
        return *divmod(pairs, self._count), totals[pairs] - lowest * lengths[pairs], lengths[pairs]


def _ranges(merges: NDArray[np.intp], levels: NDArray[Any]) -> NDArray[np.intp]:
    """Each node as a start and a stop of regions, parents first.

    Merge i joins regions `merges[i]` and `merges[i] + 1` at `levels[i]`. Merges at one level are
    one node, and nothing joins two islands.
    """
    join_levels = np.full(len(merges) + 2, np.inf)  # entry i lies between regions i - 1 and i
    join_levels[merges + 1] = levels
    nodes = [np.arange(len(merges) + 1)[:, None] + np.arange(2)]
    for merge, level in zip(merges[levels < np.inf], levels, strict=False):
        apart = np.flatnonzero(join_levels > level)
        after = np.searchsorted(apart, merge + 1)
        nodes.append(apart[None, after - 1 : after + 1])
    return np.concatenate(nodes)[::-1]
