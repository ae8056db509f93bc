"""A user who does anything, in any dock, and does not wait for the last thing to finish."""

from pathlib import Path

import numpy as np
from napari.layers import Image, Labels, Points
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDoubleSpinBox,
    QListWidget,
    QSlider,
    QSpinBox,
    QTabWidget,
)
from widgets.user import click_canvas, press, tool_button, widgets_of

from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.compat.rasters import shape_of
from napari_hws.widgets.controls.forms import Folded
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.objects import ObjectsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock

DOCKS = (PaintDock, ObjectsDock, CompareDock, CutsDock, ScoresDock)
IMAGES = (
    ((12, 14), {}),
    ((12, 14, 3), {"rgb": True}),
    ((4, 12, 14), {"scale": (2, 1, 1)}),
    ((3, 12, 14), {"axis_labels": tuple("tyx")}),
    ((2, 2, 9, 9), {"axis_labels": tuple("tcyx"), "translate": (0, 0, 5, -3)}),
)


class RandomUser:
    """`edits` may change strokes and kept objects. `others` must leave them as they are."""

    def __init__(self, viewer, open_dock, seed):
        self.viewer, self.open_dock, self.rng = viewer, open_dock, np.random.default_rng(seed)
        self.docks, self.log, self.files = {}, [], []
        self.add_image()
        self.add_truth(viewer.layers[0])
        for kind in DOCKS:
            self.open(kind)
        self.workspace = self.docks[PaintDock].workspace
        self.edits = [self.paint] * 6 + [self.keep, self.undo, self.click] * 3
        self.edits += [self.fill, self.press_key, self.click_region, self.edit_object]
        self.edits += [self.press_key] * 2 + [self.replace_pixels, self.save_or_open]
        self.others = [self.choose] * 5 + [self.move_slider, self.type_number] * 3
        self.others += [self.add_image, self.add_truth, self.add_points, self.tick, self.turn]
        self.others += [self.change_layer, self.delete_layer, self.compare, self.cancel]
        self.others += [self.close_or_open] * 2 + [self.convert_labels, self.reorder]

    def pick(self, items):
        items = list(items)
        return items[self.rng.integers(len(items))] if items else None

    def note(self, *what):
        self.log[-1] += "".join(f" {one}" for one in what)

    def do(self, action):
        self.log.append(action.__name__)
        action()
        if self.docks:
            self.pick(
                [self.workspace.jobs.wait] * 2 + [self.workspace.jobs.deliver, lambda: None]
            )()

    def open(self, kind):
        dock = self.docks[kind] = self.open_dock(kind.title)
        for section in dock.findChildren(Folded):
            section.set_open(True)

    def control(self, *kinds):
        """Any control of these kinds that can be used now."""
        return self.pick(
            one
            for dock in self.docks.values()
            for kind in kinds
            for one in widgets_of(dock, kind)
            if one.isVisibleTo(one.window()) and one.isEnabled()
            if one not in dock.bar.toggles.values()
        )

    def answer_dialog(self, folder, suggested=""):
        """A name to save under or, with no suggestion, a file that was saved before."""
        if suggested:
            self.files.append(folder / f"{len(self.files)}{Path(suggested).suffix}")
            return str(self.files[-1]), ""
        return str(self.pick(file for file in self.files if file.suffix == ".hws") or ""), ""

    def place(self, layer):
        """A pixel of a layer, in the slice on show."""
        shown = np.round(layer.world_to_data(self.viewer.dims.point)).astype(int)
        place = self.rng.integers(layer.data.shape[: layer.ndim])
        for axis in np.array(self.viewer.dims.not_displayed) - self.viewer.dims.ndim:
            if axis >= -layer.ndim:
                place[axis] = np.clip(shown[axis], 0, shape_of(layer)[axis] - 1)
        return place

    def paint(self):
        if (layer := self.workspace.labels.markers.layer) is not None and layer.visible:
            layer.brush_size = 2
            self.note(place := self.place(layer), label := self.pick([0, 1, 2, 2, 3, 300]))
            has_tool = self.workspace.tools.spec.on_stroke is not None
            layer.paint(place, layer.selected_label if has_tool else label)

    def fill(self):
        if (layer := self.workspace.labels.markers.layer) is not None and layer.visible:
            layer.mode = "fill"
            layer.fill(self.place(layer), self.pick(range(4)))

    def undo(self):
        if (layer := self.workspace.labels.markers.layer) is not None:
            self.pick([layer.undo, layer.undo, layer.redo])()

    def keep(self):
        press(self.viewer, "C")

    def press_key(self):
        self.note(key := self.pick([*"TNRGSDWQOU,.", "Shift-C", "Shift-U"]))
        press(self.viewer, key)

    def click(self):
        button = self.control(QAbstractButton)
        if button is None or button.text().startswith("Try"):  # the samples are slow
            return
        self.note(button.text())
        if (menu := getattr(button, "menu", lambda: None)()) is None:
            button.click()
        else:
            menu.aboutToShow.emit()
            self.pick(one for one in menu.actions() if "sample" not in one.text()).trigger()

    def edit_object(self):
        work = self.workspace.annotation
        if PaintDock in self.docks and work and (kept := self.pick(work.kept)):
            act = self.pick([work.reopen, work.delete, lambda one: work.rename(one, "a")])
            self.docks[PaintDock].guarded(lambda: act(kept))()

    def save_or_open(self):
        if dock := self.docks.get(PaintDock):
            save = [dock.bar.files.save.click] * (self.workspace.annotation is not None)
            self.pick([*save, dock.guarded(dock.bar.chooser.ask_for_file)])()

    def click_region(self):
        if (dock := self.docks.get(CutsDock)) and self.workspace.cut is not None:
            self.pick(
                [
                    tool_button(dock, "Finer"),
                    tool_button(dock, "Coarser"),
                    tool_button(dock, "Take"),
                ]
            ).click()
            image = self.workspace.image
            position = np.array(self.viewer.dims.point, float)
            position[-image.ndim :] = image.data_to_world(self.place(image))
            click_canvas(dock.viewer, position)

    def replace_pixels(self):
        if (layer := self.pick(self.workspace.user_layers(Image))) is not None:
            shape = list(layer.data.shape)
            shape[1] += self.pick([0, 0, 1])
            layer.data = self.rng.random(shape)

    def choose(self):
        if (box := self.control(QComboBox, QTabWidget)) is not None and box.count():
            box.setCurrentIndex(int(self.rng.integers(box.count())))
            self.note(box.currentText() if isinstance(box, QComboBox) else "tab")

    def type_number(self):
        if (box := self.control(QSpinBox, QDoubleSpinBox, QSlider)) is not None:
            self.note(box.toolTip()[:30], value := self.pick([-1, 0, 1, 2, 5, 8, 500]))
            box.setValue(min(value, 5) if isinstance(box, QDoubleSpinBox) else value)

    def tick(self):
        if (box := self.control(QListWidget)) is not None and box.count():
            item = box.item(int(self.rng.integers(box.count())))
            item.setCheckState(self.pick([Qt.CheckState.Checked, Qt.CheckState.Unchecked]))

    def move_slider(self):
        dims = self.viewer.dims
        if (axis := self.pick(dims.not_displayed)) is not None:
            dims.set_current_step(axis, int(self.rng.integers(dims.nsteps[axis])))
            self.note(dims.point)

    def turn(self):
        dims = self.viewer.dims
        if self.rng.random() < 0.5:
            dims.ndisplay = self.pick([2, 2, 3])
        else:
            self.pick([dims.roll, dims.transpose])()
        self.note(dims.ndisplay, dims.order)

    def add_image(self):
        shape, options = self.pick(IMAGES)
        self.viewer.add_image(self.rng.random(shape), **options)

    def add_truth(self, image=None):
        if (image := image or self.pick(self.workspace.user_layers(Image))) is not None:
            regions = np.indices(shape_of(image))[-1] // self.pick([3, 5])
            self.viewer.add_labels(regions, scale=image.scale, translate=image.translate)

    def add_points(self):
        if not self.workspace.user_layers(Points):
            self.viewer.add_points(self.rng.integers(9, size=(3, 2)))

    def change_layer(self):
        if (layer := self.pick(self.viewer.layers)) is not None:
            name, value = self.pick([("name", "a"), ("visible", not layer.visible)])
            self.note(layer.name, name)
            setattr(layer, name, value)

    def convert_labels(self):
        if layer := self.pick(one for one in self.viewer.layers if isinstance(one, Labels)):
            self.note(layer.name)
            layer.data = layer.data.astype(np.int32)

    def reorder(self):
        if (count := len(self.viewer.layers)) > 1:
            self.viewer.layers.move(*map(int, self.rng.integers(count, size=2)))

    def delete_layer(self):
        if (layer := self.pick(self.viewer.layers)) is not None:
            self.note(layer.name)
            self.viewer.layers.remove(layer)

    def compare(self):
        if (dock := self.docks.get(CompareDock)) and dock.toggle.isVisibleTo(dock):
            dock.toggle.click()

    def cancel(self):
        if self.docks:
            self.workspace.jobs.cancel_all()

    def close_or_open(self):
        """One dock, or now and then all that are open."""
        kinds = list(self.docks) if self.rng.random() < 0.15 else [self.pick(DOCKS)]
        for kind in kinds:
            self.note(kind.__name__, "closes" if kind in self.docks else "opens")
            if kind in self.docks:
                self.viewer.window.remove_dock_widget(self.docks.pop(kind))
            else:
                self.open(kind)
