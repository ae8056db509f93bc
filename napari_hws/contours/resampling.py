"""Resize an array with any number of axes, a box at a time. The boxes join without a seam."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from napari_hws.contours.resizing import CUBIC, GAUSSIAN, Resizer
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box

#: The most values of the source that are read at once.
MAX_READ = 2**23
#: The least sigma, in pixels, of a Gaussian that interpolates.
MIN_SIGMA = 0.5


@dataclass(frozen=True)
class Resampling:
    """From one shape to another without aliasing: bicubic, or by a Gaussian that also smooths.

    Both shapes cover the same space. `sigmas` are in old pixels, with 0 for bicubic.
    """

    old: tuple[int, ...]
    new: tuple[int, ...]
    sigmas: tuple[float, ...] | None = None

    def source(self, box: Box) -> Box:
        """The old pixels on which a box of new ones depends."""
        return tuple(
            one.source if one else part for one, part in zip(self._resizers(box), box, strict=True)
        )

    def apply(self, values: Floats, box: Box) -> Floats:
        """A box of the result, from the `values` in its source. More axes may come before those."""
        resizers = self._resizers(box)
        for axis in sorted(range(len(box)), key=lambda axis: self.new[axis] / self.old[axis]):
            if resizer := resizers[axis]:
                values = resizer.along(values, axis - len(box))
        return values

    def read(self, array: Any, box: Box) -> Floats:
        """As `apply`, from the whole array, which may be lazy."""
        source = self.source(box)
        # If that is too much to read, the box is halved along the source's longest side.
        axis = int(np.where(np.greater(shape_of(box), 1), shape_of(source), 0).argmax())
        start, stop = box[axis].start, box[axis].stop
        if math.prod(shape_of(source)) <= MAX_READ or stop - start == 1:
            return self.apply(array[..., *source], box)
        halves = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
        parts = [self.read(array, (*box[:axis], half, *box[axis + 1 :])) for half in halves]
        return np.concatenate(parts, axis - len(box))

    def _resizers(self, box: Box) -> list[Resizer | None]:
        axes = zip(self.old, self.new, self.sigmas or [0] * len(box), box, strict=True)
        return [
            _resizer(old, new, sigma, range(part.start, part.stop))
            for old, new, sigma, part in axes
        ]


@lru_cache(64)
def _resizer(old: int, new: int, sigma: float, span: range) -> Resizer | None:
    """The resizer of one axis, or None if that axis does not change."""
    if old == new and GAUSSIAN.reach * sigma <= 1:
        return None
    if sigma and old != new:
        sigma = max(sigma, MIN_SIGMA)
    return Resizer(old, new, GAUSSIAN if sigma else CUBIC, sigma, span)
