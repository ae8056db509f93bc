"""Resize an array with any number of axes, a box at a time. The boxes join without a seam."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from napari_hws._kernels import resampling as kernel
from napari_hws.contours.resizing import CUBIC
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box

#: At most so many values of the source are read at once.
MAX_READ = 2**23
#: A Gaussian ends at this many sigmas. If it interpolates, its sigma is at least so many pixels.
REACH, LEAST_SIGMA = 3, 0.5


class _Mix(NamedTuple):
    """A sparse matrix from the old pixels in `source` to some new ones."""

    source: slice
    rows: Any
    columns: Any
    shares: Any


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
            mix.source if mix else part for mix, part in zip(self._mixes(box), box, strict=True)
        )

    def apply(self, values: Floats, box: Box) -> Floats:
        """A box of the result, from the `values` in its source. More axes may come before those."""
        mixes = self._mixes(box)
        for axis in sorted(range(len(box)), key=lambda axis: self.new[axis] / self.old[axis]):
            if mix := mixes[axis]:
                weights = np.zeros(shape_of((box[axis], mix.source)), np.float32)
                weights[mix.rows, mix.columns] = mix.shares
                values = _mixed(values, axis - len(box), weights)
        return values

    def read(self, array: Any, box: Box) -> Floats:
        """As `apply`, from the whole array, which may be lazy."""
        source = self.source(box)
        axis = max(range(len(box)), key=lambda a: (shape_of(box)[a] > 1) * shape_of(source)[a])
        start, stop = box[axis].start, box[axis].stop
        if math.prod(shape_of(source)) <= MAX_READ or stop - start == 1:
            return self.apply(array[..., *source], box)
        halves = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
        parts = [self.read(array, (*box[:axis], half, *box[axis + 1 :])) for half in halves]
        return np.concatenate(parts, axis - len(box))

    def _mixes(self, box: Box) -> list[_Mix | None]:
        axes = zip(self.old, self.new, self.sigmas or [0] * len(box), box, strict=True)
        return [_mix(old, new, sigma, part.start, part.stop) for old, new, sigma, part in axes]


@lru_cache(64)
def _mix(old: int, new: int, sigma: float, start: int, stop: int) -> _Mix | None:
    """How the new pixels from `start` to `stop` are made. None if they are the old ones."""
    if old == new and REACH * sigma < 1:
        return None
    if sigma:
        sigma = min(sigma if old == new else max(sigma, LEAST_SIGMA), old)
    width = sigma or max(old / new, 1)
    reach = width * (REACH if sigma else 2)
    centres = (np.arange(start, stop)[:, None] + 0.5) * old / new - 0.5
    taps = np.ceil(centres - reach).astype(int) + np.arange(int(2 * reach) + 1)
    away = np.abs(taps - centres) / width
    if sigma:
        shares = np.exp(-0.5 * away**2) * (away <= REACH)
    else:
        shares = CUBIC.weigh(np.minimum(away, CUBIC.reach))
    shares *= (taps >= 0) & (taps < old)
    shares /= shares.sum(axis=1, keepdims=True)
    rows, used = np.nonzero(shares)
    columns = taps[rows, used]
    source = slice(int(columns.min()), int(columns.max()) + 1)
    return _Mix(source, rows, columns - source.start, shares[rows, used])


def _mixed(values: Floats, axis: int, weights: Floats) -> Floats:
    """The product of a matrix with an axis, which is counted from the end."""
    if axis == -1:  # the kernel is quick along rows
        return _mixed(values.swapaxes(-1, -2), -2, weights).swapaxes(-1, -2)
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    planes = np.ascontiguousarray(values, np.float32).reshape(
        -1, weights.shape[1], math.prod(after)
    )
    out = np.zeros((len(planes), len(weights), planes.shape[2]), np.float32)
    kernel.mix_rows(weights, planes, out)
    return out.reshape(*before, len(weights), *after)
