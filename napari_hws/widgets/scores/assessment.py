"""One hierarchy against the ground truth: its curves, and the cut behind each of their points."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundaries import annotators_point
from napari_hws.evaluation.boundary_curve import boundary_curve
from napari_hws.evaluation.fragmentation import FRAGMENTATIONS, error_curves, fragmentation
from napari_hws.evaluation.measures import MEASURES, score
from napari_hws.evaluation.optimal import OptimalCuts, optimal_cuts
from napari_hws.evaluation.truth import GroundTruth

#: Errors are plotted, and the best cut is sought, up to this many regions or twice the true number.
MAX_REGIONS = 200


class Column(NamedTuple):
    """A column of the ranking."""

    title: str
    summary: str
    format: str = ".3f"


_AREAS = {
    "auc_foc": Column(
        "AUC-FOC",
        "The mean score of the best cuts, with up to twice the true number of regions. It says "
        "how good the hierarchy's regions are. Higher is better; 1 is perfect.",
    ),
    "auc_fhc": Column(
        "AUC-FHC",
        "The same for the cuts of the slider. It says how well the regions are ordered too. "
        "Higher is better; 1 is perfect.",
    ),
}
_BEST_BOUNDARIES = {
    "fb": Column("Best FB", "The highest boundary F on the curve. Higher is better; 1 is perfect."),
    "regions": Column("Regions", "The number of regions in that cut.", ",d"),
}


class PlotKind(NamedTuple):
    """A kind of plot. `solid` and `dashed` name a hierarchy's two lines; `dashed` may be empty."""

    title: str
    summary: str
    x_title: str
    y_title: str
    solid: str
    dashed: str
    measure: str  # the measure by which the best cut is chosen
    assessment: type["Assessment"]
    columns: Mapping[str, Column] = _AREAS

    @property
    def is_error(self) -> bool:
        return self.assessment is ErrorAssessment

    @property
    def is_boundary(self) -> bool:
        return self.assessment is BoundaryAssessment


class ScoredCut(NamedTuple):
    """A cut and its score against all annotators. `point` is its index, if it is on the curve."""

    cut: Cut
    score: float
    point: int | None = None


class Assessment(ABC):
    """A hierarchy's lines in a plot, and its `scores` in the ranking. Every method is slow.

    With `official`, boundaries are scored at the thresholds of the Berkeley benchmark.
    """

    x: np.ndarray
    solid: np.ndarray
    dashed: np.ndarray
    scores: tuple[float, ...]
    best: tuple[float, float] | None = None  # the recall and precision of the highest F
    annotators: tuple[float, float] | None = None  # their precision and recall against each other

    def __init__(
        self,
        title: str,
        tree: Hierarchy,
        truth: GroundTruth,
        kind: PlotKind,
        official: bool = False,
    ) -> None:
        self.title, self.tree, self.truth, self.kind = title, tree, truth, kind
        self._official = official
        self._max_regions = min(max(MAX_REGIONS, 2 * max(truth.counts)), tree.n_leaves)
        self._assess()

    @abstractmethod
    def _assess(self) -> None:
        """Compute the lines and the scores."""

    @abstractmethod
    def cut_at(self, index: int, *, solid: bool) -> ScoredCut:
        """The cut behind a point of the solid line, or of the dashed one."""

    def best_cut(self) -> ScoredCut:
        """The cut with the highest mean score over the annotators."""
        cuts = self._optimal(self._max_regions)
        return self._best_of(cuts, cuts.enough_regions(1))

    def _optimal(self, regions: int) -> OptimalCuts:
        return optimal_cuts(self.tree, self.truth, self.kind.measure, regions)

    def _best_of(self, cuts: OptimalCuts, regions: int) -> ScoredCut:
        cut = Cut(self.tree, cuts.cut_table(regions), title=f"best cut of {self.title}")
        return ScoredCut(cut, float(cuts.scores[regions - 1]))


class FragmentationAssessment(Assessment):
    """The curves average the annotators' own best cuts, but a shown cut is one cut for them all."""

    def _assess(self) -> None:
        curves = self._curves = fragmentation(self.tree, self.truth, self.kind.measure)
        self.x, self.solid, self.dashed = FRAGMENTATIONS, curves.foc, curves.fhc
        self.scores = curves.auc_foc, curves.auc_fhc

    def cut_at(self, index: int, *, solid: bool) -> ScoredCut:
        regions = self._regions_at(index)
        cuts = self._optimal(regions)
        if solid:
            return self._best_of(cuts, regions)
        cut = Cut.horizontal(self.tree, self.tree.level_for(regions), self.title)
        return ScoredCut(cut, float(cuts.horizontal[-1]))

    def best_cut(self) -> ScoredCut:
        found = super().best_cut()
        points = (i for i in range(len(self.x)) if self._regions_at(i) == found.cut.n_regions)
        return found._replace(point=next(points, None) if len(self.truth.counts) == 1 else None)

    def _regions_at(self, index: int) -> int:
        annotators = range(len(self.truth.counts))
        return round(np.mean([self._curves.regions_at(self.x[index], one) for one in annotators]))


class ErrorAssessment(Assessment):
    def _assess(self) -> None:
        curves = fragmentation(self.tree, self.truth)
        self.dashed, self.solid = error_curves(self.tree, self.truth, self._max_regions)
        self.x, self.scores = np.arange(self._max_regions) + 1, (curves.auc_foc, curves.auc_fhc)

    def cut_at(self, index: int, *, solid: bool) -> ScoredCut:
        regions = index + 1
        cuts = self._optimal(regions)
        if solid:
            return self._best_of(cuts, regions)
        cut = Cut(self.tree, cuts.merging_table(regions), title=f"merging sequence of {self.title}")
        return ScoredCut(cut, float(cuts.merging[-1]))


class BoundaryAssessment(Assessment):
    def _assess(self) -> None:
        curve = self._curve = boundary_curve(self.tree, self.truth, self._official)
        self.x, self.solid, self._peak = curve.recall, curve.precision, int(curve.f.argmax())
        self.scores = float(curve.f[self._peak]), self.tree.count_at(curve.levels[self._peak])
        self.best = float(self.x[self._peak]), float(self.solid[self._peak])
        self.annotators = annotators_point(self.truth.boundaries.among_annotators)

    def cut_at(self, index: int, *, solid: bool = True) -> ScoredCut:
        cut = Cut.horizontal(self.tree, float(self._curve.levels[index]), self.title)
        return ScoredCut(cut, score(cut.labels(), self.truth, "fb", mask=self.tree.mask), index)

    def best_cut(self) -> ScoredCut:
        return self.cut_at(self._peak)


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
        FragmentationAssessment,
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
        "hamming",
        ErrorAssessment,
    ),
    "boundary": PlotKind(
        "Boundary precision, recall",
        "For each cut of the slider, the share of its outlines that are true against the share "
        "of the true outlines that it has. The upper right corner is best.",
        "Recall",
        "Precision",
        "horizontal cuts",
        "",
        "fb",
        BoundaryAssessment,
        _BEST_BOUNDARIES,
    ),
}
