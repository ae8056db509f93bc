"""The public call that links a movie's objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core import memory
from napari_hws.core.arrays import check_whole_numbers, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.threads import parallel
from napari_hws.core.tracks.frames import spots_of
from napari_hws.core.tracks.linking import link
from napari_hws.core.tracks.spots import Spots
from napari_hws.image.fusions import with_tracks
from napari_hws.image.picture import checked_spacing


class Tracks(NamedTuple):
    """A movie's `labels` with a number for each track, and each daughter's mother in `parents`."""

    labels: NDArray[Any]
    parents: dict[int, int]


def track_objects(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    spacing: float | Sequence[float] | None = None,
) -> Tracks:
    """Link the objects of a movie's time points, so that a number is one cell.

    A cell that divides ends, and its two daughters get new numbers. A cell may be missing from up
    to two time points. Two cells that were found as one for a while are split there, and the two
    pieces of a cell that was briefly found as two get one number. No other outline changes.

    Parameters
    ----------
    labels
        Time first, and then two or three axes of space. 0 is the background. The numbers need not
        agree between time points. A dask or Zarr array is read one time point at a time.
    image
        The movie, of the same shape and with any channels last. It tells neighbours apart by
        their brightness, and shows where two that were found as one meet.
    spacing
        The size of a pixel along each axis of space.

    Returns
    -------
    Tracks
        With ``labels``, as uint16 if the numbers fit, and the dict ``parents``.

    Examples
    --------
    >>> labels = np.zeros((2, 40, 60), int)
    >>> labels[0, 14:26, 24:36], labels[1, 16:24, 18:26], labels[1, 16:24, 34:42] = 7, 1, 2
    >>> hws.track_objects(labels).parents
    {2: 1, 3: 1}
    """
    movie, pixels = _by_time(labels, "labels"), None if image is None else _by_time(image, "image")
    shape = tuple(movie.shape)
    if len(shape) not in (3, 4) or 0 in shape:
        raise InputError(
            f"Labels to track have time first, then 2 or 3 axes of space, not the shape {shape}."
        )
    if pixels is not None and shape not in (tuple(pixels.shape), tuple(pixels.shape)[:-1]):
        raise InputError(
            f"The labels have the shape {shape}, but the image has {pixels.shape}. "
            "Time must come first, and any channels last."
        )
    if pixels is not None and 0 in pixels.shape:
        raise InputError(f"The image is empty: its shape is {pixels.shape}.")
    steps = checked_spacing(spacing, len(shape) - 1)
    memory.check_room(shape, 2 * int(np.prod(shape)))

    def measure(time: int) -> Spots:
        frame = numeric(movie[time], "labels")
        if frame.dtype == bool:
            raise InputError("The labels are true or false. Give each object a number first.")
        if frame.dtype.kind == "f":
            check_whole_numbers(frame, "labels")
        if frame.min() < 0:
            raise InputError(f"Time point {time} has a negative label. The background must be 0.")
        return spots_of(frame, steps, None if pixels is None else numeric(pixels[time], "image"))

    links = link(parallel(measure, range(shape[0])), shape[1:], steps)
    highest = max(numbers.max(initial=0) for numbers in links.numbers)
    out = np.empty(shape, np.promote_types(np.min_scalar_type(highest), np.uint16))

    def draw(time: int) -> None:
        frame, fused = np.asarray(movie[time]), links.fused.get(time, {})
        read = None if pixels is None else lambda box: np.asarray(pixels[time][box])
        out[time] = with_tracks(frame, links.numbers[time], fused, steps, read)

    parallel(draw, range(shape[0]))
    return Tracks(out, links.parents)


def _by_time(array: ArrayLike, name: str) -> Any:
    """An array that can be indexed by time. One that is lazy stays so."""
    return array if hasattr(array, "shape") else numeric(array, name)
