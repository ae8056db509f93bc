"""Lists of edges as the kernels hold them, and their stable sort on several threads."""

import bisect
import threading
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws._kernels import radix
from napari_hws.core.arrays import Floats
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import STRIDE, ahead, parallel, spans

#: One row for each edge: a key that orders as its weight does, then its two ends. A second end
#: that is negative as an int32 is no node, but one pixel that joins the first.
Edges = NDArray[np.uint32]

#: The number of edges that one task takes.
PORTION = 1 << 17
_SIGN = np.int32(-(1 << 31))


def portion_of(count: int) -> int:
    """The edges in a task of a pipeline. A short list has several too, which overlap."""
    return min(max(count // 3, PORTION >> 3), PORTION)


def new_edges(count: int) -> Edges:
    """Room for `count` edges."""
    return np.empty((count, 3), np.uint32)


class EdgeStore:
    """Packs the short lists that threads make into a few large arrays, which get huge pages."""

    def __init__(self, n_pixels: int) -> None:
        self._size, self._free, self._lock = min(n_pixels, STRIDE), new_edges(0), threading.Lock()

    def copy(self, edges: Edges) -> Edges:
        """A copy of the edges."""
        with self._lock:
            if len(edges) > len(self._free):
                self._free = new_edges(max(len(edges), self._size))
            room, self._free = self._free[: len(edges)], self._free[len(edges) :]
        room[...] = edges
        return room


def keys_of(weights: ArrayLike) -> NDArray[np.uint32]:
    """The keys of many weights, once they are rounded to float32. `radix.key_of` takes one."""
    bits = (np.asarray(weights, np.float32) + np.float32(0)).view(np.int32)
    return (bits ^ (bits >> 31 | _SIGN)).view(np.uint32)


def weights_of(keys: NDArray[np.integer]) -> Floats:
    """The inverse of `keys_of`."""
    bits = keys.astype(np.uint32).view(np.int32)
    return (bits ^ (~bits >> 31 | _SIGN)).view(np.float32)


class Queue:
    """Edges by rising key. Equal keys keep the order in which they are given.

    The edges are put into buckets at once. All but the first are sorted while the caller, whose
    work is serial, goes through the earlier ones. `floor` is the level of the finest regions,
    unless an edge lies below it. The `n_flat` edges at the floor are in place from the start.
    """

    def __init__(self, lists: Sequence[Edges], floor: float = 0.0) -> None:
        self.edges, self._bounds = _deal(lists)
        first, *self._later = _portions(np.diff(self._bounds), portion_of(len(self.edges)))
        self._sorted = self._finish(first)
        self.floor = min(floor, radix.weight_of(self.edges[0, 0])) if len(self.edges) else floor
        self.n_flat = bisect.bisect_right(self.edges[:, 0], radix.key_of(self.floor))

    def stretches(self, start: int = 0) -> Iterator[slice]:
        """Slices of the edges from `start` on, each sorted when it comes. Call this once."""
        for stop in chain([self._sorted], ahead(self._finish, self._later)):
            for span in spans(stop - start):
                checkpoint(fraction=(start + span.start) / len(self.edges))
                yield slice(start + span.start, start + span.stop)
            start = stop

    def in_order(self) -> Edges:
        """All the edges, sorted. Call this in place of `stretches`."""
        list(self.stretches())
        return self.edges

    def _finish(self, buckets: slice) -> int:
        bounds = self._bounds[buckets.start : buckets.stop + 1]
        radix.sort_buckets(self.edges, bounds, new_edges(np.diff(bounds).max()))
        return int(bounds[-1])


def _deal(lists: Sequence[Edges]) -> tuple[Edges, NDArray[np.int64]]:
    """The edges grouped by the top bits of their key, and where each such bucket starts."""
    pieces = [edges[span] for edges in lists for span in spans(len(edges), PORTION)]
    groups = [pieces[span] for span in _portions([len(piece) for piece in pieces])]
    counts = np.zeros((len(groups), radix.BUCKETS), np.int64)

    def count(group: int) -> None:
        for piece in groups[group]:
            radix.count_buckets(piece, counts[group])

    parallel(count, range(len(groups)))
    bounds = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    cursors = bounds[:-1] + counts.cumsum(axis=0) - counts
    out = new_edges(bounds[-1])

    def fill(group: int) -> None:
        for piece in groups[group]:
            radix.fill_buckets(piece, cursors[group], out)

    parallel(fill, range(len(groups)))
    return out, bounds


def _portions(sizes: Sequence[int] | NDArray[np.int64], portion: int = PORTION) -> list[slice]:
    """Runs of consecutive items that hold about a portion of edges each."""
    ends = np.cumsum(sizes, dtype=np.int64)
    starts = np.flatnonzero(np.diff((ends - sizes) // portion, prepend=-1)).tolist()
    return [slice(*pair) for pair in zip(starts, [*starts[1:], len(ends)], strict=False)]
