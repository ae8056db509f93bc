"""What Algorithm 1 makes of each region of a hierarchy, for those who want to see why.

Its first pass gives a region the marker that it holds, or `SEVERAL`, which the paper calls
background. Its second pass gives each region that is still `UNMARKED` the label of its parent.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.extraction.algorithm1 import MarkedLeaves
from napari_hws.core.extraction.border import BorderMode, ImageBorder
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import LabelRanges, RangeMaxIndex
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, SEVERAL, UNMARKED, Markers


@dataclass(frozen=True, eq=False)
class MarkedTree:
    """A hierarchy with markers. A region is a row of its first and its last leaf."""

    index: RangeMaxIndex
    leaves: Ints  # the marked leaves in order, each once for every marker in it
    owners: Ints  # those markers
    border: Ints  # the leaves among them that the image's border marks as background

    @cached_property
    def largest(self) -> LabelRanges:
        """The largest regions that hold just one marker. An object is the union of its own."""
        # The search passes over the background, so meanwhile all markers are numbered as objects.
        numbers = distinct(self.owners)
        ranks = (np.searchsorted(numbers, self.owners) + FIRST_OBJECT).astype(np.int32)
        rows = self.index.label_ranges(self.leaves, ranks, self.border[:0]).rows
        rows[:, 2] = numbers[rows[:, 2] - FIRST_OBJECT]
        return LabelRanges(rows)

    def first_pass(self, regions: Ints) -> Ints:
        """Each region's marker, or UNMARKED, or SEVERAL."""
        start = np.searchsorted(self.leaves, regions[:, 0])
        stop = np.searchsorted(self.leaves, regions[:, 1], "right")
        labels, is_marked = np.full(len(regions), UNMARKED, np.int32), start < stop
        start, last = start[is_marked], stop[is_marked] - 1
        labels[is_marked] = np.where(
            self._run[start] == self._run[last], self.owners[start], SEVERAL
        )
        return labels

    def second_pass(self, regions: Ints) -> Ints:
        """Each region's label in the end. Only an island without a marker stays UNMARKED."""
        labels = self.first_pass(regions)
        firsts = regions[labels == UNMARKED, 0]
        owners = self.largest.owners_of(firsts)
        islands = self.first_pass(self.index.regions_below(firsts, np.inf))
        labels[labels == UNMARKED] = np.where(owners > 0, owners, islands)
        return labels

    def marked_regions(self, level: float) -> Ints:
        """The regions of the horizontal cut at a level that hold a marker, in order."""
        regions = self.index.regions_at(self.leaves, level)
        return regions[np.diff(regions[:, 0], prepend=0) > 0]

    @cached_property
    def _run(self) -> NDArray[np.intp]:
        """A number that rises wherever a marked leaf has another owner than the one before."""
        return np.cumsum(np.diff(self.owners, prepend=0) != 0)


class TreeMarker:
    """Keeps a `MarkedTree` up to date, at a cost that follows what a stroke changes."""

    def __init__(self, tree: Hierarchy) -> None:
        self._tree, self.index = tree, RangeMaxIndex(tree.join_levels)
        self._markers, self._marked = Markers(tree.shape, tree.mask), MarkedLeaves()
        self.border = ImageBorder(tree)

    def update(self, markers: NDArray[Any], box: Box | None, frame: BorderMode) -> MarkedTree:
        """Take in the markers within a box, or all of them. See `LiveSegmentation`."""
        own, marked = self._markers, self._marked
        changed = own.update(markers, box)
        marked.record_change(
            self._tree.leaves.reshape(-1)[changed], own.replaced, own.flat[changed]
        )
        border = self.border.leaves(frame, own, changed)
        at = np.searchsorted(marked.leaves, border)
        leaves, owners = (
            np.insert(marked.leaves, at, border),
            np.insert(marked.owners, at, BACKGROUND),
        )
        return MarkedTree(self.index, leaves, owners, border)
