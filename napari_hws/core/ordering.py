"""From weighted edges between nodes to leaves in depth-first order and the gaps between them."""

import bisect
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import ordering as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.progress import checkpoint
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
    nodes, floor = np.full(n_nodes, -areas, np.int32), kernel.key_of(floor_of(edges))
    for span in in_strides(len(edges)):
        kernel.lower_small_merges(edges[span], nodes, min_area, floor)
    del nodes
    return sort_edges([edges])


def line_up(edges: Edges, n_nodes: int, inside: NDArray[np.uint8] | None = None) -> Order:
    """Merge along the sorted edges, which it uses up. Nodes joined at the floor share a leaf."""
    nodes = np.full(n_nodes, -1, np.int32)
    n_flat = bisect.bisect_right(edges[:, 0], kernel.key_of(floor_of(edges)))
    flat = _merge(edges[:n_flat], nodes, None)
    np.maximum(nodes, -1, out=nodes)  # from here on, sizes count leaves
    merges = np.empty(n_nodes - len(flat) - 1, np.int32)
    done = _merge(edges[n_flat:], nodes, merges)

    n_leaves = kernel.place_roots(nodes, inside)
    for stage, offsets in ((done, merges), (flat, None)):
        for span in reversed(spans(len(stage))):
            checkpoint()
            kernel.place_rows(stage[span], None if offsets is None else offsets[span], nodes)
    merges, gaps = merges[: n_leaves - 1], np.full(n_leaves + 1, np.inf, np.float32)
    parallel(
        lambda span: kernel.fill_gaps(done[span], merges[span], gaps), spans(len(done), PORTION)
    )
    if len(done) < len(merges):
        merges[len(done) :] = np.flatnonzero(gaps == np.inf)[1:-1]
    return Order(nodes, gaps, merges)


def _merge(edges: Edges, nodes: Ints, offsets: Ints | None) -> Edges:
    count = 0
    for span in in_strides(len(edges)):
        count = kernel.merge(edges, span.start, span.stop, count, nodes, offsets)
    return edges[:count]
