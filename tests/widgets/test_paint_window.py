"""The Paint dock in the real window, under the real mouse."""

from threading import Event

import numpy as np
from qtpy.QtCore import QPoint
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QAbstractButton, QPushButton
from superqt.sliders._labeled import SliderLabel
from widgets.user import (
    button_of,
    calm,
    choose_algorithm1,
    click,
    control,
    enter,
    lit,
    notice,
    objects_dock,
    push,
    scrolls,
    settle,
    tool_button,
    until,
)

from napari_hws.segmentation.settings import Settings


def is_green(colour):
    return colour[1] > 100


def is_removed_in_the_canvas_context(window, canvas, layer):
    """Removing a layer outside the canvas's own OpenGL context can crash a later drawing."""
    canvas.doneCurrent()
    contexts = []
    window.layers.events.removing.connect(
        lambda _: contexts.append(QOpenGLContext.currentContext()), position="last"
    )
    window.layers.remove(layer)
    return contexts == [canvas.context()]


def test_a_script_can_remove_a_layer_as_soon_as_a_dock_is_open(
    window, open_plugin_dock, mouse, squares
):
    image = window.add_image(squares)
    open_plugin_dock("Paint")
    assert is_removed_in_the_canvas_context(window, mouse.canvas, image)


def test_the_object_follows_a_real_drag(window, open_plugin_dock, mouse, squares):
    window.add_image(squares)
    dock = open_plugin_dock("Paint")
    enter(dock, "Gradient", "lab")
    settle(dock)
    calm(window)
    window.reset_view()
    markers, result = window.layers["markers"], window.layers["result"]
    in_red, in_blue = (14, 10), (14, 54)

    mouse.down((24, 14))
    mouse.move((24, 20))
    np.testing.assert_array_equal(result.data, 2 * (squares[..., 0] == 220))
    assert is_green(mouse.colour_at(in_red)), "not drawn while the button is down"
    mouse.up()

    mouse.send("mousemove", *mouse.on_screen((4, 4)), "mousedown", 3)
    mouse.move((4, 10))
    mouse.send("mouseup", 3)
    mouse.move((8, 30))
    assert (markers.data[4, 4:11] == 1).all() and not markers.data[6:10].any()
    assert lit(dock) == ["Object"]

    mouse.key("n")
    mouse.drag((24, 42), (24, 48))
    assert (result.data[in_red], result.data[in_blue]) == (2, 3)
    mouse.key("ctrl+z")
    assert result.data[in_blue] == 0
    mouse.click(tool_button(dock, "Background"))
    assert markers.selected_label == 1
    mouse.key("t")
    assert markers.selected_label == 3
    mouse.key("e")
    assert lit(dock) == ["Erase"]

    # A laptop's screen holds the dock, and cropping to the view takes what is seen.
    assert dock.window().height() <= 768 and dock.width() < 380
    window.scene.camera.center = (23.5, 17.5)
    window.scene.camera.zoom = mouse.canvas.width() / 23.9
    push(dock, "Crop to view")
    assert dock.work.view.crop[1] == (6, 30)

    assert is_removed_in_the_canvas_context(window, mouse.canvas, result)

    window.window.remove_dock_widget(dock)
    assert not dock.is_open and not window.keymap
    settle(open_plugin_dock("Paint"))
    assert len(window.layers) == 5 and window.layers["result"].data.any()


