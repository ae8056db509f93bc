"""Keeping, reopening, measuring and exporting objects."""

import csv

import dask.array
import numpy as np
import pytest
import tifffile
from qtpy.QtCore import Qt
from widgets.user import (
    click_canvas,
    close_docks,
    is_warning,
    keep,
    numbers,
    objects_dock,
    press,
    push,
    selected,
    settle,
    status,
    stroke,
    table_rows,
    tool_button,
)

import napari_hws as hws
from napari_hws.widgets.compat.keys import number_key
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight

RED, BLUE = np.s_[12:36, 8:28], np.s_[12:36, 36:56]


@pytest.fixture
def dock(viewer, open_dock, squares):
    viewer.add_image(squares)
    return open_dock(PaintDock)


def labels_of(dock):
    return dock.editor.drawings.objects.array.copy()


def both_squares(first=2, second=3):
    labels = np.zeros((48, 64), int)
    labels[RED], labels[BLUE] = first, second
    return labels


def names(dock):
    settle(dock)
    return [row["name"] for row in table_rows(dock)]


def test_c_keeps_once_whichever_layer_is_selected_and_closing_gives_it_back(
    viewer, dock, open_dock
):
    for number, name in enumerate(("squares", "markers", "result", "objects"), start=2):
        stroke(dock, number, (20, 18))
        viewer.layers.selection.active = viewer.layers[0 if number == 2 else name]
        assert press(viewer, "C")
        assert numbers(dock) == [number]
        assert not is_warning(dock)  # a second press would find nothing to keep
        assert viewer.layers["markers"].selected_label == number + 1
        dock.work.delete(number)
    close_docks(dock)
    assert not press(viewer, "C")
    stroke(dock := open_dock(PaintDock), 2, (20, 18))
    assert press(viewer, "C") and len(dock.work.kept) == 1


def test_strokes_and_keeps_are_undone_in_the_order_that_they_were_made(viewer, dock):
    work, states = dock.work, []

    def state():
        return work.markers.tolist(), work.result.tolist(), names(dock)

    rows = objects_dock(dock).table.content
    for act in (
        lambda: stroke(dock, 2, (20, 18)),
        lambda: stroke(dock, 1, (4, 30)),
        lambda: press(viewer, "C"),
        lambda: stroke(dock, 3, (20, 46)),
        lambda: rows.setData(rows.index(0, 1), "<b>red"),
        lambda: dock.work.reopen(dock.work.kept[0]),
        lambda: press(viewer, "C"),
        lambda: (objects_dock(dock).table.selectAll(), tool_button(dock, "Delete").click()),
    ):
        states.append(state())
        act()
    assert states[-1][2] == ["<b>red", "object 3"]
    states.append(state())
    for earlier in states[-2::-1]:
        press(viewer, "Control-Z")
        assert state() == earlier
    for later in states[1:]:
        viewer.layers["markers"].redo()
        assert state() == later


def test_kept_objects_lose_no_pixel_to_later_ones_and_reopen_as_themselves(viewer, open_dock):
    image = np.zeros((40, 60))
    image[10:25, 10:30], image[10:25, 30:50], image[25:33, 20:40] = 1, 0.6, 0.3
    viewer.add_image(image)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    settle(dock)
    markers = []
    for number, inside, outside in ((2, (15, 15), (15, 45)), (3, (15, 45), (15, 15))):
        stroke(dock, 1, outside, (29, 30), (3, 3))
        stroke(dock, number, inside)
        markers.append(dock.work.markers)
        press(viewer, "C")
    before = labels_of(dock)
    np.testing.assert_array_equal(before, 2 * (image == 1) + 3 * (image == 0.6))
    stroke(dock, 4, (29, 30), (20, 25), (20, 35))
    assert not dock.work.result[before > 0].any()
    press(viewer, "C")
    after = before + 4 * (image == 0.3)
    np.testing.assert_array_equal(labels_of(dock), after)
    settle(dock)
    objects_dock(dock).table.selectRow(0)
    push(dock, "Reopen")
    np.testing.assert_array_equal(dock.work.markers, markers[0])
    stroke(dock, viewer.layers["markers"].selected_label, (20, 20))
    press(viewer, "C")
    np.testing.assert_array_equal(labels_of(dock), after)


def test_a_second_object_with_a_taken_number_gets_the_next_even_past_65535(viewer, dock, tmp_path):
    keep(dock, (20, 18), 65535)
    keep(dock, (20, 46), 65535)
    np.testing.assert_array_equal(labels_of(dock), both_squares(65535, 65536))
    settle(dock)
    dock.work.reopen(dock.work.kept[1])
    settle(dock)
    dock.work.export(tmp_path / "labels.tif")
    dock.work.keep()
    dock.work.save(tmp_path / "work.hws")
    settle(dock)
    for labels in (
        tifffile.imread(tmp_path / "labels.tif"),
        hws.read_work(tmp_path / "work.hws").labels(),
    ):
        np.testing.assert_array_equal(labels, both_squares(65535, 65536))


