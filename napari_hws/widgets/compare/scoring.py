"""Each panel's F-measure against the truth."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from napari_hws.core.boxes import whole
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundary_curve import boundary_curve
from napari_hws.evaluation.measures import score
from napari_hws.evaluation.objects import object_scores
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.segmentation.solution import Solution
from napari_hws.widgets.workspace.keyed_results import KeyedResults
from napari_hws.widgets.workspace.workspace import Workspace

#: A panel is scored by its objects, by its finest cut of at most so many regions, or by its best.
Subject = Solution | int | None
_Key = tuple[Hierarchy, GroundTruth, Subject]
#: The best cut is sought only in an image of at most so many pixels. At 16 MP it takes minutes.
BEST_CUT_PIXELS = 500_000


class Score(NamedTuple):
    name: str
    value: float


class PanelScores:
    """`shown` has the hierarchies' scores. The last one stays until the next is ready."""

    def __init__(self, workspace: Workspace, on_change: Callable[[], object]) -> None:
        self._truth, self._on_change = workspace.truth, on_change
        self.results = KeyedResults[_Key, Score](workspace.jobs, "Scoring the panels", self._show)
        self.shown: dict[Hierarchy, Score] = {}
        self._keys: list[_Key] = []

    def follow(self, subjects: Mapping[Hierarchy, Subject]) -> None:
        """Score those of these hierarchies that can have a score."""
        truth = self._truth.ready
        self._keys = [
            (tree, truth, subject)
            for tree, subject in subjects.items()
            if truth is not None and _has_score(tree, subject)
        ]
        self.results.keep_only(self._keys)
        self.results.work_out(dict.fromkeys(self._keys, "A panel has no score"), _score)
        self._show()

    def drop_outdated(self) -> None:
        """After a cancel no new score comes, so the last one must not stay."""
        if self.results.is_stalled:
            self._show()

    def _show(self) -> None:
        before, last = self.shown, {} if self.results.is_stalled else self.shown
        scores = {key[0]: self.results.done.get(key, last.get(key[0])) for key in self._keys}
        self.shown = {tree: one for tree, one in scores.items() if isinstance(one, Score)}
        if self.shown != before:
            self._on_change()


def _has_score(tree: Hierarchy, subject: Subject) -> bool:
    """Boundaries have a score only in 2D."""
    is_too_slow = subject is None and tree.leaves.size > BEST_CUT_PIXELS
    return isinstance(subject, Solution) or (len(tree.shape) == 2 and not is_too_slow)


def _score(key: _Key) -> Score:
    tree, truth, subject = key
    if isinstance(subject, Solution):
        return Score("F", object_scores(subject.labels(whole(tree.shape)), truth).f)
    if subject is None:
        return Score("best FB", float(boundary_curve(tree, truth).f.max()))
    return Score("FB", score(tree.cut(regions=subject), truth, "fb", mask=tree.mask))
