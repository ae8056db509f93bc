"""The Paint dock on a viewer without a canvas."""

import gc
import weakref
from threading import Event

import numpy as np
import pytest
from widgets.user import (
    choose_algorithm1,
    choose_image,
    chosen_image,
    control,
    enter,
    is_warning,
    layer_of,
    press,
    push,
    settle,
    status,
    status_line,
    stroke,
    tool_button,
)

import napari_hws as hws
from napari_hws.core.live import METHODS
from napari_hws.core.progress import checkpoint
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.paint import PaintDock

RED, BLUE, DARK = (24, 18), (24, 46), (4, 32)


@pytest.fixture
def dock(viewer, open_dock, squares):
    viewer.add_image(squares, name="squares")
    dock = open_dock(PaintDock)
    enter(dock, "Gradient", "lab")
    settle(dock)
    return dock


@pytest.fixture
def red(squares):
    return 2 * (squares[..., 0] == 220)


def result(dock):
    return layer_of(dock, "result").data


def fresh(dock, image):
    """What the library gives for the dock's markers and settings."""
    markers, settings = dock.work.markers, dock.workspace.settings.to_dict()
    return hws.segment(image, markers, channel_axis=-1 if image.ndim == 3 else None, **settings)


def test_paint_opens_with_the_object_brush_and_one_stroke_gives_the_object(viewer, dock, red):
    markers = viewer.layers["markers"]
    assert [layer.name for layer in viewer.layers] == [
        "squares",
        "objects",
        "outlines",
        "result",
        "markers",
    ]
    assert viewer.layers.selection.active is markers
    assert (markers.mode, markers.selected_label) == ("paint", 2)
    stroke(dock, 2, RED)
    np.testing.assert_array_equal(result(dock), red)
    choose_algorithm1(dock)  # which is never left to the background, and so reports its time
    stroke(dock, 2, (24, 46))
    assert "ms" in status_line(dock)


def test_without_an_image_paint_offers_the_samples(viewer, open_dock):
    dock = open_dock(PaintDock)
    assert "sample" in status(dock) and not viewer.layers
    push(dock, "The sample microscopy image")
    settle(dock)
    image = viewer.layers[0].data
    stroke(dock, 2, (200, 200))
    assert result(dock).sum() > dock.work.markers.sum()
    np.testing.assert_array_equal(result(dock), fresh(dock, image))


def test_every_tool_and_undo_and_redo_update_the_result(viewer, dock, squares, red):
    markers = viewer.layers["markers"]
    edits = [
        lambda: markers.paint(RED, 2),
        lambda: markers.paint_polygon([(20, 40), (20, 50), (28, 45)], 3),
        lambda: markers.fill((22, 45), 2),
        lambda: markers.paint(RED, 0),
        markers.undo,
        markers.undo,
        markers.redo,
        lambda: push(dock, "Delete strokes"),
        markers.undo,
    ]
    for edit in edits:
        before = result(dock).copy()
        edit()
        assert (result(dock) != before).any()
        np.testing.assert_array_equal(result(dock), fresh(dock, squares))


def test_one_kind_of_marker_gives_nothing_the_object_or_the_whole_image(dock, red):
    stroke(dock, 1, DARK)
    assert not result(dock).any()
    push(dock, "Delete strokes")
    stroke(dock, 2, RED)
    np.testing.assert_array_equal(result(dock), red)
    choose_algorithm1(dock)
    enter(dock, "Border", False)
    assert result(dock).all()
    stroke(dock, 0, RED, size=9)
    assert not result(dock).any() and not is_warning(dock)


def test_changing_each_setting_keeps_the_strokes(dock, squares):
    stroke(dock, 2, RED)
    stroke(dock, 1, DARK)
    markers, form = dock.work.markers.copy(), dock.hierarchy
    controls = (form.gradient, form.sigma, form.hierarchy, form.min_area, form.diagonal)
    for one, value in zip(controls, ("step", 2.0, "area", 30, True), strict=True):
        tree = dock.workspace.hierarchy
        one.value = value
        settle(dock)
        assert dock.workspace.hierarchy is not tree
        np.testing.assert_array_equal(result(dock), fresh(dock, squares))
    np.testing.assert_array_equal(dock.work.markers, markers)
    assert dock.workspace.settings == Settings("step", 2.0, 2, "area", 30)