def test_objects_outlast_settings_crops_levels_images_and_their_layer(viewer, open_dock, squares):
    pyramid = viewer.add_image([squares, squares[::2, ::2]], rgb=True)
    dock = open_dock(PaintDock)
    workspace = dock.workspace
    keep(dock, (20, 18))
    workspace.work.change(level=1, crop=((0, 48), (20, 64)))
    settle(dock)
    keep(dock, (10, 13))
    np.testing.assert_array_equal(labels_of(dock), both_squares()[::2, 20::2])
    with pytest.raises(hws.InputError, match="Widen the crop"):
        workspace.work.reopen(workspace.work.kept[0])
    workspace.work.change(sigma=3, hierarchy="area")
    viewer.layers.remove("objects")
    viewer.add_image(np.eye(9))
    assert names(dock) == []
    workspace.choose_image(pyramid)
    workspace.work.change(level=0, crop=None)
    settle(dock)
    np.testing.assert_array_equal(viewer.layers["objects"].data, both_squares())
    assert [row["area (px²)"] for row in table_rows(dock)] == [480, 480]
    workspace.work.undo()
    assert workspace.work.result[BLUE].any() and not workspace.work.result[RED].any()


def test_each_frame_keeps_its_objects_and_only_their_boxes_are_read(
    viewer, open_dock, squares, tmp_path
):
    movie, read = np.stack([squares.transpose(2, 0, 1)] * 3), set()

    def spy(block, block_id):
        read.add(block_id[0])
        return block

    lazy = dask.array.from_array(movie, (1, 3, 48, 64)).map_blocks(spy, meta=movie[:0])
    viewer.add_image(lazy, axis_labels=tuple("tcyx"), contrast_limits=(0, 255))
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    read.clear()
    keep(dock, (0, 0, 20, 18))
    viewer.dims.set_point(0, 2)
    settle(dock)
    keep(dock, (2, 0, 20, 46), 2)
    rows = table_rows(dock)
    assert [(r["frame"], r["number"], r["mean intensity (Channel 2)"]) for r in rows] == [
        (0, 2, 40),
        (2, 2, 220),
    ]
    dock.work.export(tmp_path / "movie.tif")
    objects_dock(dock).table.selectRow(0)
    push(dock, "Reopen")
    settle(dock)
    assert dock.work.view.time_point == (0,) and 1 not in read
    np.testing.assert_array_equal(dock.work.result, both_squares(2, 0))
    exported = hws.read_image(tmp_path / "movie.tif")
    assert exported.axes == "TYX"
    np.testing.assert_array_equal(
        exported.data, [both_squares(2, 0), both_squares(0, 0), both_squares(0, 2)]
    )


def test_an_export_holds_what_is_painted_in_every_frame(viewer, open_dock, squares, tmp_path):
    viewer.add_image(np.stack([squares] * 2), axis_labels=tuple("tyx"), rgb=True)
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)

    def exported():
        settle(dock)
        dock.work.export(tmp_path / "movie.tif")
        settle(dock)
        return tifffile.imread(tmp_path / "movie.tif").tolist()

    stroke(dock, 2, (0, 20, 18))
    stroke(dock, 2, (0, 20, 46))
    viewer.dims.set_point(0, 1)
    settle(dock)
    dock.work.undo()
    stroke(dock, 3, (1, 20, 46))
    assert exported() == [both_squares(2, 0).tolist(), both_squares(0, 3).tolist()]
    viewer.add_points([(0, 20, 46), (0, 2, 2)])
    settle(dock)
    push(dock, 'The points of "Points" as objects')
    assert np.array(exported()[0])[BLUE].tolist() == [[4] * 20] * 24


def test_points_become_markers_once_wherever_their_layer_lies(viewer, dock):
    viewer.layers[0].translate = (100, 0)
    viewer.add_points([(2, 2)], translate=(100, 0), name="outside")
    settle(dock)
    push(dock, 'The points of "outside" as background')
    viewer.add_points([(60, 9), (60, 23), (60, 23), (-500, 0)], scale=(2, 2))
    settle(dock)
    push(dock, 'The points of "Points" as objects')
    assert np.argwhere(dock.work.markers).tolist() == [[2, 2], [20, 18], [20, 46]]
    press(viewer, "C")
    np.testing.assert_array_equal(labels_of(dock), both_squares())
    push(dock, 'The points of "Points" as objects')
    assert "no point on an unmarked pixel" in status(dock)
    dock.work.reopen(dock.work.kept[1])
    np.testing.assert_array_equal(dock.work.result, both_squares(0, 3))


