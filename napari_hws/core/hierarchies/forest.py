"""The catchment basins and the minimum spanning forest that all hierarchies start from.

The flattened image is cut into bands that are spanned independently, in cache. Edges between
bands are all kept; those that close a cycle drop out when a hierarchy merges along them.
Bands depend on the shape alone, so ties are settled alike on any number of threads.
"""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_hws._kernels import forest as kernel
from napari_hws._kernels import ranges
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.grid import flat_offset
from napari_hws.core.hierarchies.sorting import Edges, new_edges
from napari_hws.core.threads import parallel, spans
from napari_hws.core.weights import EdgeWeights

#: A band has 2**n pixels with n in this range, and at least BAND_DEPTH rows or slices if it can.
BAND_BITS = (16, 21)
BAND_DEPTH = 16


class Scratch(threading.local):
    """Work space that each thread reuses from one band to the next."""

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray] = {}

    def get(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
        """The calling thread's array of that name. Its shape is fixed by the first call."""
        if name not in self._arrays:
            self._arrays[name] = np.empty(shape, dtype)
        return self._arrays[name]


@dataclass(frozen=True)
class Band:
    """A run of pixels, the lowest weight of each of its basins, and the saddles that it owns."""

    pixels: slice
    bottoms: Floats
    saddles: Edges


class Forest:
    """The spanning forest of a weighted grid.

    The flat array `labels` holds each pixel's basin within its band, or -1 outside the mask.
    `bases` holds the number of basins before each band, and at the end their total.
    """

    def __init__(self, weights: EdgeWeights) -> None:
        self.values = weights.values.reshape(len(weights.offsets), -1)
        self.inside = None if weights.mask is None else weights.mask.reshape(-1).view(np.uint8)
        offsets = [flat_offset(offset, weights.shape) for offset in weights.offsets]
        pairs = sorted(enumerate(offsets), key=lambda pair: -pair[1])
        self.directions = np.array([pair for pair in pairs if pair[1]], np.int32).reshape(-1, 2)

        size, self._reach = self.values.shape[1], max(offsets)
        self.band_bits = int(np.clip((BAND_DEPTH * self._reach - 1).bit_length(), *BAND_BITS))
        self.band_size = min(1 << self.band_bits, size)
        self.labels: Ints = np.empty(size, np.int32)
        scratch = Scratch()
        self.bands = parallel(lambda span: self._span(span, scratch), spans(size, self.band_size))
        self.bases = np.cumsum([0, *(len(band.bottoms) for band in self.bands)], dtype=np.int32)

    def _span(self, pixels: slice, scratch: Scratch) -> Band:
        size, degree = self.band_size, len(self.directions)
        labels, start = self.labels[pixels], pixels.start
        pairs = scratch.get("pairs", (2, size), np.int32)
        bottoms = scratch.get("bottoms", (size,), np.float32)
        n_basins = kernel.label_basins(
            self.values, self.directions, self.inside, start, labels, bottoms, pairs
        )
        links = scratch.get("links", (size * degree + 1, 4), np.uint32)
        best = scratch.get("best", (size,), np.uint64)
        out = scratch.get("out", (size + degree * min(self._reach, size) + 1, 3), np.uint32)
        n_saddles = kernel.span_basins(
            self.values, self.directions, start, labels, n_basins, links, best, pairs, out
        )
        return Band(pixels, bottoms[:n_basins].copy(), out[:n_saddles].copy())

    @property
    def n_basins(self) -> int:
        """The number of basins, counting those that a plateau or the end of a band splits off."""
        return int(self.bases[-1])

    def pixel_edges(self) -> list[Edges]:
        """Edges between pixels that hold a minimum spanning forest."""
        room, scratch = new_edges(len(self.labels)), Scratch()

        def descents(band: Band) -> Edges:
            out, pairs = room[band.pixels], scratch.get("pairs", (2, self.band_size), np.int32)
            count = kernel.list_descents(
                self.values, self.directions, band.pixels.start, len(out), pairs, out
            )
            return out[:count]

        return [*parallel(descents, self.bands), *(band.saddles for band in self.bands)]

    def reconstruct(self, table: Ints) -> Ints:
        """A flat image with each basin's entry of `table` on its pixels, and 0 outside the mask."""
        out = np.empty_like(self.labels)

        def look_up(index: int) -> None:
            pixels = self.bands[index].pixels
            ranges.look_up(table[self.bases[index] :], self.labels[pixels], out[pixels])

        parallel(look_up, range(len(self.bands)))
        return out

    def areas(self) -> Ints:
        """The number of pixels in each basin."""

        def count(band: Band) -> Ints:
            return np.bincount(self.labels[band.pixels] + 1)[1:].astype(np.int32)

        return np.concatenate(parallel(count, self.bands))
