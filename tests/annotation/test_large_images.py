"""Pictures that are worked on part by part. Most tests shrink the limits, to be quick."""

import os
import tracemalloc

import dask.array
import numpy as np
import pytest
from discs import Discs

import napari_hws as hws
from napari_hws.annotation.lazy_labels import LazyLabels
from napari_hws.annotation.patches import KeptObject
from napari_hws.pipeline import parts
from napari_hws.pipeline.view import View

NEAR, BESIDE, FAR, WIDE = (100, 120, 9), (100, 150, 8), (900, 800, 12), (600, 300, 150)


@pytest.fixture
def image():
    return Discs((1000, 1100), NEAR, BESIDE, FAR, WIDE)


@pytest.fixture
def work(small_limits, image):
    return hws.Annotation(image, gradient="rgb")


@pytest.mark.parametrize("shape", [(100_000, 100_000), (2048, 2048, 2048)])
def test_an_image_of_any_size_from_the_click_to_the_export(shape, tmp_path):
    first, second = (*np.floor_divide(shape, 2).tolist(), 14), (*[2000] * len(shape), 10)
    image = Discs(shape, first, second)
    tracemalloc.start()
    work = hws.Annotation(image, gradient="rgb")
    work.paint(tuple(np.transpose([first[:-1], second[:-1]])), [2, 3])
    assert work.keep() == [2, 3] and work.objects.shape == shape
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e8 and image.n_read < 3e6
    work.save(tmp_path / "a.hws")
    work = hws.Annotation.open(tmp_path / "a.hws", image)
    assert image.share(work.objects, first, 2) == image.share(work.objects, second, 3) == 1
    assert [row["mean intensity"] for row in work.table()] == [200, 200]
    work.export(tmp_path / "a.zarr")
    written = hws.read_image(tmp_path / "a.zarr", lazy=True).data
    assert written.shape == shape and image.share(written, first, 2) == 1
    for whole_picture in (work.detect, work.cut_at, lambda: work.paint(..., 2)):
        with pytest.raises(hws.InputError, match="coarser level"):
            whole_picture()


def test_objects_far_apart_each_get_a_part_at_full_resolution(work, image):
    for number, disc in enumerate((NEAR, FAR, BESIDE), 2):
        work.paint(disc[:2], number)
    assert [image.share(work.result, one, n) for n, one in enumerate((NEAR, FAR, BESIDE), 2)] == [
        1
    ] * 3
    assert image.n_read == 2 * parts.SMALLEST


def test_an_object_that_runs_into_the_edge_gets_a_wider_part_and_its_neighbours_do_not(
    small_limits,
):
    small = (600, 462, 6)
    image = Discs((1000, 1100), WIDE, small)
    work = hws.Annotation(image, gradient="rgb")
    work.paint(small[:2], 2)
    work.paint((600, 440), 3)
    assert image.share(work.result, small, 2) == 1 and image.share(work.result, WIDE, 3) > 0.97
    work.keep()
    assert work.table()[1]["pixels"] == pytest.approx(np.pi * 150**2, rel=0.02)
    work.reopen(3)
    assert image.share(work.result, WIDE, 3) > 0.97


def test_a_click_amid_the_noise_of_a_wide_object_finds_its_outline(small_limits):
    image = Discs((1000, 1100), WIDE)
    noisy = image[:, :] + np.random.default_rng(0).normal(0, 8, image.shape)
    work = hws.Annotation(noisy)
    work.paint(WIDE[:2], 2)
    assert image.share(work.result, WIDE, 2) > 0.95


def test_widening_stops_where_too_much_would_be_read_and_says_so(work, monkeypatch):
    monkeypatch.setattr(parts.Parts.wider, "__defaults__", (parts.LARGE,))
    work.paint(WIDE[:2], 2)
    assert work.status.is_problem and "pyramid" in work.status.text


def test_one_number_far_apart_is_kept_as_two_objects(work, image, monkeypatch):
    monkeypatch.setattr("napari_hws.annotation.patches.JOINED_PIXELS", 10_000)
    for disc in NEAR, FAR:
        work.paint(disc[:2], 2)
    assert image.share(work.result, NEAR, 2) == image.share(work.result, FAR, 2) == 1
    assert work.keep() == [2, 3]


def test_algorithm_1_stays_exact_on_a_picture_that_fits(work, image):
    markers = np.zeros(image.shape, int)
    markers[NEAR[:2]], markers[WIDE[:2]], markers[0, 0] = 2, 3, 1
    work.paint(np.nonzero(markers), markers[markers > 0])
    work.change(method="algorithm1")
    exact = hws.segment(image[:, :], markers, gradient="rgb", method="algorithm1")
    assert isinstance(work.result, np.ndarray) and np.array_equal(work.result, exact)