def test_a_region_that_is_taken_from_the_cut_is_the_same_after_reopening(viewer, open_dock, rng):
    viewer.add_image(rng.random((30, 40)))
    cuts = open_dock(CutsDock)
    workspace, regions = cuts.workspace, cuts.workspace.cut.labels()
    tool_button(cuts, "Take").click()
    points = [np.argwhere(regions == region)[0] for region in (1, 7, 12, 12)]
    for point in points:
        click_canvas(cuts.viewer, point)
        settle(cuts)
    assert "kept already" in workspace.status.text
    push(cuts, "Undo")
    expected = 2 * (regions == 1) + 3 * (regions == 7)
    np.testing.assert_array_equal(labels_of(cuts), expected)
    dock = open_dock(PaintDock)
    for kept in workspace.work.kept:
        workspace.work.reopen(kept)
    workspace.work.keep()
    np.testing.assert_array_equal(labels_of(dock), expected)


@pytest.fixture
def cropped_volume(viewer, open_dock, tmp_path):
    """A box at [3:5, 14:20, 16:26] of a calibrated file, kept within a crop."""
    volume = np.full((8, 40, 40), 10, np.uint8)
    volume[3:5, 14:20, 16:26] = 200
    hws.write_labels(tmp_path / "volume.tif", volume, (2, 0.5, 0.5), "µm", (4, 10, -3))
    add_in_sight(viewer, opening.image_file(tmp_path / "volume.tif"))
    dock = open_dock(PaintDock)
    dock.work.change(crop=((2, 6), (10, 30), (10, 30)))
    dock.work.change(gradient="rgb")
    settle(dock)
    keep(dock, (1, 7, 10))
    return dock


@pytest.mark.parametrize("at_once", [10**6, 100])
def test_labels_of_a_crop_lie_on_the_image(cropped_volume, tmp_path, monkeypatch, at_once):
    monkeypatch.setattr("napari_hws.io.writers.labels.LARGEST_AT_ONCE", at_once)
    cropped_volume.work.export(tmp_path / "labels.tif")
    settle(cropped_volume)
    labels, image = (hws.read_image(tmp_path / name) for name in ("labels.tif", "volume.tif"))
    assert (labels.spacing, labels.unit) == ((2, 0.5, 0.5), "µm")
    assert labels.data.shape == (8, 40, 40)
    np.testing.assert_allclose(
        np.argwhere(labels.data == 2) * labels.spacing + labels.origin,
        np.argwhere(image.data == 200) * image.spacing + image.origin,
    )
    with pytest.raises(hws.InputError, match="the image itself"):
        cropped_volume.work.export(tmp_path / "volume.tif")


def test_the_table_is_in_physical_units_and_names_stay_text(viewer, cropped_volume, tmp_path):
    dock, table = cropped_volume, objects_dock(cropped_volume).table.content
    table.setData(table.index(0, 1), "=1+1")
    dock.work.export(tmp_path / "table.csv")
    settle(dock)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert (
        row.items()
        >= {
            "number": 2,
            "name": "'=1+1",
            "volume (µm³)": 120 * 0.5,
            "mean intensity": 200,
            "centroid z (µm)": 4 + 3.5 * 2,
            "centroid y (µm)": 10 + 16.5 * 0.5,
            "centroid x (µm)": -3 + 20.5 * 0.5,
            "pixels": 120,
        }.items()
    )
    assert table.data(table.index(0, 1), Qt.ItemDataRole.DisplayRole) == "=1+1"
    viewer.layers[0].scale = (1, 1, 1)
    settle(dock)
    assert table.rows[0].cells["volume (µm³)"] == 120


def test_a_row_leads_to_its_object_and_an_object_to_its_row(viewer, cropped_volume):
    table = objects_dock(cropped_volume).table
    viewer.dims.set_point(0, 4)
    table.selectRow(0)
    assert viewer.dims.point[0] == 4 + 4 * 2
    assert viewer.layers["objects"].get_color(2).tolist() == [1, 1, 1, 1]
    tool_button(cropped_volume, "Select").click()
    click_canvas(viewer, (12, 10, 0))
    assert selected(cropped_volume) == []
    click_canvas(viewer, (12, 18, 7))
    assert selected(cropped_volume) == [2]


def test_thousands_of_selected_objects_get_a_class_without_being_measured_again(
    viewer, open_dock, monkeypatch
):
    labels = np.kron(np.arange(1, 3001).reshape(50, 60), np.tri(2, dtype=int))
    viewer.add_image(labels % 7)
    dock = open_dock(PaintDock)
    dock.work.import_labels(labels)
    dock.work.add_class("cell")
    settle(dock)
    table = objects_dock(dock).table
    monkeypatch.setattr("napari_hws.objects.measuring._Measurer", None)
    table.selectAll()
    assert press(viewer, number_key(1))
    settle(dock)
    assert {one.class_key for one in dock.work.kept} == {dock.work.classes[0].key}
    assert len(table.selectionModel().selectedRows()) == 3000
    assert len(table.selectionModel().selection()) == 1  # Qt takes long over many ranges
    dock.workspace.selection.select(dock.work.kept[::10])
    assert press(viewer, "Delete")
    settle(dock)
    assert table.model().rowCount() == 2700 and not is_warning(dock)
    np.testing.assert_array_equal(viewer.layers["objects"].data, labels * (labels % 10 != 1))
