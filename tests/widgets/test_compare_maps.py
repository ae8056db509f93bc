"""Saliency maps and their lines, against the hierarchy itself and against brute force."""

from itertools import combinations

import numpy as np
import pytest
from skimage import color, data

import napari_hws as hws
from napari_hws.widgets.compare.comparison import Look
from napari_hws.widgets.compare.disagreement import PALETTE, Pair, disagreement
from napari_hws.widgets.compat.grid import best_shape
from napari_hws.widgets.figures import maps
from napari_hws.widgets.figures.drawing import PALETTES, draw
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
    first, last = (np.vectorize(tree.count_at)(saliency - below) for below in (0, 0.5))
    ranks = np.sqrt(first * np.maximum(last - 1, first))
    for transfer, expected in {
        "linear": share,
        "log": np.log(1 + 999 * share) / np.log(1000),
        "rank": (saliency > 0) * np.maximum(1 - np.log(ranks) / np.log(1000), 0),
    }.items():
        greys = contours.brightness(transfer, None)[contours.steps[0, :-1]]
        np.testing.assert_allclose(greys, np.maximum(255 * expected, saliency > 0), atol=0.51)


def test_the_three_watersheds_by_size_do_not_look_alike_by_default():
    """Of the lit pixels in two small panels, the share whose colours clearly differ."""
    weights = hws.edge_weights(data.coffee(), "lab", channel_axis=-1, sigma=2)
    panels = []
    for tree in hws.build_hierarchies(weights, ("area", "volume", "parents")).values():
        contours, look = ContourMap.of(tree), Look()
        steps = draw(contours.steps, (400, 600), (0, 1), (slice(0, 400), slice(0, 600)))
        rgb = PALETTES[look.ink(2)].colours[contours.brightness(look.transfer, None)[steps]]
        panels.append(color.rgb2lab(rgb.reshape(200, 2, 300, 2, 3).mean(axis=(1, 3)) / 255))
    for one, other in combinations(panels, 2):
        differs, *lit = (np.linalg.norm(lab, axis=-1) > 20 for lab in (one - other, one, other))
        assert differs.sum() / np.any(lit, axis=0).sum() > 0.12


def strength_by_counting(tree, regions):
    """Each contour's strength from 0 to 1, by its axis and pixel, from nothing but the cuts."""
    if regions is not None:
        cuts = [(1, tree.cut(regions=regions))]
    else:
        levels = [tree.floor, *np.unique(tree.levels[np.isfinite(tree.levels)])]
        counts = np.array([tree.count_at(level) - tree.n_islands for level in levels])
        shares = 1 - np.log(np.sqrt((counts[1:] + 1) * counts[:-1])) / np.log(1000)
        cuts = zip(shares, (tree.cut(level=level) for level in levels), strict=False)
    return {
        (axis, *pixel): share
        for share, labels in cuts
        for axis in range(labels.ndim)
        for pixel in np.argwhere(borders(labels, axis)).tolist()
    }


@pytest.mark.parametrize("regions", [None, 4])
@pytest.mark.parametrize("shape", [(20, 24), (5, 7, 12)])
@pytest.mark.parametrize("values", [6, 1 << 20], ids=["ties", "distinct"])
def test_disagreement_equals_comparing_every_two_contours(regions, shape, values):
    mask = np.ones(shape, bool)
    mask[:, 3] = False
    trees = [tree_of(name, shape, mask, values) for name in ("qfz", "area")]
    strengths = [strength_by_counting(tree, regions) for tree in trees]
    expected, strongest = np.zeros((2, len(shape), *shape))
    for sign, own, other in (1, *strengths), (-1, *strengths[::-1]):
        pixels = np.reshape(list(other), (-1, 1 + len(shape)))[:, 1:]
        shares = np.array(list(other.values()))
        for edge, strength in own.items():
            nearby = shares[np.abs(pixels - edge[1:]).max(axis=1) <= 2].max(initial=0)
            expected[edge] += sign * max(strength - nearby, 0)
            strongest[edge] = max(strength, strongest[edge])
    steps = disagreement(Pair(*map(ContourMap.of, trees), regions)).astype(int)
    leads = np.maximum(steps - 1, 0) // 2 * np.where(steps % 2, 1, -1) / 126
    assert expected.max() > 0.1 or expected.min() < -0.1
    beyond_limits = np.maximum(strongest - 1 / 3, np.abs(expected) - np.log10(3) / 3)
    assert steps[beyond_limits > 0.01].all() and not steps[beyond_limits < -0.01].any()
    np.testing.assert_allclose(leads, expected * (steps > 0), atol=1 / 126)
    red, _, blue = np.moveaxis(PALETTE.colours[steps].astype(int), -1, 0)
    assert (red > blue)[leads > 0.1].all() and (red < blue)[leads < -0.1].all()


def test_other_units_and_a_shift_of_two_pixels_are_no_disagreement():
    image = np.zeros((30, 40))
    image[8:20, 8:16], image[8:20, 24:32] = 1, 3

    def steps_against(other):
        trees = (hws.build_hierarchy(hws.edge_weights(one, "rgb"), "qfz") for one in (image, other))
        return np.unique(disagreement(Pair(*map(ContourMap.of, trees), None))).tolist()

    assert steps_against(100 * image**2) == steps_against(np.roll(image, 2, 1)) == [0, 1]
    assert max(steps_against(np.roll(image, 3, 1))) > 200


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
