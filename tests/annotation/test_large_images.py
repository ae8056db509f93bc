"""Pictures that are worked on part by part. Most tests shrink the limits, to be quick."""

import json
import os
import tracemalloc

import dask.array
import numpy as np
import pytest
import roifile
from discs import Discs

import napari_hws as hws
from napari_hws.core.boxes import bounding_box
from napari_hws.image import size
from napari_hws.image.view import View
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation import parts
from napari_hws.segmentation.solver import Solver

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
    monkeypatch.setattr(parts.Parts.wider, "__defaults__", (size.LARGE,))
    work.paint(WIDE[:2], 2)
    assert work.editor.status.is_problem and "pyramid" in work.editor.status.text


def test_one_number_far_apart_is_kept_as_two_objects(work, image, monkeypatch):
    monkeypatch.setattr("napari_hws.objects.patches.JOINED_PIXELS", 10_000)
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


def test_a_click_where_all_is_nan_finds_nothing_and_the_work_goes_on(small_limits, image):
    pixels = image[:, :].astype(np.float32)
    pixels[800:] = np.nan
    work = hws.Annotation(pixels, gradient="rgb")
    work.paint((950, 500), 2)
    work.paint(NEAR[:2], 3)
    assert work.keep() == [3]


def test_a_faint_object_among_bright_ones_sets_off_no_search():
    discs = Discs((80, 80), (40, 40, 12))
    faint, pixels = discs.mask(discs.discs[0]), np.random.default_rng(0).normal(0, 1, (80, 80, 1))
    pixels[22:27, 30:50] += 100
    box = np.s_[28:53, 28:53]
    pixels[53:58, 30:50] -= 100
    assert parts.has_outline(pixels + 8 * faint[..., None], box, faint[box])


@pytest.fixture
def coarse(work):
    """With WIDE kept as object 2, at a lower resolution."""
    work.paint(WIDE[:2], 2)
    work.keep()
    assert work.kept[0].grid < work.view.grid
    return work


def test_a_fine_object_has_all_its_pixels_on_a_coarse_one(coarse, tmp_path):
    dot = np.s_[601:603, 301:304]
    coarse.editor.look_at(np.s_[580:620, 280:320], (0, 1), 1)
    coarse.draw(dot, 3)
    coarse.save(tmp_path / "a.hws")
    saved = hws.read_work(tmp_path / "a.hws").labels()
    assert isinstance(saved, LazyLabels) and (saved[dot] == 3).all()
    assert (coarse.editor.drawings.objects.array == 3).sum() == 6


def test_coco_and_rois_of_a_coarse_object_are_its_labels(coarse, tmp_path):
    labels = np.asarray(coarse.objects) == 2
    coarse.export(tmp_path / "a.json")
    [entry] = json.loads((tmp_path / "a.json").read_text())["annotations"]
    counts = entry["segmentation"]["counts"]
    assert np.array_equal(np.repeat(np.arange(len(counts)) % 2, counts), labels.T.ravel())
    rows, columns = bounding_box(labels)
    assert entry["area"] == labels.sum() and entry["bbox"][:2] == [columns.start, rows.start]
    coarse.export(tmp_path / "a.zip")
    [roi] = roifile.roiread(tmp_path / "a.zip")
    x, y = roi.coordinates().T
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) == 2 * labels.sum()


def test_no_edit_makes_a_vast_mask(coarse, image, monkeypatch):
    monkeypatch.setattr("napari_hws.objects.patches.JOINED_PIXELS", 50_000)
    for number, where in enumerate([np.s_[590:610, 440:470], np.s_[:5, :5], np.s_[-5:, -5:]], 3):
        coarse.draw(where, number)
    for too_far in lambda: coarse.merge(4, 5), lambda: coarse.draw(np.s_[-9:-7, -9:], 4):
        with pytest.raises(hws.InputError, match="too far apart"):
            too_far()
    coarse.merge(3, 2)
    assert coarse.kept[0].mask.size < 50_000 and coarse.objects[600, 460] == 3
    assert image.share(coarse.objects, WIDE, 3) > 0.96


def test_a_large_object_is_measured_by_tile(work, image, monkeypatch):
    work.draw(np.roll(image.mask(WIDE), 40, 1), 2)
    [whole] = work.table()
    monkeypatch.setattr("napari_hws.objects.measuring._TILE_PIXELS", 2**12)
    assert work.table() == [pytest.approx(whole)]
    monkeypatch.setattr("napari_hws.objects.measuring._LARGEST_SHAPE", 2**15)
    for title in "perimeter (px)", "major axis (px)", "solidity":
        assert work.table()[0][title] == pytest.approx(whole[title], rel=0.03)


