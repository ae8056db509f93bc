"""Small drawn cases, each of which fails without one rule of the gradient `blobs`."""

import numpy as np
import pytest
from contours.test_cells import balls, mean_iou, photographed
from scipy import ndimage

import napari_hws as hws
from napari_hws.contours.channels import otsu_threshold


def score(image, truth, markers):
    return mean_iou(hws.segment(image, markers, gradient="blobs", method="algorithm1"), truth)


def touching_discs(count, margin):
    """The labels and markers of a row of discs, with an empty margin below and to the right."""
    return (np.pad(one, (0, margin)) for one in balls(24, (1, count), apart=0.9))


def test_dim_objects_beside_bright_ones_part_at_their_waist():
    truth, markers = touching_discs(6, 0)
    image = photographed(np.where(truth > 4, 1, 0.4) * (truth > 0), 0.02)
    assert score(image, truth, markers) > 0.85


@pytest.mark.parametrize("value", [100, -30], ids=["saturated", "black"])
def test_a_patch_far_outside_the_range_hides_no_object(value):
    truth, markers = touching_discs(6, 40)
    image = photographed(truth > 0, 0.05)
    image[-9:, -9:] = value
    assert score(image, truth, markers) > 0.94


@pytest.mark.parametrize(("hot_pixel", "floor"), [(0, 0.85), (10_000, 0.65)])
def test_objects_that_cover_under_a_hundredth_are_not_taken_for_hot_pixels(hot_pixel, floor):
    truth, markers = touching_discs(2, 300)
    image = photographed(truth > 0, 0.02)
    image[200, 200] += hot_pixel
    assert score(image, truth, markers) > floor


def test_a_few_objects_on_an_even_ground_give_the_same_weights_in_any_unit():
    image = photographed(next(touching_discs(2, 300)) > 0, 0)
    own, scaled = (hws.edge_weights(image * unit, "blobs").values for unit in (1, 1000))
    np.testing.assert_allclose(scaled, own, atol=1e-3)


def test_a_noisy_background_is_one_basin():
    image = photographed(balls(30, (2, 2), apart=3)[0] > 0)
    assert hws.build_hierarchy(hws.edge_weights(image, "blobs")).n_leaves < 20


def test_the_jagged_outline_of_a_slanted_ellipse_makes_few_false_waists():
    y, x = np.mgrid[-60:60, -80:80]
    ellipse = np.hypot((y + 2 * x) / 134, (2 * y - x) / 49) < 1
    leaves = hws.build_hierarchy(hws.edge_weights(ellipse, "blobs", sigma=0)).leaves
    assert len(np.unique(leaves[ndimage.binary_erosion(ellipse, iterations=2)])) < 10


def test_the_threshold_lies_above_all_of_the_dark_phase():
    values = np.r_[np.linspace(0, 0.1, 5000), np.ones(1000)]
    assert 0.1 < otsu_threshold(values) < 1


def test_an_image_that_is_flat_but_for_rounding_has_no_bright_phase():
    assert otsu_threshold(1000 + np.linspace(0, 1e-4, 100)) == np.inf
