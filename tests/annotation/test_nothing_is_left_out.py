"""Crops, classes, the roles of axes and sheer numbers lose none of the user's objects."""

import tempfile
import tracemalloc

import dask.array
import numpy as np
import pytest
from discs import Discs
from numpy.testing import assert_array_equal

import napari_hws as hws
from napari_hws.annotation.outcomes import NoEffect

CELLS = [(y, x, 8) for y in (20, 60) for x in (20, 60, 100, 140)]
MOVIE = ("time", "space", "space")


@pytest.mark.parametrize("method", ["refined", "algorithm1"])
def test_objects_that_are_painted_outside_the_crop_are_exported(method, tmp_path):
    image = Discs((80, 160), *CELLS)
    work = hws.Annotation(image[:, :], gradient="rgb", method=method)
    work.paint((0, 0), 1)
    for number, (y, x, _) in enumerate(CELLS, 2):
        work.paint((y, x), number)
    work.change(crop=((0, 80), (0, 80)))
    work.save(tmp_path / "a.hws")
    hws.Annotation.open(tmp_path / "a.hws").export(tmp_path / "a.tif")
    labels = hws.read_image(tmp_path / "a.tif").data
    assert [image.share(labels, cell, number) for number, cell in enumerate(CELLS, 2)] == [1] * 8
    work.change(mask=np.ones((80, 80), bool))  # a mask of the crop alone hides none of them
    assert len(work.table()) == 8


def test_a_painted_object_has_its_class_after_saving_and_opening(tmp_path):
    work = hws.Annotation(Discs((80, 160), *CELLS)[:, :], gradient="rgb")
    work.add_class("dead")
    work.add_class("alive")
    work.set_class("dead")
    work.paint((20, 20), 2)
    work.save(tmp_path / "a.hws")
    assert [row["class"] for row in hws.Annotation.open(tmp_path / "a.hws").table()] == ["dead"]


@pytest.fixture
def labels():
    """Each frame has its own cell 1, in another place."""
    labels = np.zeros((10, 30, 120), np.uint8)
    for frame, own in enumerate(labels):
        own[5:12, 10 * frame : 10 * frame + 8], own[20:25, 3:9] = 1, 2
    return labels


def test_objects_part_by_time_point_when_an_axis_becomes_time(labels):
    work = hws.Annotation(labels * 100.0, gradient="rgb")
    work.import_labels(labels)
    work.rename(2, "still")
    work.change(roles=MOVIE)
    work.delete(1)
    assert len(work.kept) == 19
    work.change(time_point=4)
    assert_array_equal(work.objects, labels[4])
    for _ in range(2):  # the steps from before the change are parted too
        work.undo()
        assert len(work.kept) == 20


def test_objects_are_whole_again_when_the_axis_is_space_again(labels):
    work = hws.Annotation(labels * 100.0, gradient="rgb")
    work.import_labels(labels)
    before = work.table()
    work.change(roles=MOVIE)
    work.change(roles=("space",) * 3)
    assert work.table() == before


def test_an_object_that_is_being_corrected_keeps_its_name_when_an_axis_becomes_time(labels):
    work = hws.Annotation(labels * 100.0, gradient="rgb")
    work.import_labels(labels * (np.arange(10) == 0)[:, None, None])
    work.rename(2, "still")
    work.reopen(2)
    work.change(roles=MOVIE)
    work.keep()
    assert [one.name for one in work.kept] == ["object 1", "still"]


@pytest.mark.parametrize("value", [-5, 2.5, np.float16(-1), np.nan, 2**31])
def test_a_bad_marker_is_named(value):
    markers = np.full((4, 4), value)
    with pytest.raises(hws.InputError, match=f"but one is {value}"):
        hws.segment(np.eye(4), markers, gradient="rgb")


def test_a_long_movie_takes_no_array_of_all_its_frames_and_no_scratch_file(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/no such folder")
    frame = Discs((1200, 1200), *CELLS)[:, :]
    movie = dask.array.broadcast_to(dask.array.from_array(frame), (500, 1200, 1200))
    tracemalloc.start()
    work = hws.Annotation(
        movie[:, None], channel_axis=1, roles=("time", "channel", "space", "space"), gradient="rgb"
    )
    for time_point in 0, 499:
        work.change(time_point=time_point)
        work.import_labels(frame > 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8 and len(work.kept) == 2  # all frames would take 1.4e9 bytes
    assert_array_equal(work.objects, frame > 100)


def test_very_many_objects_are_classified_deleted_saved_and_opened(tmp_path):
    labels = np.kron(np.arange(1, 12_001).reshape(100, 120), np.tri(2, dtype=int))
    work = hws.Annotation(np.zeros(labels.shape), gradient="rgb")
    work.import_labels(labels)
    work.add_class("odd")
    work.set_class("odd", *range(1, 12_000, 2))
    work.delete(*range(10, 12_001, 10))
    work.rename(7, "=seven")
    labels[labels % 10 == 0] = 0
    assert_array_equal(work.objects, labels)
    work.use_set("more")
    work.paint((0, 1), 2)
    work.keep()
    work.save(tmp_path / "a.hws")
    again = hws.Annotation.open(tmp_path / "a.hws")
    for name, objects in work.sets.items():
        fields = [
            [(o.number, o.name, o.class_key, o.corner, len(o.strokes)) for o in own]
            for own in (objects, again.sets[name])
        ]
        assert fields[0] == fields[1]
    assert_array_equal(hws.read_work(tmp_path / "a.hws").labels("objects"), labels)


@pytest.mark.parametrize("side", [200, 400, 700])  # one part, large, and huge
def test_a_click_gives_the_same_object_and_advice_at_any_size(small_limits, side):
    image = Discs((side, side), (90, 100, 14), (90, 135, 12))[:, :]
    image = image + np.random.default_rng(0).normal(0, 25, image.shape)
    markers = np.zeros(image.shape, np.uint8)
    markers[92, 97] = 2
    work = hws.Annotation(image)
    work.paint((92, 97), 2)
    assert_array_equal(hws.segment(image, markers), work.result)
    work.paint((140, 60), 1)
    assert work.editor.status.outcome is NoEffect.BACKGROUND
