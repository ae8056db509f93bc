"""Statistics of an image's channels, and one brightness from several."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.slabs import Image

#: About this many pixels are sampled for statistics.
SAMPLE = 1 << 16
#: The sample takes in at least this many slices of a thin stack, whose first may be blank.
MIN_SLICES = 8
#: A mask that holds fewer pixels of the sample gets a sample of its own.
MIN_SAMPLE = 1 << 10


def sample_strides(shape: tuple[int, ...]) -> list[int]:
    """How far apart the sampled pixels lie, along each axis."""

    def stride(n_pixels: int, n_axes: int) -> int:
        return max(1, int((n_pixels / SAMPLE) ** (1 / max(n_axes, 1))))

    shortest = MIN_SLICES * stride(math.prod(shape), sum(length > 1 for length in shape))
    counted = [length if length >= shortest else min(length, MIN_SLICES) for length in shape]
    usual = stride(math.prod(counted), sum(length >= shortest for length in shape))
    return [min(usual, max(1, length // MIN_SLICES)) for length in shape]


def sample_pixels(channels: Image, mask: Bools | None) -> Image:
    """Some pixels from all over the mask, as float64 of shape (pixels, channels)."""
    grid = tuple(slice(None, None, stride) for stride in sample_strides(channels.shape[:-1]))
    if mask is None:
        return channels[grid].reshape(-1, channels.shape[-1]).astype(np.float64)
    if len(pixels := channels[grid][mask[grid]]) < MIN_SAMPLE:
        pixels = channels[mask][:: np.count_nonzero(mask) // SAMPLE + 1]
    return pixels.astype(np.float64)


def otsu_threshold(values: Image) -> float:
    """The value that best parts the dark from the bright. A few hot pixels do not count."""
    from skimage.filters import threshold_otsu

    low, bright = np.quantile(values, [0, 0.999])
    usual = np.minimum(values, bright) if bright > low else values
    extent = float(usual.max() - low)
    if extent <= 1e-5 * abs(low):  # flat, but for rounding
        return math.inf
    # threshold_otsu gives the middle of the last dark bin, which may hold brighter values.
    return float(threshold_otsu(usual.ravel(), nbins=256)) + extent / 512


@dataclass(frozen=True, eq=False)
class ChannelScaling:
    """How to put channels on one scale.

    Colours share a scale already. Separate stains each get their own, from 0 to about 1, so
    that a dim one counts as much as a bright one.
    """

    lows: Image
    extents: Image
    are_stains: bool

    @classmethod
    def of(cls, channels: Image, mask: Bools | None, are_stains: bool) -> Self:
        """Measure the channels. A few hot pixels do not count."""
        lows, brights, tops = np.quantile(sample_pixels(channels, mask), [0, 0.999, 1], axis=0)
        extents = np.where(brights > lows, brights, tops) - lows
        return cls(lows, np.where((extents > 0) & are_stains, extents, 1), are_stains)

    def brightness(self, values: Image) -> Image:
        """The brightest stain, or the mean of the colours, with about 0 for the darkest."""
        scaled = (values - self.lows) / self.extents
        return scaled.max(axis=-1) if self.are_stains else scaled.mean(axis=-1)

    def darkness(self, values: Image) -> Image:
        """The darkest stain, or the mean of the colours, negated."""
        scaled = (self.lows - values) / self.extents
        return scaled.max(axis=-1) if self.are_stains else scaled.mean(axis=-1)
