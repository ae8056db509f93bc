"""What a user does, for tests: strokes, keys, and a real mouse."""

import subprocess

import numpy as np
from napari.utils.key_bindings import KeymapHandler
from qtpy.QtCore import QEventLoop, QPoint, QTimer
from qtpy.QtWidgets import QApplication


def settle(dock):
    """Wait until all background work is done and shown."""
    dock.model.jobs.wait()


def stroke(dock, label, *points, size=3):
    """Paint dabs at points of the markers layer, as one step of undo."""
    layer = dock.model.painting.layers.markers
    layer.brush_size = size
    with layer.block_history():
        for point in points:
            layer.paint(point, label)


def keep(dock, point, label=None):
    """Paint a dab, with the brush's own number unless one is given, and keep its object."""
    stroke(dock, label or dock.model.painting.layers.markers.selected_label, point)
    dock.objects.keep.click()
    settle(dock)


def press(viewer, key):
    """Send a key along the route that the window uses. Returns whether anything took it."""
    handler = KeymapHandler()
    active = viewer.layers.selection.active
    handler.keymap_providers = [viewer] if active is None else [active, viewer]
    return handler.press_key(key)


def spin(milliseconds):
    """Let Qt run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Mouse:
    """The X server's own pointer and keyboard, through xdotool. Points are in the world."""

    def __init__(self, viewer):
        self.viewer = viewer
        self.canvas = viewer.window._qt_viewer.canvas.native

    def send(self, *arguments):
        # Qt must run meanwhile, or it would merge the moves into one.
        process = subprocess.Popen(["xdotool", *map(str, arguments)])
        while process.poll() is None:
            spin(10)
        assert process.returncode == 0
        spin(100)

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