def test_a_click_hits_the_voxel_under_it_in_a_side_view(window, open_plugin_dock, mouse):
    volume = np.zeros((12, 20, 28), np.uint8)
    volume[3:9, 4:12, 15:25] = 200
    image = window.add_image(volume, scale=(0.3, 0.1, 0.1), translate=(10, 200, -30))
    dock = open_plugin_dock("Paint")
    enter(dock, "Gradient", "rgb")
    dock.brushes.size_slider.value = 1
    settle(dock)
    window.dims.order = (1, 2, 0)
    window.dims.set_current_step(1, 8)
    calm(window)
    window.reset_view()
    z, _, x = image.data_to_world((6, 8, 20))
    mouse.drag((x, z))
    assert np.argwhere(window.layers["markers"].data).tolist() == [[6, 8, 20]]
    np.testing.assert_array_equal(window.layers["result"].data, volume // 100)
    for voxel, is_found in (((4, 8, 23), True), ((4, 8, 12), False), ((10, 8, 23), False)):
        z, _, x = image.data_to_world(voxel)
        red, green, _ = mouse.colour_at((x, z))
        assert (green > red + 40) == is_found


def test_a_build_of_16_megapixels_shows_progress_and_can_be_cancelled(
    window, open_plugin_dock, qtbot, rng
):
    dock = open_plugin_dock("Paint")
    workspace, line, built = dock.workspace, dock.bar.status_line, []
    workspace.events.hierarchy_ready.connect(lambda: built.append(workspace.hierarchy.shape))
    workspace.first_settings = Settings(gradient="rgb")

    def wait_for_the_build():
        """Only a running event loop shows the progress of a build that is under way."""
        qtbot.waitUntil(lambda: line.label.text().startswith("Preparing the image:"), timeout=60000)
        return workspace.jobs.shown.thread

    window.add_image(rng.integers(0, 255, (4000, 4000), np.uint8))
    first = wait_for_the_build()
    line.cancel.click()
    qtbot.waitUntil(lambda: not first.is_alive(), timeout=60000)
    # It stopped, and did not just go unheard.
    assert not workspace.editor.builds.stages._trees
    line.resume.click()
    second = wait_for_the_build()
    window.add_image(rng.integers(0, 255, (40, 50), np.uint8))
    qtbot.waitUntil(lambda: workspace.jobs.idle and not second.is_alive(), timeout=60000)
    assert built == [(40, 50)] and workspace.editor.results.solver.shown.tree is workspace.hierarchy


def test_no_control_moves_as_messages_work_and_questions_come_and_go(
    window, open_plugin_dock, mouse, squares
):
    window.add_image(squares)
    dock, may_end = open_plugin_dock("Paint"), Event()
    objects = objects_dock(dock)
    dock.work.change(gradient="rgb")
    settle(dock)
    places = dock, objects, dock.bar
    controls = [one for place in places for one in place.findChildren(QAbstractButton)]
    controls = [mouse.canvas, objects.table, *(one for one in controls if one.isVisible())]

    def layout():
        calm(window)
        return [(one.mapToGlobal(QPoint()), one.size(), one.isVisible()) for one in controls]

    before, long = layout(), "A long message. " * 30 + "Its cause."
    assert not scrolls(dock) and not scrolls(objects)
    dock.workspace.status.warn("A short one.")
    assert layout() == before and not notice(dock)
    dock.workspace.status.warn(long)
    assert layout() == before and notice(dock) == long
    mouse.click(button_of(dock, "OK"))
    assert layout() == before and not notice(dock) and not dock.editor.contents
    dock.run("work", may_end.wait, lambda _: None, long)
    try:
        assert layout() == before and button_of(dock, "Cancel").isVisible()
    finally:
        may_end.set()
    assert not control(dock, "Border").enabled
    choose_algorithm1(dock)
    assert layout() == before and control(dock, "Border").enabled
    click(dock, "Find all objects")
    assert layout() == before


def test_a_button_has_one_size_whether_or_not_it_began_disabled(window, open_plugin_dock):
    dock, sizes = open_plugin_dock("Paint"), []
    for is_enabled in True, False:
        dock.body.addWidget(button := QPushButton("Export", enabled=is_enabled))
        calm(window)
        button.setEnabled(True)
        sizes.append(button.sizeHint())
    assert sizes[0] == sizes[1]


def test_space_pans_after_a_click_on_a_button(window, open_plugin_dock, mouse, squares):
    window.add_image(squares)
    dock = open_plugin_dock("Paint")
    calm(window)
    window.reset_view()
    home = window.window._qt_viewer.viewerButtons.resetViewButton
    slider_number = window.window._qt_viewer.controls.currentWidget().findChild(SliderLabel)
    for widget in dock.brushes.number.native, tool_button(dock, "Background"), home, slider_number:
        mouse.click(widget)
        centre = window.scene.camera.center
        mouse.move((24, 30))
        mouse.send("keydown", "space")
        mouse.drag((24, 30), (24, 36), (24, 42))
        mouse.send("keyup", "space")
        assert window.scene.camera.center != centre and not dock.editor.contents
    assert lit(dock) == ["Background"]

    (frame := dock.parentWidget()).setFloating(True)
    frame.move(0, 20)
    mouse.click(tool_button(dock, "Object"))
    mouse.send("windowfocus", int(frame.winId()))
    until(frame.isActiveWindow)
    mouse.move((24, 30))
    calm(window)
    mouse.send("keydown", "space")
    modes = [window.layers["markers"].mode]
    mouse.send("keyup", "space")
    assert [*modes, window.layers["markers"].mode] == ["pan_zoom", "paint"]
