"""What a user makes, as pixels: strokes, and objects that no later setting can change.

Both lie on all the axes of their image, time included. They have position 0 on channel axes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box


@dataclass(frozen=True, eq=False)
class Strokes:
    """Painted pixels: a row of full-resolution coordinates and a marker for each."""

    points: NDArray[Any]
    values: NDArray[Any]

    @classmethod
    def none(cls, ndim: int) -> Self:
        return cls(np.empty((0, ndim), np.int32), np.empty(0, np.uint16))

    def where(self, chosen: NDArray[Any]) -> "Strokes":
        return Strokes(self.points[chosen], self.values[chosen])

    def under(self, other: "Strokes") -> Bools:
        """Which of these pixels the other strokes cover too."""
        shape = np.maximum(*(one.points.max(axis=0, initial=0) for one in (self, other))) + 1
        own, others = (np.ravel_multi_index(tuple(one.points.T), shape) for one in (self, other))
        return np.isin(own, others)

    def plus(self, other: "Strokes") -> "Strokes":
        """These strokes with the others painted on top."""
        rest = self.where(~self.under(other))
        return Strokes(
            np.concatenate([rest.points, other.points]), np.concatenate([rest.values, other.values])
        )

    def equals(self, other: "Strokes") -> bool:
        first, second = (one.where(np.lexsort(one.points.T)) for one in (self, other))
        same_points = np.array_equal(first.points, second.points)
        return same_points and np.array_equal(first.values, second.values)


@dataclass(frozen=True, eq=False)
class KeptObject:
    """A finished object.

    Attributes:
        number: Its value in a label image. No other object of its frame has the same.
        name: Any text.
        grid: The shape of the pyramid level that it was made on: usually the image's shape.
        corner: Where `mask` starts on that grid.
        mask: Its pixels, within their bounding box.
        markers: The strokes that gave it. Objects that were kept together share them.
    """

    number: int
    name: str
    grid: tuple[int, ...]
    corner: tuple[int, ...]
    mask: Bools
    markers: Strokes

    def box_on(self, grid: Sequence[int]) -> Box:
        """The pixels of any level whose centres lie in the bounding box."""
        ends = np.array([self.corner, np.add(self.corner, self.mask.shape)]) * grid / self.grid
        return tuple(map(slice, *np.ceil(ends - 0.5).astype(int).tolist()))

    def mask_on(self, grid: Sequence[int], box: Box) -> Bools:
        """The object in a part of `box_on(grid)`."""
        if tuple(grid) == self.grid:
            return self.mask[shifted(box, self.corner)]
        axes = zip(box, grid, self.grid, self.corner, strict=True)
        rows = [
            (2 * np.arange(part.start, part.stop) + 1) * own // (2 * size) - start
            for part, size, own, start in axes
        ]
        return self.mask[np.ix_(*rows)]


def shifted(box: Box, origin: Iterable[int]) -> Box:
    """A box as seen from `origin`."""
    return tuple(slice(p.start - at, p.stop - at) for p, at in zip(box, origin, strict=True))


def overlap(first: Box, second: Box) -> Box | None:
    parts = zip(first, second, strict=True)
    box = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in parts)
    return box if all(part.start < part.stop for part in box) else None


def label_type(objects: Iterable[KeptObject]) -> np.dtype[Any]:
    """16 bits, or more if a number needs them."""
    highest = max((kept.number for kept in objects), default=0)
    return np.promote_types(np.uint16, np.min_scalar_type(highest))


@dataclass(frozen=True)
class Canvas:
    """Where a label array lies: on a `window` of a level of shape `grid`.

    `axes` are the image's axes that the array has, in the array's order. It lacks the channels.
    """

    grid: tuple[int, ...]
    window: Box
    axes: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.window[axis].stop - self.window[axis].start for axis in self.axes)

    def place(self, kept: KeptObject) -> tuple[Box, Bools] | None:
        """An object's box in the array and its mask there, or None if it lies outside."""
        box = overlap(kept.box_on(self.grid), self.window)
        if box is None:
            return None
        channels = tuple(axis for axis in range(len(box)) if axis not in self.axes)
        mask = kept.mask_on(self.grid, box).transpose(self.axes + channels)
        local = shifted(box, (part.start for part in self.window))
        flat = np.asarray(mask.any(axis=tuple(range(len(self.axes), len(box)))))
        return tuple(local[axis] for axis in self.axes), flat

    def draw(self, objects: Iterable[KeptObject], labels: NDArray[Any]) -> None:
        """Write each object's number where `labels` is still 0."""
        for kept in objects:
            if placed := self.place(kept):
                part = labels[placed[0]]
                part[placed[1] & (part == 0)] = kept.number

    def labels(self, objects: Sequence[KeptObject]) -> NDArray[Any]:
        labels = np.zeros(self.shape, label_type(objects))
        self.draw(objects, labels)
        return labels

    def lift(
        self, number: int, name: str, frame: Sequence[int], box: Box, mask: Bools, markers: Strokes
    ) -> KeptObject:
        """An object from its mask in a box of one frame. The array's first axes are time."""
        corner = [0] * len(self.grid)
        for axis, start in zip(self.axes, (*frame, *(part.start for part in box)), strict=True):
            corner[axis] = int(self.window[axis].start + start)
        flat = tuple(axis for axis in range(len(corner)) if axis not in self.axes[len(frame) :])
        return KeptObject(
            number, name, self.grid, tuple(corner), np.expand_dims(mask, flat), markers
        )
