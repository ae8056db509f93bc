"""Score the horizontal cuts of one hierarchy, threshold by threshold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Doubles, Floats, Ints
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.evaluation import regions
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.truth import GroundTruth

#: The thresholds of the Berkeley benchmark, for maps that lie between 0 and 1.
UCM_THRESHOLDS = (np.arange(1, 100) / 100).astype(np.float32)
#: For any other levels, the number of thresholds from one power of two to the next.
STEPS = 16
#: Levels have an offset if half of them lie above the lowest by less than this share of it.
CROWDED = 0.25

#: Measures that are averaged over annotators, and F-measures, which give precision and recall.
MEAN_MEASURES: dict[str, Callable[[Overlap], float]] = {
    "covering": regions.covering,
    "rand": regions.rand,
    "vi": regions.vi,
}
F_MEASURES: dict[str, Callable[[Sequence[Overlap]], tuple[float, float]]] = {
    "fr": regions.pixel_pairs,
    "fop": regions.objects_and_parts,
}
SWEPT_MEASURES = (*MEAN_MEASURES, *F_MEASURES)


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
            raise InputError(
                f"The official thresholds are for levels from 0 to 1, and these reach {highest:g}. "
                "Give --thresholds log."
            )
        return cls(tree, UCM_THRESHOLDS)

    @classmethod
    def of_levels(cls, tree: Hierarchy, max_regions: int) -> Self:
        """The sweep over thresholds that all images share, from a cut of `max_regions` or fewer.

        Each level is rounded down to a multiple of a power of two, which grows with its distance
        from 0, or from the levels' offset. Thresholds that give the same cut are listed once, by
        the highest. The last is infinite.
        """
        top = tree.coarsened(regions=max_regions)
        levels = np.unique(top.levels[top.levels < np.inf]).astype(np.float64)
        steps = np.ldexp(1 / (2 * STEPS), np.frexp(levels - _offset(tree, levels))[1])
        thresholds = np.append(np.floor(levels / steps) * steps, np.inf)
        return cls(top, np.unique(thresholds.astype(np.float32)))

    @property
    def lifetimes(self) -> Ints:
        """For each two consecutive leaves, the number of cuts that keep them apart."""
        return np.searchsorted(self.thresholds, self.tree.join_levels, "right").astype(np.int32)

    @property
    def n_regions(self) -> NDArray[np.intp]:
        """The number of regions at each threshold."""
        tree = self.tree
        return tree.n_leaves - np.searchsorted(tree.join_levels[tree.merges], self.thresholds)

    def boundary_counts(self, truth: GroundTruth) -> NDArray[np.int64]:
        """The four counts of `TrueBoundaries.sweep` at each threshold."""
        return truth.boundaries.sweep(self.tree.leaves, self.lifetimes, len(self.thresholds))

    def overlaps(self, truth: GroundTruth) -> tuple[Iterator[list[Overlap]], NDArray[np.intp]]:
        """The annotators' tables for each distinct cut, and which cut each threshold gives."""
        lifetimes = self.lifetimes[:-1]
        firsts = np.union1d([0], lifetimes[lifetimes < len(self.thresholds)])

        def coarser(tables: list[Overlap], left: Ints) -> Iterator[list[Overlap]]:
            for first in firsts:
                checkpoint()
                kept = left > first
                joined = np.concatenate([[0], kept.cumsum()], dtype=np.int32)
                tables, left = [table.merged(joined) for table in tables], left[kept]
                yield tables

        index = np.searchsorted(firsts, np.arange(len(self.thresholds)), "right") - 1
        return coarser(truth.leaf_overlaps(self.tree), lifetimes), index

    def region_scores(self, truth: GroundTruth) -> tuple[dict[str, Doubles], float]:
        """Each of SWEPT_MEASURES at each threshold, and the covering by regions of any cut.

        Each of F_MEASURES has two columns: its precision and its recall.
        """
        cuts, index = self.overlaps(truth)
        best = [np.zeros(count + 1) for count in truth.counts]
        rows: dict[str, list[Any]] = {name: [] for name in SWEPT_MEASURES}
        for tables in cuts:
            for name, of_one in MEAN_MEASURES.items():
                rows[name].append(fmean(map(of_one, tables)))
            for name, of_all in F_MEASURES.items():
                rows[name].append(of_all(tables))
            for table, so_far in zip(tables, best, strict=True):
                np.maximum(so_far, table.best_by_truth(table.iou), out=so_far)
        covered = fmean(
            so_far @ table.true_areas / table.total
            for table, so_far in zip(tables, best, strict=True)
        )
        return {name: np.array(values)[index] for name, values in rows.items()}, covered


def _offset(tree: Hierarchy, levels: Doubles) -> float:
    """The tree's lowest level if its distinct top `levels` crowd just above it, and else 0."""
    if len(levels) < 2:
        return 0
    lowest = float(tree.join_levels[tree.merges[0]])
    return lowest if np.median(levels) - lowest < CROWDED * abs(lowest) else 0
