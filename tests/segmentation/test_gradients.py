import dask.array as da
import numpy as np
import pytest
from skimage import color, data

import napari_hws as hws
from napari_hws.core.progress import Cancelled, watching
from napari_hws.image.picture import Picture

NAMES = ["auto", "rgb", "lab", "boundary", "dark-boundary", "step", "blobs", "dark-blobs", "cells"]
each_gradient = pytest.mark.parametrize("name", NAMES)


def values(*arguments, **settings):
    return hws.edge_weights(*arguments, **settings).values


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_rgb_is_the_distance_between_the_two_pixels(channels, rng):
    image = rng.random((channels, 20, 90, 100))
    weights = hws.edge_weights(image, "rgb", channel_axis=0, connectivity=2)
    for axis in range(3):
        expected = np.linalg.norm(np.diff(image, axis=axis + 1), axis=0)
        np.testing.assert_allclose(weights.along(axis), expected, rtol=1e-6)
    expected = np.linalg.norm(image[:, :-1, :, 1:] - image[:, 1:, :, :-1], axis=0)
    np.testing.assert_allclose(weights.along((1, 0, -1)), expected, rtol=1e-6)


def test_lab_is_the_distance_in_scikit_images_lab():
    weights = hws.edge_weights(data.coffee(), "lab", channel_axis=-1)
    for axis in 0, 1:
        expected = np.linalg.norm(np.diff(color.rgb2lab(data.coffee()), axis=axis), axis=-1)
        np.testing.assert_allclose(weights.along(axis), expected, atol=1e-3)


def test_boundary_is_the_mean_of_the_two_pixels():
    row = np.array([[10, 200, 250, 0]], np.uint8)
    assert hws.edge_weights(row, "boundary").along(1).tolist() == [[105, 225, 125]]
    assert hws.edge_weights(row, "dark-boundary").along(1).tolist() == [[145, 25, 125]]


def test_step_is_the_slope_in_physical_units():
    ramp = np.arange(6.0)[:, None] * 6 + np.arange(7) * 2
    weights = hws.edge_weights(ramp, "step", sigma=0, spacing=(2, 0.5))
    np.testing.assert_allclose(weights.along(0), 5)


@each_gradient
@pytest.mark.parametrize("sigma", [None, 1])
def test_any_type_and_layout_gives_the_result_of_its_float64_copy(name, sigma, rng):
    image = rng.integers(0, 256, (20, 23))
    image[0, 0] = 255
    arrays = [image.astype(dtype) for dtype in ("u1", ">u2", "i2", "u8", "f2", ">f4", "g")]
    arrays += [np.asfortranarray(image), image[::-1, ::2], image > 99, (image - 128).astype("i1")]
    for array in [*arrays, np.where(image > 99, 65535, 0).astype("u2")]:
        array.flags.writeable = False
        copy = np.array(array, np.float64, order="C")
        np.testing.assert_array_equal(
            values(array, name, sigma=sigma), values(copy, name, sigma=sigma)
        )


@each_gradient
@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 9), (9, 1), (20, 20), (2, 1, 2, 3)])
def test_a_flat_image_of_any_shape_is_one_region(name, shape):
    for level in 0, 0.3, 7:
        weights = hws.edge_weights(np.full(shape, level), name, sigma=1, connectivity=len(shape))
        assert (hws.build_hierarchy(weights).cut(regions=5) == 1).all()


@each_gradient
@pytest.mark.parametrize("sigma", [None, 2])
@pytest.mark.parametrize("shape", [(16, 16), (30, 30, 2), (30, 30, 3)])
def test_nan_is_left_out_like_a_masked_pixel(name, sigma, shape, rng):
    if name == "lab" and shape[-1] == 2:
        shape = (30, 30, 4)
    image, mask, axis = rng.random(shape), np.ones(shape[:2], bool), -1 if shape[2:] else None
    mask[3, 4] = mask[9, 9] = False
    holed, wild = image.copy(), np.where(mask.T, image.T, 1e300).T
    holed[3, 4], holed[9, 9] = np.nan, np.inf
    expected = values(image, name, axis, sigma, mask=mask)
    np.testing.assert_array_equal(values(holed, name, axis, sigma), expected)
    np.testing.assert_array_equal(values(wild, name, axis, sigma, mask=mask), expected)
    assert np.isinf(expected).sum() == shape[0] + shape[1] + 8
    assert Picture.from_array(holed, axis).n_invalid == 2


