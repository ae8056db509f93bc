"""Algorithm 1, kept up to date stroke by stroke."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Ints
from napari_hws.core.extraction.leaf_pixels import LeafPixels
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import LabelRanges, RangeMaxIndex
from napari_hws.core.markers import FIRST_OBJECT, FlatIndices, Markers


class MarkedLeaves:
    """The sorted pairs of a leaf and a marker painted in it, as `leaves` and `owners`."""

    def __init__(self) -> None:
        self._pairs, self._counts = np.empty((2, 0), np.int64)
        self.leaves, self.owners = np.empty((2, 0), np.int32)

    def record_change(self, leaves: Ints, old: NDArray[Any], new: NDArray[Any]) -> None:
        """Note that one pixel in each of these leaves went from an old marker to a new one."""
        pairs, counts = self._pairs, self._counts
        for sign, markers in ((1, new), (-1, old)):
            if not markers.any():  # as when a stroke covers no earlier one
                continue
            keys = (leaves.astype(np.int64) << 32 | markers)[markers > 0]
            keys, pixels = np.unique(keys, return_counts=True)
            at = np.searchsorted(pairs, keys)
            fresh = at == np.searchsorted(pairs, keys, side="right")
            counts[at[~fresh]] += sign * pixels[~fresh]
            if fresh.any():
                pairs = np.insert(pairs, at[fresh], keys[fresh])
                counts = np.insert(counts, at[fresh], pixels[fresh])
        if not counts.all():
            pairs, counts = pairs[counts > 0], counts[counts > 0]
        if pairs is not self._pairs:
            self._pairs, self._counts = pairs, counts
            self.leaves, self.owners = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


class Algorithm1:
    """Each object is the union of the regions that hold its marker and no other."""

    def __init__(self, tree: Hierarchy) -> None:
        self._tree = tree
        self._index, self._pixels = RangeMaxIndex(tree.join_levels), LeafPixels(tree)
        self._marked, self._ranges = MarkedLeaves(), LabelRanges()
        self.stuck = False

    def update(
        self, markers: Markers, changed: FlatIndices, border: Ints, labels: NDArray[Any]
    ) -> Box | None:
        """Bring `labels` up to date, with the sorted leaves of `border` as background."""
        touched, new = self._tree.leaves.reshape(-1)[changed], markers.flat[changed]
        marked = self._marked
        marked.record_change(touched, markers.replaced, new)
        ranges = self._index.label_ranges(marked.leaves, marked.owners, border)
        changes = ranges.changes_from(self._ranges, self._tree.n_leaves)
        self._ranges = ranges
        self.stuck = bool(markers.objects) and not len(ranges.rows)

        first, last = self._pixels.paint(changes.rows, labels)
        # A painted pixel is a region too: it keeps its label in a leaf that no object takes.
        self._pixels.paint_markers(changes.freed(marked.leaves), markers, labels)
        labels.reshape(-1)[changed] = np.where(new >= FIRST_OBJECT, new, ranges.owners_of(touched))

        if last < 0:  # no region has changed its owner
            index = np.unravel_index(changed, labels.shape)
            return tuple(slice(int(a.min()), int(a.max()) + 1) for a in index if a.size) or None
        first, last = int(changed.min(initial=first)), int(changed.max(initial=last))
        row = math.prod(labels.shape[1:])
        return (slice(first // row, last // row + 1), *(slice(0, n) for n in labels.shape[1:]))
