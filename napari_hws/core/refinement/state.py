"""The result so far, and a record of what each step read and wrote, to undo or repeat it."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box, overlap, size_of, union, whole
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.label_ranges import LabelRanges
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.prompts import Points, box_around, index_within, points_of

#: Under a deadline, a step that reads more pixels than this is given up at once.
QUICK_PIXELS = 2**20

Name = Literal["labels", "paint"]


class TooSlow(Exception):
    """A step would not be done by the deadline."""


class Piece(NamedTuple):
    """A part of an object that is edited as one. Most objects have a single piece."""

    box: Box
    is_scribbled: bool = False  # whether a graph cut made it, from long strokes alone


class Write(NamedTuple):
    """The pixels of a mask in a box went from their `old` values to one `new` value."""

    name: Name
    box: Box
    mask: Bools
    old: NDArray[Any]
    new: int

    def is_same_as(self, other: "Write") -> bool:
        return (
            (self.name, self.box, self.new) == (other.name, other.box, other.new)
            and np.array_equal(self.mask, other.mask)
            and np.array_equal(self.old, other.old)
        )


@dataclass(eq=False)
class Step:
    """The record of a step. It can be repeated as long as nothing that it read has changed."""

    key: Hashable
    seen: Box | None = None  # around the pixels that it read
    markers: set[int] = field(default_factory=set)  # the objects whose pieces it read
    writes: list[Write] = field(default_factory=list)
    pieces_before: dict[int, tuple[Piece, ...]] = field(default_factory=dict)
    pieces_after: dict[int, tuple[Piece, ...]] = field(default_factory=dict)
    proposed: dict[int, list[LabelRanges]] = field(default_factory=dict)  # for show, by marker
    remade: set[int] = field(default_factory=set)  # objects whose earlier proposals it replaced

    def does_the_same_as(self, other: "Step") -> bool:
        if self.pieces_after != other.pieces_after or len(self.writes) != len(other.writes):
            return False
        return all(map(Write.is_same_as, self.writes, other.writes))


class State:
    """The labels and the paint so far. Steps read and write them only through these methods."""

    def __init__(self, inputs: RefinementInputs) -> None:
        self.inputs = inputs
        self.arrays: dict[Name, NDArray[Any]] = {
            name: np.zeros(inputs.shape, np.uint16) for name in ("labels", "paint")
        }
        self.kept: NDArray[Any] | None = None  # not 0 on the objects that are finished
        self.step, self.deadline = Step(None), math.inf
        self.changed: Box | None = None  # around the labels that were written
        self._pieces: dict[int, tuple[Piece, ...]] = {}

    def labels(self, box: Box) -> NDArray[Any]:
        return self.arrays["labels"][self.look(box)]

    def paint(self, box: Box) -> NDArray[Any]:
        return self.arrays["paint"][self.look(box)]

    def is_closed(self, box: Box, within: Any = ...) -> Bools:
        """Which pixels of a box, or of an index `within` it, are kept or outside the mask."""
        closed = np.zeros(self.labels(box)[within].shape, bool)
        if self.kept is not None:
            closed |= self.kept[box][within] != 0
        if self.inputs.mask is not None:
            closed |= ~self.inputs.mask[box][within]
        return closed

    def is_blocked(self, marker: int, box: Box) -> Bools:
        """Which pixels are closed, or belong to an object other than `marker`."""
        labels = self.labels(box)
        return self.is_closed(box) | ((labels != 0) & (labels != marker))

    def rival_points(self, marker: int, box: Box) -> Points:
        """The pixels of a box that are painted with any other marker."""
        paint = self.paint(box)
        return points_of((paint != 0) & (paint != marker), box)

    def labels_beside(self, points: Points) -> NDArray[Any]:
        """The labels of the neighbours of some pixels, except painted and closed neighbours."""
        ndim, shape = points.shape[1], self.inputs.shape
        steps = np.concatenate([np.eye(ndim, dtype=np.intp), -np.eye(ndim, dtype=np.intp)])
        beside = (points[:, None] + steps).reshape(-1, ndim).clip(0, np.subtract(shape, 1))
        box = box_around(beside)
        index = index_within(beside, box)
        is_open = (self.paint(box)[index] == 0) & ~self.is_closed(box, index)
        return self.labels(box)[index][is_open]

    def pieces(self, marker: int) -> tuple[Piece, ...]:
        self.step.markers.add(marker)
        return self._pieces.get(marker, ())

    def objects(self) -> list[int]:
        """The markers that have a piece. The step then depends on the whole picture."""
        self.step.seen = whole(self.inputs.shape)
        return sorted(marker for marker, pieces in self._pieces.items() if pieces)

    @contextmanager
    def section(self, axis: int, at: int) -> Iterator["State"]:
        """The state of one slice of a volume, for reading only."""
        index, plane = (slice(None),) * axis + (at,), State(self.inputs.section(axis, at))
        plane.arrays = {name: array[index] for name, array in self.arrays.items()}
        plane.kept = None if self.kept is None else self.kept[index]
        yield plane
        if seen := plane.step.seen:
            self.look((*seen[:axis], slice(at, at + 1), *seen[axis:]))

    def write(self, name: Name, box: Box, mask: Bools, value: int) -> None:
        """Set the pixels of a mask that covers a box."""
        mask = mask & (self.arrays[name][self.look(box)] != value)
        if used := bounding_box(mask):
            box, mask = absolute(used, box), mask[used].copy()
            self.step.writes.append(Write(name, box, mask, self.arrays[name][box][mask], value))
            self._set(name, box, mask, value)

    def reshape(self, marker: int, box: Box, inside: Bools, *, is_scribbled: bool = False) -> None:
        """Give an object the pixels `inside` a box, and no others there. Paint keeps its label.

        The object's pieces that overlap the box become one.
        """
        labels, unpainted = self.labels(box), self.paint(box) == 0
        self.write("labels", box, (labels == marker) & ~inside & unpainted, 0)
        self.write("labels", box, (labels == 0) & inside & unpainted & ~self.is_closed(box), marker)
        pieces, own = self.pieces(marker), bounding_box(self.labels(box) == marker)
        around = own and absolute(own, box)
        for piece in pieces:
            around = union(around, piece.box) if overlap(piece.box, box) else around
        after = tuple(piece for piece in pieces if not overlap(piece.box, box))
        if around and (own := bounding_box(self.labels(around) == marker)):
            after += (Piece(absolute(own, around), is_scribbled),)
        self.step.pieces_before.setdefault(marker, pieces)
        self._pieces[marker] = self.step.pieces_after[marker] = after

    def extend(self, marker: int, box: Box, added: Bools) -> None:
        """As `reshape`, but the object also keeps the pixels that it has in the box."""
        self.reshape(marker, box, added | (self.labels(box) == marker))

    def undo(self, step: Step) -> None:
        for write in reversed(step.writes):
            self._set(write.name, write.box, write.mask, write.old)
        self._pieces |= step.pieces_before

    def repeat(self, step: Step) -> None:
        for write in step.writes:
            self._set(write.name, write.box, write.mask, write.new)
        self._pieces |= step.pieces_after

    def look(self, box: Box) -> Box:
        """Note that the step depends on a box. Raise TooSlow if it would miss its deadline.

        Only the ends of the box's slices count, so they may have a stride.
        """
        if self.deadline < math.inf and (
            size_of(box) > QUICK_PIXELS or perf_counter() > self.deadline
        ):
            raise TooSlow
        self.step.seen = union(self.step.seen, box)
        return box

    def _set(self, name: Name, box: Box, mask: Bools, values: Any) -> None:
        if isinstance(values, int) and values > np.iinfo(self.arrays[name].dtype).max:
            self.arrays[name] = self.arrays[name].astype(np.uint32)
        self.arrays[name][box][mask] = values
        if name == "labels":
            self.changed = union(self.changed, box)
