"""Strokes and kept objects. Each is a mask within its bounding box, so no setting changes it."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from operator import add, truediv
from typing import Any, Self

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import (
    absolute,
    bounding_box,
    centres,
    covering,
    overlap,
    relative,
    shape_of,
    size_of,
)
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.refinement.prompts import PAINTED, Kind
from napari_hws.core.threads import spans
from napari_hws.image.view import Shape, TimePoint, View, first_within, nearest, rescale

#: The box of one patch holds at most this many pixels.
MAX_MASK_PIXELS = 2**30
#: Patches that need not be joined stay apart if their common box would hold more pixels than this.
JOINED_PIXELS = 2**25
_BAND_PIXELS = 2**18


@dataclass(frozen=True, eq=False)
class Patch:
    """Pixels of one pyramid level, on all the image's axes. Along channels they lie at 0."""

    grid: Shape  # the level's shape
    corner: tuple[int, ...]
    mask: Bools
    #: The box's starts and stops as shares of the image, packed for `extents`. It is made with the
    #: patch, so that a worker does that for many objects, and not the first stroke among them.
    extent: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        ends = (*self.corner, *map(add, self.corner, self.mask.shape))
        object.__setattr__(self, "extent", array("d", map(truediv, ends, self.grid * 2)).tobytes())

    @classmethod
    def at(cls, view: View, box: Box, mask: Bools, *more: Any) -> Self:
        """The pixels of `mask`, which covers a box of the view's picture."""
        if view.shape == view.grid:  # the usual case: all of a plain image
            return cls(view.grid, tuple([int(part.start) for part in box]), mask, *more)
        starts = (*view.time_point, *(part.start for part in absolute(box, view.space_window)))
        along = dict(zip(view.axes("time", "space"), starts, strict=True))
        corner = tuple(int(along.get(axis, 0)) for axis in range(len(view.roles)))
        return cls(view.grid, corner, np.expand_dims(mask, view.axes("time", "channel")), *more)

    @cached_property
    def box(self) -> Box:
        return tuple(slice(at, at + n) for at, n in zip(self.corner, self.mask.shape, strict=True))

    @cached_property
    def n_pixels(self) -> int:
        return int(np.count_nonzero(self.mask))

    def bands(self) -> list[Self]:
        """Cut a large patch into bands that share its mask, so that an edit copies only one."""
        axis = int(np.argmax(np.array(self.mask.shape) > 1))
        rows = max(1, _BAND_PIXELS * self.mask.shape[axis] // self.mask.size)
        if self.mask.shape[axis] <= 2 * rows:
            return [self]
        bands = []
        for span in spans(self.mask.shape[axis], rows):
            corner = tuple(at + span.start * (a == axis) for a, at in enumerate(self.corner))
            bands.append(
                replace(self, corner=corner, mask=self.mask[(slice(None),) * axis + (span,)])
            )
        return [band for band in bands if band.n_pixels]

    def middle(self, grid: Shape) -> np.ndarray:
        """A pixel of the mask near its middle, in the coordinates of any level."""
        pixel, mask = [], self.mask
        for start in self.corner:
            hits = np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))
            pixel.append(start + hits[len(hits) // 2])
            mask = mask[pixel[-1] - start]
        return nearest(rescale(pixel, self.grid, grid))

    def box_on(self, grid: Shape) -> Box:
        """The box of those pixels of another level whose centres lie in the patch's box."""
        if grid == self.grid:
            return self.box
        return tuple(
            slice(first_within(a.start, old, new), first_within(a.stop, old, new))
            for a, old, new in zip(self.box, self.grid, grid, strict=True)
        )

    def sampled(self, grid: Shape, window: Box) -> tuple[Box, Bools] | None:
        """The patch on another level, within a window of that level, as a box and a mask.

        A pixel belongs to it if its centre lies in the mask.
        """
        box = overlap(self.box_on(grid), window)
        if box is None or grid == self.grid:
            return None if box is None else (box, self.mask[relative(box, self.box)])
        check_size(box)
        picks = centres(box, grid, self.grid)
        part = tuple(
            slice(at[0] - c, at[-1] + 1 - c) for at, c in zip(picks, self.corner, strict=True)
        )
        mask = self.mask[part]
        for axis, at in enumerate(picks):
            mask = mask.take(at - at[0], axis)
        return box, mask

    def box_in(self, view: View) -> Box | None:
        """A box of the view's grid, on its space axes, around the patch within the crop."""
        return overlap(view.of_space(covering(self.box, self.grid, view.grid)), view.space_window)

    def shown(self, grid: Shape, window: Box) -> tuple[Box, Bools] | None:
        """The box and the mask that are drawn for the patch, within a window of any level."""
        return self.sampled(grid, window)

    def pieces(self, view: View) -> Iterator[tuple[TimePoint, Box, Bools]]:
        """The box and the mask in the view's picture, at each time point that the patch is in."""
        if (shown := self.shown(view.grid, view.window)) is None:
            return
        box, mask = relative(shown[0], view.window), shown[1]
        if len(view.shape) == len(box):
            yield (), box, mask
            return
        time, in_picture = view.axes("time"), tuple(box[axis] for axis in view.axes("space"))
        mask = mask.transpose(view.axes("time", "channel", "space"))
        for time_point in product(*(range(box[axis].start, box[axis].stop) for axis in time)):
            planes = mask[tuple(at - box[a].start for at, a in zip(time_point, time, strict=True))]
            planes = planes.reshape(-1, *shape_of(in_picture))
            yield time_point, in_picture, planes[0] if len(planes) == 1 else planes.any(axis=0)

    def piece(self, view: View) -> tuple[Box, Bools] | None:
        """The box and the mask in the view's picture at its time point, if it shows there."""
        if self.grid == view.shape == view.grid:  # the usual case: all of a plain image
            return self.box, self.mask
        for time_point, box, mask in self.pieces(view):
            if time_point == view.time_point:
                return box, mask
        return None

    def is_at(self, view: View) -> bool:
        """Whether the patch belongs to the view's time point, inside the crop or not."""
        box, times = self.box_on(view.grid), zip(view.axes("time"), view.time_point, strict=True)
        return all(box[axis].start <= at < box[axis].stop for axis, at in times)

    def within(self, other: "Patch") -> Self | None:
        """The pixels of this patch whose centres lie in the other."""
        shared = other.sampled(self.grid, self.box)
        return shared and self.trimmed(
            shared[0], self.mask[relative(shared[0], self.box)] & shared[1]
        )

    def without(self, other: "Patch") -> Self | None:
        """The pixels of this patch whose centres do not lie in the other."""
        shared = other.sampled(self.grid, self.box)
        if shared is None or not (self.mask[relative(shared[0], self.box)] & shared[1]).any():
            return self
        mask = self.mask.copy()
        mask[relative(shared[0], self.box)] &= ~shared[1]
        return self.trimmed(self.box, mask)

    def trimmed(self, box: Box, mask: Bools) -> Self | None:
        """This patch with the pixels of a mask in a box of its grid, or None if there are none."""
        if (used := bounding_box(mask)) is None:
            return None
        corner = tuple(part.start for part in absolute(used, box))
        return replace(self, corner=corner, mask=mask[used].copy())


@dataclass(frozen=True, eq=False)
class Stroke(Patch):
    """Pixels that were painted with one marker in one go, or another prompt of that `kind`."""

    number: int  # the marker: 1 for the background, 2 and up for objects
    kind: Kind = "stroke"

    @property
    def is_paint(self) -> bool:
        """Whether it shows among the markers, as a box or an outline does not."""
        return self.kind in PAINTED

    def shown(self, grid: Shape, window: Box) -> tuple[Box, Bools] | None:
        """Each pixel of paint marks the one under its centre, so it shows on every level.

        On a finer level, those between marked neighbours are marked too.
        """
        if grid == self.grid or not self.is_paint:
            return self.sampled(grid, window)
        marked = centres(self.box, self.grid, grid)
        box = overlap(tuple(slice(int(at[0]), int(at[-1]) + 1) for at in marked), window)
        if box is None:
            return None
        check_size(box)
        mask = self.mask
        for axis, (at, part) in enumerate(zip(marked, box, strict=True)):
            wanted = np.arange(part.start, part.stop)
            before, after = at.searchsorted(wanted, "right") - 1, at.searchsorted(wanted)
            if grid[axis] >= self.grid[axis]:
                mask = mask.take(before, axis) & mask.take(after, axis)
            else:
                mask = np.logical_or.reduceat(mask.take(range(before[-1] + 1), axis), after, axis)
        return box, mask


@dataclass(frozen=True, eq=False)
class KeptObject(Patch):
    """A finished object."""

    number: int  # its label, from 1; no other object of its set and time point has the same
    name: str
    strokes: tuple[Stroke, ...] = ()  # shared by the objects that were kept together
    class_key: str = ""  # the key of its `ObjectClass`, or empty for none
    is_corrected: bool = False  # whether the user reshaped it in a way that left no strokes
    #: From 0 to 1, how likely a search was to get it wrong. None if the user made or took it up.
    doubt: float | None = None

    @property
    def is_by_hand(self) -> bool:
        """Whether the user painted or reshaped it."""
        return self.is_corrected or bool(self.strokes)

    @property
    def is_as_found(self) -> bool:
        """Whether it comes from a search for all objects, and the user has not touched it."""
        return self.doubt is not None and not self.is_by_hand

    @property
    def pixels_key(self) -> tuple[Any, ...]:
        """Equal for an object and its copy with another name or class, while either exists."""
        return id(self.mask), self.number, self.extent

    def of_class(self, key: str, **more: Any) -> Self:
        """This object with another class. It is far quicker than `replace`, for many objects."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), class_key=key, **more)
        return other


@dataclass(frozen=True, eq=False)
class LabelTile(Patch):
    """A tile of a result. Its `mask` holds the labels of any number of objects."""

    number: int  # no label is higher


def extents(patches: Sequence[Patch], grid: Shape) -> np.ndarray:
    """For each patch, the starts and the stops of its box on any grid, in fractions of pixels."""
    shares = np.frombuffer(b"".join([patch.extent for patch in patches]))
    return np.asarray(shares.reshape(-1, 2, len(grid)) * grid)


def gaps(patches: Sequence[Patch], grid: Shape, box: Box) -> np.ndarray:
    """How far each patch's box is from a box on a grid, in its pixels. Below 0, they overlap."""
    ends = extents(patches, grid)
    starts, stops = np.transpose([(part.start, part.stop) for part in box])
    return np.maximum(ends[:, 0] - stops, starts - ends[:, 1]).max(axis=1)


def near(patches: Sequence[Any], view: View, box: Box | None = None) -> list[Any]:
    """The patches that may show in the view's picture, or in a box of it, in their order."""
    if not patches or (len(patches) == 1 and not (box or view.crop or view.time_point)):
        return list(patches)
    space = absolute(box, view.space_window) if box else view.space_window
    # Half a pixel is allowed below for rounding, which must not reach the next time point.
    times = (slice(at + 0.55, at + 0.45) for at in view.time_point)
    along = dict(zip(view.axes("time", "space"), (*times, *space), strict=True))
    around = tuple(along.get(axis, part) for axis, part in enumerate(view.window))
    close = np.flatnonzero(gaps(patches, view.grid, around) < 0.5)
    return [patches[index] for index in close.tolist()]


def box_around(patches: Sequence[Patch], view: View) -> Box | None:
    """A box of the view's picture that holds all that shows of some patches."""
    if not patches:
        return None
    ends = extents(patches, view.grid)
    starts, stops = np.floor(ends[:, 0].min(axis=0) + 1e-6), np.ceil(ends[:, 1].max(axis=0) - 1e-6)
    box = tuple(map(slice, starts.astype(int).tolist(), stops.astype(int).tolist()))
    shown = overlap(view.of_space(box), view.space_window)
    return shown and relative(shown, view.space_window)


def joined_if_near(patches: list[Any]) -> list[Any]:
    """Join patches into one, unless they lie so far apart that its mask would be large."""
    is_far = len(patches) > 1 and size_of(_around(patches, _finest(patches))) > JOINED_PIXELS
    return patches if is_far else [joined(patches)]


def joined_object(patches: list[Any]) -> Any:
    """As `joined`, on the grid of the largest patch if the finest would take a large mask."""
    grid = _finest(patches)
    if size_of(_around(patches, grid)) > JOINED_PIXELS:
        grid = max(patches, key=lambda one: size_of(one.box_on(grid))).grid
        needed = sum(size_of(one.box_on(grid)) for one in patches)
        if size_of(_around(patches, grid)) > max(JOINED_PIXELS, 4 * needed):
            raise InputError("These pixels lie too far apart to be one object.")
    return joined(patches, grid)


def joined(patches: list[Any], grid: Shape | None = None) -> Any:
    """The first patch, grown to hold the pixels of all, by default on the finest of their grids."""
    if len(patches) == 1:
        return patches[0]
    around = _around(patches, grid := grid or _finest(patches))
    check_size(around)
    parts = filter(None, (patch.sampled(grid, around) for patch in patches))
    mask = np.zeros(shape_of(around), bool)
    for box, part in parts:
        mask[relative(box, around)] |= part
    return replace(patches[0], grid=grid, corner=tuple(part.start for part in around), mask=mask)


def _finest(patches: Sequence[Patch]) -> Shape:
    return max(patch.grid for patch in patches)


def _around(patches: Sequence[Patch], grid: Shape) -> Box:
    ends = np.array([[(part.start, part.stop) for part in one.box_on(grid)] for one in patches])
    starts, stops = ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)
    return tuple(map(slice, starts.tolist(), stops.tolist()))


def check_size(box: Box) -> None:
    """Refuse a box that is too large for a mask."""
    if size_of(box) > MAX_MASK_PIXELS:
        raise InputError(
            f"That spans {' x '.join(f'{n:,}' for n in shape_of(box) if n > 1)} pixels, and one "
            f"object or stroke spans at most {MAX_MASK_PIXELS:,}. Use a coarser level."
        )
