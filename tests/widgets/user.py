"""What a user does, for tests: strokes, keys, and a real mouse."""

import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from napari.utils.key_bindings import KeymapHandler
from qtpy.QtCore import QEvent, QObject, QPoint, QTimer
from qtpy.QtGui import QAction
from qtpy.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QPushButton,
    QScrollArea,
    QWidget,
)

from napari_hws.storage.autosave import autosaver, recovery_folder
from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.objects import ObjectsDock


def settle(dock):
    """Wait until all background work is done and shown."""
    dock.workspace.jobs.wait()


def widgets_of(dock, kind):
    """The widgets of a class in a dock, and then those in the bar above it."""
    return [*dock.findChildren(kind), *dock.bar.findChildren(kind)]


def scrolls(dock):
    """Whether a dock has a scroll bar."""
    area = dock.findChild(QScrollArea)
    return bool(area.verticalScrollBar().maximum() or area.horizontalScrollBar().maximum())


def show_dock(dock, mouse, name):
    """Click a dock's button in the bar, and return that dock."""
    mouse.click(dock.bar.toggles[name])
    settle(dock)
    calm(dock.viewer)
    return next(one for one in dock.bar.docks if one.title == name)


def close_docks(dock):
    """Close all docks of this one's viewer."""
    for one in list(dock.bar.docks):
        one.shut()


def objects_dock(dock):
    """The Objects dock of the same viewer. It is opened if need be."""
    found = next((one for one in dock.bar.docks if one.title == "Objects"), None)
    if found is None:
        found = dock.bar.show_dock("Objects") or ObjectsDock(dock.viewer)
        settle(found)
    return found


def _found(dock, kind, search):
    """What `search` finds among the widgets of the first place that has any.

    The places are the dock, the bar and its notice, the other docks, and a new Objects dock.
    """
    for place in dock, dock.bar, dock.bar.notice, *dock.bar.docks, None:
        if found := search((place or objects_dock(dock)).findChildren(kind)):
            return found
    return []


def button_of(dock, text):
    """The button, check box or menu entry that has this text."""

    def search(buttons):
        found = [one for one in buttons if one.text() == text and not one.isHidden()]
        found = [one for one in found if one not in dock.bar.toggles.values()]
        menus = [one.menu() for one in buttons if isinstance(one, QPushButton) and one.isEnabled()]
        for menu in () if found else filter(None, menus):
            menu.aboutToShow.emit()
            found += [one for one in menu.actions() if one.text().split("\t")[0] == text]
        return found

    [found] = _found(dock, QAbstractButton, search)
    return found


def push(dock, text):
    """Click the button or choose the menu entry that has this text, and do not wait."""
    found = button_of(dock, text)
    found.trigger() if isinstance(found, QAction) else found.click()


def click(dock, text):
    """As `push`, and wait for the result."""
    push(dock, text)
    settle(dock)


def type_size(dock, text, unit=None):
    """Type a pixel size, and press Enter."""
    size = dock.bar.image_settings.pixel_size.size
    size.unit.value = unit or size.unit.value
    size.text.setText(text)
    size.text.editingFinished.emit()
    settle(dock)


def choose_algorithm1(dock):
    enter(dock, "Method", "algorithm1")
    settle(dock)


def stroke(dock, label, *points, size=3):
    """Paint dabs at points of the markers layer, as one step of undo.

    In a movie the points name their frame. The slider is moved there first, as a user would.
    """
    workspace, points = dock.workspace, np.array(points)
    if time := workspace.placement.view.axes("time"):
        go_to_frame(dock, *points[0, list(time)].astype(int))
        points[:, list(time)] = 0
    layer = workspace.labels.markers.layer
    layer.brush_size = size
    with layer.block_history():
        for point in points.tolist():
            layer.paint(tuple(point), label)


