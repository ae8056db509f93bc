"""Cuts edited by hand, and their pictures, against the horizontal cuts and plain NumPy."""

import numpy as np
import pytest
from scipy import ndimage

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies import cut_views
from napari_hws.core.hierarchies.cuts import Cut, Region, level_for_at_least


@pytest.fixture(params=["qfz", "area"])
def tree(request, rng):
    """A hierarchy with many tied weights and two islands."""
    mask = np.ones((12, 15), bool)
    mask[:, 6] = False
    weights = rng.integers(0, 9, (11, 15)), rng.integers(0, 9, (12, 14))
    return hws.build_hierarchy(hws.EdgeWeights.from_axes(*weights, mask=mask), request.param)


def levels_of(tree):
    return np.unique([tree.floor, *tree.levels[np.isfinite(tree.levels)]]).tolist()


def regions_in(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in range(1, labels.max() + 1)}


def test_edits_step_between_the_hierarchys_own_regions(tree, rng):
    own = set().union(*(regions_in(tree.cut(level=level)) for level in levels_of(tree)))
    cut, n_refused = Cut.horizontal(tree, tree.level_for(6)), 0
    for pixel in rng.choice(np.flatnonzero(tree.leaves), 150):
        before, leaf = regions_in(cut.labels()), tree.leaves.flat[pixel]
        region = next(one for one in before if pixel in one)
        if splits := rng.random() < 0.55:
            parts = [one for one in own if one < region]
            new = {one for one in parts if not any(one < other for other in parts)}
        else:
            new = set(sorted((one for one in own if one > region), key=len)[:1])
        edit = cut.split if splits else cut.merged
        if not new:
            n_refused += 1
            with pytest.raises(InputError, match="no parts" if splits else "island"):
                edit(leaf)
            continue
        cut, touched = edit(leaf), frozenset().union(*new)
        assert regions_in(cut.labels()) == new | {one for one in before if not one & touched}
    assert 0 < n_refused < 100


def test_making_a_cut_contain_a_region_changes_only_what_it_must(tree):
    fine, coarse = (Cut.horizontal(tree, tree.level_for(count)) for count in (10**6, 1))
    region = Cut.horizontal(tree, tree.level_for(12)).region_of(3)
    assert fine.containing(region).n_regions == tree.n_leaves - (region.last - region.first)
    held = coarse.containing(region)
    assert held.region_of(3) == region
    assert held.region_of(tree.n_leaves) == coarse.region_of(tree.n_leaves)


def test_finer_levels_visit_every_cut(tree):
    visited = [tree.level_for(1)]
    while visited[-1] > tree.floor:
        visited.append(level_for_at_least(tree, tree.count_at(visited[-1]) + 1))
    assert visited == levels_of(tree)[::-1]


@pytest.mark.parametrize("regions", [1, 9, 10**6])
def test_pictures_of_a_cut_equal_those_from_numpy(tree, rng, regions, monkeypatch):
    monkeypatch.setattr(cut_views, "_LEAVES", 5)
    cut = Cut.horizontal(tree, tree.level_for(regions))
    labels, image = cut.labels(), rng.random((*tree.shape, 3))
    image[labels == 0] = np.nan
    index = np.arange(labels.max() + 1)
    means = np.stack([ndimage.mean(image[..., c], labels, index)[labels] for c in range(3)], -1)

    greys = np.empty(tree.shape, np.float32)
    cut_views.MeanColours(tree, image[..., :1]).draw(cut, greys)
    np.testing.assert_allclose(greys, means[..., 0], 1e-5)
    colours = np.empty((*tree.shape, 4), np.uint8)
    cut_views.MeanColours(tree, image, lambda pixels: pixels).draw(cut, colours)
    np.testing.assert_allclose(colours[..., :3], 255 * np.nan_to_num(means), atol=1)
    np.testing.assert_array_equal(colours[..., 3], 255 * (labels > 0))

    tags = np.empty(tree.shape, np.uint16)
    cut_views.draw_labels(cut, cut_views.colour_keys(tree.n_leaves), tags)
    assert regions_in(tags) - {frozenset()} == regions_in(labels)

    marks = np.empty(tree.shape, np.uint8)
    cut_views.draw_outlines(cut, [1], 1, marks)
    np.testing.assert_array_equal(marks, np.diff(labels, append=labels[:, -1:]) != 0)
    cut_views.draw_region(tree, Region(2, 4), marks)
    np.testing.assert_array_equal(marks, np.isin(tree.leaves, (2, 3, 4)))
