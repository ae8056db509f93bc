"""Each panel's answer to the user's markers, by Algorithm 1."""

from dataclasses import replace
from functools import partial

import numpy as np
from psygnal import Signal

from napari_hws.annotation.results import Results
from napari_hws.core import memory
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import near
from napari_hws.segmentation.engine import Engine
from napari_hws.segmentation.layout import Part
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.solution import Solution
from napari_hws.segmentation.solver import Solver
from napari_hws.widgets.workspace.workspace import Workspace

#: A panel's objects take about this many bytes for each pixel.
_BYTES = 20


class PanelObjects:
    """One hierarchy's results. `shown` holds them, with the strokes on top."""

    def __init__(self, results: Results) -> None:
        self.results, self.shown = results, np.zeros_like(results.labels.array)

    @property
    def solution(self) -> Solution | None:
        return next((part.solution for part in self.results.parts), None)

    def redraw(self, markers: np.ndarray, box: Box) -> None:
        self.shown = self.shown.astype(
            np.promote_types(markers.dtype, self.shown.dtype), copy=False
        )
        self.shown[box] = np.where(markers[box] > 0, markers[box], self.results.labels.array[box])


class PanelResults:
    """Keeps the objects of several hierarchies in step with the markers, once there are any."""

    replaced = Signal()  # a hierarchy got or lost its objects
    changed = Signal(object, object)  # the hierarchy, and a box around what changed

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._trees: list[Hierarchy] = []
        self._panels: dict[Hierarchy, PanelObjects] = {}
        self._border = workspace.settings.frame

    def of(self, tree: Hierarchy) -> PanelObjects | None:
        return self._panels.get(tree)

    def keep(self, trees: list[Hierarchy]) -> None:
        """Follow these hierarchies and no others."""
        border = self._workspace.settings.frame
        if (trees, border) != (self._trees, self._border):
            for tree in list(self._panels):
                if tree not in trees or border != self._border:
                    self._panels.pop(tree).results.stop()
            self._trees, self._border = trees, border
            self._add_missing()
            self.replaced.emit()

    def follow(self, box: Box) -> None:
        """Take in the markers that have changed within a box."""
        for tree, panel in self._panels.items():
            self._solve(panel)
            self._redraw(tree, box)
        if self._add_missing():
            self.replaced.emit()

    def _add_missing(self) -> bool:
        """Give every hierarchy its results, if there are markers. Says whether any was added."""
        workspace, picture = self._workspace, self._workspace.picture
        missing = [tree for tree in dict.fromkeys(self._trees) if tree not in self._panels]
        if picture is None or not missing:
            return False
        view, markers = workspace.editor.shown, workspace.editor.drawings.markers
        if markers.written is None:
            return False
        settings = replace(workspace.settings, method="algorithm1")
        for tree in missing:
            memory.check_room(tree.shape, _BYTES * view.n_pixels * len(missing))
            engine = Engine(view, picture, tree, settings)
            solver = Solver(Parts(view, picture.spacing, False, False), {view: engine}.__getitem__)
            solver.shown = engine
            panel = self._panels[tree] = PanelObjects(Results(solver, view, workspace.jobs))
            panel.redraw(markers.array, markers.written)
            panel.results.changed.connect(partial(self._redraw, tree))
            panel.results.solved.connect(self._report_failure)
            self._solve(panel)
        return True

    def _solve(self, panel: PanelObjects) -> None:
        editor = self._workspace.editor
        strokes = tuple(near(editor.contents.strokes, editor.shown))
        panel.results.follow(Contents(strokes), is_dragging=editor.is_dragging)
        panel.results.advance()

    def _redraw(self, tree: Hierarchy, box: Box) -> None:
        self._panels[tree].redraw(self._workspace.editor.drawings.markers.array, box)
        self.changed.emit(tree, box)

    def _report_failure(self, part: Part) -> None:
        if part.failure:
            self._workspace.status.warn(f"A panel has no object: {part.failure}")
