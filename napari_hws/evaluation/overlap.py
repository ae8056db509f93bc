"""The table of pixels that regions share with true regions. Every region measure reads it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_hws._kernels import overlaps
from napari_hws.core.arrays import Doubles, Ints


@dataclass(frozen=True, eq=False)
class Overlap:
    """A sparse table with a row for each region and a column for each true region.

    Row r owns the cells from `starts[r]` up to `starts[r + 1]`. Each cell has its true region in
    `columns` and its number of pixels, never 0, in `counts`. Column 0, for the pixels that are
    left out, is empty. `true_areas` holds the sum of each column.
    """

    starts: Ints
    columns: Ints
    counts: Ints
    true_areas: Doubles

    @classmethod
    def between(cls, labels: Ints, highest: int, truth: Ints, true_count: int) -> Self:
        """The table of `labels`, from 0 to `highest`, against `truth`, from 0 to `true_count`."""
        starts, columns, counts = overlaps.tabulate(
            labels.ravel(), truth.ravel(), None, highest + 1, true_count + 1
        )
        true_areas = np.bincount(columns, counts, true_count + 1).astype(np.float64)
        return cls(starts, columns, counts, true_areas)

    def merged(self, table: Ints) -> "Overlap":
        """The table after each region r has become part of region `table[r]`."""
        cells = overlaps.tabulate(
            table[self.rows], self.columns, self.counts, table.max() + 1, len(self.true_areas)
        )
        return Overlap(*cells, self.true_areas)

    @cached_property
    def rows(self) -> Ints:
        """The region of each cell."""
        lengths = self.starts[1:] - self.starts[:-1]
        return np.arange(len(lengths), dtype=np.int32).repeat(lengths)

    @cached_property
    def shared(self) -> Doubles:
        """The counts as floats, whose squares cannot overflow."""
        return self.counts.astype(np.float64)

    @cached_property
    def areas(self) -> Doubles:
        """The sum of each row."""
        return np.bincount(self.rows, self.shared, len(self.starts) - 1).astype(np.float64)

    @cached_property
    def total(self) -> float:
        """The number of pixels that count."""
        return float(self.true_areas.sum())

    @cached_property
    def sides(self) -> tuple[Doubles, Doubles]:
        """For each cell, the area of its region and that of its true region."""
        return self.areas[self.rows], self.true_areas[self.columns]

    @cached_property
    def iou(self) -> Doubles:
        """For each cell, the intersection over union of its two regions."""
        return self.shared / (self.sides[0] + self.sides[1] - self.shared)

    def best_by_region(self, values: Doubles) -> Doubles:
        """The largest of the cells' `values` in each row."""
        return _largest(self.rows, values, len(self.areas))

    def best_by_truth(self, values: Doubles) -> Doubles:
        """The largest of the cells' `values` in each column."""
        return _largest(self.columns, values, len(self.true_areas))


def _largest(groups: Ints, values: Doubles, size: int) -> Doubles:
    best = np.zeros(size)
    np.maximum.at(best, groups, values)
    return best
