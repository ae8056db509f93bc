"""The part of the Paint dock that finds, corrects, lists and saves objects."""

from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Labels, Points
from qtpy.QtWidgets import QFileDialog, QMenu, QVBoxLayout, QWidget

from napari_hws.annotation.following import Following
from napari_hws.widgets.controls.buttons import literal, menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LayerChoice, column, form, lay_out, row
from napari_hws.widgets.controls.undo_buttons import undo_buttons
from napari_hws.widgets.paint.classes_row import ClassesRow
from napari_hws.widgets.paint.files import SaveButtons
from napari_hws.widgets.paint.finder import Finder
from napari_hws.widgets.paint.proofreading import ProofreadingTools
from napari_hws.widgets.paint.seeding import add_seeds
from napari_hws.widgets.paint.table import ObjectTable
from napari_hws.widgets.tools.table import Tool


class ObjectsPanel(QWidget):
    """The Seeds row shows only if there is a Points layer, and the Follow row only in a movie."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.points = LayerChoice("Seeds", "A Points layer whose points can become markers.")
        as_objects, as_background = (partial(self._add_seeds, one) for one in (False, True))
        seeding = row(
            dock.button("Use as objects", "Make each point the marker of an object.", as_objects),
            dock.button("Use as background", "Make the points background markers.", as_background),
        )
        self.table = ObjectTable(dock)
        self.files, self.finder = SaveButtons(dock), Finder(dock)
        self.proofreading, self.classes = ProofreadingTools(dock), ClassesRow(dock)
        self.import_labels = menu_button(
            "Import labels", "Make kept objects of another tool's labels.", self._offer_labels
        )
        to_next, to_end = (partial(self._follow, to_end=one) for one in (False, True))
        tip = "Carry the selected objects, or else all, to the {} under their numbers ({})."
        self._movie = row(
            dock.button("Follow one step", tip.format("next time point", "U"), to_next),
            dock.button("Follow to the end", tip.format("last time point", "Shift+U"), to_end),
        )
        self.undo, self.redo = undo_buttons(dock)

        self._form = form(self.points)
        self._seeds = column(self._form.native, seeding)
        finding = row(self.finder.button, self.import_labels)
        layout = lay_out(QVBoxLayout(self), self._seeds, finding, self.finder.controls)
        layout.addSpacing(8)
        for widget in self.proofreading.native, self._movie, self.classes.native:
            layout.addWidget(widget)
        layout.addWidget(self.table, 1)
        layout.addWidget(row(self.undo, self.redo, self.files.save, self.files.save_as))

        dock.bind_key("U", to_next)
        dock.bind_key("Shift-U", to_end)
        workspace = self._workspace
        dock.keep_current(self._refresh, workspace.events.source_changed, workspace.layers_changed)

    def _offer_labels(self, menu: QMenu) -> None:
        for layer in self._workspace.user_layers(Labels):
            title = literal(f'From the layer "{layer.name}"')
            menu.addAction(title, self._dock.guarded(partial(self._import_layer, layer)))
        menu.addAction("From a file...", self._dock.guarded(self._ask_for_labels))

    def _import_layer(self, layer: Any) -> None:
        self._workspace.labels.show()
        self._dock.work.import_labels(self._workspace.raster_of(layer))
        layer.visible = False
        self._workspace.tools.take(self._workspace.tools.brush)

    def _ask_for_labels(self) -> None:
        beside = self._dock.editor.source.image.path
        name, _ = QFileDialog.getOpenFileName(
            self, "Import labels", str(beside.parent) if beside else ""
        )
        if name:
            self._workspace.labels.show()
            self._dock.work.import_labels(Path(name))

    def _follow(self, *, to_end: bool) -> None:
        work, workspace = self._dock.work, self._workspace
        chosen = [one for one in workspace.selection.objects if one.is_at(work.view)]

        def go_there(following: Following) -> None:
            # If the only object is lost, the user goes on by painting it where that happened.
            is_stuck = len(following.lost) == len(following.numbers) == 1
            time = following.reached + is_stuck
            point = work.view.to_full((time, *(0,) * len(work.view.shape)))
            workspace.go_to_time_of(point)
            numbers = {one.number for one in chosen}
            workspace.selection.select(
                one for one in work.kept if one.number in numbers and one.is_at(work.view)
            )
            if is_stuck:
                workspace.tools.take(Tool.OBJECT, following.marker_for_lost())

        work.follow(*chosen, to_end=to_end, then=go_there)

    def _add_seeds(self, as_background: bool) -> None:
        layer = self.points.layer(self._dock.viewer)
        add_seeds(self._workspace, layer, as_background=as_background)

    def _refresh(self) -> None:
        layers, work = self._workspace.user_layers(Points), self._workspace.annotation
        self.points.offer_layers(
            layers, self.points.layer(self._dock.viewer) or [None, *layers][-1]
        )
        self._seeds.setVisible(bool(layers))
        self._movie.setVisible(work is not None and len(work.view.time_point) == 1)
