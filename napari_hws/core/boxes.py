"""Boxes: tuples of slices with explicit starts and stops, one for each axis."""

from collections.abc import Iterable

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box


def whole(shape: Iterable[int]) -> Box:
    return tuple(slice(0, size) for size in shape)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def union(first: Box | None, second: Box | None) -> Box | None:
    """The smallest box that holds both. None is an empty box."""
    if first is None or second is None:
        return first or second
    parts = zip(first, second, strict=True)
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in parts)


def overlap(first: Box, second: Box) -> Box | None:
    parts = zip(first, second, strict=True)
    box = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in parts)
    return box if all(part.start < part.stop for part in box) else None


def relative(box: Box, outer: Box) -> Box:
    """`box` as an index into an array that covers `outer`."""
    parts = zip(box, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in parts)


def absolute(box: Box, outer: Box) -> Box:
    """The inverse of `relative`."""
    parts = zip(box, outer, strict=True)
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in parts)


def bounding_box(mask: Bools) -> Box | None:
    """The smallest box that holds every true pixel."""
    box = []
    for _ in range(mask.ndim):
        hits = np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))
        if not len(hits):
            return None
        box.append(slice(int(hits[0]), int(hits[-1]) + 1))
        mask = np.asarray(mask[box[-1]].any(axis=0))
    return tuple(box)
