"""The tools that correct objects, and following objects through a movie."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from widgets.user import (
    calm,
    click_canvas,
    holding,
    is_warning,
    lit,
    numbers,
    objects_dock,
    press,
    push,
    settle,
    status,
    stroke,
    tool_button,
)

from napari_hws.widgets.paint import PaintDock


@pytest.fixture
def labels():
    """The left square in two halves, and the right square with the gap before it."""
    labels = np.zeros((48, 64), np.int32)
    labels[12:24, 8:28], labels[24:36, 8:28], labels[12:36, 30:56] = 1, 8, 15
    return labels


def test_merge_split_delete_and_draw_work_with_the_real_mouse(
    window, open_plugin_dock, mouse, squares, labels
):
    window.add_image(squares)
    theirs = window.add_labels(labels)
    dock = open_plugin_dock("Paint")
    dock.work.change(gradient="lab")
    push(dock, 'Labels from the layer "labels"')
    settle(dock)
    calm(window)
    window.reset_view()
    assert not theirs.visible and dock.body.parentWidget().height() <= dock.height()
    mouse.key("g")
    mouse.drag((30, 15), (18, 15))
    assert (dock.work.objects[12:36, 8:28] == 8).all()
    mouse.key("s")
    mouse.drag((20, 32))
    mouse.drag((20, 50))
    assert (dock.work.objects[12:36, 36:56] == 15).all() and dock.work.objects[20, 32] == 16
    mouse.click(tool_button(dock, "Delete"))
    mouse.drag((20, 32))
    mouse.key("w")
    mouse.drag((30, 20), (42, 20))
    assert dock.work.objects[42, 20] == 8 and numbers(dock) == [8, 15]
    assert not window.layers["markers"].data.any() and len(dock.editor.history.past) == 5
    assert window.layers["markers"].selected_label == 2  # and not the label of the tool's trail
    dock.work.add_class("blue")
    for key in "o", "o", "ctrl+1", "t":
        mouse.key(key)
    assert [row["class"] for row in dock.work.table()] == ["", "blue"]
    assert window.scene.camera.center[-2:] == (24, 46) and lit(dock) == ["Object"]
    assert window.layers["markers"].selected_label == dock.brushes.number.value < 20


@pytest.fixture
def dock(viewer, open_dock, squares, labels):
    viewer.add_image(squares)
    dock = open_dock(PaintDock)
    dock.work.import_labels(labels)
    settle(dock)
    return dock


def test_erase_takes_exactly_the_pixels_under_the_brush(viewer, dock, labels):
    tool_button(dock, "Erase").click()
    plain = viewer.add_labels(labels.copy())
    plain.brush_size = 7
    plain.paint((23, 28), 0)
    stroke(dock, 0, (23, 28), size=7)
    assert_array_equal(dock.work.objects, plain.data)
    stroke(dock, 0, (2, 2))
    assert is_warning(dock) and not viewer.layers["markers"].data.any()


def use(dock, key, *points, size=3):
    """Pick a tool, and drag it through some points as napari's brush does."""
    press(dock.viewer, key)
    markers = dock.viewer.layers["markers"]
    stroke(dock, 0 if markers.mode == "erase" else markers.selected_label, *points, size=size)
    settle(dock)


def test_erase_spares_kept_objects_when_it_may_be_meant_for_a_stroke(dock, labels):
    stroke(dock, 1, (9, 15))
    stroke(dock, 1, (3, 60))
    use(dock, "E", (14, 15), (12, 15), (9, 15), (13, 20), size=5)
    assert not dock.work.markers[:, :30].any() and dock.work.markers[3, 60] == 1
    use(dock, "E", (14, 15))
    assert "Select one" in status(dock)
    use(dock, "E", (3, 60), size=7)
    stroke(dock, 0, (14, 15))  # no stroke is left, but the user is still scrubbing
    assert "pick Erase (E) again" in status(dock)
    assert_array_equal(dock.work.objects, labels)
    assert not dock.viewer.layers["markers"].data.any()
    stroke(dock, 1, (3, 60))
    press(dock.viewer, "O")
    use(dock, "E", (23, 15), (24, 15))
    assert (dock.work.objects[23, 15], dock.work.objects[24, 15]) == (0, 8)