def go_to_frame(dock, *time_point):
    workspace = dock.workspace
    if (view := workspace.work.view).time_point != time_point:
        point = view.to_full((*time_point, *[0] * len(view.shape)))
        workspace.placement.go_to(workspace.viewer, point, "time")
        if workspace.is_on:
            settle(dock)


def keep(dock, point, label=None):
    """Paint a dab, with the brush's own number unless one is given, and keep its object."""
    stroke(dock, label or dock.workspace.labels.markers.layer.selected_label, point)
    settle(dock)
    push(dock, "Keep")
    settle(dock)


def save(dock, path):
    dock.work.save(path)
    settle(dock)


def state(dock):
    workspace = dock.workspace
    objects = [(one.number, one.name, one.corner, one.mask.tolist()) for one in workspace.work.kept]
    return (
        objects,
        workspace.work.markers.tolist(),
        workspace.work.result.tolist(),
        workspace.settings,
    )


def status(dock):
    return dock.workspace.status.text


def choose_entry(dock, text):
    """Choose the entry that has this text from whichever list of the dock offers it."""
    [box] = _found(dock, QComboBox, lambda boxes: [one for one in boxes if one.findText(text) >= 0])
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())
    settle(dock)


def image_name(dock):
    return dock.workspace.image_name


def notice(dock):
    return dock.bar.notice.label.text().replace("\u200b", "")


def answer(dock, text):
    dock.bar.notice.buttons[text].click()
    settle(dock)


def copies(dock):
    autosaver.wait()
    return set(recovery_folder().glob("*.hws"))


def _key_handler(viewer):
    handler = KeymapHandler()
    active = viewer.layers.selection.active
    handler.keymap_providers = [viewer] if active is None else [active, viewer]
    return handler


def press(viewer, key):
    """Send a key along the route that the window uses. Returns whether anything took it."""
    return _key_handler(viewer).press_key(key)


@contextmanager
def holding(viewer, key):
    handler = _key_handler(viewer)
    handler.press_key(key)
    yield
    handler.release_key(key)


def click_canvas(viewer, position, *modifiers):
    """Click at a point of the world, in a viewer that has no canvas for the real mouse."""
    event = SimpleNamespace(type="mouse_press", button=1, pos=np.zeros(2), view_direction=None)
    event.position, event.modifiers, event.viewbox = position, modifiers, None
    ours = [one for one in viewer.mouse_drag_callbacks if one.__module__.startswith("napari_hws")]
    for callback in ours:
        event.type = "mouse_press"
        next(drag := callback(viewer, event), None)
        event.type = "mouse_release"
        list(drag)


def control(dock, label):
    """The list, number box or choice that has this label."""

    def search(widgets):
        controls = (getattr(one, "_magic_widget", None) for one in widgets)
        return [one for one in controls if getattr(one, "label", None) == label]

    return _found(dock, QWidget, search)[0]


def enter(dock, label, value):
    """Give a value to the control with this label, and do not wait for what follows."""
    control(dock, label).value = value


def choose_image(dock, name):
    control(dock, "Image").native.setCurrentText(name)
    settle(dock)


def chosen_image(dock):
    return control(dock, "Image").native.currentText()


def is_warning(dock):
    """Whether the latest message is about a problem, even if a job's progress covers it."""
    return dock.workspace.status.is_problem


def table_rows(dock):
    """The rows of the table of Objects, each with its values by the titles of the columns."""
    return [row.cells for row in objects_dock(dock).table.content.rows]


def selected(dock):
    """The numbers of the objects whose rows are selected in the table of Objects."""
    rows = objects_dock(dock).table.selectionModel().selectedRows()
    return sorted(int(index.data()) for index in rows)


def tool_button(dock, title):
    def search(buttons):
        return [one for one in buttons if one.isCheckable() and one.text() == title]

    [found] = _found(dock, KeyButton, search)
    return found


def lit(dock):
    """The titles of the tools that show as being in hand, in any dock that is in sight."""
    buttons = (one for other in dock.bar.docks_in_sight for one in other.findChildren(KeyButton))
    return list(dict.fromkeys(one.text() for one in buttons if one.isChecked()))


