"""Hierarchies that merge regions by mean boundary strength or by colour."""

import numpy as np

from napari_hws._kernels import merging as kernel
from napari_hws.core.appearance import Appearance
from napari_hws.core.errors import InputError
from napari_hws.core.grid import MAX_PIXELS, flat_offset
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.sorting import PORTION, Edges, new_edges
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import in_strides


def merge_regions(start: Hierarchy, appearance: Appearance | None = None) -> Edges:
    """Merge the leaves of `start`, always the cheapest adjacent pair. Return the merges as edges.

    The cost and the level are the mean weight along the shared boundary. With an `appearance`
    the cost is the growth in squared error, and the level is the growth so far.
    """
    checkpoint("Merging regions", 0)
    n_nodes = start.n_leaves + 1  # node 0 is the outside of the mask
    graph = _region_graph(start, appearance)
    edges, done = new_edges(n_nodes), 0
    while (count := graph.merge(PORTION, edges[done:])) >= 0:
        done += count
        checkpoint(fraction=done / n_nodes)
    return edges[:done]


def _region_graph(start: Hierarchy, appearance: Appearance | None) -> kernel.RegionGraph:
    leaves, n_nodes = start.leaves.reshape(-1), start.n_leaves + 1
    steps = [flat_offset(offset, start.shape) for offset in start.offsets]
    crossings = sum(np.count_nonzero(leaves[step:] != leaves[:-step]) for step in steps if step)
    room = min(crossings, n_nodes**2) + 1  # only the part that is used takes up memory
    if room > MAX_PIXELS:
        raise InputError("The image has too many regions to merge. Crop it, or smooth it more.")
    colours = None
    if appearance is not None:
        colours = np.column_stack([start.areas, appearance.sums(start.leaves, n_nodes)])
    graph = kernel.RegionGraph(
        np.empty((room, kernel.BOUNDARY_WORDS), np.uint64),
        np.empty(room, np.uint64),
        np.full(1 << (n_nodes * len(steps)).bit_length(), -1, np.int32),
        np.full(n_nodes, -1, np.int32),
        np.zeros(n_nodes, np.int32),
        colours,
    )
    planes = start.weights.values.reshape(len(steps), -1)
    for span in in_strides(leaves.size):
        for plane, step in zip(planes, steps, strict=True):
            graph.add_edges(leaves[span], leaves[span.start + step : span.stop + step], plane[span])
    return graph
