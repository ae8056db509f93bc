"""Algorithm 1's passes, chains of regions and ranked minima, against their definitions."""

import numpy as np
import pytest
from oracles import components, edge_list, extinctions, random_weights, same_partition

import napari_hws as hws
from napari_hws.core.extraction.marked_tree import TreeMarker
from napari_hws.core.hierarchies.flooding import ATTRIBUTES
from napari_hws.core.hierarchies.label_ranges import RangeMaxIndex
from napari_hws.core.hierarchies.minima import Minima


def random_case(rng, name, shape, is_masked):
    mask = rng.random(shape) > 0.3 if is_masked else None
    tree = hws.build_hierarchy(random_weights(rng, shape, ties=12, mask=mask), name)
    markers = rng.choice([0, 1, 2, 70_000], shape, p=[0.94, 0.02, 0.02, 0.02])
    return tree, markers


def pixels_of(nodes):
    """A mask for each node."""
    masks = np.array([nodes.leaves == node for node in range(len(nodes))])
    for node, parent in enumerate(nodes.parents[:-1]):
        masks[parent] |= masks[node]
    return masks


CASES = pytest.mark.parametrize(
    ("name", "shape", "is_masked"),
    [("qfz", (21, 25), False), ("area", (30, 31), True), ("parents", (6, 7, 8), False)],
)


@CASES
def test_a_node_is_labelled_by_the_markers_that_it_holds(rng, name, shape, is_masked):
    tree, markers = random_case(rng, name, shape, is_masked)
    held = [set(markers[mask].tolist()) - {0} for mask in pixels_of(tree.nodes())]
    expected = [-1 if len(own) > 1 else max(own, default=0) for own in held]
    assert tree.nodes().marker_labels(markers).tolist() == expected
    assert not tree.nodes().marker_labels(np.zeros(shape, bool)).any()


@CASES
def test_a_pixels_ancestors_are_the_nodes_that_hold_it(rng, name, shape, is_masked):
    tree, _ = random_case(rng, name, shape, is_masked)
    nodes, index = tree.nodes(), RangeMaxIndex(tree.join_levels)
    masks = pixels_of(nodes)
    for pixel in map(tuple, rng.integers(0, shape, (40, len(shape)))):
        holders = np.flatnonzero(masks[:, *pixel])
        assert nodes.ancestors(pixel).tolist() == holders.tolist()
        if leaf := tree.leaves[pixel]:
            own = [tree.leaves[masks[n]] for n in holders if nodes.altitudes[n] < np.inf]
            assert index.chain(leaf).tolist() == [[one.min(), one.max()] for one in own]


@pytest.mark.parametrize("pixel", [(1,), (0, 3), (-3, 0), (0.5, 1), "a", (0, 0, 0), (np.nan, 0)])
def test_a_pixel_that_is_not_in_the_image_is_refused(rng, pixel):
    nodes = hws.build_hierarchy(random_weights(rng, (2, 3))).nodes()
    with pytest.raises(hws.InputError, match="pixel"):
        nodes.ancestors(pixel)


@pytest.mark.parametrize("markers", [np.zeros((3, 2)), np.full((2, 3), -1), np.full((2, 3), 1.5)])
def test_wrong_markers_are_refused(rng, markers):
    with pytest.raises(hws.InputError, match=r"[Mm]arkers"):
        hws.build_hierarchy(random_weights(rng, (2, 3))).nodes().marker_labels(markers)


@CASES
@pytest.mark.parametrize("frame", [False, True, "auto"])
def test_the_passes_follow_the_strokes_and_end_in_the_result(rng, name, shape, is_masked, frame):
    tree, wanted = random_case(rng, name, shape, is_masked)
    wanted[wanted > 2] *= frame != "auto"  # the automatic border needs a single object
    nodes, marker, live = tree.nodes(), TreeMarker(tree), hws.LiveSegmentation(tree, frame=frame)
    count = np.count_nonzero(nodes.altitudes < np.inf)
    own = [tree.leaves[mask] for mask in pixels_of(nodes)[:count]]
    regions, markers = np.array([(one.min(), one.max()) for one in own]), np.zeros_like(wanted)
    for rows in slice(0, 3), slice(3, shape[0]):
        markers[rows] = wanted[rows]
        marked = marker.update(markers, (rows,), frame)
        live.update(markers)
        final = np.append(0, marked.second_pass(regions)[: tree.n_leaves])[tree.leaves]
        np.testing.assert_array_equal(
            (final * (final > 1))[markers == 0], live.labels[markers == 0]
        )
    if not frame:
        labels = nodes.marker_labels(markers)[:count]
        np.testing.assert_array_equal(marked.first_pass(regions), labels)
        for node in reversed(range(count)):
            if not labels[node] and nodes.parents[node] < count:
                labels[node] = labels[nodes.parents[node]]
        np.testing.assert_array_equal(marked.second_pass(regions), labels)


@pytest.mark.parametrize("attribute", ATTRIBUTES)
@pytest.mark.parametrize("ties", [None, 6])
def test_minima_have_the_extinction_values_of_a_plain_flood(rng, attribute, ties):
    weights = random_weights(rng, (12, 13), ties=ties, mask=rng.random((12, 13)) > 0.1)
    minima, (plateaus, values) = (
        Minima.of(weights, attribute, None),
        extinctions(weights, attribute),
    )
    is_real = minima.extinctions > 0
    found = minima.extinctions[is_real]
    np.testing.assert_allclose(np.sort(found[found < np.inf]), values)
    assert [np.isin(one, minima.pixels[is_real]).sum() for one in plateaus] == [1] * len(plateaus)

    first, second, edges = edge_list(weights)
    for height in np.quantile(edges, [0.1, 0.4, 0.7]).round():
        wet = np.flatnonzero(minima.heights <= height)
        lakes = components(156, first[edges <= height], second[edges <= height])
        assert same_partition(minima.lakes(minima.basins.flat[wet], height), lakes[wet])


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_each_region_of_a_watershed_holds_one_minimum_that_outlasts_its_level(rng, attribute):
    weights = random_weights(rng, (20, 22))
    tree, minima = hws.build_hierarchy(weights, attribute), Minima.of(weights, attribute, 256)
    for level in np.unique(tree.levels)[::5]:
        regions = tree.cut(level=level).flat[minima.pixels[minima.extinctions > level]]
        assert sorted(regions) == list(range(1, tree.count_at(level) + 1))


def test_area_ranks_the_wide_lake_first_and_dynamics_the_deep_one():
    weights = hws.EdgeWeights.from_axes([0, 0, 9, 5, 5, 5, 5, 5, 5])
    for attribute, strongest in ("area", 6), ("dynamics", 1):
        minima = Minima.of(weights, attribute, None)
        assert minima.pixels[minima.extinctions.argmax()] == strongest
