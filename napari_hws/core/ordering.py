"""From weighted edges between nodes to leaves in depth-first order and the gaps between them."""

import bisect
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import ordering as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.sorting import PORTION, Edges, sort_edges
from napari_hws.core.threads import in_strides, parallel, spans


class Order(NamedTuple):
    """Each node's leaf, and a `Hierarchy`'s gaps and merges."""

    places: Ints
    gaps: Floats
    merges: Ints


def floor_of(edges: Edges) -> float:
    """The level of the finest regions: 0, unless a sorted edge lies below that."""
    return min(0.0, kernel.weight_of(edges[0, 0])) if len(edges) else 0.0


def filter_by_area(edges: Edges, n_nodes: int, areas: Ints | int, min_area: int) -> Edges:
    """Lower to the floor each merge that has a side below `min_area`. Uses up the sorted edges."""
    nodes, floor = _single_nodes(n_nodes), kernel.key_of(floor_of(edges))
    nodes[:, 0] = -areas
    for span in in_strides(len(edges)):
        kernel.lower_small_merges(edges[span], nodes, min_area, floor)
    del nodes
    return sort_edges([edges])


def line_up(edges: Edges, n_nodes: int, inside: NDArray[np.uint8] | None = None) -> Order:
    """Merge along the sorted edges, which it uses up. Nodes joined at the floor share a leaf."""
    nodes = _single_nodes(n_nodes)
    n_flat = bisect.bisect_right(edges[:, 0], kernel.key_of(floor_of(edges)))
    if n_flat:
        _merge(edges[:n_flat], nodes, append=False)
        parallel(lambda span: np.maximum(nodes[span], -1, out=nodes[span]), spans(n_nodes))
    done = _merge(edges[n_flat:], nodes, append=True)
    n_leaves = kernel.place_roots(nodes, inside)

    places = np.empty(n_nodes, np.int32)
    parallel(
        lambda span: kernel.place_nodes(nodes, span.start, places[span]), spans(n_nodes, PORTION)
    )
    gaps = np.full(n_leaves + 1, np.inf, np.float32)
    merges = np.empty(n_leaves - 1, np.int32)
    parallel(
        lambda span: kernel.place_merges(done[span], places, merges[span], gaps),
        spans(len(done), PORTION),
    )
    if len(done) < len(merges):
        merges[len(done) :] = np.flatnonzero(gaps == np.inf)[1:-1]
    return Order(places, gaps, merges)


def _single_nodes(count: int) -> Ints:
    """Union-find nodes that are each a root of size 1."""
    nodes = np.empty(count, np.int64)
    single = np.array([-1, 0], np.int32).view(np.int64)[0]
    parallel(lambda span: nodes[span].fill(single), spans(count))
    return nodes.view(np.int32).reshape(count, 2)


def _merge(edges: Edges, nodes: Ints, append: bool) -> Edges:
    count = 0
    for span in in_strides(len(edges)):
        count = kernel.merge(edges, span.start, span.stop, count, nodes, append)
    return edges[:count]
