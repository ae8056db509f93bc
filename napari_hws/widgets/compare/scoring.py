"""Each panel's F-measure against the ground truth."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from psygnal import Signal

from napari_hws.core.boxes import whole
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundary_curve import boundary_curve
from napari_hws.evaluation.measures import score
from napari_hws.evaluation.objects import object_scores
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.segmentation.solution import Solution
from napari_hws.widgets.compare.objects import PanelResults
from napari_hws.widgets.workspace.workspace import Workspace

_JOB = "compare scores"

#: What a score depends on: a hierarchy, the truth, and the strokes or the number of regions.
Key = tuple[Any, ...]


class Score(NamedTuple):
    name: str
    value: float


class PanelScores:
    """Scores a panel's objects while there are strokes, and otherwise its boundaries."""

    changed = Signal()

    def __init__(self, workspace: Workspace, objects: PanelResults) -> None:
        self._workspace, self._objects = workspace, objects
        self._keys: dict[Hierarchy, Key] = {}
        self._scores: dict[Key, Score] = {}
        self._shown: dict[Hierarchy, Score | None] = {}

    def of(self, tree: Hierarchy) -> Score | None:
        """A hierarchy's score, if it has one. The last one stays until the next is ready."""
        return self._shown.get(tree)

    @property
    def stalled(self) -> bool:
        """Whether a cancel left panels unscored."""
        is_missing = any(key not in self._scores for key in self._keys.values())
        return is_missing and not self._workspace.jobs.is_running(_JOB)

    def follow(self, trees: list[Hierarchy], regions: int | None) -> None:
        """Score these hierarchies: their finest cuts of at most `regions`, or else their best."""
        jobs, truth = self._workspace.jobs, self._workspace.truth.ready
        tasks: dict[Key, Callable[[], Score]] = {}
        for tree in trees if truth is not None else ():
            assert truth is not None
            objects = self._objects.of(tree)
            if objects is not None and (solution := objects.solution):
                tasks[tree, truth, solution] = partial(_of_objects, solution, truth)
            elif len(tree.shape) == 2:
                tasks[tree, truth, regions] = partial(_of_boundaries, tree, truth, regions)
        keys = {key[0]: key for key in tasks}
        if keys == self._keys and jobs.is_running(_JOB):
            return
        self._keys = {}  # so that `drop_outdated` passes over the end of the last job
        self._scores = {key: one for key, one in self._scores.items() if key in tasks}
        jobs.cancel(_JOB)
        if missing := {key: task for key, task in tasks.items() if key not in self._scores}:
            jobs.run(_JOB, partial(_run, missing), self._take, "Scoring the panels")
        self._keys = keys
        self._show()

    def drop_outdated(self) -> None:
        """After a cancel no new score comes, so the last one must not stay."""
        if self.stalled:
            self._show()

    def _take(self, result: tuple[Key, Score]) -> None:
        self._scores[result[0]] = result[1]
        self._show()

    def _show(self) -> None:
        before, last = self._shown, {} if self.stalled else self._shown
        self._shown = {
            tree: self._scores.get(key, last.get(tree)) for tree, key in self._keys.items()
        }
        if self._shown != before:
            self.changed.emit()


def _run(tasks: dict[Key, Callable[[], Score]]) -> Iterator[tuple[Key, Score]]:
    for key, task in tasks.items():
        yield key, task()


def _of_objects(solution: Solution, truth: GroundTruth) -> Score:
    found = solution.labels(whole(solution.view.shape))
    return Score("F", object_scores(found, truth).f)


def _of_boundaries(tree: Hierarchy, truth: GroundTruth, regions: int | None) -> Score:
    if regions is None:
        return Score("best FB", float(boundary_curve(tree, truth).f.max()))
    return Score("FB", score(tree.cut(regions=regions), truth, "fb", mask=tree.mask))
