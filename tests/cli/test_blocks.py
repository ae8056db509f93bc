"""napari-hws detect, block by block, against the same image in memory."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from oracles import drawn_nuclei

import napari_hws as hws
from napari_hws.pipeline import block_run
from napari_hws.pipeline.blocks import Block

COMMAND = "detect a.tif -o a.zarr --diameter 22"


@pytest.fixture
def image(run, monkeypatch):
    """Nuclei in a tiled file of six blocks, with nothing but noise on the right."""
    monkeypatch.setattr(block_run, "BLOCK_PIXELS", 110 * 110)
    image = drawn_nuclei((220, 330))[0].astype(np.float32)
    image[:, 200:] = np.random.default_rng(0).normal(
        np.quantile(image, 0.2), image.std() / 9, (220, 130)
    )
    tifffile.imwrite("a.tif", image, tile=(64, 64))
    return image


def assert_same_objects(labels, expected):
    assert np.unique(labels).tolist() == np.unique(expected).tolist()
    for number in range(1, expected.max() + 1):
        own = np.bincount(labels[expected == number]).argmax()
        assert own and hws.object_scores(labels == own, expected == number).iou > 0.8


@pytest.mark.parametrize("keep_border", [True, False])
def test_objects_across_faces_come_out_whole_and_once(run, image, keep_border):
    done = run(f"{COMMAND} --table a.csv --workers 1{' --no-keep-border' * (not keep_border)}")
    assert done.status == 0 and "6/6" in done.err
    labels = hws.read_image("a.zarr").data
    assert_same_objects(labels, hws.detect_objects(image, diameter=22, keep_border=keep_border))
    assert (labels[109] * labels[110]).any() and (labels[:, 109] * labels[:, 110]).any()
    with Path("a.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["number"]) for row in rows] == list(range(1, labels.max() + 1))
    means = [image[labels == number].mean() for number in range(1, labels.max() + 1)]
    assert [float(row["mean intensity"]) for row in rows] == pytest.approx(means, rel=0.02)
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "a.tif", "a.zarr"]
    assert "--overwrite" in run(COMMAND).err


def test_a_run_that_was_stopped_does_only_the_blocks_that_are_left(run, image, monkeypatch):
    real, started = Block.run, []

    def stopping(block):
        started.append(block.file.name)
        if len(started) == 4:
            raise KeyboardInterrupt
        real(block)

    monkeypatch.setattr(Block, "run", stopping)
    assert run(f"{COMMAND} --workers 1").status and not Path("a.zarr").exists()
    assert run(f"{COMMAND} --workers 1").status == 0
    assert len(started) == 7 and len(set(started)) == 6
    assert_same_objects(hws.read_image("a.zarr").data, hws.detect_objects(image, diameter=22))


def test_a_worker_that_dies_changes_nothing(run, image, cluster, monkeypatch):
    (address, workers), real = cluster, block_run.run_tasks

    def with_a_death(*arguments):
        for outcome in real(*arguments):
            workers[0].kill()
            yield outcome

    assert run(f"{COMMAND} --workers 1".replace("a.zarr", "local.zarr")).status == 0
    monkeypatch.setattr(block_run, "run_tasks", with_a_death)
    done = run(f"{COMMAND} --scheduler {address}")
    assert done.status == 0, done.err
    np.testing.assert_array_equal(*(hws.read_image(name).data for name in ("a.zarr", "local.zarr")))


def test_each_time_point_of_a_movie_has_its_own_objects(run, image):
    movie = np.stack([image, image[::-1]])
    tifffile.imwrite("a.tif", movie, tile=(64, 64), metadata={"axes": "TYX"})
    assert "12/12" in run(f"{COMMAND} --workers 1").err
    for labels, frame in zip(hws.read_image("a.zarr").data, movie, strict=True):
        assert_same_objects(labels, hws.detect_objects(frame, diameter=22))
