"""Score the horizontal cuts of one hierarchy, threshold by threshold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.evaluation import regions
from napari_hws.evaluation.overlap import Doubles, Overlap
from napari_hws.evaluation.truth import GroundTruth

#: The thresholds of the Berkeley benchmark, for maps that lie between 0 and 1.
UCM_THRESHOLDS = (np.arange(1, 100) / 100).astype(np.float32)
#: For any other levels, the number of thresholds from one power of two to the next.
STEPS = 16

SWEPT_MEASURES: dict[str, Callable[[Overlap], float]] = {
    "covering": regions.covering,
    "rand": regions.rand,
    "vi": regions.vi,
    "fr": regions.fr,
    "fop": regions.fop,
}


@dataclass(frozen=True, eq=False)
class Sweep:
    """The cuts of `tree` that keep the contours of at least each of the rising `thresholds`."""

    tree: Hierarchy
    thresholds: Floats

    @classmethod
    def of_ucm(cls, tree: Hierarchy) -> Self:
        """The sweep over the 99 thresholds of the Berkeley benchmark."""
        highest = tree.levels.max(initial=0)
        if highest > 1.001:
            raise InputError(f"A ucm2 must lie between 0 and 1, and this one reaches {highest:g}.")
        return cls(tree, UCM_THRESHOLDS)

    @classmethod
    def of_levels(cls, tree: Hierarchy, max_regions: int) -> Self:
        """The sweep over thresholds that all images share, from a cut of `max_regions` or fewer.

        Thresholds that give the same cut are listed once, by the highest. The last is infinite.
        """
        top = tree.coarsened(regions=max_regions)
        fractions, powers = np.frexp(top.levels)
        steps = np.ldexp(np.floor(fractions * 2 * STEPS) / (2 * STEPS), powers)
        return cls(top, np.unique(np.append(steps, np.inf)).astype(np.float32))

    @property
    def lifetimes(self) -> Ints:
        """For each two consecutive leaves, the number of cuts that keep them apart."""
        return np.searchsorted(self.thresholds, self.tree.join_levels, "right").astype(np.int32)

    def boundary_counts(self, truth: GroundTruth) -> NDArray[np.int64]:
        """The four counts of `TrueBoundaries.sweep` at each threshold."""
        return truth.boundaries.sweep(self.tree.leaves, self.lifetimes, len(self.thresholds))

    def region_scores(self, truth: GroundTruth) -> tuple[dict[str, Doubles], float]:
        """Each of SWEPT_MEASURES at each threshold, and the covering by regions of any cut."""
        tables, lifetimes = truth.leaf_overlaps(self.tree), self.lifetimes[:-1]
        best = [np.zeros_like(table.true_areas) for table in tables]
        rows: list[Any] = []
        for cut in range(len(self.thresholds)):
            checkpoint()
            kept = lifetimes > cut
            if rows and kept.all():
                rows.append(rows[-1])
                continue
            joined = np.concatenate([[0], kept.cumsum()], dtype=np.int32)
            tables, lifetimes = [table.merged(joined) for table in tables], lifetimes[kept]
            rows.append([[one(table) for one in SWEPT_MEASURES.values()] for table in tables])
            for table, so_far in zip(tables, best, strict=True):
                np.maximum(so_far, table.best_by_truth(table.iou), out=so_far)
        covered = [
            so_far @ table.true_areas / table.total
            for table, so_far in zip(tables, best, strict=True)
        ]
        means = np.mean(rows, axis=1).T
        return dict(zip(SWEPT_MEASURES, means, strict=True)), float(np.mean(covered))
