"""How a picture's channels become red, green and blue on screen."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np

from napari_hws.core.colour import colour_range
from napari_hws.image.picture import Picture, sample_pixels
from napari_hws.image.source import Source
from napari_hws.io.stored import Colour

#: The colours of stains, in the order in which they are given out.
_TINTS = {"green": (0, 1, 0), "magenta": (1, 0, 1), "cyan": (0, 1, 1), "yellow": (1, 1, 0)}
_TINTS |= {"red": (1, 0, 0), "blue": (0, 0, 1)}
#: Only a file that says so gets a grey channel, as for transmitted light.
_STATED = _TINTS | {"gray": (1, 1, 1)}
#: Stains that people know by a colour. The first match counts.
_USUAL = {
    "magenta": r"cy5|64\d|63\d|far.?red",
    "blue": r"dapi|hoechst|405|blue",
    "cyan": r"cfp|cyan",
    "green": r"gfp|fitc|488|green",
    "yellow": r"yfp|yellow",
    "red": r"rfp|cherry|tomato|tritc|cy3|555|56\d|594|red",
}


def stain_colours(names: Sequence[str], source: Source) -> list[str]:
    """A colour's name for each stain: the file's or the usual one if that is free, or else any."""
    usual = [next((c for c, its in _USUAL.items() if re.search(its, n.lower())), "") for n in names]
    stated = source.image.channel_colours
    if len(stated) == source.view.n_channels and all(stated) and len(set(stated)) > 1:
        usual[: len(stated)] = map(_nearest_tint, stated)
    usual = ["" if colour in usual[:n] else colour for n, colour in enumerate(usual)]
    free = chain((colour for colour in _TINTS if colour not in usual), cycle(_TINTS))
    return [colour or next(free) for colour in usual]


def _nearest_tint(colour: Colour) -> str:
    brightest = np.divide(colour, max(*colour, 1))
    return min(_STATED, key=lambda name: math.dist(_STATED[name], brightest))


def contrast_of(channels: np.ndarray, mask: Any = None) -> list[tuple[float, float]]:
    """The values shown as black and white for each channel on the last axis, less hot pixels."""
    limits = []
    for values in sample_pixels(channels, mask).T:
        finite = values[np.isfinite(values)].astype(float)
        low, high, top = np.quantile(finite if finite.size else [0], [0, 0.999, 1]).tolist()
        limits.append((low, high if high > low else top if top > low else low + max(1, abs(low))))
    return limits


def mean_colouring(
    picture: Picture, colours: Sequence[str]
) -> Callable[[np.ndarray], np.ndarray] | None:
    """A function from rows of `picture.channels` to RGB from 0 to 1. None for one channel."""
    channels = picture.channels
    if channels.shape[-1] == 1:
        return None
    if picture.rgb:
        black, white = colour_range(channels, picture.mask)
        return lambda pixels: (pixels - black) / (white - black)
    return stain_colouring(picture, colours)


def stain_colouring(picture: Picture, colours: Sequence[str]) -> Callable[[np.ndarray], np.ndarray]:
    """As `mean_colouring`, with a colour and a contrast of its own for each stain."""
    low, high = np.transpose(contrast_of(picture.channels, picture.mask))
    tints = np.resize(np.array([_STATED[name] for name in colours], np.float32), (len(low), 3))
    return lambda pixels: np.nan_to_num((pixels - low) / (high - low)).clip(0, 1) @ tints


def colours_in_use(source: Source) -> list[str]:
    """The colours of the channels that make up the picture."""
    own = source.channel_names
    colours = stain_colours([*own, *(other.name for other in source.more_channels)], source)
    return [*(colours[n] for n in source.view.channels or range(len(own))), *colours[len(own) :]]
