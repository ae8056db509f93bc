"""Saving, reopening, and getting unsaved work back."""

import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QFileDialog
from widgets.user import (
    answer,
    button_of,
    click,
    close_docks,
    copies,
    is_warning,
    keep,
    notice,
    numbers,
    objects_dock,
    open_with_button,
    press,
    save,
    settle,
    state,
    status,
    stroke,
    tool_button,
)

import napari_hws as hws
from napari_hws.storage import packing
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight


@pytest.fixture
def dock(new_window, folder):
    """The red square is kept, the blue one is painted, and both are saved in work.hws."""
    dock = new_window(folder / "image.tif")
    keep(dock, (20, 18))
    stroke(dock, 3, (20, 46))
    save(dock, folder / "work.hws")
    return dock


def test_kept_pixels_and_every_marker_outlast_a_rebuild_and_reopening(dock, new_window, folder):
    press(dock.viewer, "C")
    stroke(dock, 4, (42, 32))
    stroke(dock, 1, (3, 3))
    kept = state(dock)[0]
    dock.work.change(sigma=1.5, hierarchy="volume")
    dock.viewer.layers[0].scale = (0.5, 0.5)
    settle(dock)
    dock.work.change(crop=((2, 46), (0, 64)), channels=(0, 2))
    click(dock, "Save")
    assert not copies(dock)
    again = new_window(folder / "work.hws")
    assert state(again) == state(dock) and state(again)[0] == kept and len(kept) == 2
    assert (again.work.editor.source.spacing, again.work.view.channels) == ((0.5, 0.5), (0, 2))
    assert not notice(again) and not copies(again)
    again.work.reopen(again.work.kept[0])
    assert again.work.markers[18, 18] == 2


