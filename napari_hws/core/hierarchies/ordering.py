"""From weighted edges between nodes to leaves in depth-first order, and their join levels."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import ordering as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.hierarchies.sorting import PORTION, Edges, Queue
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import ahead, in_strides, spans


def filter_by_area(queue: Queue, n_nodes: int, areas: Ints | int, min_area: int) -> Queue:
    """Lower to the floor each merge that has a side below `min_area`. Uses up the queue."""
    nodes = np.full(n_nodes, -areas, np.int32)
    for span in queue.stretches():
        kernel.lower_small_merges(queue.edges[span], nodes, min_area, queue.floor)
    del nodes
    return Queue([queue.edges], queue.floor)


def leaf_order(
    queue: Queue, n_nodes: int, inside: NDArray[np.uint8] | None = None
) -> tuple[Ints, Floats, Ints]:
    """Each node's leaf, and a `Hierarchy`'s join levels and merges. Uses up the queue.

    Nodes that are joined at the floor share a leaf.
    """
    nodes = np.full(n_nodes, -1, np.int32)
    flat = _merge(queue, in_strides(queue.n_flat), queue.edges, nodes, None)
    np.maximum(nodes, -1, out=nodes)  # from here on, sizes count leaves
    merges = np.empty(n_nodes - len(flat) - 1, np.int32)
    done = _merge(queue, queue.stretches(queue.n_flat), queue.edges[len(flat) :], nodes, merges)

    n_leaves = kernel.place_roots(nodes, inside)
    merges, join_levels = merges[: n_leaves - 1], np.empty(n_leaves + 1, np.float32)
    has_islands = len(done) < len(merges)
    join_levels[slice(None) if has_islands else [0, -1]] = np.inf
    # Other threads fill in the join levels of each stretch as soon as its nodes are placed.
    placed = _place(done, merges, nodes)
    list(ahead(lambda span: kernel.fill_join_levels(done[span], merges[span], join_levels), placed))
    list(_place(flat, None, nodes))
    if has_islands:
        merges[len(done) :] = np.flatnonzero(join_levels == np.inf)[1:-1]
    return nodes, join_levels, merges


def _place(done: Edges, offsets: Ints | None, nodes: Ints) -> Iterator[slice]:
    """Position the nodes that these merges appended, last first. Yield each finished stretch."""
    for span in reversed(spans(len(done), PORTION)):
        checkpoint()
        kernel.place_rows(done[span], None if offsets is None else offsets[span], nodes)
        yield span


def _merge(
    queue: Queue, stretches: Iterable[slice], done: Edges, nodes: Ints, offsets: Ints | None
) -> Edges:
    """Merge along the stretches. Record the merges in `done`, which overwrites used-up edges."""
    count = 0
    for span in stretches:
        count = kernel.merge(queue.edges[span], nodes, done, offsets, count)
    return done[:count]
