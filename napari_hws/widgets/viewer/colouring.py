"""How a picture's channels become red, green and blue on screen."""

from collections.abc import Callable

import numpy as np

from napari_hws.core.colour import colour_range
from napari_hws.pipeline import Picture
from napari_hws.pipeline.picture import sample_pixels

#: Green, magenta, cyan, yellow, red and blue, for the first stain, the second and so on.
_STAINS = np.array([(0, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 1)], np.float32)


def mean_colouring(picture: Picture) -> Callable[[np.ndarray], np.ndarray] | None:
    """A function from rows of `picture.channels` to RGB from 0 to 1. None for one channel."""
    channels = picture.channels
    if channels.shape[-1] == 1:
        return None
    if picture.rgb:
        black, white = colour_range(channels, picture.mask)
        return lambda pixels: (pixels - black) / (white - black)
    return stain_colouring(picture)


def stain_colouring(picture: Picture) -> Callable[[np.ndarray], np.ndarray]:
    """As `mean_colouring`, with a colour and a contrast of its own for each stain."""
    low, high = np.quantile(sample_pixels(picture.channels, picture.mask), [0, 0.999], axis=0)
    tints, extent = np.resize(_STAINS, (len(low), 3)), np.where(high > low, high - low, 1)
    return lambda pixels: np.nan_to_num((pixels - low) / extent).clip(0, 1) @ tints