def test_each_image_keeps_its_strokes(viewer, dock, squares, red):
    stroke(dock, 2, RED)
    viewer.add_image(squares[:40, ::-1], name="next")
    settle(dock)
    assert result(dock).shape == (40, 64) and not result(dock).any()
    assert viewer.layers.selection.active is viewer.layers[-1] is viewer.layers["markers"]
    viewer.layers["markers"].undo()  # must not reach the other image's stroke
    choose_image(dock, "squares")
    np.testing.assert_array_equal(result(dock), red)


@pytest.mark.parametrize("dtype", [np.uint16, np.float16, np.float64, ">u2", bool])
def test_any_data_type_gives_the_same_object(viewer, open_dock, red, dtype):
    image = (red * 100).astype(dtype)
    image.flags.writeable = False
    viewer.add_image(image)
    dock = open_dock(PaintDock)
    enter(dock, "Gradient", "rgb")
    stroke(dock, 2, RED)
    settle(dock)
    np.testing.assert_array_equal(result(dock), red)


@pytest.fixture
def slow_build(monkeypatch):
    """Makes builds wait, cancellably, until the event that it returns is set."""
    go_on, build = Event(), Stages.hierarchy

    def hierarchy(self, settings):
        while not go_on.wait(0.002):
            checkpoint("Waiting", 0.5)
        return build(self, settings)

    monkeypatch.setattr(Stages, "hierarchy", hierarchy)
    return go_on


def test_a_build_can_be_cancelled_and_resumed_and_strokes_meanwhile_count(dock, red, slow_build):
    enter(dock, "Hierarchy", "area")
    dock.workspace.jobs.deliver()
    stroke(dock, 2, RED)
    line = dock.bar.status_line
    assert "Preparing" in line.label.text() and line.cancel.isVisibleTo(line)
    line.cancel.click()
    settle(dock)
    assert dock.workspace.hierarchy is None and line.resume.isVisibleTo(line)
    slow_build.set()
    line.resume.click()
    settle(dock)
    np.testing.assert_array_equal(result(dock), red)


def test_switching_image_during_a_build_drops_that_build(viewer, dock, squares, slow_build):
    shapes = []
    dock.listen(dock.workspace.events.hierarchy_ready, lambda: shapes.append(dock.work.view.shape))
    enter(dock, "Hierarchy", "area")
    dock.workspace.jobs.deliver()
    viewer.add_image(squares[:40])
    slow_build.set()
    settle(dock)
    assert shapes == [(40, 64)]


def test_work_goes_on_when_layers_are_renamed_or_deleted(viewer, dock, red):
    for layer in viewer.layers:
        layer.name = f"<b>{layer.name}</b>"
    settle(dock)
    assert chosen_image(dock) == "<b>squares</b>"
    viewer.layers.remove("<b>result</b>")
    stroke(dock, 2, RED)
    np.testing.assert_array_equal(viewer.layers["result"].data, red)
    assert viewer.layers.selection.active.name == "<b>markers</b>"
    viewer.layers.remove("<b>markers</b>")
    tool_button(dock, "Background").click()
    assert viewer.layers["markers"].data[RED] == 2
    stroke(dock, 1, RED, size=9)
    assert not result(dock).any()


def test_deleting_the_image_empties_the_dock_and_frees_it(viewer, dock):
    tree = weakref.ref(dock.workspace.hierarchy)
    viewer.layers.remove("squares")
    settle(dock)
    gc.collect()
    assert not viewer.layers and tree() is None
    assert chosen_image(dock) == "No image"


def test_a_closed_dock_does_nothing_and_a_reopened_one_catches_up(viewer, dock, open_dock, red):
    tree = dock.workspace.hierarchy
    dock.shut()
    viewer.layers["markers"].paint(RED, 2)
    assert not viewer.layers["result"].data.any() and dock.workspace.jobs.idle
    again = open_dock(PaintDock)
    assert len(viewer.layers) == 5 and again.workspace.hierarchy is tree
    np.testing.assert_array_equal(result(again), red)


