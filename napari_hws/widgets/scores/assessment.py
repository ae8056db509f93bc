"""One hierarchy against the ground truth: its curves, and the cut behind each of their points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_hws.core.hierarchies.cuts import Cut, table_from_starts
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.fragmentation import (
    FRAGMENTATIONS,
    Fragmentation,
    error_curves,
    fragmentation,
)
from napari_hws.evaluation.measures import MEASURES
from napari_hws.evaluation.optimal import OptimalCuts
from napari_hws.evaluation.truth import GroundTruth, ground_truth_for

#: The error curves go up to this many regions, or to twice the true number if that is more.
ERROR_REGIONS = 200


class PlotKind(NamedTuple):
    """A plot with two lines for each hierarchy: its best cuts, and those it offers by itself."""

    title: str
    summary: str
    x_title: str
    y_title: str
    best: str
    own: str
    measure: str
    is_error: bool = False


def _fragmentation_plot(measure: str) -> PlotKind:
    title = MEASURES[measure].title
    return PlotKind(
        f"FOC, FHC: {title}",
        f"The score against the number of regions. {MEASURES[measure].summary}",
        "Regions per true region",
        title,
        "best cut (FOC)",
        "horizontal cut (FHC)",
        measure,
    )


PLOTS = {
    "bce": _fragmentation_plot("bce"),
    "cut_covering": _fragmentation_plot("cut_covering"),
    "error": PlotKind(
        "Merging and its bound",
        "The share of pixels outside their region's main true region, for the cuts in merge "
        "order and for the best cuts. Lower is better.",
        "Regions",
        "1 - Hamming",
        "upper bound",
        "merging sequence",
        "bce",
        is_error=True,
    ),
}


@dataclass(frozen=True, eq=False)
class Assessment:
    """A hierarchy's two lines in a plot, and the areas under its FOC and FHC curves."""

    title: str
    tree: Hierarchy
    truth: GroundTruth
    kind: PlotKind
    curves: Fragmentation
    x: np.ndarray
    best: np.ndarray
    own: np.ndarray

    def cut_at(self, index: int, *, best: bool) -> Cut:
        """The cut behind a point. Each annotator has their own; this is the first one's."""
        tree, is_error = self.tree, self.kind.is_error
        regions = int(self.x[index]) if is_error else self.curves.regions_at(self.x[index])
        regions = min(regions, tree.n_leaves)
        if best:
            cuts = self.curves.cuts[0]
            if is_error:
                tables = ground_truth_for(tree, self.truth).leaf_overlaps(tree)
                cuts = OptimalCuts(tree, tables[:1], "hamming", regions)
            return Cut(tree, cuts.cut_table(regions), title=f"best cut of {self.title}")
        if not is_error:
            return Cut.horizontal(tree, tree.level_for(regions), self.title)
        starts = np.arange(tree.n_leaves) == 0
        starts[tree.merges[::-1][: max(regions, tree.n_islands) - 1]] = True
        return Cut(tree, table_from_starts(starts), title=f"merging sequence of {self.title}")


def assess(
    title: str, build: Callable[[], Hierarchy], truth: GroundTruth, kind: PlotKind
) -> Assessment:
    """Build a hierarchy and compute its curves. This is slow."""
    tree = build()
    curves = fragmentation(tree, truth, kind.measure)
    if not kind.is_error:
        return Assessment(title, tree, truth, kind, curves, FRAGMENTATIONS, curves.foc, curves.fhc)
    most = min(max(ERROR_REGIONS, 2 * max(truth.counts)), tree.n_leaves)
    merging, bound = error_curves(tree, truth, most)
    return Assessment(title, tree, truth, kind, curves, np.arange(most) + 1, bound, merging)
