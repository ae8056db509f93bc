"""The layers of one panel of the grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from napari.layers import Image, Layer
from napari.utils.colormaps import CyclicLabelColormap

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.figures.backdrop import Backdrop
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import OBJECT_OPACITY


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

    @classmethod
    def reuse(
        cls, place: Placement, backdrop: Backdrop, old: Self | None, name: str, brightness: float
    ) -> Self:
        """Show a backdrop in the `old` layer if that is of the same kind, or else in a new one."""
        if old is not None and backdrop is old.backdrop:
            return old
        levels = backdrop.levels()
        kind = backdrop.is_rgb, isinstance(levels, list)
        if old is None or kind != (old.backdrop.is_rgb, old.layer.multiscale):
            return cls(place, backdrop, name, brightness)
        old.backdrop = backdrop
        old.layer.data = (
            [*map(place.spread, levels)] if isinstance(levels, list) else place.spread(levels)
        )
        place.own(old.layer)
        return old


class ObjectLayer:
    """A panel's objects and the strokes that chose them. It is hidden while there are none."""

    def __init__(self, place: Placement, palette: np.ndarray) -> None:
        self._shown: np.ndarray | None = None
        self._palette = palette
        self.layer = place.layer(
            "labels",
            _blank(place),
            colormap=CyclicLabelColormap(colors=palette),
            opacity=OBJECT_OPACITY,
            visible=False,
        )
        self.layer.editable = False
        place.own(self.layer)

    def recolour(self, palette: np.ndarray) -> None:
        if not np.array_equal(palette, self._palette):
            self._palette, self.layer.colormap = palette, CyclicLabelColormap(colors=palette)

    def show(self, place: Placement, shown: np.ndarray | None) -> None:
        if shown is not self._shown:
            self._shown = shown
            place.refill(self.layer, _blank(place) if shown is None else shown)
            if self.layer.visible != (shown is not None):
                self.layer.visible = shown is not None


@dataclass(eq=False)
class PanelLayers:
    """The layers of one panel. A layer that the present look does not need is None."""

    objects: ObjectLayer | None
    contours: ContourLayer
    picture: PictureLayer | None = None
    tree: Hierarchy | None = None  # the one whose contours and objects they show

    @property
    def top_down(self) -> list[Layer]:
        return [part.layer for part in (self.objects, self.contours, self.picture) if part]

    def name_after(self, title: str) -> None:
        parts = {"object": self.objects, "contours": self.contours, "image": self.picture}
        for kind, part in parts.items():
            if part is not None:
                part.layer.name = f"{title} {kind}"


def _blank(place: Placement) -> np.ndarray:
    return np.zeros(place.view.shape, np.uint8)