@pytest.mark.parametrize("name", ["squares", "markers", "result"])
def test_keys_act_once_whichever_layer_is_selected(viewer, dock, name):
    markers = viewer.layers["markers"]
    stroke(dock, 2, RED)
    for key, label in (("T", 1), ("T", 2), ("N", 3), ("T", 1), ("T", 3), ("Shift-C", 2)):
        viewer.layers.selection.active = viewer.layers[name]
        press(viewer, key)
        assert markers.selected_label == label and viewer.layers.selection.active is markers
    assert not markers.data.any()


def test_closing_the_dock_gives_its_keys_back_to_napari(viewer, open_dock, squares):
    pressed = []
    viewer.add_image(squares)
    viewer.bind_key("T", pressed.append)
    dock = open_dock(PaintDock)
    press(viewer, "T")
    assert not pressed
    dock.shut()
    press(viewer, "T")
    assert len(pressed) == 1 and not press(viewer, "Shift-C")


def test_numbers_past_255_do_not_wrap(viewer, dock, red):
    stroke(dock, 1, DARK)
    stroke(dock, 2, RED)
    dock.brushes.number.value = 256
    stroke(dock, viewer.layers["markers"].selected_label, BLUE)
    assert [result(dock)[point] for point in (DARK, RED, BLUE)] == [0, 2, 256]


def test_markers_assigned_by_a_script_are_taken_or_refused(viewer, dock, red):
    markers = np.zeros((48, 64), np.int64)
    markers[RED] = 70_000
    viewer.layers["markers"].data = markers
    np.testing.assert_array_equal(result(dock), red * 35_000)
    viewer.layers["markers"].data = np.zeros((5, 5), int)
    assert "(5, 5)" in status(dock)
    assert viewer.layers["markers"].data[RED] == 70_000


def test_the_status_line_says_why_only_the_painted_pixels_are_chosen(viewer, open_dock):
    viewer.add_image(np.zeros((32, 32)))
    dock = open_dock(PaintDock)
    choose_algorithm1(dock)
    stroke(dock, 2, (15, 7))
    stroke(dock, 1, (15, 24))
    np.testing.assert_array_equal(result(dock) == 2, dock.work.markers == 2)
    assert is_warning(dock) and "one region" in status(dock)
    enter(dock, "Method", "refined")
    settle(dock)
    assert result(dock)[15, 11] == 2 and not is_warning(dock)


def test_the_method_is_remembered_by_the_next_window(dock, squares, qtbot):
    method = list(METHODS)[-1]
    enter(dock, "Method", method)
    stroke(dock, 2, RED)
    settle(dock)
    np.testing.assert_array_equal(result(dock), fresh(dock, squares))
    viewer = type(dock.viewer)()
    later = PaintDock(viewer)
    qtbot.addWidget(later)
    assert later.workspace.settings.method == later.method.method.value == method
    later.shut()


def test_an_imported_hierarchy_is_used_until_another_is_chosen(dock, red):
    halves = np.zeros((48, 64))
    halves[:, 32:] = 1
    tree = hws.build_hierarchy(hws.edge_weights(halves, "rgb"), "qfz")
    stroke(dock, 2, RED)
    stroke(dock, 1, BLUE)
    enter(dock, "Border", False)
    dock.work.use_hierarchy(tree, "halves.mat")
    settle(dock)
    np.testing.assert_array_equal(result(dock), 2 - 2 * halves)
    assert control(dock, "Hierarchy").native.currentText() == "halves.mat"
    enter(dock, "Hierarchy", "parents")
    settle(dock)
    assert dock.editor.builds.in_use is None and dock.workspace.hierarchy is not tree


def test_another_dock_works_alone_and_our_layers_are_not_offered(viewer, open_dock, squares):
    viewer.add_image(squares)
    other = open_dock(Dock)
    tree = other.workspace.hierarchy
    assert len(viewer.layers) == 1 and tree.shape == (48, 64)
    assert open_dock(PaintDock).workspace.hierarchy is tree
    assert len(viewer.layers) == 5 and other.workspace.user_layers() == [viewer.layers[0]]
