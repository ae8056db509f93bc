"""The catchment basins and the minimum spanning forest that all hierarchies start from.

The flattened image is cut into bands that are spanned independently, in cache. Edges between
bands are all kept; those that close a cycle drop out when a hierarchy merges along them.
Bands depend on the shape alone, so ties are settled alike on any number of threads.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_hws._kernels import forest as kernel
from napari_hws._kernels import ranges
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.grid import flat_offset
from napari_hws.core.hierarchies.sorting import Edges, EdgeStore, Queue
from napari_hws.core.threads import parallel, spans
from napari_hws.core.weights import EdgeWeights

#: A band has 2**n pixels with n in this range, and at least BAND_DEPTH rows or slices if it can.
BAND_BITS = (16, 21)
BAND_DEPTH = 16


class Scratch(threading.local):
    """Work space that each thread reuses from one band to the next."""

    def __init__(self) -> None:
        self._spaces: dict[str, NDArray] = {}

    def get(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
        """An array in the calling thread's space of that name."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._spaces or len(self._spaces[name]) < size:
            self._spaces[name] = np.empty(size, np.uint8)
        return self._spaces[name][:size].view(dtype).reshape(shape)


#: The space for the smallest bands outlasts a build, a tenth of which would go to new memory.
_KEPT = Scratch()


@dataclass(frozen=True)
class Band:
    """A run of pixels, the number of basins before it, and each own basin's lowest weight."""

    pixels: slice
    base: int
    bottoms: Floats


class Forest:
    """The spanning forest of a weighted grid.

    The flat array `labels` holds each pixel's basin within its band, or -1 outside the mask.
    `n_basins` counts those that a plateau or the end of a band splits off too. `saddles` has
    each band's edges between basins, which together hold a minimum spanning forest.
    A forest for `single_use` gives up its arrays to the first hierarchy that is built on it, and
    then `is_used_up`.
    """

    def __init__(self, weights: EdgeWeights, single_use: bool = False) -> None:
        self._single_use, self.is_used_up = single_use, False
        self.values = weights.values.reshape(len(weights.offsets), -1)
        self.inside = None if weights.mask is None else weights.mask.reshape(-1).view(np.uint8)
        offsets = [flat_offset(offset, weights.shape) for offset in weights.offsets]
        pairs = sorted(enumerate(offsets), key=lambda pair: -pair[1])
        self.directions = np.array([pair for pair in pairs if pair[1]], np.int32).reshape(-1, 2)

        size, self._reach = self.values.shape[1], max(offsets)
        band_bits = int(np.clip((BAND_DEPTH * self._reach - 1).bit_length(), *BAND_BITS))
        self.band_size = min(1 << band_bits, size)
        self.labels: Ints = np.empty(size, np.int32)
        runs, scratch, store = spans(size, self.band_size), self.scratch(), EdgeStore(size)
        spanned = parallel(lambda pixels: self._span(pixels, scratch, store), runs)
        bases = np.cumsum([0, *(len(bottoms) for bottoms, _ in spanned)], dtype=np.int32)
        self.n_basins = int(bases[-1])
        self.bands = [Band(run, int(bases[i]), spanned[i][0]) for i, run in enumerate(runs)]
        self.saddles = [saddles for _, saddles in spanned]

        def name(index: int) -> None:
            if len(saddles := self.saddles[index]):
                kernel.name_saddles(saddles, bases[index], self.labels, bases, band_bits)

        parallel(name, range(len(runs)))

    def scratch(self) -> Scratch:
        """Work space for one pass over the bands."""
        is_small = self.band_size <= 1 << BAND_BITS[0] and len(self.directions) <= 2
        return _KEPT if is_small else Scratch()

    def _span(self, pixels: slice, scratch: Scratch, store: EdgeStore) -> tuple[Floats, Edges]:
        size, degree = self.band_size, len(self.directions)
        labels, start = self.labels[pixels], pixels.start
        work = scratch.get("work", (3, size), np.int32)
        bottoms = scratch.get("bottoms", (size,), np.float32)
        n_basins = kernel.label_basins(
            self.values, self.directions, self.inside, start, labels, bottoms, work
        )
        crossings = scratch.get("crossings", (size * degree + 1,), np.float32)
        links = scratch.get("links", (size * degree + 1, 4), np.uint32)
        best = scratch.get("best", (size,), np.uint64)
        out = scratch.get("out", (size + degree * min(self._reach, size) + 1, 3), np.uint32)
        n_saddles = kernel.span_basins(
            self.values, self.directions, start, labels, n_basins, crossings, links, best, work, out
        )
        return bottoms[:n_basins].copy(), store.copy(out[:n_saddles])

    @property
    def floor(self) -> float:
        """The lowest weight, or 0 if that is lower."""
        return min(float(band.bottoms.min(initial=0)) for band in self.bands)

    def queue(
        self, before: Sequence[Edges] = (), after: Sequence[Edges] = (), floor: float = 0.0
    ) -> Queue:
        """The saddles in a queue, with pixels that come `before` or `after` them at a tie."""
        queue = Queue([*before, *self.saddles, *after], floor)
        if self._single_use:
            self.is_used_up = True
            del self.saddles
        return queue

    def descents(self, above: float = -np.inf) -> list[Edges]:
        """The edges `above` a weight that join each pixel but a basin's first to that basin."""
        scratch, store = self.scratch(), EdgeStore(len(self.labels))

        def descend(band: Band) -> Edges:
            work = scratch.get("work", (3, self.band_size), np.int32)
            out = scratch.get("out", (self.band_size, 3), np.uint32)
            start, labels = band.pixels.start, self.labels[band.pixels]
            count = kernel.list_descents(
                self.values, self.directions, start, labels, band.base, above, work, out
            )
            return store.copy(out[:count])

        return parallel(descend, self.bands)

    def reconstruct(self, table: Ints) -> Ints:
        """A flat image with each basin's entry of `table` on its pixels, and 0 outside the mask."""
        out = self.labels if self._single_use else np.empty_like(self.labels)
        self.is_used_up = self._single_use

        def look_up(band: Band) -> None:
            ranges.look_up(table[band.base :], self.labels[band.pixels], out[band.pixels])

        parallel(look_up, self.bands)
        return out

    def least(self, image: Ints) -> Ints:
        """The least value in each basin of a flat image."""

        def reduce(band: Band) -> Ints:
            found = np.full(len(band.bottoms) + 1, np.iinfo(np.int32).max, np.int32)
            np.minimum.at(found, self.labels[band.pixels], image[band.pixels])
            return found[:-1]

        return np.concatenate(parallel(reduce, self.bands))

    def areas(self) -> Ints:
        """The number of pixels in each basin."""

        def count(band: Band) -> Ints:
            return np.bincount(self.labels[band.pixels] + 1)[1:].astype(np.int32)

        return np.concatenate(parallel(count, self.bands))