def test_a_full_disk_leaves_the_last_file_whole_and_a_truncated_file_is_refused(
    dock, new_window, folder, monkeypatch
):
    path, pack = folder / "work.hws", packing.pack
    first = path.read_bytes()

    def fill_up(file, *arguments, **options):
        pack(file, *arguments, **options)
        file.truncate(len(first) // 2)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    press(dock.viewer, "C")
    before = state(dock)
    with monkeypatch.context() as patch:
        patch.setattr(packing, "pack", fill_up)
        save(dock, path)
        assert is_warning(dock) and "Cannot write" in status(dock)
        stroke(dock, 0, (0, 0))
        dock.work.change(frame=True)
        copies(dock)
        settle(dock)
        assert "not safe from a crash" in status(dock)
    assert path.read_bytes() == first and state(dock)[:2] == before[:2]
    assert sorted(one.name for one in folder.iterdir()) == ["image.tif", "work.hws"]
    (folder / "half.hws").write_bytes(first[: len(first) // 2])
    assert "half.hws: it is cut short" in status(new_window(folder / "half.hws"))


def test_a_moved_missing_or_changed_image_is_named(
    dock, new_window, folder, squares, tmp_path, monkeypatch
):
    moved = folder.rename(tmp_path / "moved")
    again = new_window(moved / "work.hws")
    assert state(again) == state(dock) and f"to {moved / 'image.tif'}" in notice(again)

    (moved / "image.tif").rename(tmp_path / "elsewhere.tif")
    again = new_window(moved / "work.hws")
    assert '"image.tif", which is no longer at' in notice(again) and not again.viewer.layers
    elsewhere = str(tmp_path / "elsewhere.tif")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (elsewhere, ""))
    answer(again, "Find it...")
    assert state(again) == state(dock)

    tifffile.imwrite(moved / "image.tif", squares[:, ::-1])
    again = new_window(moved / "work.hws")
    assert "image.tif is not the image that work.hws" in notice(again)
    assert not again.work.kept
    answer(again, "Use this one")
    assert state(again)[:2] == state(dock)[:2]

    tifffile.imwrite(moved / "image.tif", squares[:40])
    again = new_window(moved / "work.hws")
    assert "(40, 64), not (48, 64)" in notice(again)
    again.viewer.add_image(squares)
    settle(again)
    assert state(again) == state(dock) and not notice(again)


def test_a_mask_comes_back_and_a_map_whose_file_has_gone_is_named(dock, new_window, folder):
    tifffile.imwrite(folder / "walls.tif", np.eye(48, 64))
    add_in_sight(dock.viewer, opening.image_file(folder / "walls.tif"))
    dock.workspace.choose_image(dock.viewer.layers[0])
    mask = dock.viewer.add_labels(np.tri(48, 64, 40, int), name="tissue")
    raster_of = dock.workspace.raster_of
    dock.work.change(mask=raster_of(mask), boundaries=raster_of(dock.viewer.layers["walls"]))
    save(dock, folder / "work.hws")
    settle(dock)
    again = new_window(folder / "work.hws")
    assert state(again) == state(dock) and not notice(again)
    assert again.bar.image_settings.mask.native.currentText() == "tissue"
    assert again.bar.image_settings.boundaries.native.currentText() == "walls"
    np.testing.assert_array_equal(again.workspace.picture.mask, mask.data)
    (folder / "walls.tif").unlink()
    assert '"walls"' in notice(new_window(folder / "work.hws"))


def test_unsaved_work_is_offered_and_stays_until_the_user_answers(
    dock, new_window, folder, squares
):
    stroke(dock, 1, (3, 3))
    unsaved = state(dock)
    dock.viewer.layers.clear()
    settle(dock)
    close_docks(dock)
    [copy] = copies(dock)
    written = copy.read_bytes()

    tifffile.imwrite(folder / "other.tif", squares[::-1] + 1)
    assert not notice(new_window(folder / "other.tif"))
    second = new_window(folder / "work.hws")
    assert "unsaved work" in notice(second) and "1 kept object and strokes" in notice(second)
    stroke(second, 1, (44, 60))
    assert len(copies(second)) == 2 and copy.read_bytes() == written

    third = new_window(folder / "image.tif")
    answer(third, "Discard")
    answer(third, "Restore")
    assert state(third) == unsaved and not notice(third) and len(copies(third)) == 2
    save(third, folder / "third.hws")
    [copy] = copies(third)  # the second window is still open
    assert hws.read_work(copy).markers()[44, 60] == 1


def test_opening_work_over_unsaved_strokes_loses_neither(dock, folder, monkeypatch):
    saved = state(dock)
    stroke(dock, 1, (3, 3))
    unsaved = state(dock)
    open_with_button(dock, folder / "work.hws", monkeypatch)
    assert state(dock) == saved and len(dock.workspace.user_layers()) == 1
    [copy] = copies(dock)
    assert hws.read_work(copy).markers().tolist() == unsaved[1]
    answer(dock, "Restore")
    assert state(dock) == unsaved


PAINTER = """
import sys
from napari.components import ViewerModel
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight
from napari_hws.widgets.workspace.workspace import workspace_of

viewer = ViewerModel()
add_in_sight(viewer, opening.image_file(sys.argv[1]))
workspace = workspace_of(viewer)
workspace.attach()
workspace.labels.show()
viewer.layers["markers"].paint((20, 18), 2)
input()
"""


def test_strokes_outlive_a_kill(new_window, folder, unsaved_folder):
    command = [sys.executable, "-c", PAINTER, folder / "image.tif"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as painter:
        deadline = time.monotonic() + 180
        while painter.poll() is None and time.monotonic() < deadline:
            if any(unsaved_folder.glob("*.hws")):
                break
            time.sleep(0.05)
        painter.kill()
    assert painter.returncode != 0
    dock = new_window(folder / "image.tif")
    answer(dock, "Restore")
    assert dock.work.markers[20, 18] == 2 and dock.work.result[12:36, 8:28].all()


def test_dropped_work_opens_and_its_objects_can_be_reopened_with_the_mouse(
    dock, folder, window, mouse
):
    window.open(folder / "work.hws", plugin="napari-hws")
    _, again = window.window.add_plugin_dock_widget("napari-hws", "Paint")
    settle(again)
    mouse.move((2, 2), (4, 4), (6, 6))  # meanwhile Qt lays the dock out
    assert state(again) == state(dock)
    mouse.click(tool_button(again, "Select"))
    mouse.drag((20, 18))
    mouse.click(button_of(again, "Reopen"))
    assert numbers(again) == [3]
    mouse.key("ctrl+z")
    assert state(again) == state(dock)
    mouse.move((30, 20))
    mouse.key("r")
    assert numbers(again) == [3]

    (folder / "cut.hws").write_bytes((folder / "work.hws").read_bytes()[:-40])
    window.open(folder / "cut.hws", plugin="napari-hws")
    settle(again)
    assert "cut short" in status(again) and len(again.work.kept) == 1


def test_a_file_of_version_1_opens_whole(new_window):
    dock = new_window(Path(__file__).parents[1] / "annotation" / "saved" / "version-1.hws")
    work, image = dock.work, dock.viewer.layers[0].data
    assert (work.view.time_point, work.view.shape) == ((1,), (6, 18, 24))
    assert (work.editor.source.spacing, work.editor.source.unit) == ((2, 0.5, 0.5), "µm")
    assert (work.settings.gradient, work.settings.hierarchy) == ("rgb", "area")
    press(dock.viewer, "C")
    settle(dock)
    assert [kept.name for kept in work.kept] == ["=1+1 細胞", "object 3", "dividing"]
    expected = np.stack([2 * (image[0] == 200) + 3 * (image[0] == 120), 4 * (image[1] == 200)])
    np.testing.assert_array_equal(dock.viewer.layers["objects"].data, expected[:, :, 2:])
    objects_dock(dock).table.selectRow(1)
    click(dock, "Reopen")
    assert np.argwhere(work.markers == 3).tolist() == [[2, 11, 15]]


def test_save_asks_for_a_place_when_its_folder_was_renamed(dock, folder, tmp_path, monkeypatch):
    renamed = folder.rename(tmp_path / "renamed")
    press(dock.viewer, "C")
    click(dock, "Save")
    assert "is no longer there" in notice(dock) and not folder.exists() and copies(dock)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(renamed / "new.hws"), ""))
    answer(dock, "Save as...")
    assert len(hws.read_work(renamed / "new.hws").objects) == 2 and not notice(dock)


def test_a_script_may_name_a_new_folder_but_not_one_that_has_vanished(folder, tmp_path):
    work = hws.Annotation.open(folder / "image.tif")
    work.save(tmp_path / "new" / "deeper" / "work.hws")
    (tmp_path / "new").rename(tmp_path / "newer")
    folder.rename(tmp_path / "renamed")
    for path in None, folder / "work.hws", folder / "results" / "work.hws":
        with pytest.raises(hws.InputError, match="is no longer there"):
            work.save(path, overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["newer", "renamed"]
