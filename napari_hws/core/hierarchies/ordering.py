"""From weighted edges between nodes to leaves in depth-first order, and their join levels."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import ordering as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.hierarchies.sorting import PORTION, Edges, Queue
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import in_strides, parallel, spans


def filter_by_area(queue: Queue, n_nodes: int, areas: Ints | int, min_area: int) -> Queue:
    """Lower to the floor each merge that has a side below `min_area`. Uses up the queue.

    Pixels in the queue count towards the areas, and are left out of the new one.
    """
    nodes, count = np.full(n_nodes, -areas, np.int32), 0
    for span in queue.stretches():
        edges, out = queue.edges[span], queue.edges[count:]
        count += kernel.lower_small_merges(edges, nodes, min_area, queue.floor, out)
    del nodes
    return Queue([queue.edges[:count]], queue.floor)


def leaf_order(
    queue: Queue,
    n_nodes: int,
    reconstruct: Callable[[Ints], Ints],
    inside: NDArray[np.uint8] | None = None,
    n_pixels: int = 0,
) -> tuple[Ints, Floats, Ints]:
    """A `Hierarchy`'s leaves, join levels and merges. Uses up the queue.

    Nodes that are joined at the floor share a leaf. `reconstruct` makes an image from a value for
    each node. The `n_pixels` pixels in the queue, all above the floor, get leaves of their own.
    """
    nodes = np.full(n_nodes, -1, np.int32)
    flat = _merge(queue, in_strides(queue.n_flat), queue.edges, nodes, None)
    np.maximum(nodes, -1, out=nodes)  # from here on, sizes count leaves
    merges = np.empty(n_nodes + n_pixels - len(flat), np.int32)
    done = _merge(queue, queue.stretches(queue.n_flat), queue.edges[len(flat) :], nodes, merges)

    n_leaves = kernel.place_roots(nodes, inside)
    _place(done, merges, nodes)
    _place(flat, None, nodes)
    leaves = reconstruct(nodes)
    merges, join_levels = merges[: n_leaves - 1], np.empty(n_leaves + 1, np.float32)
    has_islands = len(done) < len(merges)
    join_levels[slice(None) if has_islands else [0, -1]] = np.inf

    def fill(span: slice) -> None:
        kernel.fill_join_levels(done[span], nodes, merges[span], join_levels, leaves.reshape(-1))

    parallel(fill, spans(len(done), PORTION))
    if has_islands:
        merges[len(done) :] = np.flatnonzero(join_levels == np.inf)[1:-1]
    return leaves, join_levels, merges


def _place(done: Edges, offsets: Ints | None, nodes: Ints) -> None:
    """Position the nodes that these merges appended, last first."""
    for span in reversed(spans(len(done))):
        checkpoint()
        kernel.place_rows(done[span], None if offsets is None else offsets[span], nodes)


def _merge(
    queue: Queue, stretches: Iterable[slice], done: Edges, nodes: Ints, offsets: Ints | None
) -> Edges:
    """Merge along the stretches. Record the merges in `done`, which overwrites used-up edges."""
    count = 0
    for span in stretches:
        count = kernel.merge(queue.edges[span], nodes, done, offsets, count)
    return done[:count]
