import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data

from napari_hws.contours.filters import add_gradient_magnitude, smooth
from napari_hws.core.colour import colour_range, lab_planes, unit_rgb
from napari_hws.core.distance import distance_transform
from napari_hws.core.slabs import line_blocks


def lab(rgb):
    return lab_planes(rgb, *colour_range(rgb)).T.reshape(rgb.shape)


def test_lab_agrees_with_scikit_image(rng):
    colours = rng.integers(0, 256, (300, 500, 3), np.uint8)
    colours[0, :256] = np.arange(256)[:, None]
    np.testing.assert_allclose(lab(colours), color.rgb2lab(colours), atol=1e-3)
    floats = rng.random((50, 50, 3))
    np.testing.assert_allclose(lab(floats), color.rgb2lab(floats), atol=2e-3)


@pytest.mark.parametrize(
    ("scale", "dtype"), [(1, "f4"), (1 / 255, "f8"), (16, "u2"), (257, ">u2"), (0.03, "f8")]
)
def test_any_colour_range_gives_the_same_picture(scale, dtype):
    photograph = data.coffee()[::8, ::8]
    photograph[0, 0] = 255
    scaled = (photograph * float(scale)).astype(dtype)
    np.testing.assert_allclose(unit_rgb(scaled), photograph / 255, atol=0.005)


def test_colour_range_takes_in_negative_values_and_overshoot():
    assert colour_range(np.array([-1.0, 0.5, np.nan])) == (-1, 0.5)
    assert colour_range(np.array([0, 1.02])) == (0, 1.02)


def test_alpha_is_dropped_and_grey_repeated(rng):
    rgba = rng.random((4, 5, 4))
    np.testing.assert_array_equal(unit_rgb(rgba), unit_rgb(rgba[..., :3]))
    np.testing.assert_array_equal(unit_rgb(rgba[..., 0]), unit_rgb(rgba[..., [0, 0, 0]]))


@pytest.mark.parametrize("shape", [(300_000,), (700, 400), (3, 500, 400)])
def test_line_blocks_cover_each_pixel_once_in_whole_lines(shape):
    for axis in range(len(shape)):
        seen = np.zeros(shape, np.uint8)
        for box in line_blocks(shape, axis):
            seen[box] += 1
            assert seen[box].shape[axis] == shape[axis]
        assert (seen == 1).all()


def test_slabs_leave_no_seam(rng):
    volume, spacing = rng.random((21, 150, 140), np.float32), (2, 1, 0.5)
    expected = ndimage.gaussian_filter(volume, (1, 0, 2))
    np.testing.assert_allclose(smooth(volume.copy(), (1, 0, 2)), expected, atol=1e-6)
    for mask in None, np.ones(volume.shape, bool):
        slope = np.zeros_like(volume)
        add_gradient_magnitude(slope, volume, spacing, mask)
        expected = np.linalg.norm(np.gradient(volume, *spacing), axis=0)
        np.testing.assert_allclose(slope, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(50,), (40, 1), (30, 41), (9, 20, 17)])
def test_distances_equal_scipys(shape, rng):
    targets, spacing = rng.random(shape) < 0.02, rng.uniform(0.5, 3, len(shape))
    targets.flat[7] = True
    expected = ndimage.distance_transform_edt(~targets, spacing)
    np.testing.assert_allclose(distance_transform(targets, spacing), expected, rtol=1e-5)
