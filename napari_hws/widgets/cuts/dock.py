"""The Cuts dock, put together from its parts."""

from typing import Any

from napari_hws.widgets.controls.forms import Choice, column, form
from napari_hws.widgets.controls.hierarchy_controls import area_box, hierarchy_choice
from napari_hws.widgets.controls.hierarchy_dock import HierarchyDock
from napari_hws.widgets.cuts.export import CutExport
from napari_hws.widgets.cuts.region_tools import RegionTools
from napari_hws.widgets.cuts.slider import CutSlider
from napari_hws.widgets.layers.cut_layers import STYLES
from napari_hws.widgets.tools.table import Tool


class CutsDock(HierarchyDock):
    """This dock opens with a first cut on the canvas."""

    title = "Cuts"
    hint = "Drag the slider for coarser or finer regions."
    grows = False
    first_tool = Tool.SELECT  # so that a drag pans, and the pointer shows regions
    needs_one_canvas = True

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        layers = self.workspace.cut_layers
        self.hierarchy = hierarchy_choice(self)
        self.min_area = area_box(self)
        self.view = Choice("View", "How the cut is drawn on the canvas.")
        self.view.offer_kinds(STYLES, layers.style)
        self.view.changed.connect(self.guarded(lambda: layers.set_style(self.view.value)))
        self._form = form(self.hierarchy, self.min_area, self.view)
        self.slider = CutSlider(self)
        self.hand = RegionTools(self)
        self.export = CutExport(self)

        self._tools = column(self._form.native, self.slider, self.hand.native, self.export.native)
        self.body.addWidget(self._tools)
        self.body.addStretch()

        self._hides_result = False
        self.listen(self.workspace.tools.changed, self._on_brush)
        self.bind_key(",", self.slider.coarser)
        self.bind_key(".", self.slider.finer)
        self.listen(self.workspace.events.source_changed, self._refresh)
        self._refresh()
        layers.show_for(id(self))
        self.listen(self.workspace.events.hierarchy_ready, self._on_hierarchy)
        if self.workspace.cut is None:
            self._on_hierarchy()

    def take_first_tool(self) -> None:
        super().take_first_tool()
        result = self.workspace.labels.result.layer
        if result is not None and result.visible:  # it would tint the cut
            result.visible, self._hides_result = False, True

    def on_shown(self) -> None:
        self.workspace.cut_layers.show_for(id(self))

    def on_hidden(self) -> None:
        self.hand.put_away()
        self._show_result()
        self.workspace.cut_layers.hide_for(id(self))

    def on_close(self) -> None:
        self.on_hidden()
        self.hand.release()

    def _on_hierarchy(self) -> None:
        tree, cut = self.workspace.hierarchy, self.workspace.cut
        if tree is not None and cut is None:
            self.work.cut_at()
        elif tree is not None and cut is not None and cut.hierarchy is not tree:
            self.editor.status.say("This is your edited cut. Move the slider to cut anew.")

    def _on_brush(self) -> None:
        if self.workspace.tools.is_drawing:
            self._show_result()

    def _show_result(self) -> None:
        result = self.workspace.labels.result.layer
        if self._hides_result and result is not None:
            result.visible = True
        self._hides_result = False

    def _refresh(self) -> None:
        self._tools.setVisible(self.workspace.annotation is not None)
