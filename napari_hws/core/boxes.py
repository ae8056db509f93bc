"""Boxes: tuples of slices with explicit starts and stops, one for each axis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box

#: Up to this many labels, one pass over the array for each label is quicker than `find_objects`.
_FEW_LABELS = 4


def whole(shape: Iterable[int]) -> Box:
    """The box that covers an array of this shape."""
    return tuple(slice(0, size) for size in shape)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple([part.stop - part.start for part in box])


def size_of(box: Box) -> int:
    return prod(shape_of(box))


def union(first: Box | None, second: Box | None) -> Box | None:
    """The smallest box that holds both. None is an empty box."""
    if first is None or second is None:
        return first or second
    parts = zip(first, second, strict=True)
    return tuple([slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in parts])


def overlap(first: Box, second: Box) -> Box | None:
    """The intersection of two boxes, or None if it is empty."""
    box = []
    for a, b in zip(first, second, strict=True):
        if (start := max(a.start, b.start)) >= (stop := min(a.stop, b.stop)):
            return None
        box.append(slice(start, stop))
    return tuple(box)


def relative(box: Box, outer: Box) -> Box:
    """`box` as an index into an array that covers `outer`."""
    parts = zip(box, outer, strict=True)
    return tuple([slice(a.start - b.start, a.stop - b.start) for a, b in parts])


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


def grown(box: Box, margin: int | Sequence[int], limit: Box | Sequence[int]) -> Box:
    """A box with a margin, or one for each axis, as far as it fits in a shape or another box."""
    margins = [margin] * len(box) if isinstance(margin, int) else margin
    limits = (end if isinstance(end, slice) else slice(0, end) for end in limit)
    return tuple(
        slice(max(part.start - more, end.start), min(part.stop + more, end.stop))
        for part, more, end in zip(box, margins, limits, strict=True)
    )


def even_sides(shape: Sequence[int], n_pixels: int, multiple: int = 1) -> tuple[int, ...]:
    """The sides of equal, nearly cubic tiles of about `n_pixels` that cover a shape."""
    sides, room = list(shape), float(n_pixels)
    for done, axis in enumerate(sorted(range(len(shape)), key=shape.__getitem__)):
        count = ceil(shape[axis] / max(1, room ** (1 / (len(shape) - done))) - 0.25) or 1
        sides[axis] = ceil(shape[axis] / count / multiple) * multiple
        room /= shape[axis] / count
    return tuple(sides)


def tiled(box: Box, sides: Sequence[int]) -> list[Box]:
    """Cut a box into tiles with these sides. The last along an axis may be shorter."""
    along = (
        [slice(at, min(at + side, part.stop)) for at in range(part.start, part.stop, side)]
        for part, side in zip(box, sides, strict=True)
    )
    return list(product(*along))


def covering(box: Box, grid: Sequence[int], other: Sequence[int]) -> Box:
    """The smallest box on another grid that covers a box. Both grids cover the same area."""
    axes = zip(box, grid, other, strict=True)
    return tuple(slice(a.start * new // old, -(-a.stop * new // old)) for a, old, new in axes)


def centres(box: Box, grid: Sequence[int], other: Sequence[int]) -> list[np.ndarray]:
    """For each axis, the pixels of another grid under the centres of those in the box."""
    axes = zip(box, grid, other, strict=True)
    return [
        np.arange((2 * part.start + 1) * new, (2 * part.stop + 1) * new, 2 * new) // (2 * old)
        for part, old, new in axes
    ]


def picked(read: Callable[[Box], Any], box: Box, grid: Sequence[int], own: Sequence[int]) -> Any:
    """The pixels under the centres of those in a box. `read` gives a box of their `own` grid."""
    if grid == own:
        return read(box)
    picks = centres(box, grid, own)
    part = read(tuple(slice(int(one[0]), int(one[-1]) + 1) for one in picks))
    return part[np.ix_(*(one - one[0] for one in picks))]


def tiles(box: Box, n_pixels: float) -> list[Box]:
    """Cut a box into equal tiles of about `n_pixels`."""
    return tiled(box, even_sides(shape_of(box), ceil(n_pixels)))


def placed(mask: Bools | np.bool_, own: Box, box: Box) -> Bools:
    """Copy a mask that covers its `own` box into an array that covers a larger `box`."""
    result = np.zeros(shape_of(box), bool)
    result[relative(own, box)] = mask
    return result


def split_labels(
    labels: np.ndarray, box: Box, numbers: list[int] | None = None
) -> Iterator[tuple[int, Box, Bools]]:
    """The number, box and mask of each label above 0, in an array that covers `box`.

    `numbers` is sorted and holds all labels that may occur.
    """
    if numbers is None:
        numbers = np.unique(labels[labels > 0]).tolist()
    boxes: Any = (bounding_box(labels == number) for number in numbers)
    if len(numbers) > _FEW_LABELS:
        from scipy.ndimage import find_objects  # it takes long to import

        if numbers[-1] < 2**16:  # find_objects makes a list as long as the highest number
            found = find_objects(labels, numbers[-1])
            boxes = (found[number - 1] for number in numbers)
        else:
            boxes = find_objects(np.searchsorted([0, *numbers], labels), len(numbers))
    for number, own in zip(numbers, boxes, strict=True):
        if own is not None:
            yield number, absolute(own, box), labels[own] == number


def by_tile(along: Sequence[np.ndarray], pixels: int) -> Iterator[tuple[Box, Any]]:
    """Group coordinates, with an array for each axis, so that no box exceeds about `pixels`.

    Each group is its box and an index into the arrays.
    """

    def around(chosen: Any) -> Box:
        return tuple(slice(int(one[chosen].min()), int(one[chosen].max()) + 1) for one in along)

    if along[0].size and size_of(box := around(...)) <= pixels:
        yield box, ...
    elif along[0].size:
        side = int(pixels ** (1 / len(along)))
        cells = np.ravel_multi_index([a // side for a in along], [a.stop // side + 1 for a in box])
        for cell in np.unique(cells):
            yield around(chosen := cells == cell), chosen
