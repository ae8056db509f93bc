"""The frame of the image as a background marker."""

from typing import Literal

import numpy as np

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.hierarchy import Hierarchy
from napari_hws.core.markers import Markers, Pixels

FrameMode = bool | Literal["auto"]


class Frame:
    """The leaves that the frame marks as background."""

    def __init__(self, tree: Hierarchy) -> None:
        self._tree = tree
        inside = np.ones(tree.shape, bool)
        inside[tuple(slice(1, -1) if n > 1 else slice(None) for n in tree.shape)] = False
        self._pixels = np.flatnonzero(inside & (tree.leaves > 0))

    def leaves(self, mode: FrameMode, markers: Markers, changed: Pixels) -> Ints:
        """The sorted leaves that count as background."""
        if not mode or (mode == "auto" and len(markers.objects) != 1):
            return np.empty(0, np.int32)
        return distinct(
            self._tree.leaves.reshape(-1)[self._pixels[markers.flat[self._pixels] == 0]]
        )
