"""A private copy of the markers, to find the pixels that a stroke changed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Bools, numeric
from napari_hws.core.errors import InputError

UNMARKED, BACKGROUND, FIRST_OBJECT = 0, 1, 2
LAST_OBJECT = (1 << 31) - 1
#: The label of a region that holds more than one marker.
SEVERAL = -1

FlatIndices = NDArray[np.intp]


class Markers:
    """The markers inside the mask: 0 unmarked, 1 background, 2 and up objects.

    `array` has the narrowest unsigned type that has held them all, and `counts` the number of
    pixels with each marker. `replaced` holds the old values of the pixels that last changed.
    """

    def __init__(self, shape: tuple[int, ...], mask: Bools | None) -> None:
        self.array: NDArray[Any] = np.zeros(shape, np.uint8)
        self.counts: Counter[int] = Counter()
        self.replaced = self.flat[:0]
        self._mask = mask

    @property
    def flat(self) -> NDArray[Any]:
        """A flat view of the array."""
        return self.array.reshape(-1)

    @property
    def objects(self) -> list[int]:
        """The numbers of the painted objects, in order."""
        return sorted(marker for marker in self.counts if marker >= FIRST_OBJECT)

    def update(self, markers: ArrayLike, box: Sequence[slice] | None = None) -> FlatIndices:
        """Copy the markers within `box`, and return the flat indices of those that changed."""
        shape = self.array.shape
        window = _window(box, shape)
        given = numeric(markers, "markers", shape)[window]
        differs = given != self.array[window]
        if self._mask is not None:
            differs &= self._mask[window]
        local = np.unravel_index(np.flatnonzero(differs), differs.shape)
        values = given[local]
        if not len(values):
            self.replaced = self.flat[:0]
            return np.empty(0, np.intp)
        added = _tally(values)
        self.array = self.array.astype(
            np.promote_types(self.array.dtype, np.min_scalar_type(max(added))), copy=False
        )
        pixels = np.ravel_multi_index(
            tuple(index + part.start for index, part in zip(local, window, strict=True)), shape
        )
        self.replaced = self.flat[pixels]
        self.counts = self.counts + added - _tally(self.replaced)
        del self.counts[UNMARKED]
        self.flat[pixels] = values
        return pixels


def _window(box: Sequence[slice] | None, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The box with a start and a stop on every axis."""
    parts = [] if box is None else [box] if isinstance(box, slice) else list(box)
    if len(parts) > len(shape) or not all(
        isinstance(part, slice) and part.step in (None, 1) for part in parts
    ):
        raise InputError(f"The box must be one plain slice for each of {len(shape)} axes: {box}.")
    parts += [slice(None)] * (len(shape) - len(parts))
    return tuple(slice(*part.indices(size)[:2]) for part, size in zip(parts, shape, strict=True))


def _tally(values: NDArray[Any]) -> Counter[int]:
    if values.min() == values.max():  # a stroke or a fill: no need to sort
        distinct, counts = values[:1], np.array([len(values)])
    else:
        distinct, counts = np.unique(values, return_counts=True)
    for value in distinct.tolist():
        if not (0 <= value <= LAST_OBJECT and value == int(value)):
            raise InputError(
                f"Markers are whole numbers from 0 to {LAST_OBJECT} (0 unmarked, 1 background, "
                f"2 and up objects), but one is {value}."
            )
    return Counter(dict(zip(map(int, distinct.tolist()), counts.tolist(), strict=True)))
