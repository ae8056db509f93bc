"""The tool in hand, and the keys and prompts that the manual and the docks promise."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from qtpy.QtWidgets import QRadioButton
from widgets.user import (
    button_of,
    calm,
    holding,
    is_warning,
    lit,
    numbers,
    objects_dock,
    press,
    push,
    selected,
    settle,
    show_dock,
    status,
    status_line,
    stroke,
    strokes,
    tool_button,
)

from napari_hws import InputError
from napari_hws.image import raster
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.tools.table import TOOLS, Group, Tool

MANUAL = Path(__file__).parents[2] / "docs"
#: A key as the manual writes it, such as `T`, `Shift+O` or `Page Down`.
KEY = re.compile(r"`((?:Ctrl\+|Shift\+)+\w+|[A-Z389\[\]]|Page \w+|Delete|Enter|Space)`")
XDOTOOL_NAMES = {
    "[": "bracketleft",
    "]": "bracketright",
    "Page Down": "Next",
    "Page Up": "Prior",
    "Delete": "Delete",
    "Enter": "Return",
}
RED, BLUE = (24, 18), (24, 46)


def type_key(mouse, key):
    mouse.key(XDOTOOL_NAMES.get(key, key.lower()))


@pytest.fixture
def labels():
    """The left square in two halves, and the right square."""
    labels = np.zeros((48, 64), np.int32)
    labels[12:24, 8:28], labels[24:36, 8:28], labels[12:36, 36:56] = 4, 5, 6
    return labels


@pytest.fixture
def paint(window, open_plugin_dock, squares, labels):
    """The Paint dock in the real window, with three kept objects."""
    window.add_image(squares)
    dock = open_plugin_dock("Paint")
    dock.work.change(gradient="lab")
    dock.work.import_labels(labels)
    settle(dock)
    calm(window)
    window.reset_view()
    return dock


def test_a_tools_key_picks_it_and_leaves_the_selected_objects_alone(paint, mouse):
    mouse.move(RED)
    for key in "o", "d":
        mouse.key(key)
    mouse.drag(BLUE)
    assert numbers(paint) == [4, 5]
    objects_dock(paint).table.selectAll()
    for spec in TOOLS.values():
        if spec.key and spec.group not in (Group.REGIONS, Group.TRACKS):
            type_key(mouse, spec.key)
            assert (lit(paint), numbers(paint)) == ([spec.title], [4, 5])
    mouse.key("Delete")
    assert numbers(paint) == []


def test_each_tool_does_what_its_prompt_says(window, paint, mouse):
    def objects():
        return paint.work.objects

    def cut():
        return paint.workspace.cut.n_regions

    n_regions = []
    gestures = {
        Tool.SELECT: ([BLUE], lambda: selected(paint) == [6]),
        Tool.MERGE: ([(18, 18), (30, 18)], lambda: objects()[30, 18] == 4),
        Tool.SPLIT: ([(8, 46), (40, 46)], lambda: objects()[24, 38] != objects()[24, 54]),
        Tool.DELETE: ([(24, 54)], lambda: objects()[24, 54] == 0),
        Tool.DRAW: ([(30, 18), (44, 18)], lambda: objects()[44, 18] == 4),
        Tool.ERASE: ([(44, 18)], lambda: objects()[44, 18] == 0),
        Tool.BOX: ([(2, 2), (10, 30)], lambda: len(strokes(paint)) == 1),
        Tool.FINER: ([(2, 2)], lambda: cut() > n_regions[0]),
        Tool.TAKE_REGION: ([(24, 54)], lambda: objects()[24, 54] > 0),
        Tool.COARSER: ([(2, 2)], lambda: cut() == n_regions[0]),
    }
    on_stills = (tool for tool, spec in TOOLS.items() if spec.group is not Group.TRACKS)
    assert set(gestures) == {tool for tool in on_stills if TOOLS[tool].hint}
    dock = paint
    for tool, (points, has_acted) in gestures.items():
        spec = TOOLS[tool]
        if spec.group is Group.REGIONS and dock is paint:
            dock = show_dock(paint, mouse, "Cuts")
            dock.work.cut_at(regions=1)
            n_regions.append(cut())
        if spec.group is Group.REGIONS:
            mouse.move(RED)
            type_key(mouse, spec.key)
        else:
            mouse.click(tool_button(dock, spec.title))
        settle(dock)
        assert (lit(dock), status_line(dock)) == ([spec.title], spec.hint)
        assert not has_acted() or tool is Tool.COARSER
        mouse.drag(*points)
        settle(dock)
        assert has_acted(), tool
        objects_dock(paint).table.clearSelection()


def test_every_key_in_the_manual_acts(window, open_plugin_dock, mouse, tmp_path, labels):
    keys = {key for page in MANUAL.glob("*.md") for key in KEY.findall(page.read_text("utf-8"))}
    assert keys >= {"Ctrl+0", "[", "Page Up", *filter(None, (one.key for one in TOOLS.values()))}
    movie = np.stack([(labels > 0).astype(np.uint8) * 200] * 3)
    keys -= {one.key for one in TOOLS.values() if one.group is Group.REGIONS}  # they open Cuts
    keys -= {"J", "K", "Shift+H"}  # the tests of Tree press these
    (folder := tmp_path / "movies").mkdir()
    for n in range(4):
        tifffile.imwrite(folder / f"{n}.tif", movie + n, imagej=True, metadata={"axes": "TYX"})
    dock = open_plugin_dock("Paint")
    dock.workspace.first_settings = Settings(gradient="rgb")
    dock.open_folder(folder)
    settle(dock)
    dock.work.import_labels(np.stack([labels, 0 * labels, 0 * labels]))
    for n in range(9):
        dock.work.add_class(f"class {n + 1}")
    settle(dock)

    def what_the_user_sees():
        work, markers, dims = dock.work, window.layers["markers"], window.dims
        return (
            (lit(dock), markers.mode, markers.selected_label, markers.brush_size),
            (work.editor.contents, work.editor.class_key, work.settings.method, selected(dock)),
            (
                objects_dock(dock).folder.images.native.currentText(),
                objects_dock(dock).folder.done.isChecked(),
            ),
            (dims.order, dims.ndisplay, markers.visible),
        )

    def dab():
        stroke(dock, dock.brushes.number.value, (0, 3, 3), size=1)

    before_key = {
        "C": dab,
        "Shift+C": dab,
        "N": dab,
        "Ctrl+Z": dab,
        "Ctrl+Shift+Z": lambda: (dab(), settle(dock), mouse.key("ctrl+z")),
        "Ctrl+0": lambda: mouse.key("ctrl+2"),
        "Delete": lambda: mouse.key("o"),
        "P": lambda: mouse.key("d"),  # a tool for which napari is in its paint mode already
    }
    last = ["A", "Ctrl+E", "Ctrl+Y", "Page Down", "Page Up", "Y"]
    # Space has tests of its own.
    for key in [*sorted(keys - {"Space", *last}), *last]:
        window.dims.ndisplay, window.dims.order = 2, (0, 1, 2)
        window.dims.set_current_step(0, 0)
        settle(dock)
        window.reset_view()
        dock.work.change(method="refined")
        tool_button(dock, "Object").click()
        window.layers["markers"].mode, window.layers["markers"].brush_size = "paint", 3
        mouse.move(BLUE)
        contents = dock.editor.contents
        before_key.get(key, lambda: None)()
        settle(dock)
        before = what_the_user_sees()
        type_key(mouse, key)
        settle(dock)
        assert what_the_user_sees() != before and not is_warning(dock), key
        while (
            key not in last
            and dock.editor.contents != contents
            and button_of(dock, "Undo").isEnabled()
        ):
            push(dock, "Undo")
            settle(dock)


def test_ctrl_0_gives_no_class_wherever_the_focus_is(window, paint, mouse):
    paint.work.add_class("round")
    window.scene.camera.zoom = 5
    for widget in mouse.canvas, objects_dock(paint).table, paint.brushes.number.native:
        objects_dock(paint).table.selectAll()
        widget.setFocus()
        mouse.key("ctrl+1")
        assert {row["class"] for row in paint.work.table()} == {"round"}
        mouse.key("ctrl+0")
        assert {row["class"] for row in paint.work.table()} == {""}
    assert window.scene.camera.zoom == 5


@pytest.mark.parametrize("axes", ["zyx", "tzyx"])
def test_select_takes_the_nearest_object_in_the_3d_view(window, open_plugin_dock, mouse, axes):
    labels = np.zeros((20, 40, 60), np.int32)
    labels[2:6, 5:20, 5:25], labels[12:18, 5:35, 5:25], labels[4:16, 10:30, 35:55] = 2, 3, 4
    labels = np.stack([labels] * 2) if "t" in axes else labels
    scale = (1, 2, 1, 1)[-len(axes) :]
    window.add_image(labels.astype(np.uint8), scale=scale, axis_labels=tuple(axes))
    dock = open_plugin_dock("Paint")
    dock.work.change(gradient="rgb")
    dock.work.import_labels(labels)
    settle(dock)
    calm(window)
    window.reset_view()
    mouse.move((20, 30))
    for key in "ctrl+y", "i":
        mouse.key(key)
    settle(dock)
    nearest = 2 if window.scene.camera.view_direction[0] > 0 else 3
    for point, expected in ((20, 45), [4]), ((12, 15), [nearest]), ((30, 15), [3]), ((2, 30), []):
        mouse.drag(point)
        assert selected(dock) == expected


def test_a_drag_pans_in_a_dock_that_the_plugins_menu_has_just_opened(
    window, paint, open_plugin_dock, mouse
):
    for name in "Cuts", "Compare":
        mouse.key("t")
        settle(open_plugin_dock(name))
        calm(window)
        window.reset_view()
        centre = window.scene.camera.center
        mouse.drag((4, 10), (6, 20), (8, 30))
        assert window.scene.camera.center != centre and not strokes(paint)


def test_naparis_buttons_put_down_a_tool_that_shares_their_mode(window, paint, mouse):
    controls = window.window._qt_viewer.controls
    objects_dock(paint)
    for title, mode, expected in ("Box", "pan", "Select"), ("Delete", "paint", "Object"):
        mouse.click(tool_button(paint, title))
        buttons = controls.findChildren(QRadioButton)
        [theirs] = [one for one in buttons if one.isVisible() and one.property("mode") == mode]
        mouse.click(theirs)
        assert lit(paint) == [expected] and window.scene.camera.mouse_pan == (mode == "pan")


@pytest.mark.parametrize("title", ["Object", "Box", "Delete"])
def test_the_tool_stays_lit_while_space_pans(window, paint, mouse, title):
    mouse.click(tool_button(paint, title))
    mouse.move(BLUE)
    centre, contents = window.scene.camera.center, paint.editor.contents
    mouse.send("windowfocus", int(mouse.canvas.window().winId()), "keydown", "space")
    mouse.drag(BLUE)
    mouse.drag(BLUE, (26, 40), (28, 34))
    while_down = lit(paint)
    mouse.send("keyup", "space")
    assert while_down == lit(paint) == [title] and not window.scene.camera.mouse_pan
    assert window.scene.camera.center != centre
    assert paint.editor.contents is contents and not selected(paint)


@pytest.fixture
def dock(viewer, open_dock, squares):
    viewer.add_image(squares)
    return open_dock(PaintDock)


def test_the_mode_keys_work_on_the_image_but_the_users_labels_keep_them(viewer, dock, labels):
    viewer.layers.selection.active = viewer.layers["squares"]
    press(viewer, "E")
    assert lit(dock) == ["Erase"] and viewer.layers.selection.active.name == "markers"
    theirs = viewer.add_labels(labels)
    press(viewer, "F")
    assert theirs.mode == "fill" and viewer.layers.selection.active is theirs


@pytest.mark.parametrize("title", ["Background", "Box", "Draw"])
def test_hiding_the_markers_leaves_the_tool_in_hand(viewer, dock, title):
    markers = viewer.layers["markers"]
    tool_button(dock, title).click()
    before = markers.mode, markers.mouse_pan, markers.selected_label
    markers.visible = False
    assert markers.mouse_pan
    markers.visible = True
    assert (markers.mode, markers.mouse_pan, markers.selected_label) == before
    assert lit(dock) == [title]


def test_a_tool_that_is_picked_while_space_is_down_is_in_hand_afterwards(viewer, dock):
    with holding(viewer, "Space"):
        press(viewer, "B")
    assert lit(dock) == ["Box"] and not viewer.layers["markers"].mouse_pan


def test_a_prompt_goes_with_its_tool_but_a_later_message_stays(viewer, dock):
    press(viewer, "D"), press(viewer, "T")
    assert status(dock) == ""
    press(viewer, "D")
    dock.workspace.status.say(TOOLS[Tool.DELETE].hint)
    press(viewer, "T")
    assert status(dock) == TOOLS[Tool.DELETE].hint


def test_an_image_that_is_opened_in_paint_comes_with_the_object_brush(viewer, dock, squares):
    for key in "I", "D", "T":
        press(viewer, key)
        viewer.add_image(squares.copy())
        settle(dock)
        assert lit(dock) == ["Object"] and viewer.layers.selection.active.mode == "paint"


@pytest.mark.parametrize("is_opened_by_napari", [False, True])
def test_the_camera_fits_a_small_volume_and_not_the_photograph_before_it(
    window, open_plugin_dock, mouse, tmp_path, rng, is_opened_by_napari
):
    path, metadata = tmp_path / "ovule.tif", {"axes": "ZYX", "unit": "um", "spacing": 0.25}
    volume = rng.integers(0, 255, (16, 32, 32), np.uint8)
    tifffile.imwrite(path, volume, imagej=True, resolution=(4, 4), metadata=metadata)
    dock, camera = open_plugin_dock("Paint"), window.scene.camera
    dock.workspace.first_settings = Settings(gradient="rgb")
    camera.synced = False  # so that napari fits the camera anew for the 3D view
    window.add_image(rng.integers(0, 255, (300, 400, 3), np.uint8))
    settle(dock)
    window.open(path, plugin="napari") if is_opened_by_napari else dock.open_image(path)
    settle(dock)
    calm(window)
    mouse.move(camera.center[-2:])
    # Shift alone changes nothing, and so checks the view that the volume opens with.
    for key in "Shift_L", "ctrl+y", "ctrl+r", "ctrl+y", "ctrl+r", "ctrl+e":
        mouse.key(key)
        settle(dock)
        assert 0.8 < 8 * camera.zoom / min(window.canvas.size) < 2.2, key
        assert 0 < min(camera.center[-2:]) <= max(camera.center[-2:]) < 8, key


def test_the_camera_still_fits_two_images_side_by_side(viewer, dock, squares):
    viewer.add_image(squares, translate=(0, 100))
    settle(dock)
    viewer.reset_view()
    assert viewer.scene.camera.center[-1] == 81.5


def test_cuts_hides_the_result_when_the_plugins_menu_opens_it(window, paint, open_plugin_dock):
    cuts = open_plugin_dock("Cuts")
    calm(window)
    assert not window.layers["result"].visible
    cuts.bar.toggles["Cuts"].click()
    assert window.layers["result"].visible


@pytest.fixture
def movie(window, open_plugin_dock, labels):
    """The Paint dock on the first of three frames, each with three kept objects."""
    window.add_image(np.stack([labels * 40] * 3).astype(np.uint8), axis_labels=tuple("tyx"))
    dock = open_plugin_dock("Paint")
    dock.work.change(gradient="rgb")
    dock.work.import_labels(np.stack([labels] * 3))
    window.dims.set_current_step(0, 0)
    settle(dock)
    calm(window)
    window.reset_view()
    return dock


@pytest.mark.parametrize(("title", "painted_frames"), [("Object", [0]), ("Draw", [])])
def test_a_stroke_does_not_go_on_in_the_next_frame(window, movie, mouse, title, painted_frames):
    kept = movie.work.kept
    mouse.click(tool_button(movie, title))
    mouse.down((30, 18))
    mouse.move((40, 18))
    window.dims.set_current_step(0, 1)
    mouse.move((44, 18), (44, 30))
    mouse.up()
    settle(movie)
    assert [one.corner[0] for one in movie.editor.contents.strokes] == painted_frames
    assert movie.work.kept == kept and not is_warning(movie)
    assert not window.layers["markers"].data.any()


def test_a_box_that_is_dragged_across_a_step_in_time_is_dropped(window, movie, mouse):
    mouse.click(tool_button(movie, "Box"))
    mouse.down((2, 2))
    mouse.move((6, 20))
    window.dims.set_current_step(0, 1)
    mouse.move((10, 30))
    mouse.up()
    settle(movie)
    assert not movie.editor.contents.strokes and "Drag the box again" in status(movie)


def test_a_step_in_time_slices_each_layer_once(window, movie):
    slicings = []
    for layer in window.layers:
        layer.events.set_data.connect(lambda event: slicings.append(event.source.name))
    window.dims.set_current_step(0, 1)
    settle(movie)
    assert sorted(slicings) == sorted(layer.name for layer in window.layers)


def test_no_stroke_goes_to_a_frame_that_cannot_be_shown(
    window, open_plugin_dock, mouse, tmp_path, labels, monkeypatch
):
    read_levels, path = raster.read_levels, tmp_path / "movie.zarr"
    monkeypatch.setattr(raster, "read_levels", lambda stored, _: read_levels(stored, True))
    group = zarr.open_group(path, mode="w")
    group.create_array("0", data=np.stack([labels] * 3), chunks=(1, 48, 64))
    axes = [{"name": name} for name in "tyx"]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [{"path": "0"}]}]
    dock = open_plugin_dock("Paint")
    dock.workspace.first_settings = Settings(gradient="rgb")
    dock.open_image(path)
    settle(dock)
    calm(window)
    path.rename(tmp_path / "renamed.zarr")
    with pytest.raises(InputError):
        window.dims.set_current_step(0, 2)
    mouse.drag(RED, BLUE)
    settle(dock)
    assert not strokes(dock) and "renamed" in status(dock)
    assert window.dims.current_step[0] == 0


def test_the_screen_shows_a_stroke_in_its_own_frame_alone(window, movie, mouse):
    mouse.drag((4, 30))
    mouse.move((44, 30))
    colours = []
    for frame in 1, 0:
        window.dims.set_current_step(0, frame)
        settle(movie)
        calm(window)
        colours.append(mouse.colour_at((4, 30)))
    assert colours[0] == (0, 0, 0) and colours[1][1] > 50


def test_the_request_for_the_2d_view_goes_once_it_is_met(viewer, open_dock):
    viewer.add_image(np.zeros((6, 8, 8), np.uint8), axis_labels=tuple("zyx"))
    dock = objects_dock(open_dock(PaintDock))
    viewer.dims.ndisplay = 3
    settle(dock)
    press(viewer, "D")
    assert is_warning(dock)
    viewer.dims.ndisplay = 2
    settle(dock)
    assert lit(dock) == ["Delete"] and not is_warning(dock)
