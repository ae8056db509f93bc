"""The Paint dock, put together from its panels."""

from typing import Any

from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from napari_hws.widgets.controls.collector import collector_paused
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import lay_out, scrolling
from napari_hws.widgets.paint.brushes import Brushes
from napari_hws.widgets.paint.export_page import ExportPage
from napari_hws.widgets.paint.folder_bar import FolderBar
from napari_hws.widgets.paint.hierarchy_form import HierarchyForm
from napari_hws.widgets.paint.method_form import MethodForm
from napari_hws.widgets.paint.notice import NoticeBox
from napari_hws.widgets.paint.objects_panel import ObjectsPanel
from napari_hws.widgets.paint.source_form import SourceForm
from napari_hws.widgets.paint.truth_markers import TruthMarkers
from napari_hws.widgets.tools.table import Tool

_TAB_STYLE = (
    "QTabWidget::pane { border: none; margin: 0; padding: 0; }"
    "QTabBar::tab { padding: 2px 12px; min-width: 50px; }"
)


class PaintDock(Dock):
    """Opens ready to paint. Everyday work is on the first tab, and the rest has tabs of its own."""

    title = "Paint"
    hint = "Paint on the object. T switches to the background brush."
    first_tool = Tool.OBJECT

    @collector_paused()
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.folder = FolderBar(self)
        self.brushes = Brushes(self)
        self.objects = ObjectsPanel(self)
        self.notice = NoticeBox(self, self.objects.files.ask_to_save)
        self.method = MethodForm(self)
        self.export = ExportPage(self)
        self.hierarchy = HierarchyForm(self, self.objects.finder)
        self.source = SourceForm(self)
        self.truth = TruthMarkers(self)

        settings = _page(self.source.section, self.hierarchy.section, self.truth.section)
        self.source.section.set_open(True)
        self.hierarchy.section.set_open(True)
        self.tabs = QTabWidget()
        self.tabs.setStyleSheet(_TAB_STYLE)
        self.tabs.addTab(_page(self.brushes, self.method.native, filling=self.objects), "Objects")
        self.tabs.addTab(_page(self.export.native), "Export")
        self.tabs.addTab(scrolling(settings), "Settings")
        self.body.setSpacing(4)
        for widget in self.folder.native, self.notice, self.source.summary:
            self.body.addWidget(widget)
        self.body.addWidget(self.tabs, 1)
        self.body.addStretch()

        self.keep_current(self._refresh, self.workspace.events.source_changed)
        self.take_first_tool()

    def on_close(self) -> None:
        self.workspace.selection.select([])

    def _refresh(self) -> None:
        has_image = self.workspace.annotation is not None
        self.tabs.setVisible(has_image)
        self.source.summary.setVisible(has_image)


def _page(*widgets: QWidget, filling: QWidget | None = None) -> QWidget:
    """A page of controls, one under the other. `filling` comes last and gets the free height."""
    page = QWidget()
    layout = lay_out(QVBoxLayout(page), *widgets)
    layout.setContentsMargins(0, 6, 0, 0)
    layout.addWidget(filling or QWidget(), 1)
    return page
