"""Patches drawn into an array of labels, for the screen and for the engine."""

import weakref
from collections.abc import Iterable, Sequence
from math import prod
from operator import attrgetter
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import overlap, relative, union
from napari_hws.core.grid import Box
from napari_hws.image.view import Shape, TimePoint, View
from napari_hws.objects.patches import KeptObject, Stroke, near

Boxes = dict[TimePoint, Box]

_LARGEST_IN_MEMORY = 2**30


def blank(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that take no room until written, even for all the time points of a long movie."""
    if prod(shape) * np.dtype(dtype).itemsize <= _LARGEST_IN_MEMORY:
        return np.zeros(shape, dtype)
    with TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def draw_into(labels: np.ndarray, patch: Stroke | KeptObject, mask: Bools) -> None:
    """A stroke covers what is there, and an object gives way to it."""
    where = mask & (patch.is_paint if isinstance(patch, Stroke) else labels == 0)
    np.copyto(labels, patch.number, where=where)


def in_drawing_order(patches: Iterable[Any]) -> list[Any]:
    """Strokes as they come. Of objects the finer go first, so no coarse one takes their pixels."""
    patches = list(patches)
    if patches and isinstance(patches[0], KeptObject):
        patches.sort(key=attrgetter("grid"), reverse=True)
    return patches


class LabelArray:
    """The labels of every time point of a view. Only the boxes that were written are touched.

    `array` is replaced when a number needs a wider type, and when a lent picture would change.
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.array = blank(view.sizes("time", "space"), np.uint16)
        self.written: Boxes = {}  # around all that is not 0
        self._grids: set[Shape] = set()  # those of the objects that were drawn
        self._lent: list[weakref.ref[np.ndarray]] = []

    def lend(self, time_point: TimePoint) -> np.ndarray:
        """One picture, read-only. It is not copied unless it is still held at the next change."""
        picture = as_strided(self.array[time_point], writeable=False)
        self._lent = [*(lent for lent in self._lent if lent() is not None), weakref.ref(picture)]
        return picture

    def make_room(self, highest: int = 0) -> None:
        """Get `array` ready for writing numbers up to `highest`."""
        dtype = np.promote_types(self.array.dtype, np.min_scalar_type(highest))
        if dtype != self.array.dtype or any(lent() is not None for lent in self._lent):
            old, self.array = self.array, blank(self.array.shape, dtype)
            for time_point, box in self.written.items():
                self.array[time_point][box] = old[time_point][box]
        self._lent = []

    def part(self, time_point: TimePoint, box: Box, highest: int = 0) -> np.ndarray:
        """A box of one picture, to write into."""
        self.make_room(highest)
        self.written[time_point] = union(self.written.get(time_point), box) or box
        return self.array[time_point][box]

    def clear(self, time_point: TimePoint, box: Box | None = None) -> Box | None:
        """Write 0 within a box, or everywhere. Returns a box around what may have changed."""
        written = self.written.get(time_point)
        if cleared := written and overlap(box or written, written):
            self.part(time_point, cleared)[...] = 0
            if cleared == written:
                del self.written[time_point]
        return cleared

    def copy_from(self, other: "LabelArray") -> None:
        """Take over all that was written in another array of this view."""
        self._grids |= other._grids
        for time_point, box in other.written.items():
            highest = np.iinfo(other.array.dtype).max
            self.part(time_point, box, highest)[...] = other.array[time_point][box]

    def draw(self, patches: Iterable[Stroke | KeptObject], within: Boxes | None = None) -> Boxes:
        """Draw patches in order."""
        changed: Boxes = {}
        for patch in in_drawing_order(patches):
            if isinstance(patch, KeptObject):
                self._grids.add(patch.grid)
            for time_point, own, mask in patch.pieces(self.view):
                limit = own if within is None else within.get(time_point)
                if box := limit and overlap(own, limit):
                    part, mask = self.part(time_point, box, patch.number), mask[relative(box, own)]
                    draw_into(part, patch, mask)
                    changed[time_point] = union(changed.get(time_point), box) or box
        return changed

    def follow(
        self, before: Sequence[Any], after: Sequence[Any], within: Boxes | None = None
    ) -> tuple[Boxes, int]:
        """Go from showing one list of patches to showing another, which differ only `within`.

        Returns boxes around the changes, and a bound on the number of pixels that changed.
        """
        added = after[len(before) :]
        is_finer = self._grids and added and max(one.grid for one in added) > min(self._grids)
        if after[: len(before)] == before and not is_finer:
            return self.draw(added), _n_drawn(added)
        differing, boxes = set(before) ^ set(after), dict(within or {})
        for patch in differing if within is None else ():
            for time_point, box, _ in patch.pieces(self.view):
                boxes[time_point] = union(boxes.get(time_point), box) or box
        for time_point, box in boxes.items():
            self.clear(time_point, box)
        self.draw(near(after, self.view, boxes), boxes)
        area = sum(self.array[time_point][box].size for time_point, box in boxes.items())
        return boxes, min(area, _n_drawn(differing))


def _n_drawn(patches: Iterable[Stroke | KeptObject]) -> int:
    return sum(one.n_pixels for one in patches if isinstance(one, KeptObject) or one.is_paint)
