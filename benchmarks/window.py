"""Time the real window: mouse move to updated layer, freezes during a build, and cancel.

    xvfb-run -a python benchmarks/window.py DATA [ROW...] [--quick]

Drawing is switched off, since it measures the graphics card. `--quick` uses small images.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, thread_time
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QEvent, QEventLoop, QPointF, QSettings, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication
from scipy import ndimage
from skimage import data
from tables import Row, Table

from napari_hws.core.live import METHODS
from napari_hws.storage.autosave import FOLDER_VARIABLE
from napari_hws.widgets.controls.shortcuts import delete_strokes
from napari_hws.widgets.tools.table import Tool

# Keep these strokes and choices out of the user's own unsaved work and preferences.
_unsaved = TemporaryDirectory()
os.environ[FOLDER_VARIABLE] = _unsaved.name
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, _unsaved.name)

MOVE_PIXELS = 6  # of the screen, between two mouse events
PAUSE_MS = 12  # between them too: napari merges moves that come faster than every 5 ms


def mosaic(side: int) -> np.ndarray:
    """Photographs side by side, each turned at random."""
    rng = np.random.default_rng(0)
    tiles = [photo()[:300, 60:360] for photo in (data.coffee, data.astronaut, data.chelsea)]
    count = -(-side // 300)
    rows = [
        np.hstack([np.rot90(tiles[rng.integers(3)], rng.integers(4)) for _ in range(count)])
        for _ in range(count)
    ]
    return np.ascontiguousarray(np.vstack(rows)[:side, :side])


def volume(side: int) -> np.ndarray:
    """Bright blobs in noise."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal((side,) * 3, np.float32), 5)
    return (120 * (field > field.std()) + rng.integers(0, 60, field.shape)).astype(np.uint8)


