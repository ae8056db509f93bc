"""The picture as it is shown beside and under the contours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from napari_hws.core.slabs import slabs
from napari_hws.image.picture import Picture
from napari_hws.widgets.compat.rasters import composite_of, parts_of
from napari_hws.widgets.scene.colouring import colours_in_use, stain_colouring
from napari_hws.widgets.scene.scene import Scene

_LARGEST_TEXTURE = 2048


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The picture as bytes. Grey pixels go through `colormap`, and RGB ones have a last axis."""

    pixels: np.ndarray
    is_rgb: bool
    colormap: Any
    gamma: float

    def levels(self) -> np.ndarray | list[np.ndarray]:
        """A large flat picture as a pyramid of views, so that no panel uploads all of it."""
        levels = [self.pixels]
        while self.pixels.ndim - self.is_rgb == 2 and max(levels[-1].shape) > _LARGEST_TEXTURE:
            levels.append(levels[-1][::2, ::2])
        return [*levels, levels[-1][::2, ::2]] if len(levels) > 1 else self.pixels

    def colours(self, pixels: np.ndarray) -> np.ndarray:
        """Convert some of the backdrop's pixels to red, green and blue from 0 to 1."""
        greys = np.linspace(0, 1, 256) ** self.gamma
        return (greys if self.is_rgb else self.colormap.map(greys)[:, :3])[pixels]


def backdrop_job(scene: Scene) -> Callable[[], Backdrop]:
    """Note how the image looks now, and return the slow work of making its backdrop."""
    picture, layer, source = scene.picture, scene.placement.image, scene.editor.source
    assert picture is not None
    if composite_of(layer):  # if one stain is in use, the picture takes its look
        parts, in_use = parts_of(layer, scene.viewer.layers), source.view.channels or ()
        layer = next((p for p in parts if composite_of(p).number_of(p) in in_use), layer)
    look = layer.contrast_limits, layer.colormap, layer.gamma
    return partial(_backdrop_of, picture, colours_in_use(source), *look)


def _backdrop_of(
    picture: Picture, colours: list[str], limits: Any, colormap: Any, gamma: float
) -> Backdrop:
    """A picture with its layer's contrast. Stains each get a colour and a contrast of their own."""
    channels = picture.all_channels[..., :3] if picture.rgb else picture.all_channels
    count = channels.shape[-1]
    low, high = np.array(limits, float)
    if picture.rgb and channels.dtype == np.uint8 and (low, high) == (0, 255):
        return Backdrop(channels, True, colormap, gamma)
    to_rgb = stain_colouring(picture, colours) if count > 1 and not picture.rgb else None
    pixels = np.empty((*picture.shape, 1 if count == 1 else 3), np.uint8)
    for rows in slabs(picture.shape):
        shares = to_rgb(channels[rows]) if to_rgb else (channels[rows] - low) / (high - low or 1)
        pixels[rows] = np.round(255 * np.nan_to_num(shares).clip(0, 1))
    return Backdrop(pixels[..., 0] if count == 1 else pixels, count > 1, colormap, gamma)
