"""What pixels look like, in units in which distances between them are comparable."""

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.arrays import Bools, Doubles, Floats, Ints, with_channels
from napari_hws.core.colour import colour_range, could_be_colours, lab_planes
from napari_hws.core.slabs import slabs, value_range
from napari_hws.core.threads import parallel


class Appearance:
    """Pixels in Lab if the image is in colour, and otherwise each channel stretched to 0 to 100.

    `image` has the spatial `shape`, with any channels last. Values are computed on demand, so a
    large image is not held a second time.
    """

    def __init__(self, image: ArrayLike, shape: tuple[int, ...], mask: Bools | None) -> None:
        pixels = with_channels(image, shape)
        ranges = [value_range(plane, mask) for plane in np.moveaxis(pixels, -1, 0)]
        is_colour = len(ranges) == 3 or (len(ranges) == 4 and ranges[3][0] == ranges[3][1])
        is_colour = is_colour and could_be_colours(np.array(ranges)[:3, 1])
        self._pixels = pixels[..., :3] if is_colour else pixels
        self._colour_range = colour_range(self._pixels, mask) if is_colour else None
        self._low, high = np.transpose(ranges)
        self._scale = 100 / np.where(high > self._low, high - self._low, 1)

    @property
    def n_channels(self) -> int:
        """The number of values that describe one pixel."""
        return self._pixels.shape[-1]

    def __getitem__(self, index: object) -> Floats:
        """The pixels under any index of the spatial axes, as an array (channels, pixels)."""
        pixels = self._pixels[index]  # type: ignore[call-overload]
        if self._colour_range is not None:
            return lab_planes(pixels, *self._colour_range)
        stretched = (pixels.reshape(-1, self.n_channels) - self._low) * self._scale
        return np.fmin(np.fmax(stretched, 0), 100).T.astype(np.float32, order="C")

    def sums(self, labels: Ints, count: int) -> Doubles:
        """The sum of the pixels with each label below `count`, as an array (count, channels)."""

        def add(rows: slice) -> Doubles:
            flat = labels[rows].ravel().astype(np.intp)
            return np.stack([np.bincount(flat, plane, count) for plane in self[rows]], axis=1)

        return np.sum(parallel(add, slabs(labels.shape)), axis=0)
