"""What the formats share: objects on their way out and in, and outlines to and from pixels.

In all of them a pixel's corners have whole coordinates, and an outline holds the pixels whose
centres lie inside it.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box, relative, shape_of, size_of, union
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.memory import check_room

#: There is always room for a mask of so many pixels.
_SMALL = 2**20

Plane = tuple[Box, Bools]


class Identity(NamedTuple):
    """Which object a shape belongs to. Another program's file may leave any of this unsaid."""

    number: int | None = None
    name: str = ""
    class_name: str = ""
    colour: str | None = None  # of its class
    set_name: str = ""

    @classmethod
    def stated(cls, notes: Mapping[str, Any], *more: Any) -> "Identity":
        """From the `notes` of our own export, if there are any, and the name, class and colour."""
        number, name, class_name, colour = str(notes.get("number")), *more
        texts = (str(one or "").strip() for one in (name, class_name, notes.get("set")))
        name, class_name, set_name = texts
        return cls(int(number) if number.isdecimal() else None, name, class_name, colour, set_name)

    @property
    def notes(self) -> dict[str, Any]:
        """What the formats have no field for."""
        return {"number": self.number} | ({"set": self.set_name} if self.set_name else {})


class Region(NamedTuple):
    """An object to write, at one time point and at any resolution."""

    edges: list[np.ndarray]  # for each axis, where the mask's pixels start and end in the image
    mask: Bools
    frame: int | None
    identity: Identity
    class_number: int  # 0 is none

    def slices(self) -> Iterator[tuple[int | None, Bools]]:
        """Each slice of the image in which it has pixels, with its mask. A plane's is None."""
        *depths, _, _ = self.edges
        for index, plane in enumerate(self.mask if depths else [self.mask]):
            if plane.any():
                along = range(*depths[0][index : index + 2]) if depths else [None]
                yield from ((z, plane) for z in along)

    def rings(self, plane: Bools, corner: Sequence[int] = (0, 0)) -> list[np.ndarray]:
        """The corners, as x and y, of each outline of a slice, or of its part from a `corner` on.

        Holes have their own, and no outline of a piece that is joined by sides touches itself.
        """
        from skimage.measure import find_contours

        rows, columns, rings = self.edges[-2][corner[0] :], self.edges[-1][corner[1] :], []
        for contour in find_contours(np.pad(plane, 1), 0.5, fully_connected="high"):
            # Its points are the middles of the pixels' edges, and it cuts each corner.
            here, then = contour[:-1], contour[1:]
            y, x = np.where(here % 1 != 0, here, then)[(here != then).all(axis=1)].astype(int).T
            rings.append(np.column_stack([columns[x], rows[y]]))
        return rings


class Canvas(NamedTuple):
    """The image that shapes lie on. `shape` is that of one plane."""

    shape: tuple[int, ...]
    n_frames: int
    n_slices: int
    n_channels: int  # the colours of RGB count as one
    title: str = ""  # the path of its file, with any series

    def filled(self, polygons: Sequence[Sequence[Any]]) -> Plane | None:
        """The pixels of some polygons, if any. Each is a list of rings of x and y, with holes."""
        parts = list(filter(None, (self._inside(rings) for rings in polygons if len(rings))))
        if not parts:
            return None
        around, mask = parts[0]
        if len(parts) > 1:
            around = reduce(lambda both, part: union(both, part[0]) or both, parts, around)
            _check_size(around)
            mask = np.zeros(shape_of(around), bool)
            for box, part in parts:
                mask[relative(box, around)] |= part
        return around, mask

    def _inside(self, polygon: Sequence[Any]) -> Plane | None:
        """The pixels that have an odd number of the rings' sides to their left."""
        rings = [np.array(ring, float)[:, 1::-1] for ring in polygon]
        starts, ends = np.vstack(rings), np.vstack([np.roll(ring, -1, 0) for ring in rings])
        if not np.isfinite(starts).all():
            raise ValueError("a coordinate is no number")
        is_outside = (starts.max(0) < 0) | (starts.min(0) > self.shape)
        if (is_outside | (np.abs(starts / self.shape - 0.5).max(0) > 1)).any():  # or far beyond it
            y, x = starts[np.abs(starts / self.shape - 0.5).max(axis=1).argmax()]
            raise Misfit(f"a shape reaches x = {x:g}, y = {y:g}", self)
        first, last = (np.ceil(one - 0.5).clip(0, self.shape).astype(int) for one in (starts, ends))
        box = tuple(map(slice, first.min(0).tolist(), first.max(0).tolist()))
        counts = np.abs(last - first)[:, 0]  # of the rows whose centres each side crosses
        side = np.repeat(np.arange(len(counts)), counts)
        rows = (
            np.arange(len(side)) + (np.minimum(first, last)[:, 0] - counts.cumsum() + counts)[side]
        )
        start, step = starts[side].T, (ends - starts)[side].T
        columns = np.floor(start[1] + (rows + 0.5 - start[0]) * step[1] / step[0] + 0.5).astype(int)
        height, width = shape_of(box)
        _check_size(box)
        flips = np.zeros((height, width + 1), bool)
        at = rows - box[0].start, (columns - box[1].start).clip(0, width)
        np.logical_xor.at(flips, at, True)
        return trimmed(box, np.logical_xor.accumulate(flips, axis=1)[:, :-1])


class Shape(NamedTuple):
    """An object's pixels in one plane, as a file gives them. A point or a line has none."""

    pixels: Plane | None
    identity: Identity
    z: int | None = None  # None is every slice
    frame: int | None = None  # None is the time point in use


class Misfit(InputError):
    """A file of shapes was made for another image."""

    def __init__(self, cause: str, canvas: Canvas) -> None:
        (height, width), counts = canvas.shape, (canvas.n_slices, canvas.n_frames)
        stacks = zip(counts, ("slices", "frames"), strict=True)
        more = "".join(f", {count} {name}" for count, name in stacks if count > 1)
        super().__init__(
            f"These outlines are not of this image ({width} x {height} pixels{more}): {cause}."
        )


def _check_size(box: Box) -> None:
    if size_of(box) > _SMALL:
        check_room(shape_of(box), 3 * size_of(box))


def trimmed(box: Box, mask: Bools) -> Plane | None:
    """A mask that covers a box, in the smallest box that holds its pixels."""
    used = bounding_box(mask) if mask.size else None
    return (absolute(used, box), mask[used].copy()) if used else None
