"""The Paint dock, put together from its panels."""

from typing import Any

from napari_hws.widgets.controls.brush_keys import bind_brush_keys, take_brush
from napari_hws.widgets.controls.chooser import ImageChooser
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column
from napari_hws.widgets.paint.brushes import Brushes
from napari_hws.widgets.paint.notice import NoticeBox
from napari_hws.widgets.paint.objects_panel import ObjectsPanel
from napari_hws.widgets.paint.settings import HierarchyForm, MethodForm
from napari_hws.widgets.paint.source_form import SourceForm
from napari_hws.widgets.paint.truth_panel import TruthPanel


class PaintDock(Dock):
    """Opens ready to paint: what a first stroke needs is in sight, and the rest is folded."""

    title = "Paint"
    hint = "Paint on the object. T switches to the background brush."

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.chooser = ImageChooser(self)
        self.brushes = Brushes(self)
        self.objects = ObjectsPanel(self)
        self.notice = NoticeBox(self, self.objects.files.ask_to_save)
        self.method = MethodForm(self)
        self.hierarchy = HierarchyForm(self)
        self.source = SourceForm(self)
        self.truth = TruthPanel(self)

        self._tools = column(
            self.source.summary,
            self.brushes,
            self.objects,
            self.method.native,
            self.hierarchy.section,
            self.source.section,
            self.truth.section,
        )
        self.body.addWidget(self.chooser)
        self.body.addWidget(self.notice)
        self.body.addWidget(self._tools)
        self.body.addStretch()

        self.listen(self.workspace.events.source_changed, self._refresh)
        self._refresh()
        bind_brush_keys(self)
        self.on_front()

    def on_front(self) -> None:
        take_brush(self.workspace)

    def on_close(self) -> None:
        self.objects.table.release()

    def _refresh(self) -> None:
        self._tools.setVisible(self.workspace.annotation is not None)
