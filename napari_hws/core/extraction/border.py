"""The image's border as a background marker.

With "auto", part of the border stops being background in two ways. A whole side does once an object
stroke comes near it. And a stretch of it is given up when the region that reaches it has the
better outline (see `outlines`). Background strokes never switch the border off by themselves,
except in a leaf that object strokes are in too: there the strokes alone decide.
"""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.extraction.outlines import BORDER, Outlines
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, FlatIndices, Markers

BorderMode = bool | Literal["auto"]


class Side:
    """One side of the border: on each line along an axis, the outermost pixel inside the mask."""

    def __init__(self, tree: Hierarchy, axis: int, end: int) -> None:
        self.axis, length = axis, tree.shape[axis]
        lines = (*tree.shape[:axis], 1, *tree.shape[axis + 1 :])
        depth = np.zeros(lines, np.intp)
        if tree.mask is not None:
            depth = (np.flip(tree.mask, axis) if end else tree.mask).argmax(axis, keepdims=True)
        self._positions = length - 1 - depth if end else depth
        self._lowest, self._highest = int(self._positions.min()), int(self._positions.max())
        index = list(np.indices(lines, sparse=True))
        index[axis] = self._positions
        pixels = np.ravel_multi_index(tuple(index), tree.shape).ravel()
        self.pixels: FlatIndices = pixels[tree.leaves.reshape(-1)[pixels] > 0]

    def lies_within(self, low: float, high: float) -> bool:
        """Whether any of the side may lie between these two places along its axis."""
        return low <= self._highest and self._lowest <= high

    def nearest(self, index: tuple[FlatIndices, ...]) -> tuple[FlatIndices, ...]:
        """The side's pixels that lie on the same lines as these."""
        before, after = index[: self.axis], index[self.axis + 1 :]
        return (*before, self._positions[(*before, 0, *after)], *after)

    def distances(self, index: tuple[FlatIndices, ...]) -> NDArray[Any]:
        """How far these pixels are from the side."""
        return abs(index[self.axis] - self.nearest(index)[self.axis])


def sides_of(tree: Hierarchy) -> list[Side]:
    """The two sides of each axis that is longer than one pixel."""
    return [Side(tree, axis, end) for axis, n in enumerate(tree.shape) if n > 1 for end in (0, 1)]


class ImageBorder:
    """Works out which leaves the border marks as background, as the markers change."""

    def __init__(self, tree: Hierarchy) -> None:
        self._tree = tree
        self.sides = sides_of(tree)
        on_sides = [tree.leaves.reshape(-1)[side.pixels] for side in self.sides]
        self._outlines = Outlines(tree, on_sides)
        self._leaves = distinct(np.concatenate([np.empty(0, np.int32), *on_sides]))
        self._on_side = np.zeros((len(on_sides), len(self._leaves)), bool)
        for row, leaves in zip(self._on_side, on_sides, strict=True):
            row[np.searchsorted(self._leaves, distinct(leaves))] = True
        self._regions = self._outlines.region_of(self._leaves)
        self._near = np.zeros(len(self.sides), np.int64)  # object pixels near each side
        self._paint = np.zeros((2, len(self._leaves)), np.int64)  # background and object pixels
        self._repainted = 0  # how often markers on the border itself changed
        self._key: Hashable = None
        self._background = self._leaves

    def leaves(self, mode: BorderMode, markers: Markers, changed: FlatIndices) -> Ints:
        """The sorted leaves that count as background, now that these pixels have changed."""
        if len(changed):
            self._record_change(markers, changed)
        if mode != "auto":
            return self._unpainted(markers) if mode else self._leaves[:0]
        if len(markers.objects) != 1:
            return self._leaves[:0]
        counting = self._near == 0
        given_up = self._outlines.best_object(counting)
        shared = self._paint.all(axis=0)
        key = counting.tobytes(), given_up.tobytes(), shared.tobytes()
        if key != self._key:
            kept = self._on_side[counting].any(axis=0) & ~given_up[self._regions] & ~shared
            self._key, self._background = key, self._leaves[kept]
        return self._background

    def _record_change(self, markers: Markers, changed: FlatIndices) -> None:
        old, new = markers.replaced, markers.flat[changed]
        leaves = self._tree.leaves.reshape(-1)[changed]
        self._outlines.record_change(leaves, old, new)
        places = np.searchsorted(self._leaves, leaves)
        on_border = np.searchsorted(self._leaves, leaves, "right") > places
        for sign, painted in ((-1, old), (1, new)) if on_border.any() else ():
            at = on_border & (painted >= BACKGROUND)
            np.add.at(self._paint, ((painted[at] >= FIRST_OBJECT).view(np.int8), places[at]), sign)
        gained = (new >= FIRST_OBJECT).view(np.int8) - (old >= FIRST_OBJECT).view(np.int8)
        index = np.unravel_index(changed, self._tree.shape)
        reach = BORDER.near_share * max(self._tree.shape)
        spans = [(int(at.min()) - reach, int(at.max()) + reach) for at in index]
        for number, side in enumerate(self.sides):
            if side.lies_within(*spans[side.axis]):
                distances = side.distances(index)
                self._near[number] += gained[distances <= reach].sum()
                self._repainted += not distances.all()

    def _unpainted(self, markers: Markers) -> Ints:
        if self._key != self._repainted:
            pixels = np.concatenate([np.empty(0, np.intp), *(side.pixels for side in self.sides)])
            leaves = self._tree.leaves.reshape(-1)[pixels[markers.flat[pixels] == 0]]
            self._key, self._background = self._repainted, distinct(leaves)
        return self._background
