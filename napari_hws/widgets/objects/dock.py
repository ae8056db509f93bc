"""The Objects dock, put together from its parts."""

from typing import Any

from qtpy.QtWidgets import QCheckBox, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.widgets.controls.brushes import Brushes
from napari_hws.widgets.controls.collector import collector_paused
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import ShortLabel, lay_out, row
from napari_hws.widgets.controls.image_settings import describe
from napari_hws.widgets.objects.classes_row import ClassesRow
from napari_hws.widgets.objects.export import ExportRow
from napari_hws.widgets.objects.finder import Finder
from napari_hws.widgets.objects.folder_bar import FolderBar
from napari_hws.widgets.objects.importing import import_button
from napari_hws.widgets.objects.learner import Learner
from napari_hws.widgets.objects.proofreading import ProofreadingTools
from napari_hws.widgets.objects.side_views import SideViews
from napari_hws.widgets.objects.table import ObjectTable
from napari_hws.widgets.objects.tracking import TrackingRows
from napari_hws.widgets.tools.table import Tool


class ObjectsDock(Dock):
    """An analyst's job, from top to bottom: set the image up, find, add, correct and export."""

    title = "Objects"
    hint = "Press Find all objects, or click an object and keep it (C)."
    first_tool = Tool.OBJECT
    needs_one_canvas = True

    @collector_paused()
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.folder, self.summary = FolderBar(self), ShortLabel(n_lines=2)
        settings = self.button(
            "Settings...",
            "Set the pixel size, the channels, the axes, a crop or a mask.",
            self.bar.image_settings.dialog.show_in_front,
        )
        settings.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.finder, self.learner, self.brushes = Finder(self), Learner(self), Brushes(self)
        self.each = QCheckBox("New object each click")
        self.each.setToolTip(
            "Click one object after another, with no key between. Background strokes still "
            "correct them."
        )
        self.each.clicked.connect(self.guarded(self._number_each_stroke))
        self.proofreading, self.classes = ProofreadingTools(self), ClassesRow(self)
        self.table, self.export = ObjectTable(self), ExportRow(self)
        self.side_views, self.tracking = SideViews(self), TrackingRows(self)

        self._controls = QWidget()
        layout = lay_out(
            QVBoxLayout(self._controls),
            row(self.summary, settings),
            row(self.finder.button, self.learner.buttons, import_button(self)),
            self.learner.line,
            self.finder.controls,
            self.brushes,
            self.each,
            self.proofreading.native,
            self.tracking.native,
            self.classes.native,
        )
        layout.addWidget(self.table, 1)
        layout.addWidget(self.side_views)
        layout.addWidget(self.export.native)
        self.body.addWidget(self.folder.native)
        self.body.addWidget(self._controls, 1)

        events = self.workspace.events
        self.keep_current(self._refresh, events.source_changed, events.picture_ready)
        self.keep_current(self._leave_brushes_to_paint, self.bar.docks_changed)
        self.take_first_tool()

    def on_shown(self) -> None:
        self.table.measure()

    def on_hidden(self) -> None:
        self.side_views.stop_showing_alone()
        self.each.setChecked(False)  # no other dock would show that it is on
        self.workspace.tools.numbers_each_stroke = False

    def on_close(self) -> None:
        self.on_hidden()
        self.workspace.selection.select([])

    def _number_each_stroke(self) -> None:
        self.workspace.tools.number_each_stroke(self.each.isChecked())

    def _leave_brushes_to_paint(self) -> None:
        self.brushes.setVisible(all(dock.title != "Paint" for dock in self.bar.docks_in_sight))

    def _refresh(self) -> None:
        work, picture = self.workspace.annotation, self.workspace.picture
        self._controls.setEnabled(work is not None)
        self.summary.show_text(describe(work.editor.source, picture) if work else "No image")
