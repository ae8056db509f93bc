"""Contours drawn as lines between pixels, at any size.

A drawing divides the picture into texels, which are its own pixels. A contour lights the texel
on either side of the texel border nearest to it, and where several meet the strongest wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from napari.utils.colormaps import Colormap
from scipy.ndimage import maximum_filter

from napari_hws.core.grid import Box, edge_slices

#: Over the image, contours are this colour, and the image is dimmed to this share.
LINE_COLOUR, DIMMED = (1.0, 0.92, 0.1), 0.8
OBJECT_OPACITY = 0.35

Colour = tuple[float, float, float]

_CASING = 0.85  # the opacity of the dark casing beside the strongest line


@dataclass(frozen=True, eq=False)
class Palette:
    """An opaque colour for each of the 256 greys, as RGB bytes. The first is the ground."""

    colours: np.ndarray

    def paint(self, greys: np.ndarray) -> np.ndarray:
        """The RGBA bytes of these greys."""
        return self._rgba.take(greys, axis=0)

    @cached_property
    def _rgba(self) -> np.ndarray:
        return np.insert(self.colours, 3, 255, axis=1).astype(np.uint8)


def _ramp(ground: str, *colours: str) -> Palette:
    """The `ground` for grey 0, and then a blend through these colours."""
    ramp = np.vstack(
        [Colormap([ground] * 2).map(0), Colormap(list(colours)).map(np.linspace(0, 1, 255))]
    )
    return Palette(np.round(255 * ramp[:, :3]))


#: The colours of each ink of a figure. Those of "colour" grow lighter all the way, and their hues
#: tell strengths apart that greys would not. "image" serves only the colour bar of `cased` lines.
PALETTES = {
    "colour": _ramp(
        "black", "#181822", "#181e54", "#1e54d2", "#dc2846", "#ff9600", "#fff03c", "white"
    ),
    "black": _ramp("white", "white", "black"),
    "white": _ramp("black", "black", "white"),
    "image": Palette(np.outer(np.arange(256), LINE_COLOUR)),
}


def draw(steps: np.ndarray, size: Sequence[int], axes: Sequence[int], window: Box) -> np.ndarray:
    """A window of a drawing of `size` texels: the highest step that lights each of them.

    `steps[axis][p]` ranks the edge from pixel p to the next on that axis, with 0 for no contour.
    Only the contours that cross `axes` are drawn. Along any other axis a texel is a pixel.
    """
    drawing = np.zeros([part.stop - part.start for part in window], steps.dtype)
    for across in axes if drawing.size else ():
        box, reaches = list(window), {}
        for axis in axes:
            low, high = _edges_lighting(
                steps.shape[1 + axis], size[axis], window[axis], axis == across
            )
            box[axis], reaches[axis] = slice(low[0], high[-1]), (low - low[0], high - low[0])
        lit = steps[across][tuple(box)]
        if lit.size:
            for axis in axes:
                lit = _range_maxima(lit, axis, *reaches[axis])
            np.maximum(drawing, lit, out=drawing)
    return drawing


def _edges_lighting(
    pixels: int, texels: int, window: slice, across: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each texel in the window, the start and stop of the edges that light it.

    Across the contour, edge i lies on border i + 1. Along it, it runs from border i to i + 1.
    """
    borders = (2 * np.arange(pixels + 1) * texels + pixels) // (2 * pixels)
    texel = np.arange(window.start, window.stop)
    begins, ends = borders[1:] if across else borders[:-1], borders[1:]
    return np.searchsorted(ends, texel), np.searchsorted(begins, texel + 1, "right")


def _range_maxima(values: np.ndarray, axis: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The maximum over each range of an axis, or 0 for an empty range."""
    last = np.maximum(high - 1, 0)
    maxima = values.take(last, axis)
    for shift in range((high - low).max() - 1):
        np.maximum(maxima, values.take(np.minimum(low + shift, last), axis), out=maxima)
    np.moveaxis(maxima, axis, 0)[high <= low] = 0
    return maxima


def steps_between(labels: np.ndarray) -> np.ndarray:
    """The borders of a label image's regions as steps for `draw`."""
    steps = np.zeros((labels.ndim, *labels.shape), np.uint8)
    for plane, offset in zip(steps, np.eye(labels.ndim, dtype=int).tolist(), strict=True):
        first, second = edge_slices(tuple(offset))
        plane[first] = labels[first] != labels[second]
    return steps


def cased(greys: np.ndarray, axes: Sequence[int], colour: Colour = LINE_COLOUR) -> np.ndarray:
    """Bright lines with a dark edge, the casing, as RGBA bytes. They show on any colour."""
    beside = maximum_filter(greys, 3, axes=tuple(axes)) if greys.size else greys
    return _colour_table(colour)[greys, beside]


@cache
def _colour_table(colour: Colour) -> np.ndarray:
    """The colour for each strength of a texel's own line, and of the strongest line beside it."""
    line, casing = np.indices((256, 256)) / 255
    cover = line + _CASING * casing * (1 - line)
    rgb = (line / np.maximum(cover, 1e-9))[..., None] * colour
    return np.round(255 * np.dstack([rgb, cover])).astype(np.uint8)
