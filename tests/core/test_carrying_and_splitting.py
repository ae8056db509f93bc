"""Drawn cases for the rules that carry a mask through a movie, and that split one."""

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.core.splitting import split_at_line, split_at_seeds
from napari_hws.core.tracks.carrying import Frame, carried

Y, X = np.mgrid[:80, :80]
DISC, BOX = np.hypot(Y - 40, X - 40) < 14, np.s_[27:54, 27:54]


def carried_to(image):
    frames = (Frame(one[..., None], hws.edge_weights(one, "rgb")) for one in (DISC * 1.0, image))
    return carried(BOX, DISC[BOX], *frames, (1, 1))


def test_an_object_is_lost_in_texture_that_does_not_look_like_it(rng):
    assert carried_to(DISC * 1.0) is not None
    assert carried_to(5 * rng.random(DISC.shape)) is None


def test_an_object_is_lost_when_part_of_its_outline_vanishes():
    assert carried_to((DISC | ((X > 40) & (abs(Y - 40) < 14))) * 1.0) is None


@pytest.fixture
def grain(rng):
    """Faint random contours, and one strong contour that is out of the way."""
    contours = 0.02 * rng.random((2, 40, 80), np.float32)
    contours[:, :, :2] = 1
    return contours


def test_two_clicks_split_a_grainy_band_midway(grain):
    seeds = np.zeros((40, 80), np.int32)
    seeds[20, 25], seeds[20, 55] = 1, 2
    band = np.ones(seeds.shape, bool)
    parts = split_at_seeds(band, seeds, grain, (1, 1))
    assert np.abs((parts == 1).sum(axis=1) - 40).mean() < 2


def test_a_line_splits_a_grainy_band_where_it_is_drawn(grain):
    line = np.zeros((40, 80), bool)
    line[:, 30] = True
    parts = split_at_line(np.ones_like(line), line, grain)
    assert np.abs((parts == 1).sum(axis=1) - 30.5).max() < 1
