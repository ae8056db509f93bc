"""The part of the Paint dock that keeps objects, lists them and saves them."""

from functools import partial

from napari.layers import Points
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.kept import KeptObject
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LayerChoice, button, column, form, row
from napari_hws.widgets.objects.files import Files
from napari_hws.widgets.objects.seeding import plant
from napari_hws.widgets.objects.table import ObjectTable


class ObjectsPanel(QWidget):
    """The table shows once an object is kept, and the seeds once there is a Points layer."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._model, objects = dock, dock.model, dock.model.objects
        self.keep = button(
            "Keep and go on (C)",
            "Keep what is painted, and start the next object. No later stroke or setting changes "
            "a kept object.",
            dock.guarded(objects.keep),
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
            dock.guarded(lambda: objects.reopen(self._chosen()[0])),
        )
        self.delete = button(
            "Delete",
            "Delete the selected objects.",
            dock.guarded(lambda: objects.delete(self._chosen())),
        )
        self.undo = button(
            "Undo",
            "Take back the last stroke or change to the objects (Ctrl+Z).",
            dock.guarded(objects.undo),
        )
        self.files = Files(dock, self.table)

        self._form = form(self.points)
        self._seeds = column(self._form.native, row(self.seed_objects, self.seed_background))
        self._list = column(self.table, row(self.pick, self.reopen, self.delete, self.undo))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 4)
        layout.setSpacing(4)
        for widget in (self._seeds, self.keep, self._list, self.files):
            layout.addWidget(widget)

        dock.bind_key("C", objects.keep)
        dock.bind_key("R", self._reopen_under_pointer)
        dock.listen(objects.changed, self._refresh)
        dock.listen(dock.viewer.layers.selection.events.active, self._refresh)
        dock.listen(self._model.layers_changed, self._offer_points)
        self._refresh()
        self._offer_points()

    def _chosen(self) -> list[KeptObject]:
        if not self.table.chosen:
            raise InputError("Select an object first: click its row, or use Pick.")
        return self.table.chosen

    def _reopen_under_pointer(self) -> None:
        objects, viewer = self._model.objects, self._dock.viewer
        pointing = viewer.mouse_over_canvas and viewer.dims.ndisplay == 2
        kept = objects.layer.at(viewer.cursor.position) if pointing else None
        objects.reopen(kept or self._chosen()[0])

    def _pick(self) -> None:
        objects = self._model.objects
        if self.pick.isChecked():
            objects.show()
            self._dock.viewer.layers.selection.active = objects.layer.layer
            self._model.status.say("Click an object to find its row.")
        else:
            objects.take_brush()
        self._refresh()

    def _plant(self, *, as_background: bool = False) -> None:
        plant(self._model, self.points.layer(self._dock.viewer), as_background=as_background)

    def _offer_points(self) -> None:
        layers = self._model.user_layers(Points)
        self.points.offer_layers(
            layers, self.points.layer(self._dock.viewer) or [None, *layers][-1]
        )
        self._seeds.setVisible(bool(layers))

    def _refresh(self, _event: object = None) -> None:
        layer = self._model.objects.layer
        self._list.setVisible(layer.labels is not None)
        active = self._dock.viewer.layers.selection.active
        self.pick.setChecked(active is not None and active is layer.layer)
