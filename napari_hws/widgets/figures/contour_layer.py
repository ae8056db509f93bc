"""A layer of contours that lie between the pixels."""

from typing import Any

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.figures.drawing import LINE_COLOUR, Colour, Palette
from napari_hws.widgets.figures.pyramid import Ink, pyramid

_OVER_IMAGE = Colormap([(*LINE_COLOUR, 0), (*LINE_COLOUR, 1)], name="contours")
_NO_GREYS = np.zeros(1, np.uint8)


class ContourLayer:
    """Grey lines on black. In the 2D view they may have a `colour`: one, cased, or a palette's."""

    def __init__(self, place: Placement, dims: Any, colour: Colour | Palette | None) -> None:
        self.colour, self._dims = colour, dims
        axes = tuple(sorted(place.seen_axes(dims)))
        self._ink, self._drawn = Ink(None, _NO_GREYS, colour), (place, axes)
        levels, placement = pyramid(self._ink, place, axes)
        self.layer = Image(
            levels,
            multiscale=True,
            rgb=colour is not None,
            contrast_limits=(0, 255),
            projection_mode="none",
            interpolation2d="linear",
            **placement.transform(),
        )
        placement.own(self.layer)

    def show(
        self, place: Placement, steps: np.ndarray | None = None, greys: np.ndarray = _NO_GREYS
    ) -> None:
        """Draw the contours that cross the displayed axes. Without `steps`, draw nothing."""
        axes = tuple(sorted(place.seen_axes(self._dims)))
        if steps is not self._ink.steps or (place, axes) != self._drawn:
            self._ink, self._drawn = Ink(steps, greys, self.colour), (place, axes)
            self.layer.data, placement = pyramid(self._ink, place, axes)
            placement.own(self.layer)
        elif not np.array_equal(greys, self._ink.greys):
            self._ink.greys = greys
            self.layer.refresh(extent=False)

    def set_see_through(self, see_through: bool) -> None:
        if self.colour is None and see_through != (self.layer.colormap.name == _OVER_IMAGE.name):
            self.layer.colormap = _OVER_IMAGE if see_through else "gray"
