"""The Compare dock in the real window, under the real mouse."""

from functools import partial

import numpy as np
import pytest
from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QApplication, QScrollArea
from widgets.lists import panel_names, remove_panel
from widgets.user import calm, choose_entry, settle, show_dock, stroke, tool_button

from napari_hws.widgets.compare.overlay import CaptionBar, Ring


@pytest.fixture
def until(qtbot):
    """Waits for the screen, which software drawing on a busy machine is slow to fill."""
    return partial(qtbot.waitUntil, timeout=30_000)


def middle_of(mouse, index):
    """The point of the screen at the middle of a panel."""
    viewer = mouse.viewer
    grid = viewer.canvas.grid
    size = np.array(viewer.canvas.viewbox_size(viewer.layers))
    y, x = (size + grid.spacing) * divmod(index, grid.shape[1]) + size / 2
    point = mouse.canvas.mapToGlobal(QPoint(round(x), round(y)))
    return point.x(), point.y()


def greens_across(mouse, index, half=140):
    """The green of the screen, along a row through the middle of a panel."""
    x, y = middle_of(mouse, index)
    row = QApplication.primaryScreen().grabWindow(0, x - half, y, 2 * half, 1).toImage()
    return np.array([row.pixelColor(column, 0).green() for column in range(2 * half)])


def count_lines(greens):
    return np.count_nonzero(np.diff((greens > 40).astype(int)) == 1)


