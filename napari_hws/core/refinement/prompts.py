"""What the user tells the refined method, in order."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box
from napari_hws.core.refinement.parameters import REFINED

#: - "stroke": paint that edits the result before it.
#: - "seed": paint without an order. Seeds that follow each other are all laid first.
#: - "exact": paint that changes only the pixels under it.
#: - "box": no paint, but a box around an object.
#: - "outline": no paint, but an object's pixels, for later strokes to edit.
Kind = Literal["stroke", "seed", "exact", "box", "outline"]
PAINTED: tuple[Kind, ...] = ("stroke", "seed", "exact")

#: A row of coordinates for each pixel.
Points = NDArray[np.intp]


def points_of(mask: Bools, box: Box) -> Points:
    """The pixels of a mask that covers a box, or an even sample of them."""
    found = np.flatnonzero(mask)
    found = found[:: len(found) // REFINED.max_points | 1]
    return np.column_stack(np.unravel_index(found, mask.shape)) + [part.start for part in box]


def box_around(points: Points) -> Box:
    return tuple(map(slice, points.min(axis=0).tolist(), (points.max(axis=0) + 1).tolist()))


def index_within(points: Points, box: Box) -> tuple[Points, ...]:
    """Some pixels as an index into an array that covers a box."""
    return tuple((points - [part.start for part in box]).T)


def extent(box: Box) -> int:
    """The length of a box's longest side."""
    return max(shape_of(box))


class Mark(NamedTuple):
    """One connected piece of paint."""

    marker: int
    points: Points
    box: Box

    @classmethod
    def of(cls, marker: int, points: Points) -> Self:
        return cls(marker, points, box_around(points))


@dataclass(frozen=True, eq=False)
class Prompt:
    """The pixels of `mask`, which covers `box`, with their marker and the kind of prompt."""

    marker: int
    box: Box
    mask: Bools
    kind: Kind = "stroke"

    @cached_property
    def key(self) -> bytes:
        """A digest, which is equal for equal prompts."""
        header = repr((self.marker, self.box, self.kind)).encode()
        return hashlib.sha1(header + np.packbits(self.mask).tobytes()).digest()

    @cached_property
    def marks(self) -> list[Mark]:
        """The connected pieces of the paint, the longest first."""
        points = points_of(self.mask, self.box)
        if len(points) in (0, self.mask.size):
            return [Mark(self.marker, points, self.box)] if len(points) else []
        from scipy import ndimage  # it takes long to import

        side = math.ceil((self.mask.size / REFINED.max_paint_cells) ** (1 / self.mask.ndim))
        cells = tuple(((points - [part.start for part in self.box]) // side).T)
        grid = self.mask
        for axis in reversed(range(grid.ndim if side > 1 else 0)):
            grid = np.logical_or.reduceat(grid, np.arange(0, grid.shape[axis], side), axis)
        pieces = ndimage.label(grid, np.ones((3,) * grid.ndim))[0][cells]
        order = np.argsort(pieces, kind="stable")
        groups = np.split(points[order], np.bincount(pieces)[1:-1].cumsum())
        marks = (Mark.of(self.marker, group) for group in groups if len(group))
        return sorted(marks, key=lambda mark: -extent(mark.box))
