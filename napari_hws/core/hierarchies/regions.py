"""Hierarchies whose finest regions are given, or are the leaves of another hierarchy."""

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.arrays import check_whole_numbers, numeric
from napari_hws.core.grid import Box, Offset, edge_slices
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.ordering import filter_by_area, leaf_order
from napari_hws.core.hierarchies.sorting import Edges, Queue, keys_of, weights_of
from napari_hws.core.weights import EdgeWeights

#: Given regions must stay apart in the finest cut, so an edge between two of them at the floor is
#: raised by this share of the gap to the next level.
LIFT = 2.0**-20


def outlines(weights: EdgeWeights, regions: ArrayLike) -> EdgeWeights:
    """The same edges, weighted by 1 between two labels and by 0 within one."""
    labels = numeric(regions, "regions", weights.shape)
    if labels.dtype.kind == "f":
        check_whole_numbers(labels if weights.mask is None else labels[weights.mask], "regions")

    def differ(first: Box, second: Box, offset: Offset, out: np.ndarray) -> None:
        has_edge = weights.values[weights.offsets.index(offset)][first] < np.inf
        out[...] = np.where(has_edge, labels[first] != labels[second], np.inf)

    connectivity = int(np.count_nonzero(weights.offsets[-1]))
    return EdgeWeights.between_pixels(weights.shape, differ, connectivity, weights.mask)


def edges_between(start: Hierarchy) -> Edges:
    """The edges of the grid that join two different leaves, with those leaves as their ends."""
    lists = []
    for offset in start.offsets:
        first, second = (start.leaves[ends] for ends in edge_slices(offset))
        values = start.weights.along(offset)
        cross = (first != second) & (values < np.inf)
        lists.append(np.column_stack([keys_of(values[cross]), first[cross], second[cross]]))
    return np.concatenate(lists).astype(np.uint32)


def lifted(edges: Edges) -> tuple[Edges, float]:
    """Raise the edges at the floor a little, in place. Return the edges and the floor."""
    levels = weights_of(edges[:, 0])
    floor = levels.min(initial=0)
    higher = levels[levels > floor]
    rise = LIFT * (higher.min() - floor if len(higher) else 1)
    lowest = max(np.float32(floor + rise), np.nextafter(floor, np.float32(np.inf)))
    edges[:, 0] = keys_of(np.maximum(levels, lowest))
    return edges, float(floor)


def join_leaves(start: Hierarchy, edges: Edges, min_area: int, floor: float = 0.0) -> Hierarchy:
    """The hierarchy that joins the leaves of `start` along weighted edges between them."""
    n_nodes = start.n_leaves + 1  # node 0 is the outside of the mask
    queue = Queue([edges], floor)
    if min_area > 1:
        queue = filter_by_area(queue, n_nodes, start.areas.clip(1).astype(np.int32), min_area)
    inside = (np.arange(n_nodes) > 0).view(np.uint8)
    leaves, levels, merges = leaf_order(queue, n_nodes, start.reconstruct, inside)
    return Hierarchy(leaves, levels, merges, queue.floor, start.weights)