def until(condition):
    """Let Qt run until a condition holds."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.001)  # leaves the processor to other threads


def calm(viewer):
    """Let Qt run until it has handled all input, laid the window out, and has no step put off."""
    canvas = viewer.window._qt_viewer.canvas
    throttles = [one for one in canvas.events.mouse_move.callbacks if isinstance(one, QObject)]
    layouts = []

    def is_calm():
        QApplication.sync()
        window = canvas.native.window()
        timers = [timer for one in (window, *throttles) for timer in one.findChildren(QTimer)]
        is_due = any(
            one.isActive() and one.isSingleShot() and one.interval() <= 200 for one in timers
        )
        docks = [one for one in viewer.window.dock_widgets.values() if hasattr(one, "workspace")]
        layouts.append([one.geometry() for one in (canvas.native, *docks)])
        has_arrived = not any(dock.bar.new_docks for dock in docks)
        return has_arrived and not is_due and layouts[-3:] == [layouts[-1]] * 3

    until(is_calm)


class Mouse:
    """The X server's own pointer and keyboard, through xdotool. Points are in the world."""

    def __init__(self, viewer):
        self.viewer = viewer
        self.canvas = viewer.window._qt_viewer.canvas.native

    def send(self, *arguments):
        # Qt must run meanwhile, or it would merge the moves into one.
        process = subprocess.Popen(["xdotool", *map(str, arguments)])
        until(lambda: process.poll() is not None)
        assert process.returncode == 0
        calm(self.viewer)

    def on_screen(self, point):
        """Screen x and y of a point on the two displayed axes, with the grid off."""
        camera = self.viewer.scene.camera
        y, x = (np.array(point) - camera.center[-2:]) * camera.zoom
        middle = self.canvas.mapToGlobal(self.canvas.rect().center())
        return round(middle.x() + x), round(middle.y() + y)

    def move(self, *points):
        for point in points:
            self.send("mousemove", *self.on_screen(point))

    def down(self, point):
        self.move(point)
        self.send("mousedown", 1)

    def up(self):
        self.send("mouseup", 1)

    def drag(self, first, *points):
        self.down(first)
        self.move(*points)
        self.up()

    def click(self, widget):
        calm(self.viewer)  # or the widget may yet move
        middle = widget.mapToGlobal(QPoint(widget.width() // 2, widget.height() // 2))
        self.send("mousemove", middle.x(), middle.y(), "click", 1)

    def key(self, keys):
        self.send("windowfocus", int(self.canvas.window().winId()), "key", keys)

    def colour_at(self, point):
        """Red, green and blue on the screen itself. A napari screenshot would force a redraw."""
        pixel = QApplication.primaryScreen().grabWindow(0, *self.on_screen(point), 1, 1)
        return pixel.toImage().pixelColor(0, 0).getRgb()[:3]

    def screenshot(self, path):
        QApplication.primaryScreen().grabWindow(0).save(str(path))


def numbers(dock):
    return [kept.number for kept in dock.work.kept]


def open_with_button(dock, path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    push(dock, "An image or saved work...")
    settle(dock)


def image_summary(dock):
    """The line that says how the image is understood."""
    return dock.bar.image_settings.summary.text()


def axis_rows(dock):
    """The rows of the image's settings, each with the role and the crop of one axis."""
    return dock.bar.image_settings.axes


def tick_channel(dock, row, state):
    dock.bar.image_settings.channels.item(row).setCheckState(state)


def status_line(dock):
    """What the status line shows: a hint, a message or a job's progress."""
    return dock.bar.status_line.label.text()


def cancel_button(dock):
    return dock.bar.status_line.cancel


def layer_of(dock, name):
    """One of our layers, by the name that it has in napari's list."""
    return dock.viewer.layers[name]


def strokes(dock):
    return dock.editor.contents.strokes
