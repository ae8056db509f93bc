"""The Scores dock, put together from its parts."""

from typing import Any

from qtpy.QtWidgets import QTabWidget

from napari_hws.widgets.controls.hierarchy_dock import HierarchyDock
from napari_hws.widgets.scores.current_scores import CurrentScores
from napari_hws.widgets.scores.curves import CurvesTab
from napari_hws.widgets.scores.truth_form import TruthForm


class ScoresDock(HierarchyDock):
    """The ground truth on top, and below it the current scores or the hierarchies' curves."""

    title = "Scores"
    hint = "Score objects, cuts and hierarchies against a ground truth."

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.truth = self.workspace.truth
        self.truth.read_for(id(self))
        self.form = TruthForm(self)
        self.current = CurrentScores(self)
        self.curves = CurvesTab(self)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.current, "Objects and cut")
        self.tabs.addTab(self.curves, "Hierarchies")
        self.tabs.currentChanged.connect(self.guarded(self.curves.update_curves))
        self.body.addWidget(self.form.native)
        self.body.addWidget(self.tabs, 1)
        self.body.addStretch()

        self._awaits_first_truth = True
        self.listen(self.truth.changed, self._refresh)
        self._refresh()
        self.workspace.cut_layers.show_for(id(self))

    def on_shown(self) -> None:
        self.form.outlines.set_in_front(True)
        self.workspace.cut_layers.show_for(id(self))

    def on_hidden(self) -> None:
        self.form.outlines.set_in_front(False)
        self.curves.shrink()
        self.workspace.cut_layers.hide_for(id(self))

    def on_close(self) -> None:
        self.on_hidden()
        self.curves.assessed.stop()
        self.truth.release(id(self))

    def _refresh(self) -> None:
        """With the first ground truth, go to the curves, unless there is an object to score."""
        if self._awaits_first_truth and self.truth.ready is not None:
            self._awaits_first_truth = False
            if self.isVisible() and not (self.editor.results.painted or self.work.kept):
                self.tabs.setCurrentWidget(self.curves)
        self.tabs.setVisible(not self.form.hint.text())
