"""What a panel of the grid holds: a hierarchy, its contours, and its answer to the strokes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from psygnal import Signal

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.results import Results
from napari_hws.core import memory
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import near
from napari_hws.segmentation.engine import Engine
from napari_hws.segmentation.layout import Part
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.solution import Solution
from napari_hws.segmentation.solver import Solver
from napari_hws.widgets.figures.maps import ContourMap
from napari_hws.widgets.workspace.entries import Blueprint, BlueprintBuilder

#: A panel's objects take about this many bytes for each pixel.
_BYTES = 20


class PanelObjects:
    """The objects that Algorithm 1 finds on one hierarchy. `shown` has the strokes on top."""

    changed = Signal(object)  # a box around what changed in `shown`

    def __init__(self, editor: Editor, tree: Hierarchy, n_panels: int) -> None:
        """There must be enough memory for `n_panels` of these."""
        view, picture = editor.shown, editor.builds.picture
        assert picture is not None
        memory.check_room(tree.shape, _BYTES * view.n_pixels * n_panels)
        self._editor, self.border = editor, editor.settings.frame
        engine = Engine(view, picture, tree, replace(editor.settings, method="algorithm1"))
        parts = Parts(view, picture.spacing, is_split=False, is_huge=False)
        solver = Solver(parts, lambda _view: engine)
        solver.shown = engine
        self.results = Results(solver, view, editor.jobs)
        self.results.may_lag = True  # the brush cannot wait for all panels
        self.results.changed.connect(self._redraw)
        self.results.solved.connect(self._report_failure)
        self.shown = np.zeros_like(self.results.labels.array)

    @property
    def solution(self) -> Solution | None:
        return next((part.solution for part in self.results.parts), None)

    @property
    def is_stalled(self) -> bool:
        return bool(self.results.stale) and not self.results.is_busy

    def follow(self, box: Box) -> None:
        """Take in the strokes that have changed within a box."""
        self.catch_up()
        self._redraw(box)

    def catch_up(self) -> None:
        """Solve for the present strokes: in a job during a drag, and else at once if possible."""
        editor = self._editor
        strokes = tuple(near(editor.contents.strokes, editor.shown))
        self.results.follow(Contents(strokes), is_dragging=editor.is_dragging)
        self.results.advance()

    def _redraw(self, box: Box) -> None:
        markers = self._editor.drawings.markers.array[box]
        self.shown = self.shown.astype(np.result_type(markers, self.shown), copy=False)
        self.shown[box] = np.where(markers > 0, markers, self.results.labels.array[box])
        self.changed.emit(box)

    def _report_failure(self, part: Part) -> None:
        if part.failure:
            self._editor.status.warn(f"A panel has no object: {part.failure}")


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    """A finished panel. If settings describe it, `resolved` are those with nothing automatic."""

    tree: Hierarchy
    contours: ContourMap
    resolved: Settings | None
    area_filters: set[int]

    @classmethod
    def of(cls, builder: BlueprintBuilder, blueprint: Blueprint) -> Self:
        """Build a panel, in a worker."""
        tree = builder.tree(blueprint)
        checkpoint("Drawing the contours")
        resolved = builder.stages.resolve(blueprint) if isinstance(blueprint, Settings) else None
        return cls(tree, ContourMap.of(tree), resolved, builder.area_filters(blueprint))