def test_segment_takes_a_part_only_if_that_holds_the_objects(small_limits, image):
    for disc in NEAR, WIDE:
        markers = np.zeros(image.shape, int)
        markers[disc[:2]] = 2
        assert image.share(hws.segment(image[:, :], markers, gradient="rgb"), disc, 2) == 1


def test_a_mask_without_a_pyramid_applies_to_a_coarse_part(work, image):
    mask = np.ones(image.shape, bool)
    mask[:400] = mask[:, :260] = False
    work.change(mask=mask)
    work.paint(NEAR[:2], 2)
    work.paint(WIDE[:2], 3)
    assert np.mean((np.asarray(work.result) == 3) != (mask & image.mask(WIDE))) < 0.002
    assert work.keep() == [3]


def test_labels_are_imported_split_and_exported_by_tile(work, image, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_hws.annotation.reshaping.TILE_PIXELS", 2**14)
    monkeypatch.setattr("napari_hws.io.labels.LARGEST_AT_ONCE", 100)
    monkeypatch.setattr("napari_hws.io.tiff_writing._LARGEST_PLANE", 100)
    labels = image.mask(WIDE) * 70_000 + (image.mask(NEAR) | image.mask(BESIDE))
    work.import_labels(dask.array.from_array(labels, 300))
    assert np.array_equal(work.objects, labels)
    work.split(NEAR[:2], BESIDE[:2])
    labels[image.mask(BESIDE)] = 70_001
    for name in "a.tif", "a.zarr":
        work.export(tmp_path / name)
        assert np.array_equal(hws.read_image(tmp_path / name).data, labels)


@pytest.mark.parametrize("side", [200, 700])  # large, and huge
def test_a_random_user_can_undo_and_reopen_every_result(small_limits, side, tmp_path):
    rng = np.random.default_rng(side)
    discs = [(*rng.integers(side, size=2).tolist(), int(rng.choice([6, 10, 45]))) for _ in range(9)]
    pixels = Discs((side, side + 200), *discs)[:, :]
    work = hws.Annotation(np.stack([pixels, pixels[::-1]])[:, None], gradient="rgb")
    work.change(roles=("time", "channel", "space", "space"))
    seen = {}
    for _ in range(int(os.environ.get("HWS_RANDOM_STEPS", 40))):
        y, x = (discs[rng.integers(9)][:2] + rng.integers(-9, 9, 2)).clip(0, side - 1)
        where, choice = np.s_[y : y + 2, x : x + rng.choice([2, 30])], rng.integers(12)
        if choice < 6:
            work.paint(where, rng.integers(5))
        elif choice == 6 and work.result.any():
            before = np.where(work.objects, True, np.asarray(work.result) > 0)
            work.keep()
            assert np.mean(before != (np.asarray(work.objects) > 0)) < 0.002
        elif choice == 7:
            work.change(time_point=rng.integers(2))
        elif choice == 8:
            work.save(tmp_path / "a.hws", overwrite=True)
            before, work, seen = np.array(work.result), hws.Annotation.open(tmp_path / "a.hws"), {}
            assert np.array_equal(work.result, before)
        else:
            (work.undo if choice < 11 else work.redo)()
        result, markers = np.array(work.result), np.array(work.markers)
        assert np.array_equal(result, seen.setdefault((work.contents, work.view), result))
        assert not (result * np.asarray(work.objects)).any() and set(result.flat) <= {
            0,
            *markers.flat,
        }


def test_lazy_labels_index_as_numpy_does(monkeypatch):
    monkeypatch.setattr("napari_hws.annotation.lazy_labels.TILE_PIXELS", 16)
    view, rng = View(((9, 14),), ("space",) * 2), np.random.default_rng(0)
    array = rng.integers(3, size=view.shape)
    lazy = LazyLabels(view, [KeptObject(view.grid, (0, 0), array == n, n, "") for n in (1, 2)])
    keys = np.s_[3, -2], np.s_[...], np.s_[::-2, 1:9:3], np.s_[..., 4], np.s_[5:2], np.s_[7:, :]
    for key in (*keys, ([1, 8], [13, 0]), array == 1, np.s_[[2, 4], 3:], np.s_[None, 2]):
        assert np.array_equal(lazy[key], array[key])
    assert (lazy == 2).sum() == (array == 2).sum() and lazy.max() == 2
    with pytest.raises(IndexError):
        lazy[9, 0]
    with pytest.raises(ValueError, match="read-only"):
        lazy += 1