def test_a_masks_edge_is_no_contour():
    mask = np.zeros((20, 20), bool)
    mask[4:15, 3:11] = True
    weights = values(np.where(mask, 100, 0), "step", sigma=2, mask=mask)
    assert weights[np.isfinite(weights)].max() < 1e-3


def test_four_channels_are_a_picture_or_a_volume(rng):
    rgba = rng.integers(0, 256, (40, 40, 4), np.uint8)
    for name, rgb in ("auto", None), ("lab", None), ("step", None), ("rgb", True):
        expected = values(rgba[..., :3], name, -1)
        np.testing.assert_array_equal(values(rgba, name, -1, rgb=rgb), expected)
    assert hws.edge_weights(rgba).shape == (40, 40, 4)


def test_grey_saved_as_rgba_is_grey():
    grey = data.coins()
    rgba = np.dstack([grey, grey, grey, np.full_like(grey, 255)])
    np.testing.assert_array_equal(values(rgba, channel_axis=-1), values(grey))


def test_a_dim_stain_closes_the_ring_that_a_bright_one_leaves_open(rng):
    y, x = np.mgrid[-16:16, -16:16]
    ring = abs(np.hypot(y, x) - 10) < 1.5
    stains = np.stack([ring & (x < 0), ring & (x >= 0)]) + rng.random((2, 32, 32)) * 0.1
    stains[0] *= 100
    markers = np.zeros((32, 32), int)
    markers[16, 16], markers[0, 0] = 2, 1
    for name in "auto", "boundary", "step":
        inside = hws.segment(stains, markers, 0, gradient=name) == 2
        assert inside[np.hypot(y, x) < 7].all()
        assert not inside[np.hypot(y, x) > 13].any()


def test_sigma_is_physical_so_a_wall_of_one_thick_slice_survives():
    volume = np.zeros((8, 40, 40))
    volume[4] = 1
    across = hws.edge_weights(volume, "boundary", sigma=2, spacing=(5, 1, 1)).along(0)[:, 0, 0]
    assert across[3] > 0.45
    assert across[2] < 0.03


@pytest.mark.parametrize(("name", "sign"), [("blobs", 1), ("dark-blobs", -1), ("auto", 1)])
@pytest.mark.parametrize("spacing", [(1, 1), (3, 1, 1)])
def test_blobs_parts_touching_objects_at_their_waist(name, sign, spacing, rng):
    *others, x = np.meshgrid(*(np.arange(-30, 30, step) for step in spacing), indexing="ij")
    off_axis = sum(axis**2 for axis in others)
    left, right = (off_axis + (x - centre) ** 2 < 144 for centre in (-10, 10))
    image = sign * (left | right) + rng.normal(0, 0.05, x.shape)
    markers = 2 * ((off_axis == 0) & (x == -12)) + 3 * ((off_axis == 0) & (x == 8))
    markers.flat[0] = 1
    labels = hws.segment(image, markers, gradient=name, spacing=spacing)
    for number, truth in (2, left & (x < 0)), (3, right & (x >= 0)):
        assert (truth & (labels == number)).sum() / (truth | (labels == number)).sum() > 0.85


@each_gradient
def test_threads_change_nothing_and_a_watcher_can_cancel(name, rng):
    image = rng.random((300, 500), np.float32)
    with hws.using_threads(1):
        expected = values(image, name, sigma=1)
    with hws.using_threads(3):
        np.testing.assert_array_equal(values(image, name, sigma=1), expected)

    def cancel(stage, fraction):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel):
        values(image, name, sigma=1)