def test_the_real_mouse_pans_chooses_and_paints_in_any_panel(
    window, open_plugin_dock, mouse, until
):
    stripes = np.zeros((900, 1400), np.uint8)
    for start in range(203, 1200, 200):
        stripes[100:800, start : start + 101] = 200
    window.add_image(stripes)
    dock = open_plugin_dock("Compare")
    dock.work.change(gradient="rgb")
    choose_entry(dock, "Linear")
    for name in ("WS-Area", "WS-Volume"):
        remove_panel(dock, name)
    calm(window)
    settle(dock)

    # At a quarter of its size, none of the ten upright contours is lost.
    assert window.scene.camera.zoom < 0.4
    for panel in (1, 2):
        half = round(600 * window.scene.camera.zoom)
        until(lambda c=panel, h=half: count_lines(greens_across(mouse, c, h)) == 10)
    scroll = dock.findChild(QScrollArea)
    assert dock.window().height() <= 768 and dock.width() < 380
    assert scroll.verticalScrollBar().maximum() == scroll.horizontalScrollBar().maximum() == 0

    rows = window.window._qt_viewer.layers
    shown = (rows.model().index(row, 0) for row in range(len(window.layers)))
    assert [row.data() for row in shown if not rows.isRowHidden(row.row())] == ["stripes"]

    # No caption lies on a panel, and the pointer has a ring at the same place in each.
    size = window.canvas.viewbox_size(window.layers)
    captions = dock.window().findChildren(CaptionBar)
    for index, caption in enumerate(captions):
        foot = caption.mapToGlobal(QPoint(caption.width() // 2, caption.height()))
        x, y = middle_of(mouse, index)
        assert (foot.x(), foot.y()) == pytest.approx((x, y - size[0] / 2), abs=1.5)
    x, y = middle_of(mouse, 2)
    mouse.send("mousemove", x - 25, y + 30)
    rings = [one for one in dock.window().findChildren(Ring) if one.isVisible()]
    for index, ring in enumerate(rings):
        middle = ring.mapToGlobal(ring.rect().center())
        expected = np.add(middle_of(mouse, index), (-25, 30))
        assert (middle.x(), middle.y()) == pytest.approx(expected, abs=2)
    assert len(rings) == len(captions) == 4 and captions[1].caption.note.startswith("Rank 1")
    mouse.click(captions[1])
    assert dock.workspace.settings.hierarchy == "qfz" and not any(map(Ring.isVisible, rings))
    mouse.click(captions[3])
    settle(dock)

    # A drag pans every panel, and only a click chooses one.
    x, y = middle_of(mouse, 1)
    before = window.scene.camera.center
    mouse.send("mousemove", x, y, "mousedown", 1)
    for step in (15, 30):
        mouse.send("mousemove", x + step, y)
    mouse.send("mouseup", 1)
    assert window.scene.camera.center != before and dock.workspace.settings.hierarchy == "parents"
    mouse.send("mousemove", *middle_of(mouse, 2), "click", 1)
    settle(dock)
    assert dock.workspace.settings.hierarchy == "dynamics"
    assert dock.panels.caption.text().startswith("WS-Dynamics")

    # Close up, the line lies where the image steps from one pixel to the next.
    window.scene.camera.center, window.scene.camera.zoom = (450, 602.5), 24

    def line_is_on_the_step():
        step = np.argmax(greens_across(mouse, 0) > 100)
        line = np.flatnonzero(greens_across(mouse, 2) > 40)
        assert abs(step - 140) <= 1 and 0 < len(line) <= 3 and abs(line.mean() + 0.5 - step) <= 1

    until(line_is_on_the_step)

    # A stroke in one panel shows in another while the button is still down.
    paint = show_dock(dock, mouse, "Paint")
    mouse.click(tool_button(paint, "Object"))
    settle(dock)
    window.scene.camera.center, window.scene.camera.zoom = (450, 650), 0.25
    stroke(dock, 1, (20, 20))
    settle(dock)
    window.layers["markers"].selected_label = 2
    x, y = middle_of(mouse, 1)
    mouse.send("mousemove", x, y + 30, "mousedown", 1)
    mouse.send("mousemove", x, y + 40)
    until(lambda: greens_across(mouse, 3)[140] > 50)
    mouse.send("mouseup", 1)
    assert dock.workspace.settings.hierarchy == "dynamics"

    window.window.remove_dock_widget(dock)
    assert [(layer.name, layer.visible) for layer in window.layers] == [
        (name, True) for name in ("stripes", "objects", "outlines", "result", "markers")
    ]
    assert mouse.canvas.y() < 10 and not any(map(CaptionBar.isVisible, captions))
    assert not window.canvas.grid.enabled and not any(map(rows.isRowHidden, range(4)))


def test_turning_a_volume_keeps_the_slice_and_shows_contours(
    window, open_plugin_dock, mouse, until
):
    volume = np.zeros((12, 20, 28), np.uint8)
    volume[3:9, 6:14, 10:18] = 200
    window.add_image(volume, scale=(0.3, 0.1, 0.1), translate=(10, 200, -30))
    dock = open_plugin_dock("Compare")
    dock.work.change(gradient="rgb")
    for name in panel_names(dock)[:4]:
        remove_panel(dock, name)
    dock.toggle.click()
    point, steps = window.dims.point, window.dims.nsteps
    dock.toggle.click()
    for order in ((0, 1, 2), (2, 0, 1)):
        window.dims.order = order
        settle(dock)
        assert window.dims.point == point and window.dims.nsteps[order[0]] == steps[order[0]]
        until(lambda: count_lines(greens_across(mouse, 1)) == 2)
    dock.toggle.click()
    assert (window.dims.point, window.dims.nsteps) == (point, steps)


def test_a_panel_goes_from_under_the_pointer(window, open_plugin_dock, mouse, squares):
    window.add_image(squares)
    dock = open_plugin_dock("Compare")
    dock.work.change(gradient="rgb")
    for name in panel_names(dock)[:2]:
        remove_panel(dock, name)
    calm(window)
    last = dock.window().findChildren(CaptionBar)[-1]
    middle = last.mapToGlobal(last.rect().center())
    mouse.send("mousemove", middle.x(), middle.y())
    remove_panel(dock, "WS-Area")
    shown = [one.caption.title for one in dock.window().findChildren(CaptionBar) if one.isVisible()]
    assert shown == ["Original", "WS-Volume", "WS-Parents (working)"]
