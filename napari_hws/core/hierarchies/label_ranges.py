"""The regions that Algorithm 1 gives to each marker, as ranges of leaves."""

from dataclasses import dataclass, field

import numpy as np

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
        self._join_levels = join_levels
        sizes = [-(-len(join_levels) // kernel.FAN_OUT)]
        while sizes[-1] > 1:
            sizes.append(-(-sizes[-1] // kernel.FAN_OUT))
        self._starts = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        self._upper = np.empty(sum(sizes), np.float32)
        below = join_levels
        for tier in np.split(self._upper, self._starts[1:]):
            kernel.fill_tier(below, tier)
            below = tier

    def label_ranges(self, marked: Ints, owners: Ints, blocked: Ints) -> LabelRanges:
        """The largest region around each sorted `marked` leaf that holds no other owner's leaf.

        Owners below 2, and the sorted `blocked` leaves, limit those regions but get none.
        """
        out = np.empty((len(marked), 3), np.int32)
        count = kernel.label_ranges(
            self._join_levels, self._upper, self._starts, marked, owners, blocked, out
        )
        return LabelRanges(out[:count])
