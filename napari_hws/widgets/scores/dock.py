"""The Scores dock, put together from its parts."""

from typing import Any

from qtpy.QtWidgets import QScrollArea, QSizePolicy, QTabWidget

from napari_hws.widgets.controls.hierarchy_dock import HierarchyDock
from napari_hws.widgets.scores.current_scores import CurrentScores
from napari_hws.widgets.scores.curves import CurvesTab
from napari_hws.widgets.scores.truth_form import TruthForm


class ScoresDock(HierarchyDock):
    """The objects' scores on top, then the truth, then the cut's scores or the curves."""

    title = "Scores"
    hint = "Score objects, cuts and hierarchies against a truth."

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.truth = self.workspace.truth
        self.truth.read_for(id(self))
        self.form = TruthForm(self)
        self.current = CurrentScores(self)
        self.curves = CurvesTab(self)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.current.cut, "Cut")
        self.tabs.addTab(self.curves, "Hierarchies")
        self.tabs.currentChanged.connect(self.guarded(self._on_tab))
        self._fit_tabs()
        layout: Any = self.layout()
        layout.insertWidget(0, self.current.object)  # above the part that scrolls
        self.body.addWidget(self.form.native)
        self.body.addWidget(self.tabs, 1)
        self.body.addStretch()

        self.keep_current(self._on_truth, self.truth.changed)
        self.keep_current(self._show_cut, self.workspace.events.cut_changed)

    def on_shown(self) -> None:
        self.truth.read_for(id(self))
        self._show_cut()
        self._follow_sight()

    def on_hidden(self) -> None:
        self.workspace.cut_layers.hide_for(id(self))
        self._follow_sight()

    def on_close(self) -> None:
        self.is_in_sight = False
        self.on_hidden()
        self.truth.release(id(self))

    def _follow_sight(self) -> None:
        """Start the parts' work, or stop it if the dock is hidden."""
        self.form.outlines.set_in_front(self.is_in_sight)
        self.current.update_scores()
        self.curves.update_curves()

    def _show_cut(self) -> None:
        """Put the cut on the canvas only once there is one, since Tree then turns to it."""
        if self.is_in_sight and self.workspace.cut is not None:
            self.workspace.cut_layers.show_for(id(self))

    def _on_tab(self) -> None:
        """In a short dock, scroll the ranking into sight: it is the legend of the plot."""
        self.curves.update_curves()
        self._fit_tabs()
        if (scroll := self.findChild(QScrollArea)) and self.tabs.currentWidget() is self.curves:
            scroll.verticalScrollBar().setValue(self.tabs.y())

    def _fit_tabs(self) -> None:
        """Qt would keep room for the plot behind the other tab, and the dock would scroll."""
        policy, is_in_front = QSizePolicy.Policy, self.tabs.currentWidget() is self.curves
        self.curves.setSizePolicy(
            policy.Preferred, policy.Preferred if is_in_front else policy.Ignored
        )
        self.tabs.updateGeometry()
        self.body.activate()

    def _on_truth(self) -> None:
        """A hidden dock keeps its truth, and so its curves, until there is another to read."""
        if not self.is_in_sight:
            self.truth.release(id(self))
        for part in self.current.object, self.tabs:
            part.setVisible(not self.form.hint.text())
