"""The slice in view, with one dot for each pixel of the screen. Overlays are drawn on these dots.

So an overlay costs the same on any image, and its lines keep their width at any zoom.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box
from napari_hws.widgets.figures.plane import Plane
from napari_hws.widgets.tree.explorer import Explorer

#: The image's border is drawn this many dots wide.
_BORDER_DOTS = 5

Codes = NDArray[np.uint8]


class Spot(NamedTuple):
    """A circle at a place among the dots."""

    x: float
    y: float
    radius: float
    colour: str
    is_filled: bool
    text: str


class Drawing(NamedTuple):
    """An overlay. Code 0 is clear, and code i has the colour and the opacity `palette[i - 1]`."""

    codes: Codes
    palette: list[tuple[str, float]]
    spots: tuple[Spot, ...] = ()


class Sample:
    """The leaves under the dots of a plane."""

    def __init__(self, explorer: Explorer, plane: Plane) -> None:
        self._explorer, self.plane, self._shape = explorer, plane, explorer.tree.shape
        self._pixels = plane.pixels(self._shape)
        self.leaves = np.ascontiguousarray(plane.pick(explorer.tree.leaves), np.intp)

    def spread(self, regions: NDArray[Any], values: Any, dtype: Any = np.uint8) -> NDArray[Any]:
        """Give the dots of each of some sorted, disjoint regions its value, and the others 0."""
        ends = np.concatenate(
            [[0], np.add(regions, (0, 1)).ravel(), [self._explorer.tree.n_leaves + 1]]
        )
        table = np.zeros(len(ends) - 1, dtype)
        table[1::2] = values
        return table.repeat(np.diff(ends)).take(self.leaves)

    def count_holders(self, nested: NDArray[Any]) -> Codes:
        """For each dot, how many of some regions hold it. Each of them lies within the next."""
        ends = [0, *nested[::-1, 0], *(nested[:, 1] + 1), self._explorer.tree.n_leaves + 1]
        counts = len(nested) - np.abs(np.arange(-len(nested), len(nested) + 1))
        return counts.astype(np.uint8).repeat(np.diff(ends)).take(self.leaves)

    def lines_between(self, regions: NDArray[Any]) -> Bools:
        """The outlines of sorted, disjoint regions."""
        numbers = np.arange(len(regions)) % 65535 + 1
        return outlines(self.spread(regions, numbers, np.uint16)) > 0

    def patch(self, box: Box, mask: Bools) -> Bools:
        """The dots in a mask that covers a box of the picture."""
        pairs = list(zip(self._pixels, box, strict=True))
        within = [slice(*np.searchsorted(at, (part.start, part.stop))) for at, part in pairs]
        dots = np.zeros([len(at) for at in self._pixels], bool)
        picks = (at[used] - part.start for (at, part), used in zip(pairs, within, strict=True))
        dots[tuple(within)] = mask[np.ix_(*picks)]
        return self.plane.flat(dots)

    def border_dots(self, leaves: NDArray[Any]) -> NDArray[np.intp]:
        """The flat indices of the dots where the image's border has one of these leaves."""
        dots, own = self._rim
        at = np.searchsorted(leaves, own)
        return dots[np.searchsorted(leaves, own, "right") > at]

    def place_of(self, pixels: NDArray[np.intp]) -> NDArray[np.float64]:
        """The x and y among the dots of some flat indices, seen along any further axes."""
        plane, index = self.plane, np.unravel_index(pixels, self._shape)
        along = (
            (index[axis] + 0.5) * plane.size[axis] / self._shape[axis] - plane.window[axis].start
            for axis in plane.axes[::-1]
        )
        return np.column_stack(list(along))

    @cached_property
    def _rim(self) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The dots near a side of the border, and for each the leaf on that side."""
        plane, index, tree = self.plane, np.ix_(*self._pixels), self._explorer.tree
        shape, dots, leaves = [len(at) for at in self._pixels], [], []
        for side in (one for one in self._explorer.border.sides if one.axis in plane.axes):
            reach = _BORDER_DOTS * self._shape[side.axis] / plane.size[side.axis]
            is_near = plane.flat(np.broadcast_to(side.distances(index) < reach, shape))
            dots.append(np.flatnonzero(is_near & (self.leaves > 0)))
            own = plane.flat(np.broadcast_to(tree.leaves[side.nearest(index)], shape))
            leaves.append(own.flat[dots[-1]])
        nothing = np.empty(0, np.intp)
        return np.concatenate([nothing, *dots]), np.concatenate([nothing, *leaves])


def outlines(values: NDArray[Any], *, is_thick: bool = False) -> NDArray[Any]:
    """Where two neighbouring dots differ, the higher of their values. Elsewhere 0."""
    lines = np.zeros_like(values)
    for first, second in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
        higher = np.maximum(values[first], values[second]) * (values[first] != values[second])
        for side in (first, second) if is_thick else (first,):
            np.maximum(lines[side], higher, out=lines[side])
    return lines
