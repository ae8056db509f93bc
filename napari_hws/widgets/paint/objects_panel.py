"""The part of the Paint dock that keeps objects, lists them and saves them."""

from functools import partial

from napari.layers import Points
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.annotation.patches import KeptObject
from napari_hws.core.errors import InputError
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LayerChoice, button, column, form, row
from napari_hws.widgets.paint.files import Files
from napari_hws.widgets.paint.finder import Finder
from napari_hws.widgets.paint.seeding import plant
from napari_hws.widgets.paint.table import ObjectTable


class ObjectsPanel(QWidget):
    """The table shows once an object is kept, and the seeds once there is a Points layer."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.keep = button(
            "Keep and go on (C)",
            "Keep what is painted, and start the next object. No later stroke or setting changes "
            "a kept object.",
            dock.guarded(lambda: dock.work.keep()),
        )
        self.keep.setMinimumHeight(30)
        self.points = LayerChoice("Seeds", "A Points layer whose points can become markers.")
        self.seed_objects = button(
            "Use as objects", "Make each point the marker of an object.", dock.guarded(self._plant)
        )
        self.seed_background = button(
            "Use as background",
            "Make the points background markers.",
            dock.guarded(partial(self._plant, as_background=True)),
        )
        self.table = ObjectTable(dock)
        self.pick = button(
            "Pick",
            "Put the brush down, and click an object to find its row.",
            dock.guarded(self._pick),
        )
        self.pick.setCheckable(True)
        self.reopen = button(
            "Reopen",
            "Get the selected object's strokes back, to correct it. R reopens the object under "
            "the pointer.",
            dock.guarded(lambda: self._reopen(self._chosen()[0])),
        )
        self.delete = button(
            "Delete",
            "Delete the selected objects.",
            dock.guarded(lambda: dock.work.delete(*self._chosen())),
        )
        self.undo = button(
            "Undo",
            "Take back the last stroke or other edit (Ctrl+Z).",
            dock.guarded(dock.workspace.undo),
        )
        self.files, self.finder = Files(dock), Finder(dock)

        self._form = form(self.points)
        self._seeds = column(self._form.native, row(self.seed_objects, self.seed_background))
        self._list = column(self.table, row(self.pick, self.reopen, self.delete, self.undo))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 4)
        layout.setSpacing(4)
        for widget in (self._seeds, self.keep, self.finder.native, self._list, self.files.native):
            layout.addWidget(widget)

        dock.bind_key("R", self._reopen_under_pointer)
        dock.listen(dock.workspace.events.edited, self._refresh)
        dock.listen(dock.viewer.layers.selection.events.active, self._refresh)
        dock.listen(self._workspace.layers_changed, self._offer_points)
        self._refresh()
        self._offer_points()

    def _chosen(self) -> list[KeptObject]:
        if not self.table.chosen:
            raise InputError("Select an object first: click its row, or use Pick.")
        return self.table.chosen

    def _reopen_under_pointer(self) -> None:
        viewer = self._dock.viewer
        pointing = viewer.mouse_over_canvas and viewer.dims.ndisplay == 2
        kept = self._workspace.labels.object_at(viewer.cursor.position) if pointing else None
        self._reopen(kept or self._chosen()[0])

    def _reopen(self, kept: KeptObject) -> None:
        """Go to the object's time point, reopen it, and go to a slice that holds a stroke of it."""
        workspace, work, viewer = self._workspace, self._dock.work, self._dock.viewer
        workspace.placement.go_to(viewer, kept.middle(work.view.full_shape), "time")
        workspace.review_time_point()
        workspace.labels.show()
        work.reopen(kept)
        painted = (one for one in reversed(work.contents.strokes) if one.is_paint)
        stroke = next(one for one in painted if one.number == kept.number)
        workspace.placement.go_to(viewer, stroke.middle(work.view.full_shape), "space")

    def _pick(self) -> None:
        labels = self._workspace.labels
        labels.show()
        if self.pick.isChecked():
            self._dock.viewer.layers.selection.active = labels.objects.layer
            self._workspace.status.say("Click an object to find its row.")
        else:
            labels.markers.take_brush()
        self._refresh()

    def _plant(self, *, as_background: bool = False) -> None:
        plant(self._workspace, self.points.layer(self._dock.viewer), as_background=as_background)

    def _offer_points(self) -> None:
        layers = self._workspace.user_layers(Points)
        self.points.offer_layers(
            layers, self.points.layer(self._dock.viewer) or [None, *layers][-1]
        )
        self._seeds.setVisible(bool(layers))

    def _refresh(self, _event: object = None) -> None:
        work, active = self._workspace.annotation, self._dock.viewer.layers.selection.active
        has_kept = work is not None and any(step.after.objects for step in work.history.future)
        has_kept |= work is not None and any(step.before.objects for step in work.history.past)
        self._list.setVisible(has_kept or bool(work and work.kept))
        self.pick.setChecked(active is not None and active is self._workspace.labels.objects.layer)
