"""The one grey channel that the network for microscopy takes, from any image."""

from typing import Any, NamedTuple

import numpy as np

from napari_hws.contours.channels import sample_pixels
from napari_hws.contours.filters import map_pixels
from napari_hws.contours.parameters import DETECTION
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.slabs import Image

#: These quantiles become 0 and 1, as in the training.
QUANTILES = 0.005, 0.998
#: The scaled values are clipped to this range.
LIMITS = -1.0, 3.0


class GreyScale(NamedTuple):
    """How channels become one value, mostly from 0 to 1, whatever the image's type and range.

    Colours are averaged. Stains are each scaled to their own range first, so that a dim one
    counts as much as a bright one.
    """

    lows: Any
    extents: Any
    low: Any = 0
    extent: Any = 1

    @classmethod
    def of(cls, pixels: Image, are_stains: bool) -> "GreyScale":
        """Measure the scale on the result of `sample_pixels`."""
        mixing = cls(*_range(pixels)) if are_stains else cls(pixels[0].mean(), 1)
        return cls(*mixing[:2], *_range(mixing.apply(pixels)))

    def apply(self, values: Image) -> Image:
        return (((values - self.lows) / self.extents).mean(axis=-1) - self.low) / self.extent


def grey_input(
    channels: Image, mask: Bools | None, are_stains: bool, scale: GreyScale | None = None
) -> Floats:
    """One value for each pixel. Those outside the mask repeat the nearest one inside it.

    A part of a larger image takes the `scale` of the whole.
    """
    own = scale or GreyScale.of(sample_pixels(channels, mask), are_stains)
    grey = map_pixels(lambda values: own.apply(values).clip(*LIMITS), channels, mask)
    if mask is not None:
        grey = filled(grey, mask)
    _remove_spikes(grey)
    return grey


def filled(image: Image, mask: Bools) -> Image:
    """A copy in which each pixel outside the mask has the value of the nearest one inside."""
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return image[tuple(nearest)]


def _range(values: Image) -> tuple[Image, Image]:
    """The low end and the extent of each column. If the quantiles agree, use the extremes."""
    least, low, high, most = np.quantile(values, [0, *QUANTILES, 1], axis=0)
    low, high = np.where(high > low, (low, high), (least, most))
    return low, np.where(high > low, high - low, 1)


def _remove_spikes(grey: Floats) -> None:
    """Give each lone hot or dead pixel the median of its neighbours, in place."""
    suspects = np.nonzero((grey > 1 + DETECTION.spike) | (grey < -DETECTION.spike))
    neighbours = []
    for axis in np.flatnonzero(np.array(grey.shape) > 1):
        last = grey.shape[axis] - 1
        for step in -1, 1:
            mirrored = last - np.abs(last - np.abs(suspects[axis] + step))
            neighbours.append(grey[(*suspects[:axis], mirrored, *suspects[axis + 1 :])])
    if neighbours:
        values, around = grey[suspects], np.array(neighbours)
        is_lone = np.abs(around - values).min(axis=0) > DETECTION.spike
        grey[suspects] = np.where(is_lone, np.median(around, axis=0), values)
