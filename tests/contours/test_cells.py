"""The gradient `cells`, against shapes whose outlines are known from their equations."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as bundled

import napari_hws as hws
from napari_hws.contours import cell_size, cells, resampling, resizing, slicing
from napari_hws.contours.cell_input import input_planes
from napari_hws.contours.parameters import DETECTION
from napari_hws.image.picture import Picture
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages


def balls(diameter, counts=(4, 4), spacing=1, apart=1.6):
    """Labels of a grid of discs or balls, and markers: their centres, and the first corner."""
    steps = np.broadcast_to(spacing, len(counts))
    period = apart * diameter
    axes = [np.arange(0, (n + 1) * period, step) for n, step in zip(counts, steps, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) / period
    nearest = points.round().clip(1, counts)
    numbers = np.ravel_multi_index(tuple(np.moveaxis(nearest - 1, -1, 0).astype(int)), counts) + 2
    away = np.linalg.norm(points - nearest, axis=-1) * period
    truth = numbers * (away < diameter / 2)
    markers = truth * (away < max(diameter / 8, 0.6 * max(steps)))
    markers.flat[0] = 1
    return truth, markers


def photographed(image, noise=0.08):
    blurred = ndimage.gaussian_filter(image.astype(float), 0.7)
    return blurred + np.random.default_rng(0).normal(0, noise, image.shape)


def mean_iou(labels, truth):
    numbers = np.unique(truth[truth > 0])
    return np.mean(
        [
            ((labels == n) & (truth == n)).sum() / ((labels == n) | (truth == n)).sum()
            for n in numbers
        ]
    )


def cell_maps(picture, diameter=None):
    return cells.detect_cells(picture.planes(), picture.spacing, diameter or picture.diameter)


def segment(image, markers, *arguments, **settings):
    return hws.segment(image, markers, *arguments, gradient="cells", **settings)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("diameter", [14, 30, 70, 160])
def test_it_finds_the_size_and_outlines_of_bright_and_dark_discs(diameter, sign):
    truth, markers = balls(diameter)
    image = sign * photographed(truth > 0)
    picture = Picture.from_array(image)
    assert picture.diameter == pytest.approx(diameter, rel=0.25)
    assert mean_iou(segment(image, markers), truth) > 0.85
    assert np.mean((cell_maps(picture).foreground > 0.5) == (truth > 0)) > 0.95


def test_discs_that_overlap_part_at_their_waist():
    truth, markers = balls(30, (1, 4), apart=0.9)
    assert mean_iou(segment(photographed(truth > 0), markers), truth) > 0.85


@pytest.mark.parametrize("sign", [1, -1])
def test_cells_meet_on_their_walls(sign, rng):
    seeds = np.zeros((200, 200), int)
    points = np.mgrid[15:200:34, 15:200:34].reshape(2, -1) + rng.integers(-9, 10, (2, 36))
    seeds[tuple(points)] = np.arange(2, 38)
    truth = seeds[tuple(ndimage.distance_transform_edt(seeds == 0, 1, False, True))]
    walls = ndimage.morphological_gradient(truth, 2) > 0
    assert mean_iou(segment(sign * photographed(walls, 0.05), seeds), truth) > 0.85


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (0.1, 0.1, 0.25), (7, 1, 1)])
def test_balls_in_a_volume_are_closed_on_all_sides(spacing):
    diameter = 28 * min(spacing)
    truth, markers = balls(diameter, (1, 2, 2), spacing)
    image = (truth > 0) + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    assert Picture.from_array(image, spacing=spacing).diameter == pytest.approx(diameter, rel=0.3)
    assert mean_iou(segment(image, markers, spacing=spacing), truth) > 0.75


def test_a_dim_stain_counts_as_much_as_a_bright_one():
    truth, markers = balls(30)
    odd = truth % 2 == 1
    stains = np.stack([1000 * photographed(odd), photographed((truth > 0) & ~odd)])
    assert mean_iou(segment(stains, markers, 0), truth) > 0.85


def test_the_range_of_values_and_hot_pixels_change_next_to_nothing(rng):
    image = photographed(balls(30)[0] > 0)
    camera = (2000 + 300 * image).astype(np.uint16)
    camera[tuple(rng.integers(0, len(image), (2, 30)))] = 65535
    plain, hot = (cell_maps(Picture.from_array(each), 30).boundary for each in (image, camera))
    assert np.abs(plain - hot).max() < 0.25
    assert np.abs(plain - hot).mean() < 0.003


def test_noise_holds_no_objects(rng):
    assert cell_maps(Picture.from_array(rng.poisson(20, (300, 300)))).foreground.max() < 0.5


def test_the_diameter_is_physical_and_overrides_the_found_one():
    image = bundled.coins()
    found = Stages(Picture.from_array(image, spacing=0.5)).resolve(Settings()).diameter
    assert found == pytest.approx(25, rel=0.25)  # a coin is about 50 pixels across
    own, same, other = (
        hws.edge_weights(image, "cells", **settings).values
        for settings in ({}, {"diameter": found, "spacing": 0.5}, {"diameter": 15})
    )
    np.testing.assert_array_equal(own, same)
    assert not np.array_equal(own, other)


@pytest.mark.parametrize("diameter", [0, -3, np.nan, "big"])
def test_a_diameter_must_be_positive(diameter):
    with pytest.raises(hws.InputError, match="diameter must be"):
        hws.edge_weights(np.zeros((20, 20)), "cells", diameter=diameter)


@pytest.mark.parametrize("shape", [(50,), (1, 50), (2, 40, 40), (40, 1, 40), (9, 8, 9, 10)])
@pytest.mark.parametrize("diameter", [None, 1e-6, 1e6])
def test_any_shape_and_diameter_give_probabilities(shape, diameter, rng):
    for plane in cell_maps(Picture.from_array(rng.random(shape)), diameter):
        assert plane.shape == shape and plane.dtype == np.float32
        assert plane.min() >= 0 and plane.max() <= 1


@pytest.mark.parametrize("diameter", [21, DETECTION.diameter, 45])
def test_tiles_give_the_maps_of_one_pass(diameter, monkeypatch):
    grey = input_planes(bundled.gravel()[:501, :467, None], None)
    monkeypatch.setattr(slicing, "TILE", 10_000)
    whole = cells.detect_cells(grey, (1, 1), diameter)
    monkeypatch.setattr(slicing, "TILE", 100)
    np.testing.assert_allclose(cells.detect_cells(grey, (1, 1), diameter), whole, atol=0.01)


@pytest.mark.parametrize("shape", [(23, 31), (150, 170), (60, 9)])
def test_a_resampled_box_is_part_of_what_pillow_gives(shape, rng, monkeypatch):
    monkeypatch.setattr(resampling, "MAX_READ", 200)
    plane, box = rng.random((60, 80), np.float32), np.s_[5:23, 0:9]
    found = resampling.Resampling(plane.shape, shape).read(plane, box)
    np.testing.assert_allclose(found, resizing.resize(plane, shape)[box], atol=1e-5)


def test_a_volume_seen_in_8_bits_and_in_fewer_slices_gives_nearly_the_same_maps(monkeypatch):
    grey = input_planes(photographed(balls(26, (1, 1, 1), apart=1)[0] > 0)[..., None], None)
    quick = np.array(cells.detect_cells(grey, (1, 1, 1), 30))
    monkeypatch.setattr(slicing, "ROUNDED_NETWORK", slicing.NETWORK)
    monkeypatch.setattr(slicing, "DETECTION", replace(DETECTION, slice_step=1))
    difference = np.abs(quick - cells.detect_cells(grey, (1, 1, 1), 30))
    assert quick.max() > 0.9 and difference.mean() < 0.003 and difference.max() < 0.2


@pytest.mark.parametrize("held", [DETECTION.max_held, 2**20])
def test_a_few_objects_in_a_corner_of_a_large_image_set_the_size(rng, monkeypatch, held):
    monkeypatch.setattr(cell_size, "DETECTION", replace(DETECTION, max_held=held))
    image = rng.normal(0, 0.02, (1500, 2000))
    corner = photographed(balls(24)[0] > 0, 0)
    image[-len(corner) :, -len(corner) :] += corner
    assert Picture.from_array(image).diameter == pytest.approx(24, rel=0.25)


def test_the_weights_are_small():
    both = slicing.NETWORK, slicing.ROUNDED_NETWORK
    assert sum(len(files("napari_hws").joinpath(one).read_bytes()) for one in both) < 3.5e6


def test_an_empty_background_is_one_basin():
    image = photographed(balls(30, (2, 2), apart=3)[0] > 0)
    assert hws.build_hierarchy(hws.edge_weights(image, "cells")).n_leaves < 20


@pytest.mark.parametrize(
    ("diameter", "spacing", "floor"), [(8, 1, 0.86), (28, (12, 1, 1), 0.95)], ids=["small", "thick"]
)
def test_small_balls_and_balls_in_very_thick_slices_are_found(diameter, spacing, floor, rng):
    truth = balls(diameter, (1, 3, 3), spacing)[0] > 0
    found = hws.detect_objects(truth + rng.normal(0, 0.1, truth.shape), spacing=spacing)
    assert hws.object_scores(found > 0, truth).iou > floor


def test_one_small_faint_cell_on_a_ramp_is_not_taken_for_uneven_light():
    y, x = np.indices((300, 300))
    image = ndimage.gaussian_filter(0.25 * (np.hypot(y - 150, x - 150) < 14), 1) + x / 100
    assert hws.detect_objects(photographed(image, 0.02)).max() == 1


def test_a_speck_that_a_mask_cuts_off_is_no_object():
    image = photographed(balls(40, (2, 2))[0] > 0)
    mask = np.ones(image.shape, bool)
    mask[58:70, 58:70], mask[63:65, 63:65] = False, True
    assert hws.detect_objects(image, mask=mask).max() == 4


def test_tiny_nuclei_are_not_taken_for_twice_their_size(data):
    image = hws.read_image(min((data / "cells/check/bbbc039/images").iterdir())).data
    reduced = ndimage.uniform_filter(image.astype(float), 4)[::4, ::4]  # nuclei of about 7 pixels
    assert Picture.from_array(reduced).diameter < 13.5


def test_a_blank_image_is_not_shown_to_the_network():
    assert not np.any(cells.detect_cells(np.ones((1, 40, 40), np.float32), (1, 1), 30))


def test_one_tiny_object_on_an_even_ground_sets_the_range_of_the_input():
    image = np.zeros((200, 200, 1))
    image[50:55, 50:55] = 0.001
    assert input_planes(image, None).max() == pytest.approx(1)


def test_a_saturated_patch_is_clipped_for_the_network(rng):
    image = rng.random((200, 200, 1))
    image[50:55, 50:55] = 10_000
    assert input_planes(image, None).max() == 3


def test_the_size_is_not_sought_in_a_plane_that_is_two_fine_pixels_wide():
    stack = np.stack([photographed(balls(30)[0] > 0)] * 2)
    assert Picture.from_array(stack, spacing=(0.5, 1, 1)).diameter == pytest.approx(30, rel=0.25)


def test_very_long_pixels_are_not_enlarged_without_bound():
    [way] = slicing.slicings((40, 40), (1e6, 1), 30)
    assert max(way.seen) < 500


def test_a_slight_blur_still_interpolates_when_it_enlarges():
    enlarge = resampling.Resampling((10,), (40,), (0.1,))
    ramp = enlarge.read(np.arange(10, dtype=np.float32), (slice(0, 40),))
    np.testing.assert_allclose(np.diff(ramp)[8:-8], 0.25, atol=0.05)
