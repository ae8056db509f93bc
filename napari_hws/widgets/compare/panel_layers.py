"""The layers of one panel of the grid."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer

from napari_hws.core.grid import Box
from napari_hws.widgets.compat.placement import Placement, redraw, set_data
from napari_hws.widgets.figures.backdrop import Backdrop
from napari_hws.widgets.figures.drawing import OBJECT_OPACITY
from napari_hws.widgets.layers.colours import marker_colormap


def show_title(layer: Layer) -> None:
    overlay = layer.name_overlay
    overlay.color, overlay.box_color, overlay.font_size = "white", (0, 0, 0, 0.65), 7.5
    overlay.visible = True


class PictureLayer:
    """A copy of the picture, since a layer can be in only one panel. It shares the pixels."""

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

    def can_show(self, backdrop: Backdrop) -> bool:
        is_pyramid = isinstance(backdrop.levels(), list)
        return (backdrop.is_rgb, is_pyramid) == (self.backdrop.is_rgb, self.layer.multiscale)

    def show(self, place: Placement, backdrop: Backdrop) -> None:
        """Show another picture of the same kind, such as the next time point."""
        if backdrop is not self.backdrop:
            self.backdrop, levels = backdrop, backdrop.levels()
            self.layer.data = (
                [*map(place.spread, levels)] if isinstance(levels, list) else place.spread(levels)
            )
            place.own(self.layer)


class ObjectLayer:
    """A panel's objects and the strokes that chose them. It is hidden while there are none."""

    def __init__(self, place: Placement) -> None:
        self._shown: np.ndarray | None = None
        self.layer = place.layer(
            "labels",
            _blank(place),
            colormap=marker_colormap(),
            opacity=OBJECT_OPACITY,
            visible=False,
        )
        self.layer.editable = False
        place.own(self.layer)

    def show(self, place: Placement, shown: np.ndarray | None) -> None:
        if shown is not self._shown:
            self._shown = shown
            place.own(self.layer)
            set_data(self.layer, _blank(place) if shown is None else shown)
            if self.layer.visible != (shown is not None):
                self.layer.visible = shown is not None

    def redraw(self, dims: Any, box: Box) -> None:
        redraw(self.layer, dims, box)


def _blank(place: Placement) -> np.ndarray:
    return np.zeros(place.view.shape, np.uint8)