def test_a_loop_with_draw_fills_but_takes_no_other_object(dock):
    ring = [(y, x) for y in range(2, 11) for x in range(2, 21) if y in (2, 10) or x in (2, 20)]
    dock.work.draw(np.s_[5:7, 5:7], 30)
    use(dock, "W", *ring, size=1)
    assert np.bincount(dock.work.objects[2:11, 2:21].ravel())[30:].tolist() == [4, 9 * 19 - 4]
    dock.work.draw(np.s_[34, 40], 0)
    bay = [(y, x) for y in range(33, 45) for x in range(35, 51) if y == 44 or x in (35, 50)]
    use(dock, "W", *bay, size=1)
    assert (dock.work.objects[36:45, 35:51] == 15).all() and dock.work.objects[34, 40] == 0


@pytest.fixture(params=["refined", "algorithm1"])
def painted(request, viewer, open_dock, squares):
    """Both squares are painted, as 2 and 3, and neither is kept."""
    viewer.add_image(squares)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="lab", method=request.param)
    settle(dock)
    stroke(dock, 2, (24, 18))
    stroke(dock, 3, (24, 46))
    settle(dock)
    return dock


def test_each_tool_acts_on_painted_objects_as_one_step_of_undo(painted):
    work, result = painted.work, painted.work.result.copy()
    line = [(y, 40) for y in range(8, 40)]
    for key, points, sizes in (
        ("G", [(24, 20), (24, 40)], {2: 960}),
        ("D", [(30, 50)], {2: 480}),
        ("W", [(35, 12), (36, 12), (37, 12)], {2: 482, 3: 480}),
        ("E", [(14, 10), (14, 11)], {2: 478, 3: 480}),
        ("S", line, None),
    ):
        use(painted, key, *points, size=1)
        tool, found = lit(painted), {one.number: one.n_pixels for one in work.kept}
        assert found == sizes or (sizes is None and list(found) == [2, 3, 4]), key
        assert not painted.viewer.layers["markers"].data.any() and tool != ["Object"]
        work.undo()
        settle(painted)
        assert not work.kept and lit(painted) == tool
        assert_array_equal(work.result, result)


def test_a_painted_object_can_be_selected_and_deleted(painted):
    press(painted.viewer, "I")
    click_canvas(painted.viewer, (30, 50))
    assert not painted.work.kept
    press(painted.viewer, "Delete")
    assert numbers(painted) == [2] and "What was painted is kept" in status(painted)


def test_the_merge_button_merges_the_selected_objects_at_once(dock):
    objects_dock(dock).table.selectAll()
    tool_button(dock, "Merge").click()
    assert numbers(dock) == [1]


def test_in_the_3d_view_a_drag_turns_and_objects_are_solid(viewer, open_dock):
    viewer.add_image(np.pad(np.ones((4, 6, 6)), 3))
    dock = open_dock(PaintDock)
    looks = []
    for ndisplay in 3, 2:
        viewer.dims.ndisplay = ndisplay
        settle(dock)
        press(viewer, "T")
        looks.append((viewer.layers["markers"].mode, viewer.layers["objects"].opacity))
    assert looks == [("pan_zoom", 1), ("paint", 0.22)]


@pytest.mark.parametrize("name", ["Background", "Box", "Erase", "Select", "Split", "Draw"])
def test_the_tool_outlasts_the_3d_view_and_a_crop(viewer, open_dock, name):
    viewer.add_image(np.pad(np.ones((4, 6, 6)), 3))
    dock = open_dock(PaintDock)
    tool_button(dock, name).click()
    viewer.dims.ndisplay = 3
    settle(dock)
    assert viewer.layers["markers"].mouse_pan and lit(dock) == ["Select"] * (name == "Select")
    viewer.dims.ndisplay = 2
    settle(dock)
    assert lit(dock) == [name]
    dock.work.change(crop=((1, 9), (1, 11), (1, 11)))
    settle(dock)
    assert lit(dock) == [name]


