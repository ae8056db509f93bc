"""Strokes and keys reach the right annotation, whatever the user does to the layers."""

from functools import partial

import numpy as np
import pytest
import tifffile
from widgets.user import (
    answer,
    axis_rows,
    calm,
    choose_image,
    chosen_image,
    click_canvas,
    control,
    enter,
    is_warning,
    keep,
    notice,
    numbers,
    objects_dock,
    open_with_button,
    press,
    push,
    settle,
    state,
    status,
    stroke,
    table_rows,
    tool_button,
    until,
)

import napari_hws as hws
from napari_hws.segmentation import engine
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.compat.keys import UNDO
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock

RED, BLUE = (20, 18), (20, 46)


@pytest.fixture
def dock(new_window, folder):
    return new_window(folder / "image.tif")


def test_undo_works_while_the_markers_are_hidden(dock):
    stroke(dock, 2, RED)
    stroke(dock, 3, BLUE)
    dock.viewer.layers["markers"].visible = False
    push(dock, "Undo")
    push(dock, "Keep")
    assert numbers(dock) == [2] and not dock.work.objects[BLUE]


def test_undo_takes_back_the_last_edit_after_a_crop(dock):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    axis_rows(dock)[0].start.value = 4
    settle(dock)
    press(dock.viewer, UNDO)
    assert numbers(dock) == [2] and not dock.viewer.layers["markers"].data.any()


def test_a_time_point_that_failed_is_not_taken_for_empty(
    viewer, open_dock, squares, tmp_path, monkeypatch
):
    def short_of_memory(tree, picture, settings):
        if picture.data[0, 0, 0] == 21:
            raise MemoryError
        return start_live(tree, picture, settings)

    viewer.add_image(np.stack([squares, squares + 1]), axis_labels=tuple("tyx"), rgb=True)
    viewer.dims.set_point(0, 0)
    dock, start_live = open_dock(PaintDock), engine.start_live
    for time_point in (1, 0):
        stroke(dock, 2, (time_point, *RED))
    with monkeypatch.context() as patch:
        patch.setattr(engine, "start_live", short_of_memory)
        enter(dock, "Method", "algorithm1")
        settle(dock)
    assert is_warning(dock) and "time point 1" in status(dock)
    with pytest.raises(hws.InputError, match=r"time point 1: .*memory"):
        dock.work.export(tmp_path / "labels.tif")
    push(dock, "Resume")
    settle(dock)
    dock.work.export(tmp_path / "labels.tif")
    settle(dock)
    assert tifffile.imread(tmp_path / "labels.tif")[:, *RED].tolist() == [2, 2]


@pytest.mark.parametrize("first_shape", [(48, 64), (5, 48, 64)])
def test_a_stroke_goes_to_the_image_in_sight(
    new_window, squares, tmp_path, monkeypatch, first_shape
):
    axes = {"axes": "TYX"[-len(first_shape) :]}
    first = np.broadcast_to(squares[..., 0], first_shape)
    tifffile.imwrite(tmp_path / "first.tif", first, imagej=True, metadata=axes)
    tifffile.imwrite(tmp_path / "second.tif", squares[..., 2])
    dock = new_window(tmp_path / "first.tif")
    layers, first_work = dock.viewer.layers, dock.work
    keep(dock, (*dock.work.view.time_point, *RED))
    open_with_button(dock, tmp_path / "second.tif", monkeypatch)
    stroke(dock, 2, BLUE)
    assert chosen_image(dock) == "second" and dock.work.markers[BLUE] == 2
    assert not first_work.editor.contents.strokes
    assert layers.index("markers") > layers.index("second")
    for act, name in (
        (partial(setattr, layers["second"], "visible", False), "first"),
        (partial(setattr, layers["second"], "visible", True), "second"),
        (lambda: layers.move(layers.index("first"), len(layers)), "first"),
        (partial(choose_image, dock, "second"), "second"),
    ):
        act()
        settle(dock)
        assert dock.workspace.image.name == chosen_image(dock) == name
        assert layers.index("markers") > layers.index("result") > layers.index(name)
    assert layers.index("second") > layers.index("first")


def test_strokes_objects_settings_and_undo_stay_with_their_image(dock, squares):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    enter(dock, "Smoothing", 2)
    tool_button(dock, "Background").click()
    settle(dock)
    before, markers = state(dock), dock.viewer.layers["markers"]
    dock.viewer.add_image(squares[::-1], name="other")
    settle(dock)
    assert (
        not markers.data.any()
        and not dock.work.kept
        and not dock.viewer.layers["objects"].data.any()
    )
    assert markers.selected_label == 2 and dock.work.settings.sigma is None
    press(dock.viewer, UNDO)
    choose_image(dock, "image")
    assert state(dock) == before and markers.selected_label == 3


@pytest.mark.parametrize("how", ["assign", "refresh"])
def test_the_table_and_the_hierarchy_follow_edited_pixels(
    viewer, open_dock, squares, tmp_path, how
):
    layer = viewer.add_image(squares[..., 0].copy())
    dock = open_dock(PaintDock)
    enter(dock, "Gradient", "rgb")
    settle(dock)
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    layer.data[12:36, 50:56] = 20
    if how == "assign":
        layer.data -= 20
    else:
        layer.data[...] -= 20
        layer.refresh()
    settle(dock)
    assert table_rows(dock)[0]["mean intensity"] == 200
    assert [(r["mean intensity"], r["pixels"]) for r in dock.work.table()] == [
        (200, 480),
        (20, 336),
    ]
    tree = dock.workspace.hierarchy
    layer.refresh()
    settle(dock)
    assert dock.workspace.hierarchy is tree


