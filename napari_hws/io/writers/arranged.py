"""An array with its axes in a file's order, for writing it in parts."""

import numpy as np

from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box
from napari_hws.io.stored import Pixels


class Arranged:
    """Shows pixels that have the `axes` in the order of `letters`. New axes have length 1."""

    def __init__(self, pixels: Pixels, axes: str, letters: str) -> None:
        self._pixels, self.dtype = pixels, np.dtype(pixels.dtype)
        self._targets = list(range(len(axes)) if axes == letters else map(letters.find, axes))
        lengths = dict(zip(self._targets, pixels.shape, strict=True))
        self.shape = tuple(lengths.get(axis, 1) for axis in range(len(letters)))

    def __getitem__(self, box: Box) -> np.ndarray:
        part = np.asarray(self._pixels[self._own(box)])
        return part.transpose(np.argsort(self._targets)).reshape(shape_of(box))

    def touches(self, box: Box) -> bool:
        """Whether a box may hold anything but 0. Only lazy labels can rule that out."""
        touches = getattr(self._pixels, "touches", None)
        return touches is None or bool(touches(self._own(box)))

    def _own(self, box: Box) -> Box:
        return tuple(box[target] if target >= 0 else slice(0, 1) for target in self._targets)
