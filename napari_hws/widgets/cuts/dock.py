"""The Cuts dock, put together from its panels."""

from typing import Any

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.widgets.controls.chooser import ImageChooser
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, form
from napari_hws.widgets.controls.hierarchy_controls import area_box, hierarchy_choice
from napari_hws.widgets.cuts.dendrogram import Dendrogram
from napari_hws.widgets.cuts.export import Export
from napari_hws.widgets.cuts.hand import HandTools
from napari_hws.widgets.cuts.slider import CutSlider
from napari_hws.widgets.layers.cut_layers import VIEWS


class CutsDock(Dock):
    """Opens with a first cut on the canvas."""

    title = "Cuts"
    hint = "Drag the slider for coarser or finer regions."

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._cutting = cutting = self.model.cutting
        self.chooser = ImageChooser(self)
        self.hierarchy = hierarchy_choice(self)
        self.min_area = area_box(self, "Min. size")
        self.view = Choice("View", "How the cut is drawn on the canvas.")
        self.view.offer_kinds(VIEWS, cutting.layers.view)
        self.view.changed.connect(self.guarded(lambda: cutting.layers.set_view(self.view.value)))
        self._form = form(self.hierarchy, self.min_area, self.view)
        self.slider = CutSlider(self)
        self.dendrogram = Dendrogram(self)
        self.hand = HandTools(self, self.dendrogram)
        self.export = Export(self)

        self._tools = QWidget()
        tools = QVBoxLayout(self._tools)
        tools.setContentsMargins(0, 0, 0, 0)
        for widget in (self._form.native, self.slider, self.hand, self.dendrogram, self.export):
            tools.addWidget(widget, stretch=int(widget is self.dendrogram))
        self.body.addWidget(self.chooser)
        self.body.addWidget(self._tools, 1)
        self.body.addStretch()

        self._hides_result = False
        self.listen(self.model.painting.layers.brush_changed, self._on_brush)
        self.bind_key(",", cutting.coarser)
        self.bind_key(".", cutting.finer)
        self.listen(self.model.source_changed, self._refresh)
        self._refresh()
        cutting.layers.show_for(id(self))
        cutting.start()

    def on_front(self) -> None:
        painted = self.model.painting.layers
        painted.put_brush_down()  # so that the pointer shows regions
        if painted.result is not None and painted.result.visible:  # it would tint the cut
            painted.result.visible, self._hides_result = False, True
        self._cutting.layers.show_for(id(self))

    def on_behind(self) -> None:
        self.hand.put_away()
        self._show_result()
        self._cutting.layers.hide_for(id(self))

    def on_close(self) -> None:
        self.hand.release()
        self._show_result()
        self._cutting.stop()
        self._cutting.layers.hide_for(id(self))

    def _on_brush(self) -> None:
        if self.model.painting.layers.has_brush:
            self._show_result()

    def _show_result(self) -> None:
        result = self.model.painting.layers.result
        if self._hides_result and result is not None:
            result.visible = True
        self._hides_result = False

    def _refresh(self) -> None:
        self._tools.setVisible(self.model.source is not None)