def test_objects_far_apart_and_of_two_resolutions_are_followed_in_parts(small_limits, image):
    frames = np.stack([np.roll(image[:, :], 3 * time, 1) for time in range(3)])
    work = hws.Annotation(frames[:, None], gradient="rgb")
    work.change(roles=("time", "channel", "space", "space"))
    for number, disc in enumerate((NEAR, WIDE, FAR), 2):
        work.paint(disc[:2], number)
    assert not work.follow(to_end=True).lost
    work.change(time_point=2)
    for number, (y, x, radius) in enumerate((NEAR, WIDE, FAR), 2):
        assert image.share(work.objects, (y, x + 6, radius), number) > 0.95


def test_thin_walls_of_a_boundary_map_hold_at_a_lower_resolution(small_limits, image):
    walls = image.mask(WIDE) ^ image.mask((*WIDE[:2], WIDE[2] - 2))
    work = hws.Annotation(np.zeros(image.shape), boundaries=walls)
    work.paint(WIDE[:2], 2)
    assert image.share(work.result, WIDE, 2) > 0.93


def test_many_seeds_share_a_few_parts_that_are_each_read_once(small_limits):
    seeds = np.mgrid[300:460:30, 300:460:30].reshape(2, -1)
    image = Discs((1000, 1100), *((y, x, 6) for y, x in seeds.T))
    work = hws.Annotation(image, gradient="rgb")
    work.paint(tuple(seeds), np.arange(36) + 2)
    assert image.n_read < 5 * parts.SMALLEST
    assert all(image.share(work.result, one, n) == 1 for n, one in enumerate(image.discs, 2))


def test_labels_are_imported_split_and_exported_by_tile(work, image, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_hws.objects.importing.TILE_PIXELS", 2**14)
    monkeypatch.setattr("napari_hws.io.writers.labels.LARGEST_AT_ONCE", 100)
    monkeypatch.setattr("napari_hws.io.writers.tiff_writing._LARGEST_PLANE", 100)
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
        assert np.array_equal(result, seen.setdefault((work.editor.contents, work.view), result))
        assert not (result * np.asarray(work.objects)).any() and set(result.flat) <= {
            0,
            *markers.flat,
        }


@pytest.mark.parametrize("pixel", [1, 2, 4, 64])
def test_a_slice_of_a_volume_is_shown_from_the_level_that_the_screen_needs(pixel):
    view = View(tuple((2048 // step,) * 3 for step in (1, 2, 4)), ("space",) * 3)
    side = min(2048, 600 * pixel)
    box, own = np.s_[901:902, 0:side, 0:side], parts.Parts(view, (1, 1, 1))
    part = own.in_view(box, (1, 2), pixel, own.around(np.s_[0:1, 0:1, 0:1]))
    assert own.holds(part, box) and part.n_pixels <= size.LARGE
    assert part.grid == ((2048 // pixel,) * 3 if pixel < 64 else (2048, 32, 32))


def test_lazy_labels_index_as_numpy_does(monkeypatch):
    monkeypatch.setattr("napari_hws.objects.lazy_labels.TILE_PIXELS", 16)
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


def test_a_stroke_in_one_part_leaves_the_object_of_a_part_that_overlaps_it():
    image = Discs((3000, 3000), *((1500, x, 10) for x in (1500, 1700, 1950)))[:, :]
    work = hws.Annotation(image, gradient="step")
    for number, x in (2, 1500), (3, 1700), (4, 1950), (3, 1712):
        work.paint((1500, x), number)
    assert np.unique(work.result).tolist() == [0, 2, 3, 4]


def test_a_click_on_empty_ground_prepares_only_one_part_at_full_size(small_limits, monkeypatch):
    sizes, solved = [], Solver._solved

    def counted(solver, part, *others):
        sizes.append(part.view.n_pixels)
        return solved(solver, part, *others)

    monkeypatch.setattr(Solver, "_solved", counted)
    work = hws.Annotation(np.random.default_rng(0).normal(0, 1, (1000, 1100)), gradient="rgb")
    work.paint((500, 500), 2)
    assert len(sizes) > 1 and sum(sizes) < 2 * parts.SMALLEST
