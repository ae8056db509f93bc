"""Finding all objects: in the library, in an annotation and as a command."""

import numpy as np
import pytest
from drawn_movie import draw_discs
from oracles import drawn_nuclei, matched_share
from PIL import Image
from scipy import ndimage

import napari_hws as hws


@pytest.fixture(scope="module")
def nuclei():
    return drawn_nuclei((128, 160))


@pytest.mark.parametrize("look", [lambda x: x, lambda x: 300 - x, lambda x: (x * 90).astype("u2")])
def test_each_nucleus_is_found_once_and_numbered_from_1(nuclei, look):
    image, truth = nuclei
    found = hws.detect_objects(look(image))
    assert matched_share(found, truth) == 1
    assert np.unique(found).tolist() == list(range(truth.max() + 1))


def test_a_volume_with_thick_slices():
    image, truth = drawn_nuclei((24, 80, 96), spacing=(2, 1, 1))
    assert matched_share(hws.detect_objects(image, spacing=(2, 1, 1)), truth) == 1


@pytest.mark.parametrize("noise", [0, 1])
def test_an_image_with_no_objects_gives_none(rng, noise):
    assert not hws.detect_objects(100 + noise * rng.normal(size=(200, 200))).any()


def test_the_options_select_among_the_same_objects(nuclei):
    image = nuclei[0][:, 20:]
    found = hws.detect_objects(image)
    areas = np.bincount(found.ravel())
    least = int(np.median(areas[1:]))
    np.testing.assert_array_equal(
        hws.detect_objects(image, min_size=least) > 0, (areas >= least)[found] & (found > 0)
    )
    on_border = np.isin(found, [*found[[0, -1]].flat, *found[:, [0, -1]].flat])
    assert found[on_border].any()
    np.testing.assert_array_equal(hws.detect_objects(image, keep_border=False) > 0, ~on_border)
    mask = np.tri(*image.shape, dtype=bool)
    assert not hws.detect_objects(image, mask=mask)[~mask].any()
    for options in ({"splitting": 2}, {"min_size": -1}, {"diameter": 0}):
        with pytest.raises(hws.InputError):
            hws.detect_objects(image, **options)


def test_held_out_nuclei_are_found_and_the_slider_trades_merging_for_splitting(data):
    folder, shares, counts = data / "cells" / "train" / "dsb2018", [], []
    for path in sorted((folder / "images").iterdir())[4::50]:
        image, truth = (np.array(Image.open(folder / k / path.name)) for k in ("images", "labels"))
        work = hws.Annotation(image, channel_axis=-1 if image.ndim == 3 else None)
        counts.append([work.detect(splitting) or len(work.kept) for splitting in (0, 1, 0.5)])
        shares.append(matched_share(work.objects, truth))
    merged, split, usual = np.sum(counts, axis=0)
    assert np.mean(shares) > 0.75 and merged < usual < split


def test_found_objects_are_one_undo_step_and_kept_ones_stay(nuclei):
    image, truth = nuclei
    work = hws.Annotation(image)
    work.paint(..., np.where(truth == 1, 7, 1))
    work.keep()
    work.detect(min_size=10**6)
    work.detect()
    work.detect(keep_border=False)
    work.detect()
    np.testing.assert_array_equal(work.objects == 7, truth == 1)
    assert matched_share(work.objects, truth) == 1
    found = work.objects
    work.reopen(8)
    work.keep()
    np.testing.assert_array_equal(work.objects, found)
    for _ in range(3):
        work.undo()
    assert [kept.number for kept in work.kept] == [7]


@pytest.mark.parametrize("noise", [0.003, 0.05])
def test_the_bright_middle_of_an_empty_field_is_no_object_but_one_large_cell_is(noise, rng):
    squares = np.square(np.indices((200, 200)) - 100).sum(axis=0)
    light, grain = np.exp(-squares / 20_000), rng.normal(0, noise, squares.shape)
    assert not hws.detect_objects(light + grain).any()
    assert hws.detect_objects(light * (1 + (squares < 60**2)) + grain).max() == 1


@pytest.mark.parametrize("noise", [0.02, 0.15])
def test_light_that_falls_off_from_one_side_is_no_object(noise, rng):
    y, x = np.indices((200, 200))
    light = np.exp(-((y - 70) ** 2 + (x - 120) ** 2) / 20_000)
    assert not hws.detect_objects(light + rng.normal(0, noise, light.shape)).any()


def test_a_few_large_cells_between_walls_are_not_taken_for_uneven_light(data):
    image, truth = (
        hws.read_image(data / f"microscopy/ovule/{name}.tif") for name in ("image", "labels")
    )
    assert hws.instance_scores(hws.detect_objects(image.data[16]), truth.data[16]).f > 0.6
    found = hws.detect_objects(image.data, spacing=image.spacing)
    assert hws.instance_scores(found, truth.data).f > 0.7


def test_faint_nuclei_are_found_but_not_faint_specks_streaks_or_noise(rng):
    bright = {n: (30 + 50 * (n % 2), 25 * n, 11) for n in range(1, 8)}
    faint = {8: (140, 40, 11), 9: (150, 130, 10)}
    labels, others = (
        draw_discs((240, 200), bright | faint),
        draw_discs((240, 200), {1: (195, 85, 3)}),
    )
    others[215:221, 20:180] = 1
    light = np.select([labels > 7, labels > 0, others > 0], [7, 160, 6])
    image = ndimage.gaussian_filter(light * 1.0, 1) + rng.normal(10, 2, light.shape)
    assert hws.instance_scores(hws.detect_objects(image), labels).f == 1
