"""The cut on show: the user's edited cut of this picture, or else a plain one."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.picture import Picture
from napari_hws.image.view import View
from napari_hws.objects.history import Contents, EditedCut

FIRST_REGIONS = 20


class Cutting:
    """A plain cut is dropped with its hierarchy. An edited one is a part of the contents."""

    def __init__(self) -> None:
        self.wish: dict[str, Any] = {"regions": FIRST_REGIONS}  # or a "level"
        self.plain: Cut | None = None
        self.cut: Cut | None = None
        self._unpacked: tuple[EditedCut, Cut] | None = None
        self._fitting: WeakKeyDictionary[Picture, Any] = WeakKeyDictionary()
        self._wishes: WeakKeyDictionary[Contents, dict[str, Any]] = WeakKeyDictionary()

    def horizontal(self, tree: Hierarchy) -> Cut:
        """The cut that the wish describes."""
        wish, plain = self.wish, self.plain
        level = max(wish["level"], tree.floor) if "level" in wish else tree.level_for(**wish)
        is_same = plain is not None and (plain.hierarchy, plain.level) == (tree, level)
        return plain if plain and is_same else Cut.horizontal(tree, level)

    def leaf_at(self, pixel: Sequence[int]) -> tuple[Cut, int]:
        """The cut, and the leaf of its hierarchy at a pixel that a user gave."""
        if self.cut is None:
            raise InputError("There is no cut yet. Make one with cut_at.")
        index, leaves = np.array(pixel), self.cut.hierarchy.leaves
        is_pixel = index.shape == (leaves.ndim,) and index.dtype.kind in "iu"
        is_inside = is_pixel and ((index >= 0) & (index < leaves.shape)).all()
        if not is_inside or not (leaf := int(leaves[tuple(index)])):
            raise InputError(f"There is no region at {pixel}.")
        return self.cut, leaf

    def with_cut(self, contents: Contents, view: View, cut: Cut) -> Contents:
        """The contents in which the view's picture shows this cut."""
        replaces = cut.by_hand or self._unpacked is not None
        cuts = tuple(
            edited
            for edited in contents.cuts
            if not (replaces and edited.view.is_same_picture(view))
        )
        if cut.by_hand:
            self._unpacked = EditedCut.of(view, cut), cut
            cuts += (self._unpacked[0],)
        else:
            self.plain = cut
        changed = contents if cuts == contents.cuts else contents.changed(cuts=cuts)
        if changed is not contents:
            self._wishes.setdefault(contents, self.wish)
            self._wishes[changed] = self.wish
        return changed

    def recall(self, contents: Contents, tree: Hierarchy | None) -> None:
        """Make the plain cut that these contents had, in case undo removes the edited one."""
        if self.cut is not None and self.cut.by_hand and tree is not None:
            self.wish = self._wishes.get(contents, self.wish)
            self.plain = self.horizontal(tree)

    def follow(self, contents: Contents, view: View, picture: Picture | None) -> bool:
        """Bring `cut` up to date, and say whether it changed.

        An edited cut is set aside while the picture has another mask than it was made with.
        """
        edited = next((one for one in contents.cuts if one.view.is_same_picture(view)), None)
        if edited is not None and picture is not None:
            fitting = self._fitting.setdefault(picture, WeakKeyDictionary())
            if (tree := edited.header.hierarchy) not in fitting:
                fitting[tree] = np.array_equal(np.asarray(tree.mask), np.asarray(picture.mask))
            edited = edited if fitting[tree] else None
        if edited is None or self._unpacked is None or self._unpacked[0] is not edited:
            self._unpacked = (edited, edited.unpack()) if edited else None
        before, self.cut = self.cut, self._unpacked[1] if self._unpacked else self.plain
        return self.cut is not before
