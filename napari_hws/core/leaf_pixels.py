"""The pixels of each leaf, listed in leaf order so that a region's pixels are a range too."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import painting as kernel
from napari_hws.core.arrays import Ints
from napari_hws.core.grid import Box
from napari_hws.core.hierarchy import Hierarchy
from napari_hws.core.markers import Markers
from napari_hws.core.threads import in_strides


class LeafPixels:
    """Reads markers and writes labels leaf by leaf."""

    def __init__(self, tree: Hierarchy) -> None:
        leaves = tree.leaves.reshape(-1)
        self._starts = np.zeros(tree.n_leaves + 3, np.int32)
        np.cumsum(tree.areas, out=self._starts[2:])
        self._pixels = np.empty(leaves.size, np.int32)
        for span in in_strides(leaves.size):  # each cursor ends as the next leaf's start
            kernel.list_pixels(leaves, span.start, span.stop, self._starts[1:], self._pixels)

    def owners(self, leaves: Ints, markers: Markers) -> Ints:
        """The marker on each of these leaves: 0 for none, and -1 for several."""
        out = np.empty_like(leaves)
        kernel.read_owners(self._starts, self._pixels, markers.flat, leaves, out)
        return out

    def paint(self, ranges: Ints, labels: NDArray[Any]) -> Box | None:
        """Fill rows of first leaf, leaf after the last, and label. Return a box around them."""
        first, last = kernel.paint_ranges(self._starts, self._pixels, ranges, labels.reshape(-1))
        if last < 0:
            return None
        row = math.prod(labels.shape[1:])
        return (slice(first // row, last // row + 1), *(slice(0, n) for n in labels.shape[1:]))

    def paint_markers(self, leaves: Ints, markers: Markers, labels: NDArray[Any]) -> None:
        """Give the painted pixels of these leaves their own label."""
        kernel.paint_markers(self._starts, self._pixels, markers.flat, leaves, labels.reshape(-1))
