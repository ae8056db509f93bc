"""Saliency maps and their lines, against the hierarchy itself and against brute force."""

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.widgets.compat.grid import best_shape
from napari_hws.widgets.figures import maps
from napari_hws.widgets.figures.drawing import draw
from napari_hws.widgets.figures.maps import ContourMap


def tree_of(name, shape=(20, 24), mask=None, values=1 << 20):
    image = np.random.default_rng(3).integers(0, values, shape)
    return hws.build_hierarchy(hws.edge_weights(image, "rgb", mask=mask), name)


def borders(labels, axis):
    """Where a pixel and the next along an axis lie in different regions, both inside the mask."""
    after = np.roll(labels, -1, axis)
    np.moveaxis(after, axis, 0)[-1] = 0
    return (labels != after) & (labels > 0) & (after > 0)


@pytest.mark.parametrize("name", ["qfz", "dynamics", "area", "parents"])
@pytest.mark.parametrize("shape", [(20, 24), (6, 7, 8)])
@pytest.mark.parametrize("values", [6, 1 << 20], ids=["ties", "distinct"])
def test_a_number_of_regions_shows_exactly_that_cut(name, shape, values):
    mask = np.ones(shape, bool)
    mask[3] = False
    for tree in (tree_of(name, shape, None, values), tree_of(name, shape, mask, values)):
        contours = ContourMap.of(tree)
        for regions in (1, 2, 7, 30, 10_000):
            labels = tree.cut(regions=regions)
            assert contours.count(regions) == labels.max()
            for transfer in maps.TRANSFERS:
                lit = contours.brightness(transfer, regions)[contours.steps] > 0
                np.testing.assert_array_equal(lit, [borders(labels, a) for a in range(len(shape))])


def test_cuts_stay_exact_when_the_finest_levels_share_steps(monkeypatch):
    monkeypatch.setattr(maps, "MAX_REGIONS", 20)
    monkeypatch.setattr(maps, "_N_FINER_STEPS", 5)
    tree = tree_of("qfz")
    contours = ContourMap.of(tree)
    assert len(contours.levels) < 30 and contours.count(None) == tree.n_leaves
    lit = contours.brightness("rank", 20)[contours.steps[0]] > 0
    np.testing.assert_array_equal(lit, borders(tree.cut(regions=20), 0))


def test_the_transfer_functions_follow_their_formulas():
    tree = tree_of("dynamics")
    contours, saliency = ContourMap.of(tree), tree.saliency().along(0).astype(float)
    share = saliency / tree.levels[-1]
    regions = np.vectorize(tree.count_at)(saliency)
    for transfer, expected in {
        "linear": share,
        "log": np.log(1 + 999 * share) / np.log(1000),
        "rank": (saliency > 0) / np.cbrt(regions),
    }.items():
        greys = contours.brightness(transfer, None)[contours.steps[0, :-1]]
        np.testing.assert_allclose(greys, 255 * expected, atol=0.51)


def test_a_flat_image_has_no_contours():
    contours = ContourMap.of(tree_of("parents", values=1))
    assert contours.count(5) == 1 and not contours.brightness("log", 5).any()


@pytest.mark.parametrize("size", [(72, 88), (9, 11), (14, 25), (4, 3), (1, 1)])
def test_lines_equal_drawing_each_edge_in_turn(size):
    shape, rng = (9, 11), np.random.default_rng(0)
    steps = (rng.integers(1, 999, (2, *shape)) * (rng.random((2, *shape)) < 0.2)).astype("u2")
    expected = np.zeros(size, "u2")
    for across, *pixel in np.argwhere(steps):
        box = []
        for axis, at in enumerate(pixel):
            ends = np.array([at + (axis == across), at + 1]) * size[axis] / shape[axis]
            first, last = np.floor(ends + 0.5).astype(int)
            box.append(slice(max(first - 1, 0), last + 1))
        expected[tuple(box)] = np.maximum(expected[tuple(box)], steps[across, *pixel])
    for start in (0, 1 / 3, 0.9):
        window = tuple(slice(int(start * length), length) for length in size)
        np.testing.assert_array_equal(draw(steps, size, (0, 1), window), expected[window])


def test_the_grid_suits_the_shape_of_the_picture():
    assert best_shape(6, (700, 670), (400, 600)) == (3, 2)
    assert best_shape(6, (700, 670), (600, 400)) == (2, 3)
