"""The kernels of the refined method, against SciPy and plain loops."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow, minimum_spanning_tree

import napari_hws as hws
from napari_hws._kernels import mincut, rays
from napari_hws.core.boxes import whole
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.proposal import Rays
from napari_hws.core.refinement.regrowth import CLOSED, FREE, regrow


def random_inputs(rng, shape):
    """Weights that differ enough to stay distinct when their costs are rounded."""
    sizes = [np.subtract(shape, np.arange(len(shape)) == axis) for axis in range(len(shape))]
    ranks = rng.permutation(sum(map(np.prod, sizes))) + 1
    parts = np.split(ranks, np.cumsum([np.prod(size) for size in sizes])[:-1])
    weights = hws.EdgeWeights.from_axes(*map(np.reshape, parts, sizes))
    return RefinementInputs(hws.build_hierarchy(weights, "area"), np.zeros(shape), None)


@pytest.mark.parametrize("count", [2, 7, 60, 400])
def test_the_cut_costs_what_the_maximum_flow_carries(rng, count):
    for _ in range(10):
        lengths = rng.integers(1, 9, (count, count)) * (rng.random((count, count)) < 4 / count)
        lengths = np.triu(lengths + np.eye(count, k=1, dtype=int), 1)
        lengths += lengths.T
        tails, heads = np.nonzero(lengths)
        twins = np.searchsorted(tails * count + heads, heads * count + tails)
        arcs = np.searchsorted(tails, np.arange(count + 1)), heads, twins
        gains = rng.integers(-60, 60, count) * (rng.random(count) < 0.4) * 1.0
        capacities = lengths[tails, heads].astype(np.float32)
        inside = mincut.source_side(*(one.astype(np.int32) for one in arcs), capacities, gains)
        cost = lengths[inside][:, ~inside].sum() + abs(gains[inside != (gains > 0)]).sum()
        network = np.pad(lengths, (0, 2)).astype(np.int32)
        network[count, :count], network[:count, -1] = gains.clip(0), (-gains).clip(0)
        assert cost == maximum_flow(sparse.csr_array(network), count, count + 1).flow_value


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
@pytest.mark.parametrize("shape", [(40,), (8, 9), (3, 4, 5), (2, 3, 3, 3)])
def test_regrowth_is_a_minimum_spanning_forest(rng, shape, dtype):
    inputs, size = random_inputs(rng, shape), np.prod(shape)
    seeds, places = np.full(size, FREE, dtype), rng.permutation(size)[:4]
    seeds[places] = range(4)
    labels = regrow(inputs, whole(shape), seeds.reshape(shape)).ravel()
    matrix, pixels = np.zeros((size + 1, size + 1)), np.arange(size).reshape(shape)
    for axis in range(len(shape)):
        ends = np.delete(pixels, -1, axis), np.delete(pixels, 0, axis)
        matrix[ends] = inputs.tree.weights.along(axis)
    matrix[size, places] = 0.5
    first, second = minimum_spanning_tree(matrix).tocsr()[:size, :size].nonzero()
    np.testing.assert_array_equal(labels[first], labels[second])
    np.testing.assert_array_equal(labels[places], range(4))


def test_regrowth_keeps_to_its_box_and_passes_no_closed_pixel(rng):
    seeds = np.array([[5, FREE, CLOSED, FREE]] * 3, np.int8)
    labels = regrow(random_inputs(rng, (8, 9)), np.s_[2:5, 3:7], seeds)
    assert labels.tolist() == [[5, 5, CLOSED, FREE]] * 3


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (0, 0, 1)])
def test_a_ray_along_an_axis_notes_each_change_of_leaf(rng, direction):
    inputs, origin = random_inputs(rng, (20, 21, 22)), np.array([[3, 17, 5]])
    entered, steps = np.zeros((2, 1, 30), np.int32)
    crossed, arrays = np.zeros((1, 30), np.float32), (np.array(inputs.shape), origin)
    flat = inputs.leaves.ravel(), inputs.weights.reshape(3, -1)
    rays.cast(*flat, *arrays, np.array([direction], float), entered, crossed, steps)
    line = origin + np.arange(17 + (direction[1] != 0))[:, None] * direction
    leaves, expected = inputs.leaves[tuple(line.T)], []
    for step in np.flatnonzero(np.diff(leaves)) + 1:
        edge = np.abs(direction).argmax(), *np.minimum(line[step - 1], line[step])
        expected.append((leaves[step], inputs.weights[edge], step))
    found = list(zip(entered[0], crossed[0], steps[0], strict=True))
    assert found[: len(expected) + 1] == [*expected, (0, 0, len(line) - 1)]


def test_a_proposal_is_a_union_of_regions_without_its_rivals(rng):
    inputs, points = random_inputs(rng, (30, 40)), np.array([[10, 10], [11, 25]])
    rival = np.zeros(inputs.shape, bool)
    rival[20, 18] = True
    marked = np.zeros_like(rival)
    marked[tuple(points.T)] = True
    for proposal in Rays(inputs, points).proposals(inputs.leaves[rival], count=3):
        inside = np.zeros_like(rival)
        box = proposal.bounds(inputs)
        inside[box] = proposal.mask(inputs, box)
        assert inside[marked].all() and not inside[rival].any()
        np.testing.assert_array_equal(inside, inputs.tree.extract(marked, ~inside))
