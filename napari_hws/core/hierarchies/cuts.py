"""A cut of a hierarchy, horizontal or not, and the ways to change it one region at a time."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from napari_hws.core.arrays import Bools, Ints
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy


class Region(NamedTuple):
    """A region of a hierarchy, as its first and its last leaf."""

    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Cut:
    """A partition into regions of a hierarchy. `level` is None unless the cut is horizontal.

    `table` holds each leaf's label, after a 0 for the outside of the mask. Labels rise from 1 in
    steps of one. `title` tells the user where the cut comes from, unless it is a plain cut of the
    working hierarchy, and `by_hand` whether they split or merged regions in it.
    """

    hierarchy: Hierarchy
    table: Ints
    level: float | None = None
    title: str = ""
    by_hand: bool = False

    @classmethod
    def horizontal(cls, tree: Hierarchy, level: float, title: str = "") -> Self:
        """The cut that makes every merge up to `level`."""
        return cls(tree, tree.cut_table(level=level), level, title)

    @property
    def n_regions(self) -> int:
        return int(self.table[-1])

    @property
    def caption(self) -> str:
        """The number of regions and where they come from, for the user."""
        count = "1 region" if self.n_regions == 1 else f"{self.n_regions:,} regions"
        return ", ".join(filter(None, (count, self.title, "edited by hand" * self.by_hand)))

    def labels(self) -> Ints:
        """The label image. This touches every pixel."""
        return self.hierarchy.reconstruct(self.table)

    def region_of(self, leaf: int) -> Region:
        """The region of this cut that holds a leaf."""
        first, end = np.searchsorted(self.table, self.table[leaf] + np.arange(2, dtype=np.int32))
        return Region(int(first), int(end) - 1)

    def split(self, leaf: int) -> "Cut":
        """This cut with the region around `leaf` replaced by all its children."""
        region = self.region_of(leaf)
        if region.first == region.last:
            raise InputError("This region is one of the finest, and has no parts.")
        join_levels = self.hierarchy.join_levels[region.first : region.last]
        return self._with(region, join_levels == join_levels.max())

    def merged(self, leaf: int) -> "Cut":
        """This cut with the parent of the region around `leaf` as one region."""
        region, join_levels = self.region_of(leaf), self.hierarchy.join_levels
        level = min(join_levels[region.first - 1], join_levels[region.last])
        if level == np.inf:
            whole = "image" if self.hierarchy.n_islands == 1 else "island of the mask"
            raise InputError(f"This region is a whole {whole}, and has nothing to merge with.")
        first = region.first - int(np.argmax(join_levels[region.first - 1 :: -1] > level))
        last = region.last + int(np.argmax(join_levels[region.last :] > level))
        return self._with(Region(first, last), False)

    def containing(self, region: Region) -> "Cut":
        """This cut with the fewest changes that make a region of the hierarchy one of its own."""
        cut = self._with(region, False)
        while cut.region_of(region.first) != region:
            cut = cut.split(region.first)
        return cut

    def _with(self, region: Region, apart: Bools | bool) -> "Cut":
        """This cut with consecutive leaves inside `region` separated where `apart` is true."""
        starts = self.table[1:] != self.table[:-1]
        starts[region.first : region.last] = apart
        return Cut(self.hierarchy, table_from_starts(starts), None, self.title, by_hand=True)


def table_from_starts(starts: Bools) -> Ints:
    """The cut table in which leaf i + 1 starts a region if `starts[i]`."""
    table = np.zeros(len(starts) + 1, np.int32)
    np.cumsum(starts, dtype=np.int32, out=table[1:])
    return table


def level_for_at_least(tree: Hierarchy, regions: int) -> float:
    """The level of the coarsest horizontal cut with at least this many regions, or the finest."""
    level = tree.level_for(regions)
    if tree.count_at(level) >= regions or level <= tree.floor:
        return level
    just_below = float(np.nextafter(np.float32(level), np.float32(-np.inf)))
    return tree.level_for(tree.count_at(just_below))