@pytest.mark.parametrize(
    ("image", "settings", "cause"),
    [
        (np.zeros((0, 4)), {}, "empty"),
        (np.zeros((4, 4, 0)), {"channel_axis": -1}, "empty"),
        (3.0, {}, "single number"),
        (np.zeros((4, 4), complex), {}, "real numbers"),
        (np.full((4, 4), np.nan), {}, "Every pixel.*NaN"),
        (np.full((4, 4), 1e300), {}, "too large"),
        (np.zeros((4, 4)), {"mask": np.zeros((4, 4))}, "mask is empty"),
        (np.zeros((4, 4)), {"mask": np.ones((4, 5))}, r"\(4, 5\).*\(4, 4\)"),
        (np.zeros((4, 4)), {"gradient": "sobel"}, "no gradient 'sobel'.*lab"),
        (np.zeros((4, 4)), {"sigma": -1}, "sigma"),
        (np.zeros((4, 4)), {"spacing": (1, 0)}, "spacing"),
        (np.zeros((4, 4)), {"spacing": (1, 1, 1)}, "2 positive numbers"),
        (np.zeros((4, 4)), {"connectivity": 3}, "Connectivity"),
        (np.zeros((4, 4)), {"channel_axis": 2}, "no axis 2"),
        (np.zeros((4, 4)), {"sigam": 2}, "no setting 'sigam'"),
        (np.zeros((9, 9, 3)), {"gradient": "lab"}, "channel_axis=-1"),
        (np.zeros((9, 9, 2)), {"gradient": "lab", "channel_axis": -1}, "3 or 4 channels"),
    ],
)
def test_errors_name_the_cause(image, settings, cause):
    with pytest.raises(hws.InputError, match=cause):
        hws.edge_weights(image, **settings)


def test_a_lazy_array_too_large_is_refused_unread():
    reads = []
    volume = da.zeros((1600,) * 3, dtype="u1", chunks=800)
    counted = volume.map_blocks(
        lambda block: reads.append(1) or block, meta=np.empty((0,) * 3, "u1")
    )
    with pytest.raises(hws.InputError, match=r"needs about 2\d\d\.\d GB.*Crop it.*coarser level"):
        hws.edge_weights(counted)
    assert not reads
    assert hws.edge_weights(da.ones((5, 6))).shape == (5, 6)


def weights_of(work):
    work.cut_at()
    return work.cut.hierarchy.weights.values


@pytest.mark.parametrize("gradient", ["lab", "rgb", "step", "blobs", "boundary", "dark-boundary"])
def test_only_the_gradients_for_walls_are_computed_on_a_boundary_map(rng, gradient):
    photograph, walls = rng.integers(0, 256, (20, 30, 3), np.uint8), rng.random((20, 30))
    work = hws.Annotation(photograph, -1, rgb=True, boundaries=walls, gradient=gradient)
    alone = (
        hws.Annotation(walls)
        if "boundary" in gradient
        else hws.Annotation(photograph, -1, rgb=True)
    )
    alone.change(gradient=gradient)
    np.testing.assert_array_equal(weights_of(work), weights_of(alone))


def test_the_automatic_gradient_follows_a_boundary_map(rng):
    image, walls = rng.random((2, 20, 30))
    work = hws.Annotation(image, boundaries=walls)
    expected = weights_of(work)
    work.change(gradient="auto")
    np.testing.assert_array_equal(weights_of(work), expected)


def test_a_hot_pixel_does_not_dim_its_stain():
    stains = np.zeros((2, 60, 60))
    stains[0, 20], stains[1, 40], stains[1, 0, 0] = 1, 1, 1000
    across = hws.edge_weights(stains, "boundary", 0).along(0)[:, 30]
    assert across[20] == across[40] == 0.5
