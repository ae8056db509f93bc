"""Patches drawn into an array of labels, for the screen and for the engine."""

import weakref
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import overlap, relative, union
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.image.view import View
from napari_hws.objects.patches import KeptObject, LabelTile, Stroke, box_around, near

Drawable = Stroke | KeptObject | LabelTile


def draw_into(labels: np.ndarray, patch: Drawable, mask: Bools) -> bool:
    """Draw a patch, and say whether it lost pixels. Only a stroke covers what is there."""
    if isinstance(patch, LabelTile):
        is_blank = not labels.max()  # the usual case, in which a plain copy is far quicker
        labels[...] = mask if is_blank else np.where(labels, labels, mask)
        return not is_blank
    where = mask & (patch.is_paint if isinstance(patch, Stroke) else labels == 0)
    np.copyto(labels, patch.number, where=where)
    return bool(np.count_nonzero(where) < np.count_nonzero(mask))


def in_drawing_order(patches: Iterable[Any]) -> list[Any]:
    """Strokes keep their order. Finer objects go first, so no coarse one takes their pixels."""
    patches = list(patches)
    if patches and not isinstance(patches[0], Stroke):
        patches.sort(key=attrgetter("grid"), reverse=True)
    return patches


def differences(before: tuple[Any, ...], after: tuple[Any, ...]) -> tuple[list[Any], list[Any]]:
    """The patches that have gone and the new ones. A new name or class makes no new object."""
    if after[: len(before)] == before:
        return [], list(after[len(before) :])
    old, now = set(before), set(after)
    gone, new = [one for one in before if one not in now], [one for one in after if one not in old]
    if gone and new and isinstance(gone[0], KeptObject):
        same = {one.pixels_key for one in gone} & {one.pixels_key for one in new}
        gone, new = ([one for one in some if one.pixels_key not in same] for some in (gone, new))
    return gone, new


class LabelArray:
    """The labels of a view's picture, at its time point. Only boxes that are written take memory.

    `array` is replaced when a number needs a wider type, and when a lent array would change.
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.array = np.zeros(view.shape, np.uint16)
        self.written: Box | None = None  # a box around all that is not 0
        self.patches: tuple[Any, ...] = ()  # those that `show` was last given
        self._has_hidden_pixels = False  # whether one of the patches lies under another
        self._lent: list[weakref.ref[np.ndarray]] = []

    def lend(self) -> np.ndarray:
        """The array, read-only. It is not copied unless it is still held at the next change."""
        picture = as_strided(self.array, writeable=False)
        self._lent = [*(lent for lent in self._lent if lent() is not None), weakref.ref(picture)]
        return picture

    def make_room(self, highest: int = 0) -> None:
        """Get `array` ready for writing numbers up to `highest`."""
        dtype = np.promote_types(self.array.dtype, np.min_scalar_type(highest))
        if dtype != self.array.dtype or any(lent() is not None for lent in self._lent):
            old, self.array = self.array, np.zeros(self.array.shape, dtype)
            if self.written:
                self.array[self.written] = old[self.written]
        self._lent = []

    def part(self, box: Box, highest: int = 0) -> np.ndarray:
        """A box of the array, to write numbers up to `highest` into."""
        self.make_room(highest)
        self.written = union(self.written, box)
        return self.array[box]

    def draw(self, patches: Iterable[Drawable], within: Box | None = None) -> Box | None:
        """Draw patches, perhaps only `within` a box. Returns a box around what was drawn."""
        drawn = None
        for patch in in_drawing_order(patches):
            checkpoint()
            if (piece := patch.piece(self.view)) is None:
                continue
            own, mask = piece
            if box := overlap(own, within) if within else own:
                part = self.part(box, patch.number)
                self._has_hidden_pixels |= draw_into(part, patch, mask[relative(box, own)])
                drawn = union(drawn, box)
        return drawn

    def show(self, patches: tuple[Any, ...]) -> Box | None:
        """Show these patches in place of the last ones. Returns a box around all changes."""
        if patches is self.patches:
            return None
        before, self.patches = self.patches, patches
        gone, new = (near(some, self.view) for some in differences(before, patches))
        if self._has_hidden_pixels and patches and isinstance(patches[0], LabelTile):
            old, now = set(before), set(patches)
            if [one for one in before if one in now] != [one for one in patches if one in old]:
                new = list(patches)  # another part now comes first where two overlap
        if not gone and not new:
            return None
        if isinstance((gone or new)[0], Stroke):
            if patches[: len(before)] == before:
                return self.draw(new)
        elif not self._has_hidden_pixels:
            # Objects that do not overlap can come and go without their neighbours being redrawn.
            changed = union(self._erase(gone), self.draw(new))
            if not self._has_hidden_pixels:
                return changed
        if box := box_around([*gone, *new], self.view):
            self.part(box)[...] = 0
            self.draw(near(patches, self.view, box), box)
        return box

    def _erase(self, patches: Sequence[Drawable]) -> Box | None:
        erased = None
        for patch in patches:
            if piece := patch.piece(self.view):
                box, mask = piece
                np.copyto(self.part(box), 0, where=mask.astype(bool, copy=False))
                erased = union(erased, box)
        return erased
