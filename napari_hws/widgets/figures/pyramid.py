"""Contours as an image pyramid, whose lines keep their width at any zoom.

napari shows the level of a pyramid that has one to two texels for each pixel of the screen, so a
line is one to two pixels wide: it never vanishes, and never hides the pixels that it lies between.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_hws.core.grid import Box
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.figures.drawing import Colour, Palette, cased, draw

_FINEST = 32  # the texels across one pixel at the finest level
_COARSEST = 32  # the most texels across the picture at the coarsest level
_VOLUME = 256  # the most texels across a volume in napari's 3D view


@dataclass(eq=False)
class Ink:
    """What a pyramid shows: the steps for `draw`, or None for no contours, and the grey of each.

    With a `colour` there is a last axis of RGBA: cased lines, or the opaque colours of a palette.
    """

    steps: np.ndarray | None
    greys: np.ndarray
    colour: Colour | Palette | None = None


class Level:
    """One level of a pyramid, with the image layer's axes. It draws only what is asked for."""

    dtype = np.dtype(np.uint8)

    def __init__(
        self, ink: Ink, place: Placement, size: Sequence[int], axes: Sequence[int]
    ) -> None:
        self._ink, self._size, self._axes = ink, size, axes
        self._space = place.view.axes("space")
        self._others = place.view.axes("time", "channel")
        lengths = dict(zip(place.view.axes("channel"), place.view.sizes("channel"), strict=True))
        lengths |= dict(zip(self._space, size, strict=True))
        self.shape = tuple(lengths.get(axis, 1) for axis in range(len(place.view.roles)))
        self.shape += () if ink.colour is None else (4,)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self._latest: tuple[Box, np.ndarray] | None = None

    def __getitem__(self, index: Any) -> np.ndarray:
        index = index if isinstance(index, tuple) else (index,)
        index += (slice(None),) * (self.ndim - len(index))
        picked = [range(length)[part] for length, part in zip(self.shape, index, strict=True)]
        spans = [one if isinstance(one, range) else range(one, one + 1) for one in picked]
        window = [slice(span.start, max(span.start, span.stop)) for span in spans]
        greys = self._ink.greys[self._drawing(tuple(window[axis] for axis in self._space))]
        if isinstance(self._ink.colour, Palette):
            greys = self._ink.colour.paint(greys)[..., window[-1]]
        elif self._ink.colour is not None:
            greys = cased(greys, self._axes, self._ink.colour)[..., window[-1]]
        shape = [part.stop - part.start for part in window]
        rest = tuple(slice(None, None, one.step) if isinstance(one, range) else 0 for one in picked)
        return np.broadcast_to(np.expand_dims(greys, self._others), shape)[rest]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[()], dtype)

    def _drawing(self, window: Box) -> np.ndarray:
        """The steps within a window. The latest are kept, so that new greys need no drawing."""
        if self._ink.steps is None:
            return np.zeros([part.stop - part.start for part in window], np.uint8)
        if self._latest is None or self._latest[0] != window:
            self._latest = window, draw(self._ink.steps, self._size, self._axes, window)
        return self._latest[1]


def pyramid(ink: Ink, place: Placement, axes: Sequence[int]) -> tuple[list[Level], Placement]:
    """The levels that draw contours across the picture's `axes`, and where the finest lies.

    Texels are square in the world. Other axes keep their pixels, so sliders get no new steps.
    """
    shape, drawn = np.array(place.view.shape), np.isin(range(len(place.view.shape)), axes)
    if len(axes) == 3:
        sizes = [np.minimum(shape, _VOLUME)]
    else:
        spacing = np.array(place.spacing)
        texels = np.round(_FINEST * spacing / spacing[drawn].min(initial=np.inf))
        sizes = [np.where(drawn, shape * texels.astype(int), shape)]
        while sizes[-1][drawn].max(initial=0) > _COARSEST:
            sizes.append(np.where(drawn, (sizes[-1] + 1) // 2, shape))
    step = shape / sizes[0]
    levels = [Level(ink, place, size.tolist(), axes) for size in sizes]
    return levels, replace(place, step=tuple(step), offset=tuple((step - 1) / 2))
