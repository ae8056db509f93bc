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
    low, high = np.quantile(sample_pixels(channels, picture.mask), [0, 0.999], axis=0)
    tints = np.resize(_STAINS, (len(low), 3)) / np.where(high > low, high - low, 1)[:, None]
    return lambda pixels: (pixels - low) @ tints
