"""The Cuts dock, put together from its panels."""

from typing import Any

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.widgets.chooser import ImageChooser
from napari_hws.widgets.cut_layers import VIEWS
from napari_hws.widgets.cuts.dendrogram import Dendrogram
from napari_hws.widgets.cuts.export import Export
from napari_hws.widgets.cuts.hand import HandTools
from napari_hws.widgets.cuts.slider import CutSlider
from napari_hws.widgets.dock import Dock
from napari_hws.widgets.forms import Choice, form
from napari_hws.widgets.hierarchy_controls import area_box, hierarchy_choice


class CutsDock(Dock):
    """Opens with a first cut on the canvas."""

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

        self.bind_key(",", cutting.coarser)
        self.bind_key(".", cutting.finer)
        self.listen(self.model.source_changed, self._refresh)
        self._refresh()
        cutting.layers.show_for(id(self))
        cutting.start()

    def on_close(self) -> None:
        self.hand.release()
        self._cutting.stop()
        self._cutting.layers.hide_for(id(self))

    def _refresh(self) -> None:
        self._tools.setVisible(self.model.source is not None)
