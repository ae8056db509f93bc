"""The size, place and brightness of an object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools


class Measurement(NamedTuple):
    pixels: int
    size: float  # area or volume, in the units of the spacing
    centroid: tuple[float, ...]  # in pixels of the mask
    means: tuple[float, ...]  # one for each channel


def measure(mask: Bools, channels: NDArray[Any], spacing: Sequence[float]) -> Measurement:
    """Measure the pixels of `mask`. `channels` has its shape and one more axis."""
    from skimage.measure import regionprops_table  # it takes long to import

    wanted = ("num_pixels", "area", "centroid", "intensity_mean")
    table = regionprops_table(
        mask.astype(np.uint8), channels.astype(np.float64), wanted, spacing=tuple(spacing)
    )
    row = {name: float(column[0]) for name, column in table.items()}
    return Measurement(
        int(row["num_pixels"]),
        row["area"],
        tuple(row[f"centroid-{axis}"] / step for axis, step in enumerate(spacing)),
        tuple(value for name, value in row.items() if name.startswith("intensity_mean")),
    )
