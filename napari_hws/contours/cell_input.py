"""The planes that the network for microscopy takes, from any image.

The first plane is grey. An image with several channels has two more, which say how the channels
differ. Colours and stains are treated alike, so the way that a file stores them does not matter.
"""

from typing import Any, NamedTuple

import numpy as np

from napari_hws.contours.channels import sample_pixels
from napari_hws.contours.parameters import DETECTION
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.slabs import Image, slabs
from napari_hws.core.threads import parallel

N_PLANES = 3
#: These quantiles become 0 and 1, as in the training.
QUANTILES = 0.005, 0.998
#: The scaled channels are clipped to this range.
LIMITS = -1.0, 3.0
#: From two or three channels to their mean and their differences.
MIXTURES = {
    2: np.array([[1 / 2, 1 / 2], [1 / 2, -1 / 2], [0, 0]], np.float32),
    3: np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [0.29, 0.29, -0.58]], np.float32),
}


class InputScale(NamedTuple):
    """How channels become planes, mostly from 0 to 1, whatever the image's type and range.

    Attributes:
        used: The channels that are not blank.
        lows, extents: The range of each of those, so that a dim one counts as much as a bright one.
        low, extent: The range of their mean.
    """

    used: Any
    lows: Any
    extents: Any
    low: Any = 0
    extent: Any = 1

    @classmethod
    def of(cls, pixels: Image) -> "InputScale":
        """Measure the scale on the result of `sample_pixels`."""
        varies = np.ptp(pixels, axis=0) > 0
        used = np.flatnonzero(varies) if varies.any() else np.arange(pixels.shape[1])
        if (pixels[:, used] == pixels[:, used[:1]]).all() and varies.any():
            used = used[:1]
        lows, extents = np.transpose([value_scale(pixels[:, index]) for index in used])
        if len(used) == 1:
            return cls(used, lows, extents)
        mixing = cls(used, lows, extents)
        return cls(*mixing[:3], *value_scale(mixing.apply(pixels)[0]))

    @property
    def n_planes(self) -> int:
        return 1 if len(self.used) == 1 else N_PLANES

    def apply(self, values: Image) -> Floats:
        """The planes, along the first axis, of values that have their channels last."""
        scaled = [
            ((values[..., index] - np.float64(low)) / extent).clip(*LIMITS).astype(np.float32)
            for index, low, extent in zip(self.used, self.lows, self.extents, strict=True)
        ]
        if len(scaled) == 1:
            return scaled[0][None]
        if len(scaled) > N_PLANES:  # the first stain is mostly that of the nuclei
            scaled = [scaled[0], np.max(scaled[1::2], axis=0), np.max(scaled[2::2], axis=0)]
        planes = np.einsum("pc,c...->p...", MIXTURES[len(scaled)] / np.float32(self.extent), scaled)
        planes[0] -= np.float32(self.low / self.extent)
        return planes.clip(-LIMITS[1], LIMITS[1], out=planes)


def input_planes(channels: Image, mask: Bools | None, scale: InputScale | None = None) -> Floats:
    """One or three planes. A pixel outside the mask repeats the nearest one inside it.

    A part of a larger image takes the `scale` of the whole.
    """
    own = scale or InputScale.of(sample_pixels(channels, mask))
    values = channels if mask is None else filled(channels, mask)
    planes = np.empty((own.n_planes, *channels.shape[:-1]), np.float32)

    def fill(rows: slice) -> None:
        planes[:, rows] = own.apply(values[rows])

    parallel(fill, slabs(planes.shape[1:]))
    _remove_spikes(planes)
    return planes


def filled(image: Image, mask: Bools) -> Image:
    """A copy in which each pixel outside the mask has the value of the nearest one inside."""
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return image[tuple(nearest)]


def value_scale(values: Image) -> tuple[float, float]:
    """The low end and the extent of some values, however much empty ground is among them.

    The ground has the median value. The range takes in nearly all the values, and also nearly all
    of those that stand out from the ground.
    """
    least, low, ground, high, most = np.quantile(values, [0, QUANTILES[0], 0.5, QUANTILES[1], 1])
    away = np.abs(values - ground)
    n_outliers = min(int(len(values) * (1 - QUANTILES[1])), DETECTION.max_outliers)
    far = np.partition(away, -1 - n_outliers)[-1 - n_outliers]
    if far > 0:
        content = values[
            (away >= DETECTION.content_share * far) & (away <= DETECTION.outlier_factor * far)
        ]
        lowest, highest = np.quantile(content, [QUANTILES[0], QUANTILES[1]])
        low, high = min(low, lowest), max(high, highest)
    low, high = (low, high) if high > low else (least, most)
    return float(low), float(high - low) or 1.0


def _remove_spikes(planes: Floats) -> None:
    """Give each lone hot or dead pixel the median of its neighbours, in place."""
    grey = planes[0]
    suspects: Any = np.nonzero((grey > 1 + DETECTION.spike) | (grey < -DETECTION.spike))
    neighbours = []
    for axis in np.flatnonzero(np.array(grey.shape) > 1):
        last = grey.shape[axis] - 1
        for step in -1, 1:
            mirrored = last - np.abs(last - np.abs(suspects[axis] + step))
            neighbours.append(planes[:, *suspects[:axis], mirrored, *suspects[axis + 1 :]])
    if neighbours:
        values, around = planes[:, *suspects], np.array(neighbours)
        is_lone = np.abs(around[:, 0] - values[0]).min(axis=0) > DETECTION.spike
        planes[:, *suspects] = np.where(is_lone, np.median(around, axis=0), values)
