"""Lists of edges as the kernels hold them, and their stable sort on several threads."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import radix
from napari_hws.core.threads import parallel, spans

#: One row for each edge: a key that orders as its weight does, then its two ends.
Edges = NDArray[np.uint32]

#: The edges that one task takes.
PORTION = 1 << 17


def new_edges(count: int) -> Edges:
    """Room for `count` edges."""
    return np.empty((count, 3), np.uint32)


def sort_edges(lists: Sequence[Edges]) -> Edges:
    """All the edges by rising key. Equal keys keep the order in which they are given."""
    pieces = [edges[span] for edges in lists for span in spans(len(edges), PORTION)]
    groups = [pieces[span] for span in _portions([len(piece) for piece in pieces])]
    counts = np.zeros((len(groups), radix.BUCKETS), np.int64)

    def count(group: int) -> None:
        for piece in groups[group]:
            radix.count_buckets(piece, counts[group])

    parallel(count, range(len(groups)))
    sizes = counts.sum(axis=0)
    bounds = np.concatenate([[0], sizes.cumsum()])
    cursors = bounds[:-1] + counts.cumsum(axis=0) - counts
    out = new_edges(bounds[-1])

    def fill(group: int) -> None:
        for piece in groups[group]:
            radix.fill_buckets(piece, cursors[group], out)

    def finish(buckets: slice) -> None:
        spare = new_edges(sizes[buckets].max())
        radix.sort_buckets(out, bounds[buckets.start : buckets.stop + 1], spare)

    parallel(fill, range(len(groups)))
    parallel(finish, _portions(sizes))
    return out


def _portions(sizes: Sequence[int] | NDArray[np.int64]) -> list[slice]:
    """Runs of consecutive items that hold about PORTION edges each."""
    ends = np.cumsum(sizes, dtype=np.int64)
    starts = np.flatnonzero(np.diff((ends - sizes) // PORTION, prepend=-1)).tolist()
    return [slice(*pair) for pair in zip(starts, [*starts[1:], len(ends)], strict=False)]
