"""The layers of one cell of the grid."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.utils.colormaps import Colormap

from napari_hws.core.grid import Box
from napari_hws.widgets.compare.backdrop import Backdrop
from napari_hws.widgets.compare.lines import Ink, pyramid
from napari_hws.widgets.viewer.colours import marker_colormap
from napari_hws.widgets.viewer.placement import Placement, redraw, set_data

#: Over the image, contours are this colour, and the image is dimmed to this share.
LINE_COLOUR, DIMMED = (1.0, 0.92, 0.1), 0.7
OBJECT_OPACITY = 0.35

_OVER_IMAGE = Colormap([(*LINE_COLOUR, 0), (*LINE_COLOUR, 1)], name="contours")
_NO_GREYS = np.zeros(1, np.uint8)


def show_title(layer: Layer) -> None:
    overlay = layer.name_overlay
    overlay.color, overlay.box_color, overlay.font_size = "white", (0, 0, 0, 0.65), 7.5
    overlay.visible = True


class PictureLayer:
    """A copy of the picture, since a layer can be in only one cell. It shares the pixels."""

    def __init__(self, place: Placement, backdrop: Backdrop, name: str, brightness: float) -> None:
        self.backdrop = backdrop
        self.layer: Image = place.layer(
            "image",
            backdrop.levels(),
            name=name,
            colormap=backdrop.colormap,
            gamma=backdrop.gamma,
            contrast_limits=(0, 255 / brightness),
        )
        place.own(self.layer)

    def show(self, place: Placement, backdrop: Backdrop) -> None:
        """Show another picture of the same kind, such as the next time point."""
        if backdrop is not self.backdrop:
            self.backdrop, levels = backdrop, backdrop.levels()
            self.layer.data = (
                [*map(place.spread, levels)] if isinstance(levels, list) else place.spread(levels)
            )
            place.own(self.layer)


class ContourLayer:
    """A saliency map, whose name is the title of its cell."""

    def __init__(self, place: Placement, axes: tuple[int, ...]) -> None:
        self._ink, self._drawn = Ink(None, _NO_GREYS), (place, axes)
        levels, placement = pyramid(self._ink, place, axes)
        self.layer = Image(
            levels,
            multiscale=True,
            rgb=False,
            contrast_limits=(0, 255),
            projection_mode="none",
            interpolation2d="linear",
            **placement.transform(),
        )
        placement.own(self.layer)
        show_title(self.layer)

    def show(
        self, place: Placement, axes: tuple[int, ...], steps: np.ndarray | None, greys: np.ndarray
    ) -> None:
        """Draw a ContourMap's steps, or nothing, across the axes of the picture that are seen."""
        if steps is not self._ink.steps or (place, axes) != self._drawn:
            self._ink, self._drawn = Ink(steps, greys), (place, axes)
            self.layer.data, placement = pyramid(self._ink, place, axes)
            placement.own(self.layer)
        elif not np.array_equal(greys, self._ink.greys):
            self._ink.greys = greys
            self.layer.refresh(extent=False)

    def clear(self, place: Placement, axes: tuple[int, ...]) -> None:
        self.show(place, axes, None, _NO_GREYS)

    def set_see_through(self, see_through: bool) -> None:
        if see_through != (self.layer.colormap.name == _OVER_IMAGE.name):
            self.layer.colormap = _OVER_IMAGE if see_through else "gray"


class ObjectLayer:
    """A cell's objects and the strokes that chose them. It is hidden while there are none."""

    def __init__(self, place: Placement) -> None:
        self._shown: np.ndarray | None = None
        self._blank = np.zeros(place.view.shape, np.uint8)
        self.layer = place.layer(
            "labels", self._blank, colormap=marker_colormap(), opacity=OBJECT_OPACITY, visible=False
        )
        self.layer.editable = False
        place.own(self.layer)

    def show(self, place: Placement, shown: np.ndarray | None) -> None:
        if shown is not self._shown:
            self._shown = shown
            place.own(self.layer)
            set_data(self.layer, self._blank if shown is None else shown)
            if self.layer.visible != (shown is not None):
                self.layer.visible = shown is not None

    def redraw(self, dims: Any, box: Box) -> None:
        redraw(self.layer, dims, box)