def spin(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def longest_freeze(workspace: Any, start: Callable[[], object]) -> str:
    """The longest that the event loop is held up, from `start()` until all work is done."""
    began = perf_counter()
    ticks = [(began, thread_time())]
    start()
    ticks.append((perf_counter(), thread_time()))
    while not workspace.jobs.idle:
        spin(1)
        ticks.append((perf_counter(), thread_time()))
    wall, cpu = 1e3 * np.diff(ticks, axis=0).max(axis=0)
    return f"{perf_counter() - began:5.1f} s, longest freeze {wall:4.0f} ms ({cpu:.0f} of CPU)"


def time_to_cancel(workspace: Any) -> str:
    """The slowest stop of a build's thread, over cancels at several moments."""
    times = []
    for attempt, delay in enumerate((50, 300, 700, 1200)):
        workspace.work.change(sigma=1 + attempt / 10)
        spin(delay)
        if (job := workspace.jobs.shown) is not None:
            began = perf_counter()
            workspace.jobs.cancel_all()
            while job.thread.is_alive():
                spin(1)
            times.append(perf_counter() - began)
    return f"{1e3 * max(times):.0f} ms at worst of {len(times)}" if times else "no build to cancel"


def send_mouse(canvas: Any, kind: QEvent.Type, point: np.ndarray, *, is_held: bool = True) -> None:
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    position, button = QPointF(*point), none if kind == QEvent.Type.MouseMove else left
    keys = Qt.KeyboardModifier.NoModifier
    event = QMouseEvent(kind, position, position, button, left if is_held else none, keys)
    QApplication.sendEvent(canvas, event)


def drag(canvas: Any, first: np.ndarray, last: np.ndarray) -> Iterator[tuple[float, float]]:
    """Send a stroke to the canvas. Yields the wall and CPU time that each move took."""
    send_mouse(canvas, QEvent.Type.MouseButtonPress, first)
    for point in np.linspace(first, last, round(np.linalg.norm(last - first) / MOVE_PIXELS))[1:]:
        spin(PAUSE_MS)
        wall, cpu = perf_counter(), thread_time()
        send_mouse(canvas, QEvent.Type.MouseMove, point)
        yield perf_counter() - wall, thread_time() - cpu
    send_mouse(canvas, QEvent.Type.MouseButtonRelease, last, is_held=False)


def time_strokes(dock: Any, canvas: Any) -> str:
    """Time each move of some object and background strokes."""
    workspace, times, lags = dock.workspace, [], []
    dock.viewer.screenshot(flash=False)  # one drawing, to make the textures that strokes patch
    middle, reach = np.array([canvas.width(), canvas.height()]) / 2, canvas.height() * 0.3
    for index, height in enumerate((0, 0.8, -0.3, -0.9, 0.3, 0.55)):
        workspace.tools.take(Tool.BACKGROUND if index % 2 else Tool.OBJECT)
        ends = (middle + reach * np.array([x, height]) for x in (-0.7, 0.7))
        times += drag(canvas, *ends)
        began = perf_counter()
        while not workspace.jobs.idle:
            spin(1)
        lags.append(1e3 * (perf_counter() - began))
    delete_strokes(workspace)
    workspace.jobs.wait()
    wall, cpu = 1e3 * np.transpose(times)
    return (
        f"median {np.median(wall):.1f} ms ({np.median(cpu):.1f} of CPU), "
        f"95th percentile {np.percentile(wall, 95):.1f} ms, of {len(times)} moves; "
        f"the result is final {np.median(lags):.0f} ms after the stroke, {max(lags):.0f} at worst"
    )


def time_keep(dock: Any) -> Iterator[tuple[str, str]]:
    """Paint half the image, keep it, and take that back."""
    workspace, work = dock.workspace, dock.work
    half = slice(work.view.shape[0] // 2)
    steps = {"paint half": lambda: work.paint(half, 2), "keep": work.keep, "undo keep": work.undo}
    steps |= {"keep again": work.keep, "undo again": work.undo, "undo paint": work.undo}
    for name, step in steps.items():
        yield name, longest_freeze(workspace, step)


def quiet_viewer() -> Any:
    """A window with the Paint dock, whose canvas is not drawn."""
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    spin(500)
    viewer.window._qt_viewer.canvas.native.setUpdatesEnabled(False)
    return viewer


@contextmanager
def painting(image: np.ndarray, **options: Any) -> Iterator[tuple[Any, Any]]:
    """The Paint dock and the canvas of such a window, to which an image has just been added."""
    viewer = quiet_viewer()
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    viewer.add_image(image, **options)
    try:
        yield dock, viewer.window._qt_viewer.canvas.native
    finally:
        viewer.close()


def measure(image: np.ndarray) -> Iterator[tuple[str, str]]:
    with painting(image) as (dock, canvas):
        workspace, began = dock.workspace, perf_counter()
        workspace.jobs.deliver()
        yield "adding our layers", f"{perf_counter() - began:.1f} s, in napari's own code"
        yield "first build", longest_freeze(workspace, lambda: None)
        for name in METHODS:
            start = partial(workspace.work.change, method=name)
            yield f"start {name}", longest_freeze(workspace, start)
            yield f"move, {name}", time_strokes(dock, canvas)
            yield from ((f"{step}, {name}", took) for step, took in time_keep(dock))
        other = partial(workspace.work.change, hierarchy="area")
        yield "other hierarchy", longest_freeze(workspace, other)
        yield "cancel", time_to_cancel(workspace)


def main() -> None:
    table = Table("window", __doc__, quick={"action": "store_true", "help": "small images"})
    side, depth = (1000, 100) if table.options.quick else (4000, 256)

    def rows(make: Callable[[int], np.ndarray], length: int, _data: Path) -> Iterator[Row]:
        image = make(length)
        return ((" x ".join(map(str, image.shape)), *row) for row in measure(image))

    parts = {"photographs": partial(rows, mosaic, side), "volume": partial(rows, volume, depth)}
    table.run(("Image", "What", "Measured"), parts)


if __name__ == "__main__":
    main()
