import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_flow, minimum_spanning_tree

import napari_hws as hws
from napari_hws._kernels import mincut, watershed
from napari_hws.core.appearance import Appearance
from napari_hws.core.grid import edge_slices
from napari_hws.core.refinement.patches import Patches, PatchGraph


def random_graph(rng, count):
    """A connected graph with whole lengths and distinct passes."""
    ends = np.concatenate([rng.integers(count, size=(2, 2 * count)), np.triu_indices(count, 1)], 1)
    ends = ends[:, (np.arange(ends.shape[1]) < 2 * count) | (ends[1] == ends[0] + 1)]
    ends = ends[:, ends[0] != ends[1]]
    lengths, passes = rng.integers(1, 9, ends.shape[1]), 1 + rng.permutation(ends.shape[1])
    return PatchGraph.from_rows(np.column_stack([*ends, lengths, passes, passes]) * 1.0, count)


def with_terminals(graph, values, *terminals):
    """The graph as a matrix, with a last row for the first terminal and columns for the others."""
    count = len(graph.starts) - 1
    matrix = np.zeros((count + len(terminals),) * 2, np.int32)
    matrix[graph.tails, graph.heads] = values
    matrix[count, :count] = terminals[0]
    matrix[:count, count + 1 :] = np.transpose(terminals[1:]).reshape(count, -1)
    return sparse.csr_array(matrix)


@pytest.mark.parametrize("count", [2, 7, 60, 400])
def test_the_cut_costs_what_the_maximum_flow_carries(rng, count):
    for _ in range(10):
        graph = random_graph(rng, count)
        gains = rng.integers(-60, 60, count) * (rng.random(count) < 0.4) * 1.0
        inside = mincut.source_side(
            graph.starts, graph.heads, graph.twins, graph.lengths.copy(), gains
        )
        cost = graph.lengths[inside[graph.tails] & ~inside[graph.heads]].sum()
        cost += abs(gains[inside != (gains > 0)]).sum()
        network = with_terminals(graph, graph.lengths, gains.clip(0), (-gains).clip(0))
        assert cost == maximum_flow(network, count, count + 1).flow_value


@pytest.mark.parametrize("count", [5, 60, 400])
def test_the_flood_is_a_minimum_spanning_forest(rng, count):
    graph, seeds = random_graph(rng, count), rng.permutation(count)[:4].astype(np.int32)
    places, lowest = np.zeros((count, 3), np.float32), np.zeros(4, np.float32)
    flood = watershed.seeded_watershed(
        *(graph.starts, graph.heads, graph.passes, places, np.ones(count, np.uint8)),
        *(seeds, seeds + 1, lowest, places[:4]),
    )
    tree = minimum_spanning_tree(
        with_terminals(graph, graph.passes + 1, np.isin(range(count), seeds))
    )
    first, second = tree[:count, :count].nonzero()
    np.testing.assert_array_equal(flood[first], flood[second])
    np.testing.assert_array_equal(flood[seeds], seeds + 1)


@pytest.mark.parametrize("shape", [(200, 230), (30, 40, 50)])
def test_patches_are_measured_as_numpy_does(rng, shape):
    image, mask = ndimage.gaussian_filter(rng.random(shape), 3), rng.random(shape) > 0.02
    weights = hws.edge_weights(image, "boundary", connectivity=2, mask=mask)
    patches = Patches(hws.build_hierarchy(weights), Appearance(image, shape, mask))
    numbers, count, graph = patches.image.reshape(shape), len(patches), patches.graph
    np.testing.assert_array_equal(numbers > 0, mask)
    np.testing.assert_array_equal(patches.areas[1:], np.bincount(numbers[mask])[1:])
    centres = ndimage.center_of_mass(patches.image > 0, patches.image, range(1, count))
    np.testing.assert_allclose(patches.centres[1:], centres, rtol=1e-5)
    assert patches.has_walls

    totals = sparse.csr_array((count, count))
    for offset in weights.offsets:
        first, second = (numbers[ends] for ends in edge_slices(offset))
        crossing = (first != second) & (first > 0) & (second > 0)
        entries = weights.along(offset)[crossing], (first[crossing], second[crossing])
        totals += sparse.csr_array(entries, totals.shape)
    totals += totals.T
    assert totals.nnz == len(graph.heads)
    expected = totals[graph.tails, graph.heads]
    np.testing.assert_allclose(graph.means * graph.lengths, expected, rtol=1e-4)
