"""Tracks, cells with their nuclei, and selecting by a range, in the Objects dock."""

import json

import numpy as np
import pytest
import tifffile
from drawn_cells import two_stains
from drawn_movie import draw_discs, shuffled
from models import model_of_smaller_objects
from numpy.testing import assert_array_equal
from qtpy.QtWidgets import QInputDialog
from typer.testing import CliRunner
from widgets.user import (
    choose_entry,
    click,
    click_canvas,
    go_to_frame,
    image_summary,
    press,
    settle,
    status,
    table_rows,
)

import napari_hws as hws
from napari_hws.cli import app
from napari_hws.widgets.controls.files import export_settings
from napari_hws.widgets.objects import ObjectsDock

STILL = {20: (75, 30, 8), 21: (75, 120, 8)}
BEFORE, AFTER = {1: (35, 60, 10)} | STILL, {2: (30, 47, 7), 3: (40, 73, 7)} | STILL


def test_a_movie_is_linked_reviewed_and_corrected(viewer, open_dock, rng):
    labels = np.array([draw_discs((100, 160), one) for one in (BEFORE, BEFORE, AFTER, AFTER)])
    viewer.add_image(labels > 0, axis_labels=tuple("tyx"), scale=(1, 2, 2))
    dock = open_dock(ObjectsDock)
    dock.work.change(gradient="rgb")
    dock.work.import_labels(shuffled(rng, labels))
    settle(dock)
    click(dock, "Link only")
    work, trails, listed = dock.work, viewer.layers["tracks"], dock.tracking.list
    assert "5 tracks, with 1 division" in status(dock) and len(trails.data) == len(work.kept) + 2
    assert trails.data_to_world(trails.data[-1, 1:]) in [(3, 60, 94), (3, 80, 146)]
    assert {row["mother"] for row in table_rows(dock)} == {None, *work.parents.values()}

    assert listed.count() == 1 and "divides into" in listed.item(0).text()
    listed.setCurrentRow(0)
    settle(dock)
    assert viewer.dims.point[0] == 2 and len(dock.workspace.selection.objects) == 2
    press(viewer, "Shift-K")
    click_canvas(viewer, (2, 60, 94))
    settle(dock)
    assert not work.parents
    press(viewer, "Shift-M")
    click_canvas(viewer, (2, 60, 94))
    settle(dock)
    assert viewer.dims.point[0] == 1 and "her mother" in status(dock)
    click_canvas(viewer, (1, 70, 120))
    settle(dock)
    assert len(work.parents) == 2 and not listed.count()

    press(viewer, "Shift-J")
    click_canvas(viewer, (1, 150, 60))
    go_to_frame(dock, 3)
    click_canvas(viewer, (3, 150, 240))
    settle(dock)
    shown = viewer.layers["objects"].data
    assert shown[3, 75, 120] == shown[0, 75, 30] != shown[3, 75, 30]
    for _ in range(4):
        work.undo()
    settle(dock)
    assert "tracks" not in viewer.layers and work.kept


def test_a_still_image_offers_no_tracks(viewer, open_dock):
    viewer.add_image(np.eye(9))
    dock = open_dock(ObjectsDock)
    press(viewer, "Shift-J")
    assert dock.tracking.native.isHidden() and "need a movie" in status(dock)


@pytest.fixture
def plate(tmp_path):
    (plate := tmp_path / "plate").mkdir()
    for name, shift in ("a", 0), ("b", 4):
        names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "actin"]}}
        tifffile.imwrite(plate / f"{name}.ome.tif", two_stains(shift)[0], metadata=names)
    return plate


