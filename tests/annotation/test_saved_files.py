"""Files that released versions wrote open whole. They are never written again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_hws as hws
from napari_hws.storage.autosave import autosaver

SAVED = Path(__file__).parent / "saved"
IMAGE = tifffile.imread(SAVED / "cells.tif")


def assert_is_version_1(work):
    assert (work.view.time_point, work.view.shape) == ((1,), (6, 18, 24))
    assert (work.editor.source.spacing, work.editor.source.unit) == ((2, 0.5, 0.5), "µm")
    assert (work.settings.gradient, work.settings.hierarchy) == ("rgb", "area")
    assert work.keep() == [4]
    assert [kept.name for kept in work.kept] == ["=1+1 細胞", "object 3", "dividing"]
    np.testing.assert_array_equal(work.objects, 4 * (IMAGE[1, :, 2:] == 200))
    work.change(time_point=0, crop=None)
    np.testing.assert_array_equal(work.objects, 2 * (IMAGE[0] == 200) + 3 * (IMAGE[0] == 120))
    work.reopen(3)
    assert np.argwhere(work.markers == 3).tolist() == [[2, 13, 15]]
    np.testing.assert_array_equal(work.result, 3 * (IMAGE[0] == 120))


def test_version_1_opens_and_stays_whole_when_it_is_saved_again(tmp_path):
    hws.Annotation.open(SAVED / "version-1.hws").save(tmp_path / "again.hws")
    for path in (SAVED / "version-1.hws", tmp_path / "again.hws"):
        assert_is_version_1(hws.Annotation.open(path))


def test_every_painted_pixel_of_version_1_becomes_part_of_a_stroke(tmp_path, rng):
    markers = rng.integers(4, size=IMAGE.shape) * (rng.random(IMAGE.shape) < 0.2)
    rows = np.column_stack([np.argwhere(markers), markers[markers > 0]]).astype("<i4")
    with (
        zipfile.ZipFile(SAVED / "version-1.hws") as old,
        zipfile.ZipFile(tmp_path / "a.hws", "w") as new,
    ):
        contents = json.loads(old.read("work.json"))
        del contents["settings"]["method"]
        new.writestr("work.json", json.dumps(contents))
        for name in set(old.namelist()) - {"work.json", "markers.npy"}:
            new.writestr(name, old.read(name))
        with new.open("markers.npy", "w") as member:
            np.save(member, rng.permutation(rows))
    read = hws.read_work(tmp_path / "a.hws")
    np.testing.assert_array_equal(read.markers(), markers)
    assert read.settings["method"] == "algorithm1"


def test_a_recovery_copy_of_version_1_is_offered_and_restored(unsaved_folder):
    work = hws.Annotation.open(SAVED / "cells.tif")
    unsaved_folder.mkdir(parents=True)
    old = unsaved_folder / (
        "-".join([*work.editor.source.image.fingerprint.keys, "0123456789ab"]) + ".hws"
    )
    old.write_bytes((SAVED / "version-1.hws").read_bytes())
    work.recovery.start()
    [copy] = work.recovery.found
    work.recovery.restore(copy)
    autosaver.wait()
    [new] = unsaved_folder.iterdir()
    assert new != old and len(hws.read_work(new).objects) == 2 and not work.recovery.found
    assert_is_version_1(work)


def test_version_2_opens_whole():
    work = hws.Annotation.open(SAVED / "version-2.hws")
    assert work.editor.builds.picture is None  # the result is the saved one
    np.testing.assert_array_equal(work.result, 4 * (IMAGE[1, :, 2:] == 200))
    assert [stroke.number for stroke in work.editor.contents.strokes] == [1, 4, 1]
    assert [(kept.number, kept.name) for kept in work.kept] == [(2, "=1+1 細胞"), (3, "object 3")]
    assert (work.editor.builds.in_use.name, work.settings.gradient) == ("Mean of two", "rgb")
    assert work.cut.caption == "2 regions, edited by hand" and work.editor.cutting.wish == {
        "regions": 1
    }
    np.testing.assert_array_equal(
        work.cut.labels() == work.cut.labels()[2, 11, 15], IMAGE[1, :, 2:] == 120
    )
    [truth] = work.editor.truths
    assert (truth.name, work.editor.ignore) == ("truth", (255,))
    np.testing.assert_array_equal(truth.levels[0], IMAGE // 100)
    assert work.editor.source.mask.levels[0].sum() == 6 * 20 * 23
    assert work.editor.source.transform.to_world((1, 1, 2, 4)).tolist() == pytest.approx(
        [1, 6, 8, -1]
    )
    work.paint((0, 0, 0), 1)
    np.testing.assert_array_equal(work.result, 4 * (IMAGE[1, :, 2:] == 200))


def test_version_3_opens_whole():
    """The file has a table of objects, though only of two."""
    work = hws.Annotation.open(SAVED / "version-3.hws")
    assert [(row["set"], row["name"], row["class"], row["frame"]) for row in work.table()] == [
        ("objects", "=1+1 細胞", "nucleus", 0),
        ("drawn", "object 1", "", 0),
        ("drawn", "object 3", "nucleus", 1),
    ]
    assert [(len(one.strokes), one.is_corrected) for [one] in work.sets.values()] == [
        (1, False),
        (0, True),
    ]
    saved = hws.read_work(SAVED / "version-3.hws")
    np.testing.assert_array_equal(saved.labels("objects")[0], 2 * (IMAGE[0] == 200))
    np.testing.assert_array_equal(saved.labels("drawn")[0], IMAGE[0] == 120)
    np.testing.assert_array_equal(work.result, 3 * (IMAGE[1] == 200))


def test_a_damaged_table_of_objects_is_refused_or_gives_objects_within_the_image(tmp_path, rng):
    n_refused = 0
    for _ in range(150):
        with (
            zipfile.ZipFile(SAVED / "version-3.hws") as old,
            zipfile.ZipFile(tmp_path / "a.hws", "w") as new,
        ):
            name = json.loads(old.read("work.json"))["object_table"]["rows"]
            for other in set(old.namelist()) - {name}:
                new.writestr(other, old.read(other))
            rows = np.load(old.open(name))
            rows.flat[rng.integers(rows.size)] = rng.choice([-1, 0, 1, 7, 2**31 - 1])
            with new.open(name, "w") as member:
                np.save(member, rows)
        try:
            saved = hws.read_work(tmp_path / "a.hws")
        except hws.InputError:
            n_refused += 1
        else:
            assert all(saved.labels(one).shape == IMAGE.shape for one in saved.sets)
    assert n_refused > 50


def test_work_opens_on_a_file_that_was_read_otherwise_when_it_was_saved(tmp_path, rng):
    """Release 0.1.0 took four stains for RGB with alpha."""
    stains = rng.integers(0, 4000, (20, 30, 4), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stains)
    work = hws.Annotation(stains[..., :3], -1, rgb=True, gradient="rgb")
    work.editor.source.image.path = tmp_path / "a.tif"
    work.paint(np.s_[5:9, 5:9], 2)
    work.keep()
    work.save(tmp_path / "a.hws")
    assert hws.read_work(tmp_path / "a.hws").source.image.levels == ()
    assert hws.Annotation.open(tmp_path / "a.hws").table() == work.table()
