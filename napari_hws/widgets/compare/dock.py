"""The Compare dock, put together from its parts."""

from dataclasses import replace
from typing import Any

from napari_hws.widgets.compare.add_menu import AddMenu
from napari_hws.widgets.compare.canvas import GridCanvas
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.figure import GridFigureDialog
from napari_hws.widgets.compare.look_form import DisagreementForm, LookForm
from napari_hws.widgets.compare.panel_list import PanelList
from napari_hws.widgets.compare.variables import VARIABLES
from napari_hws.widgets.compat.side_panel import keep_side_panel
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, row
from napari_hws.widgets.controls.hierarchy_dock import HierarchyDock
from napari_hws.widgets.figures.page import FigureStyle
from napari_hws.widgets.tools.table import Tool


class CompareDock(HierarchyDock):
    """One click shows the image beside the saliency maps of five hierarchies."""

    title = "Compare"
    hint = "Point at a contour to read it in every panel. Click a panel to work with it."
    first_tool = Tool.SELECT

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.comparison = comparison = Comparison(self.workspace)
        self.canvas = GridCanvas(comparison)
        self.toggle = button("", "", self.guarded(self._toggle))
        self.go_on = button(
            "Continue", "Build the missing panels.", self.guarded(comparison.resume)
        )
        self.variable = Choice("Compare", "What differs from panel to panel.")
        self.variable.offer_kinds(VARIABLES, comparison.variable)
        self.variable.changed.connect(self.guarded(self._vary))
        self.panels = PanelList(self, comparison)
        self.add = AddMenu(self, comparison)
        self.export = button(
            "Export figure...", "Save the grid as PNG, PDF or SVG.", self.guarded(self._export)
        )
        self.look = LookForm(self, comparison)
        self.disagreement = DisagreementForm(self, comparison)
        self._figure_style = FigureStyle()

        self._tools = column(
            row(self.variable.native, self.toggle, self.go_on),
            self.panels,
            row(self.add.button, self.export),
            self.look.native,
            self.disagreement.native,
            self.panels.caption,
        )
        self.body.addWidget(self._tools)
        self.body.addStretch()

        self.listen(comparison.changed, lambda: keep_side_panel(self, has_layers=comparison.is_on))
        self.listen(self.canvas.pointed, self.panels.describe)
        self.listen(comparison.changed, self._refresh)
        self.listen(self.bar.dock_shown, self._give_way)
        self.listen(self.workspace.jobs.changed, self._refresh)
        self._refresh()

    def _export(self) -> None:
        """Open the dialog that exports the grid, in the style that it was last left in."""
        style = self._figure_style
        if self.comparison.look.over_image:
            style = replace(style, ink="image")
        dialog = GridFigureDialog(self, self.comparison, style)
        dialog.finished.connect(lambda: setattr(self, "_figure_style", dialog.figure_style))
        dialog.open()

    def on_shown(self) -> None:
        self.comparison.start()

    def on_hidden(self) -> None:
        self.comparison.stop()

    def on_close(self) -> None:
        self.comparison.close()

    def _give_way(self, dock: Dock) -> None:
        if dock.needs_one_canvas:
            self.comparison.stop()

    def _toggle(self) -> None:
        (self.comparison.stop if self.comparison.is_on else self.comparison.start)()

    def _vary(self) -> None:
        self.comparison.vary(self.variable.value)
        self.comparison.start()

    def _refresh(self) -> None:
        workspace, is_on = self.workspace, self.comparison.is_on
        self._tools.setVisible(workspace.annotation is not None)
        self.toggle.setText("Hide the grid" if is_on else "Show the grid")
        self.toggle.setToolTip(
            "Give the viewer back as it was." if is_on else "Show these hierarchies side by side."
        )
        self.go_on.setVisible(self.comparison.stalled)
        self.add.button.setEnabled(workspace.picture is not None)
        self.export.setEnabled(is_on)