def test_keys_act_after_using_the_image_list(window, open_plugin_dock, mouse, squares):
    for name in ("tall", "the other"):
        window.add_image(squares, name=name)
    dock = open_plugin_dock("Paint")
    calm(window)
    mouse.click(box := control(dock, "Image").native)
    until(box.view().isVisible)
    mouse.send("key", "Up", "Return")
    settle(dock)
    mouse.key("t")
    assert chosen_image(dock) == "tall" and window.layers["markers"].selected_label == 1


def test_the_brush_keys_act_in_compare_before_paint_was_open(viewer, open_dock, squares):
    viewer.add_image(squares)
    dock = open_dock(CompareDock)
    dock.toggle.click()
    settle(dock)
    assert press(viewer, "T") and viewer.layers["markers"].selected_label == 1


@pytest.mark.parametrize("style", ["outlines", "mean"])
def test_the_systems_undo_key_acts_in_cuts(viewer, open_dock, squares, style):
    viewer.add_image(squares)
    dock = open_dock(CutsDock)
    dock.view.value = style
    settle(dock)
    tool_button(dock, "Coarser").click()
    click_canvas(dock.viewer, RED)
    assert dock.work.cut.by_hand and viewer.layers.selection.active.name == "cut"
    assert press(viewer, UNDO) and not dock.work.cut.by_hand


def test_a_stroke_is_recorded_while_its_slice_loads(dock):
    markers = dock.viewer.layers["markers"]
    markers._slicing_state._set_loaded(False)  # as with NAPARI_ASYNC=1
    stroke(dock, 2, RED)
    assert dock.work.result[12:36, 8:28].all()
    markers.paint(BLUE, 3)
    settle(dock)
    assert dock.work.markers[BLUE] == 3


@pytest.mark.parametrize("name", ["objects", "result"])
def test_converting_a_layers_data_type_does_not_make_it_editable(dock, name):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    layer = dock.viewer.layers[name]
    layer.data = layer.data.astype(np.int32)
    layer.fill(RED if name == "objects" else BLUE, 0)
    settle(dock)
    assert not layer.editable
    np.testing.assert_array_equal(layer.data, getattr(dock.work, name))
    assert [row["pixels"] for row in dock.work.table()] == [480, 480]


def test_hiding_a_channel_leaves_the_work_where_it_is_and_a_covering_image_says_so(
    viewer, open_dock, squares
):
    viewer.add_image(squares, channel_axis=-1, name=["r", "g", "b"])
    dock = open_dock(PaintDock)
    keep(dock, BLUE)
    for is_visible in (False, True):
        viewer.layers["b"].visible = is_visible
        settle(dock)
        assert chosen_image(dock) == "b" and numbers(dock) == [2]
    viewer.add_image(squares[..., 0], name="prediction")
    settle(dock)
    assert chosen_image(dock) == "prediction" and 'work on "b" is kept' in notice(dock)
    answer(dock, "OK")
    assert not notice(dock)


def test_a_step_in_time_measures_no_object_again(viewer, open_dock, squares):
    viewer.add_image(np.stack([squares] * 2), axis_labels=tuple("tyx"), rgb=True)
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    keep(dock, (0, *RED))
    [row] = objects_dock(dock).table.content.rows
    viewer.dims.set_point(0, 1)
    dock.workspace.jobs.deliver()
    assert dock.work.view.time_point == (1,) and not dock.is_running("measure")
    assert objects_dock(dock).table.content.rows == [row]


def test_a_crop_has_a_line_around_it(dock):
    for crop in ([(4, 40), (0, 30)], None):
        dock.work.change(crop=crop)
        settle(dock)
        assert dock.viewer.layers["markers"].bounding_box.visible == bool(crop)


def test_a_movie_opens_at_its_first_time_point(new_window, squares, tmp_path):
    movie = np.stack([squares[..., 0]] * 5)
    tifffile.imwrite(tmp_path / "movie.tif", movie, imagej=True, metadata={"axes": "TYX"})
    assert new_window(tmp_path / "movie.tif").work.view.time_point == (0,)


def test_an_error_within_a_signal_shows_only_its_own_text(dock):
    def refuse():
        raise hws.InputError("Not now.")

    dock.workspace.events.cut_changed.connect(refuse)
    dock.guarded(dock.workspace.events.cut_changed.emit)()
    dock.workspace.events.cut_changed.disconnect(refuse)
    assert status(dock) == "Not now."


@pytest.mark.parametrize("width", [24, 30], ids=["covered", "hidden"])
def test_sliders_and_slices_are_those_of_the_image_in_sight(
    new_window, tmp_path, rng, monkeypatch, width
):
    volume, movie = (
        rng.integers(1, 200, shape, np.uint8) for shape in [(12, 24, 24), (5, 24, width)]
    )
    for name, pixels, metadata in [
        ("volume", volume, {"axes": "ZYX", "spacing": 0.25}),
        ("movie", movie, {"axes": "TYX", "finterval": 30}),
    ]:
        path, metadata = tmp_path / f"{name}.tif", metadata | {"unit": "um"}
        tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    dock = new_window(tmp_path / "volume.tif")
    first, dims = dock.workspace.image, dock.viewer.dims
    open_with_button(dock, tmp_path / "movie.tif", monkeypatch)
    assert dims.nsteps[0] == 5
    dims.set_current_step(0, 0)
    dock.workspace.choose_image(first)
    settle(dock)
    assert dims.nsteps[0] == 12
    assert first.get_value((dims.point[0], 0, 0), world=True) == volume[dims.current_step[0], 0, 0]
