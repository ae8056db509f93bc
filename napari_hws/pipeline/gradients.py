"""The gradients by name. A new one needs a function and an entry in GRADIENTS."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_hws.contours import edges, filters
from napari_hws.core import colour
from napari_hws.core.errors import InputError
from napari_hws.core.slabs import Image, value_range
from napari_hws.core.weights import EdgeWeights
from napari_hws.pipeline.picture import Picture, sample_pixels
from napari_hws.pipeline.settings import Settings


@dataclass(frozen=True)
class Gradient:
    """A way to weigh the edges of a picture.

    Attributes:
        title: Its name in the window.
        summary: What it is for, in a user's words.
        weigh: The weights of a picture, under settings whose sigma is filled in.
        applies: Whether it can be used on a picture.
        needs: What it needs, for the message when it does not apply.
        default_sigma: The smoothing when none is asked for, in the units of the spacing.
    """

    title: str
    summary: str
    weigh: Callable[[Picture, Settings], EdgeWeights]
    applies: Callable[[Picture], bool] = lambda picture: True
    needs: str = ""
    default_sigma: Callable[[Picture], float] = lambda picture: 0.0


def choose_gradient(picture: Picture) -> str:
    """The gradient that `auto` stands for."""
    return "lab" if picture.is_colour else "step"


def resolve_gradient(picture: Picture, settings: Settings) -> Settings:
    """The settings with `auto` and the default sigma filled in."""
    name = choose_gradient(picture) if settings.gradient == "auto" else settings.gradient
    gradient = GRADIENTS[name]
    if not gradient.applies(picture):
        raise InputError(f"The gradient {name} needs {gradient.needs}.")
    sigma = gradient.default_sigma(picture) if settings.sigma is None else settings.sigma
    return replace(settings, gradient=name, sigma=sigma)


def weigh(picture: Picture, settings: Settings) -> EdgeWeights:
    """The picture's edge weights under any settings."""
    settings = resolve_gradient(picture, settings)
    return GRADIENTS[settings.gradient].weigh(picture, settings)


def _sigmas(picture: Picture, settings: Settings) -> tuple[float, ...]:
    return picture.in_pixels(settings.sigma or 0)


def _rgb(picture: Picture, settings: Settings) -> EdgeWeights:
    smooth = filters.smooth_channels(picture.all_channels, _sigmas(picture, settings), picture.mask)
    return edges.channel_distances(smooth, settings.connectivity, picture.mask)


def _lab(picture: Picture, settings: Settings) -> EdgeWeights:
    rgb = colour.three_channels(picture.all_channels)
    black, white = colour.colour_range(rgb, picture.mask)
    smooth = filters.smooth_channels(rgb, _sigmas(picture, settings), picture.mask)
    return edges.lab_distances(smooth, black, white, settings.connectivity, picture.mask)


def _has_colours(picture: Picture) -> bool:
    if picture.has_channels:
        return picture.data.shape[-1] in (1, 3, 4)
    return not (picture.ndim == 3 and picture.shape[-1] in (3, 4))


def _stain_ranges(picture: Picture) -> tuple[Image, Image]:
    """Each channel's lowest value and extent. A few hot pixels do not count."""
    pixels = sample_pixels(picture.channels, picture.mask)
    low, bright, top = np.quantile(pixels, [0, 0.999, 1], axis=0)
    extent = np.where(bright > low, bright, top) - low
    return low, np.where(extent > 0, extent, 1)


def _has_stains(picture: Picture) -> bool:
    return not picture.rgb and picture.channels.shape[-1] > 1


def _walls(picture: Picture, dark: bool) -> Image:
    """One map that is high on the walls: the strongest stain, or the mean of the colours."""
    if _has_stains(picture):
        low, extent = _stain_ranges(picture)
        start, scale = (low + extent, -extent) if dark else (low, extent)
        return filters.map_pixels(
            lambda values: ((values - start) / scale).max(axis=-1), picture.channels, picture.mask
        )
    top = value_range(picture.channels, picture.mask)[1] if dark else 0
    return filters.map_pixels(
        lambda values: top - values.mean(axis=-1) if dark else values.mean(axis=-1),
        picture.channels,
        picture.mask,
    )


def _boundary(picture: Picture, settings: Settings, dark: bool = False) -> EdgeWeights:
    if picture.channels.shape[-1] == 1 and not (dark or settings.sigma):
        walls = picture.channels[..., 0]
    else:
        walls = filters.smooth(_walls(picture, dark), _sigmas(picture, settings), picture.mask)
    return edges.boundary_weights(walls, settings.connectivity, picture.mask)


def _step(picture: Picture, settings: Settings) -> EdgeWeights:
    lows, extents = _stain_ranges(picture)
    slope = np.zeros(picture.shape, np.float32)
    for index, low in enumerate(lows):
        extent = extents[index] if _has_stains(picture) else 1
        plane = filters.rescaled(picture.channels[..., index], low, extent, picture.mask)
        filters.smooth(plane, _sigmas(picture, settings), picture.mask)
        filters.add_slope(slope, plane, picture.spacing, picture.mask)
    return edges.boundary_weights(slope, settings.connectivity, picture.mask)


GRADIENTS: dict[str, Gradient] = {
    "auto": Gradient("Automatic", "Picks a gradient from the kind of image.", weigh),
    "lab": Gradient(
        "Colour (Lab)",
        "Differences of colour, as the eye sees them. For photographs.",
        _lab,
        applies=_has_colours,
        needs="a colour or grey image, with 1, 3 or 4 channels. If the last axis holds the "
        "colours, say so with channel_axis=-1",
    ),
    "rgb": Gradient(
        "Raw difference (RGB)",
        "The plain difference between neighbouring pixels, over all channels.",
        _rgb,
    ),
    "step": Gradient(
        "Brightness step",
        "Where brightness changes, after smoothing. For objects brighter or darker than "
        "their surroundings.",
        _step,
        default_sigma=lambda picture: 1.5 * picture.pixel_size,
    ),
    "boundary": Gradient(
        "Bright walls",
        "Bright lines are the borders. For stained membranes, cell walls and boundary maps.",
        _boundary,
    ),
    "dark-boundary": Gradient(
        "Dark walls",
        "Dark lines are the borders. For membranes in electron microscopy.",
        lambda picture, settings: _boundary(picture, settings, dark=True),
    ),
}