def test_each_set_keeps_its_recipe_through_a_folder_and_for_the_command(
    open_dock, plate, monkeypatch
):
    dock, model = open_dock(ObjectsDock), model_of_smaller_objects()
    dock.workspace.folder.open(plate)
    settle(dock)
    dock.work.change(channels=[0], diameter=16, gradient="rgb")
    dock.finder.min_size.value = 30
    dock.workspace.learning.use(model)
    click(dock, "Find all objects")
    assert "DAPI" in image_summary(dock)
    monkeypatch.setattr(QInputDialog, "getItem", lambda *given: (given[3][given[4]], True))
    choose_entry(dock, "Grow cells around these...")
    assert "actin" in image_summary(dock) and dock.finder.min_size.value < 0
    assert [row["children in objects"] for row in table_rows(dock)] == [1] * 4
    dock.work.use_set("objects")
    dock.work.rename_set("nuclei")

    press(dock.viewer, "PageDown")
    settle(dock)
    assert "DAPI" in image_summary(dock) and dock.finder.min_size.value == 30
    dock.finder.min_size.value = 40
    for key in "PageUp", "PageDown":  # the first image was saved with 30
        press(dock.viewer, key)
        settle(dock)
    assert dock.finder.min_size.value == 40
    export_settings(dock.workspace, settings := plate.parent / "settings.json")
    assert hws.read_model(dock.work.settings.model) == model
    click(dock, "Find all objects")
    choose_entry(dock, "Set: cells")
    assert dock.work.settings.model is dock.work.settings.diameter is None
    click(dock, "Grow all objects")
    in_window = dock.editor.snapshot()()
    assert hws.instance_scores(in_window.labels(), two_stains(4)[2]).f == 1

    assert json.loads(settings.read_text())["sets"]["cells"]["around"] == "nuclei"
    out, table = plate.parent / "out", plate.parent / "table.csv"
    arguments = ["detect", plate / "b.ome.tif", "--settings", settings, "-o", out, "--table", table]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    for name in "nuclei", "cells":  # the window's numbers start from 2
        labels = tifffile.imread(out / f"b-{name}.tif")
        assert_array_equal(labels + (labels > 0), in_window.labels(name))
    header, *rows = table.read_text("utf-8-sig").splitlines()
    assert len(rows) == 8 and '"mean intensity (actin) without nuclei"' in header


def test_an_image_that_lacks_a_sets_channel_does_not_take_it_from_the_next(open_dock, plate):
    tifffile.imwrite(plate / "ab.tif", np.eye(40, dtype=np.uint8))
    dock = open_dock(ObjectsDock)
    dock.workspace.folder.open(plate)
    settle(dock)
    dock.work.change(gradient="rgb")
    dock.work.use_set("cells")
    dock.work.change(channels=[1], diameter=33)
    for channels in None, (1,):
        press(dock.viewer, "PageDown")
        settle(dock)
        choose_entry(dock, "Set: cells")
        assert dock.work.view.channels == channels
    dock.work.use_set("objects")
    assert dock.work.view.channels is None


def test_a_range_selects_objects_to_classify_or_delete_in_one_step(viewer, open_dock, monkeypatch):
    labels = draw_discs((40, 120), {n: (20, 22 * n - 8, 2 * n) for n in range(1, 6)})
    viewer.add_image(labels * 10.0)
    dock = open_dock(ObjectsDock)
    dock.work.change(gradient="rgb")
    dock.work.import_labels(labels)
    click(dock, "Range...")
    ranges, work = dock.proofreading.ranges, dock.work
    assert ranges.column.value == "area (px²)" and not dock.workspace.selection.keys
    ranges.region.setRegion((40, 150))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("small", True))
    click(dock, "New class...")
    assert [one.number for one in work.kept if one.class_key] == [
        2,
        3,
    ] and not work.editor.class_key
    ranges.column.value = "centroid y (px)"  # which all objects share
    assert not dock.workspace.selection.keys
    ranges.column.value = "max intensity"
    ranges.low.value = 30
    assert "3 of 5" in ranges.count.text()
    next(
        one for one in ranges.findChildren(type(dock.finder.button)) if one.text() == "Delete"
    ).click()
    assert [one.number for one in work.kept] == [1, 2]
    work.undo()
    assert len(work.kept) == 5
