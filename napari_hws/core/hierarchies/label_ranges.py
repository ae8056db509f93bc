"""Searches for regions as ranges of leaves, such as those that Algorithm 1 gives to a marker."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from napari_hws._kernels import label_ranges as kernel
from napari_hws.core.arrays import Floats, Ints


@dataclass(frozen=True)
class LabelRanges:
    """Sorted, disjoint rows of first leaf, leaf after the last, and the marker that owns them."""

    rows: Ints = field(default_factory=lambda: np.empty((0, 3), np.int32))

    def table(self, n_leaves: int) -> Ints:
        """Each leaf's owner, or 0."""
        table = np.zeros(n_leaves + 1, np.int32)
        kernel.fill_ranges(self.rows, table)
        return table

    def owners_of(self, leaves: Ints) -> Ints:
        """The owner of each of these leaves, or 0."""
        if not len(self.rows):
            return np.zeros_like(leaves)
        rows = self.rows[np.searchsorted(self.rows[:, 0], leaves, side="right") - 1]
        return rows[:, 2] * ((rows[:, 0] <= leaves) & (leaves < rows[:, 1]))

    def freed(self, leaves: Ints) -> Ints:
        """The sorted `leaves` that lie in a range with no owner."""
        bounds = np.searchsorted(leaves, self.rows[self.rows[:, 2] == 0, :2])
        counts = bounds[:, 1] - bounds[:, 0]
        return leaves[np.repeat(bounds[:, 1] - counts.cumsum(), counts) + np.arange(counts.sum())]

    def changes_from(self, old: "LabelRanges", n_leaves: int) -> "LabelRanges":
        """The ranges whose owner differs from that in `old`, with the new owner or 0."""
        out = np.empty((2 * (len(old.rows) + len(self.rows)), 3), np.int32)
        return LabelRanges(out[: kernel.compare_ranges(old.rows, self.rows, n_leaves + 1, out)])


class RangeMaxIndex:
    """A hierarchy's join levels with tiers of maxima, to search ranges in logarithmic time."""

    def __init__(self, join_levels: Floats) -> None:
        sizes = [-(-len(join_levels) // kernel.FAN_OUT)]
        while sizes[-1] > 1:
            sizes.append(-(-sizes[-1] // kernel.FAN_OUT))
        starts, upper = np.cumsum([0, *sizes[:-1]], dtype=np.int64), np.empty(sum(sizes), "f4")
        self._tiers, below = (join_levels, upper, starts), join_levels
        for tier in np.split(upper, starts[1:]):
            kernel.fill_tier(below, tier)
            below = tier

    def levels_between(self, pairs: ArrayLike) -> Floats:
        """The level at which each sorted pair of leaves joins, or -infinity for a single leaf."""
        pairs = np.ascontiguousarray(pairs, np.int32)
        out = np.empty(len(pairs), np.float32)
        kernel.levels_between(*self._tiers, pairs, out)
        return out

    def regions_below(self, leaves: ArrayLike, levels: ArrayLike) -> Ints:
        """The first and the last leaf of the largest region around each leaf below its level."""
        leaves = np.ascontiguousarray(leaves, np.int32)
        out = np.empty((len(leaves), 2), np.int32)
        kernel.regions_below(*self._tiers, leaves, np.full(len(leaves), levels, np.float32), out)
        return out

    def regions_at(self, leaves: ArrayLike, levels: ArrayLike) -> Ints:
        """As `regions_below`, but with the merges at those levels made. Islands stay apart."""
        return self.regions_below(leaves, np.nextafter(np.asarray(levels, "f4"), np.float32("inf")))

    def chain(self, leaf: int) -> Ints:
        """The first and the last leaf of each region that holds a leaf, from it to its island."""
        out = np.empty((len(self._tiers[0]), 2), np.int32)
        return out[: kernel.list_chain(*self._tiers, leaf, out)].copy()

    def label_ranges(self, marked: Ints, owners: Ints, blocked: Ints) -> LabelRanges:
        """The largest region around each sorted `marked` leaf that holds no other owner's leaf.

        Owners below 2, and the sorted `blocked` leaves, limit those regions but get none.
        """
        out = np.empty((len(marked), 3), np.int32)
        count = kernel.label_ranges(*self._tiers, marked, owners, blocked, out)
        return LabelRanges(out[:count])