def test_a_tool_does_not_come_back_from_the_3d_view_once_its_dock_is_left(viewer, open_dock):
    viewer.add_image(np.pad(np.ones((4, 6, 6)), 3))
    dock = open_dock(PaintDock)
    tool_button(dock, "Delete").click()
    viewer.dims.ndisplay = 3
    settle(dock)
    dock.shut()
    dock = open_dock(PaintDock)
    viewer.dims.ndisplay = 2
    settle(dock)
    assert lit(dock) == ["Object"] and "delete" not in status(dock)


def test_a_tool_waits_out_the_3d_view_despite_space_and_another_selected_layer(viewer, open_dock):
    viewer.add_image(np.pad(np.ones((4, 6, 6)), 3))
    dock, layers = open_dock(PaintDock), viewer.layers
    tool_button(dock, "Select").click()
    viewer.dims.ndisplay = 3
    settle(dock)
    press(viewer, "N")
    assert lit(dock) == []
    viewer.dims.ndisplay = 2
    settle(dock)

    tool_button(dock, "Delete").click()
    with holding(viewer, "Space"):
        viewer.dims.ndisplay = 3
        settle(dock)
    settle(dock)
    assert layers["markers"].mode == "pan_zoom"

    points = viewer.add_points(ndim=3)
    viewer.dims.ndisplay = 2
    settle(dock)
    assert layers.selection.active is points and lit(dock) == ["Delete"]


@pytest.mark.parametrize(
    ("flat", "solid", "name"), [("pan_zoom", "pan_zoom", "Select"), ("paint", "erase", "Erase")]
)
def test_naparis_own_modes_replace_a_tool_in_either_view(viewer, open_dock, flat, solid, name):
    viewer.add_image(np.pad(np.ones((4, 6, 6)), 3))
    dock = open_dock(PaintDock)
    tool_button(dock, "Delete").click()
    for mode, ndisplay in (flat, 3), (solid, 2):
        viewer.layers["markers"].mode = mode
        settle(dock)
        viewer.dims.ndisplay = ndisplay
        settle(dock)
    assert lit(dock) == [name]


def test_the_first_brush_fits_the_objects_until_the_user_sizes_it(viewer, open_dock, rng):
    viewer.add_image(rng.random((90, 90)))
    dock = open_dock(PaintDock)
    for diameter, size in (70, 10), (35, 5), (140, 6):
        dock.work.change(gradient="cells", diameter=diameter)
        settle(dock)
        assert viewer.layers["markers"].brush_size == size
        viewer.layers["markers"].brush_size += size == 5


def test_following_moves_the_slider_and_stops_where_the_object_is_lost(viewer, open_dock, rng):
    movie = rng.normal(0, 0.02, (6, 40, 60))
    for time in range(4):
        movie[time, 10:26, 5 + 3 * time : 21 + 3 * time] += 1
    viewer.add_image(movie, axis_labels=tuple("tyx"))
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    settle(dock)
    stroke(dock, 2, (0, 18, 13))
    for key, time in ("U", 1), ("Shift-U", 4):
        press(viewer, key)
        settle(dock)
        assert viewer.dims.point[0] == time
    assert_array_equal(viewer.layers["objects"].data, 2 * (movie > 0.5))
    assert "object 2 at time point 4" in status(dock)


def test_a_selection_goes_along_in_time_and_a_first_click_does_not(viewer, open_dock, labels):
    viewer.add_image(np.stack([labels] * 2), axis_labels=tuple("tyx"))
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    dock.work.import_labels(np.stack([labels] * 2))
    settle(dock)
    press(viewer, "O"), press(viewer, "S")
    markers = viewer.layers["markers"]
    stroke(dock, markers.selected_label, (0, 20, 32), size=1)
    viewer.dims.set_point(0, 1)
    settle(dock)
    assert not markers.data.any()
    stroke(dock, markers.selected_label, (1, 20, 50), size=1)
    press(viewer, "Delete")
    assert [np.unique(one).tolist() for one in viewer.layers["objects"].data] == [
        [0, 1, 8, 15],
        [0, 8, 15],
    ]
    dock.shut()
    dock = open_dock(PaintDock)
    assert lit(dock) == ["Object"] and not markers.data.any()
