"""The pixels of each leaf, listed in leaf order so that a region's pixels are a range too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import painting as kernel
from napari_hws.core.arrays import Ints
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import Markers
from napari_hws.core.threads import in_strides


class LeafPixels:
    """An index from leaves to their pixels, to write labels without a pass over the image."""

    def __init__(self, tree: Hierarchy) -> None:
        leaves = tree.leaves.reshape(-1)
        self._starts = np.zeros(tree.n_leaves + 3, np.int32)
        np.cumsum(tree.areas, out=self._starts[2:])
        self._pixels = np.empty(leaves.size, np.int32)
        for span in in_strides(leaves.size):  # each cursor ends as the next leaf's start
            kernel.list_pixels(leaves, span.start, span.stop, self._starts[1:], self._pixels)

    def paint(self, ranges: Ints, labels: NDArray[Any]) -> tuple[int, int]:
        """Write labels from `ranges`, whose rows are first leaf, leaf after the last, and label.

        Returns the first and the last pixel written, as flat indices; for none, the size and -1.
        """
        return kernel.paint_ranges(self._starts, self._pixels, ranges, labels.reshape(-1))

    def paint_markers(self, leaves: Ints, markers: Markers, labels: NDArray[Any]) -> None:
        """Give the painted pixels of these leaves their own label."""
        kernel.paint_markers(self._starts, self._pixels, markers.flat, leaves, labels.reshape(-1))
