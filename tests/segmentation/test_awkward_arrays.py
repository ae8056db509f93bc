"""Arrays that could give a wrong result without a word."""

import numpy as np
import pytest
from skimage import data as samples

import napari_hws as hws


@pytest.fixture
def coins():
    return samples.coins()[::8, ::8].astype(float)


@pytest.mark.parametrize("sigma", [None, 1])
@pytest.mark.parametrize("gradient", ["rgb", "lab", "boundary"])
def test_a_huge_offset_does_not_flatten_the_weights(coins, gradient, sigma):
    plain = (coins - coins.min()) / np.ptp(coins) * 255
    near, far = (hws.edge_weights(plain + offset, gradient, sigma=sigma) for offset in (0, 1e11))
    np.testing.assert_allclose(far.along(0), near.along(0), atol=0.05)


def test_a_masked_array_brings_its_mask(coins):
    colours = np.ma.masked_less(np.stack([coins, coins + 9]), 60)
    weights = hws.edge_weights(colours, "rgb", channel_axis=0, mask=coins < 200)
    np.testing.assert_array_equal(weights.mask, (coins >= 60) & (coins < 200))


@pytest.mark.parametrize("settings", [{"method": "refined"}, {"hierarchy": "bpt"}])
def test_alpha_has_no_say_in_the_colours(rng, settings):
    rgb = samples.astronaut()[::8, ::8]
    rgba = np.dstack([rgb, rng.integers(0, 256, rgb.shape[:2], np.uint8)])
    markers = np.zeros(rgb.shape[:2], int)
    markers[14:18, 25:30], markers[3, 50:60] = 2, 1
    np.testing.assert_array_equal(
        hws.segment(rgba, markers, -1, **settings), hws.segment(rgb, markers, -1, **settings)
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda image: hws.edge_weights(image * 1e-60), "too small"),
        (lambda image: hws.edge_weights("cells.tif"), "read_image"),
        (lambda image: hws.edge_weights(np.dstack([image] * 3), rgb=True), "channel_axis"),
        (lambda image: hws.segment(image, image > 200), "true would count as background"),
    ],
)
def test_mistakes_are_named(coins, call, cause):
    with pytest.raises(hws.InputError, match=cause):
        call(coins)


@pytest.mark.filterwarnings("error")
def test_what_one_call_gives_suits_the_next(coins):
    weights = hws.edge_weights(coins, "rgb", connectivity=2)
    np.testing.assert_array_equal(weights.along(np.array([1, -1])), weights.along((1, -1)))
    trees = hws.build_hierarchies(weights, ["area", "qfz"])
    joined, listed = hws.combine(trees), hws.combine(list(trees.values()))
    np.testing.assert_array_equal(joined.cut(level=np.float16(0.25)), listed.cut(level=0.25))
