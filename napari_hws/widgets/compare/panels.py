"""The layers of one cell of the grid."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.utils.colormaps import Colormap

from napari_hws.core.grid import Box
from napari_hws.widgets.compare.backdrop import Backdrop
from napari_hws.widgets.compare.lines import Ink, pyramid
from napari_hws.widgets.layers.colours import marker_colormap
from napari_hws.widgets.layers.placement import Placement, follow_image, redraw, set_data
from napari_hws.widgets.state.source import Source

#: Over the image, contours are this colour, and the image is dimmed to this share.
LINE_COLOUR, DIMMED = (1.0, 0.92, 0.1), 0.7
OBJECT_OPACITY = 0.35

_OVER_IMAGE = Colormap([(*LINE_COLOUR, 0), (*LINE_COLOUR, 1)], name="contours")
_NO_GREYS = np.zeros(1, np.uint8)


def show_title(layer: Layer) -> None:
    overlay = layer.name_overlay
    overlay.color, overlay.box_color, overlay.font_size = "white", (0, 0, 0, 0.65), 7.5
    overlay.visible = True


def _place(layer: Layer, placement: Placement) -> None:
    placement.own(layer)
    follow_image(layer, placement.source.layer)


class PictureLayer:
    """A copy of the picture, since a layer can be in only one cell. It shares the pixels."""

    def __init__(self, source: Source, backdrop: Backdrop, name: str, brightness: float) -> None:
        self.backdrop = backdrop
        placement = Placement(source)
        self.layer: Image = placement.layer(
            "image",
            backdrop.levels(),
            name=name,
            colormap=backdrop.colormap,
            gamma=backdrop.gamma,
            contrast_limits=(0, 255 / brightness),
        )
        placement.own(self.layer)

    def show(self, source: Source, backdrop: Backdrop) -> None:
        """Show another picture of the same kind, such as the next frame."""
        if backdrop is not self.backdrop:
            self.backdrop, levels, placement = backdrop, backdrop.levels(), Placement(source)
            self.layer.data = (
                [*map(placement.spread, levels)]
                if isinstance(levels, list)
                else placement.spread(levels)
            )
            _place(self.layer, placement)


class ContourLayer:
    """A saliency map, whose name is the title of its cell."""

    def __init__(self, source: Source, axes: tuple[int, ...]) -> None:
        self._ink, self._drawn = Ink(None, _NO_GREYS), (source, axes)
        levels, placement = pyramid(self._ink, source, axes)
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
        self, source: Source, axes: tuple[int, ...], steps: np.ndarray | None, greys: np.ndarray
    ) -> None:
        """Draw a ContourMap's steps, or nothing, across the axes of the picture that are seen."""
        if steps is not self._ink.steps or (source, axes) != self._drawn:
            self._ink, self._drawn = Ink(steps, greys), (source, axes)
            self.layer.data, placement = pyramid(self._ink, source, axes)
            _place(self.layer, placement)
        elif not np.array_equal(greys, self._ink.greys):
            self._ink.greys = greys
            self.layer.refresh(extent=False)

    def clear(self, source: Source, axes: tuple[int, ...]) -> None:
        self.show(source, axes, None, _NO_GREYS)

    def set_see_through(self, see_through: bool) -> None:
        if see_through != (self.layer.colormap.name == _OVER_IMAGE.name):
            self.layer.colormap = _OVER_IMAGE if see_through else "gray"


class ObjectLayer:
    """A cell's objects and the strokes that chose them. It is hidden while there are none."""

    def __init__(self, source: Source) -> None:
        self._shown: np.ndarray | None = None
        self._blank = np.zeros(source.shape, np.uint8)
        placement = Placement(source)
        self.layer = placement.layer(
            "labels", self._blank, colormap=marker_colormap(), opacity=OBJECT_OPACITY, visible=False
        )
        self.layer.editable = False
        placement.own(self.layer)

    def show(self, source: Source, shown: np.ndarray | None) -> None:
        if shown is not self._shown:
            self._shown = shown
            _place(self.layer, Placement(source))
            set_data(self.layer, self._blank if shown is None else shown)
            if self.layer.visible != (shown is not None):
                self.layer.visible = shown is not None

    def redraw(self, dims: Any, box: Box) -> None:
        redraw(self.layer, dims, box)
