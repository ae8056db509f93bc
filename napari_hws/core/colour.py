"""The range of colour values, and the CIELAB colour space."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from napari_hws._kernels import gradients as kernels
from napari_hws.core.arrays import Bools, Floats, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.grid import check_shape
from napari_hws.core.slabs import Image, slabs, value_range
from napari_hws.core.threads import parallel

#: White at 8, 10, 12, 14 and 16 bits.
USUAL_WHITES = (255, 1023, 4095, 16383, 65535)
_STRAIGHT = (np.arange(256) / 255).astype(np.float32)


def colour_range(image: Image, mask: Bools | None = None) -> tuple[float, float]:
    """The values that stand for black and white.

    They are 0 and 255 for uint8, and 0 and 1 for other data that lie within that range.
    Otherwise white is that of 8, 10, 12, 14 or 16 bits if the highest value lies in the upper
    half of that range, and else the highest value itself. Black is 0, or the lowest value if
    that is negative, or if it lies beyond 16 bits and there is contrast above it.
    """
    if image.dtype == np.uint8:
        return 0, 255
    low, high = value_range(image, mask)
    if low >= 0 and high <= 1:
        return 0, 1
    white = next((white for white in USUAL_WHITES if white / 2 < high <= white), max(high, 0))
    return low if USUAL_WHITES[-1] < low < high else min(low, 0), white


def could_be_colours(peaks: Image) -> bool:
    """Whether channels with these highest values could be colours. Stains differ far more."""
    return bool((peaks[peaks > 0] * 16 >= peaks.max()).all())


def three_channels(channels: Image) -> Image:
    """A view with three channels on the last axis: alpha is dropped and grey is repeated."""
    count = channels.shape[-1]
    if count not in (1, 3, 4):
        raise InputError(
            f"A colour image has 3 channels, or 4 with alpha, but this one has {count}. "
            "Choose three, or a gradient that takes any number, such as rgb or step."
        )
    return np.broadcast_to(channels[..., :3], (*channels.shape[:-1], 3))


def unit_rgb(image: ArrayLike, mask: Bools | None = None) -> Floats:
    """The image as float32 RGB in [0, 1], scaled by `colour_range`. NaN becomes black.

    An array with fewer than three axes is grey. Pixels outside the mask do not count for the range.
    """
    array = numeric(image, "image")
    channels = array if array.ndim > 2 else array[..., None]
    check_shape(channels.shape[:-1])
    rgb = three_channels(channels)
    black, white = colour_range(rgb, mask)
    out = np.empty(rgb.shape, np.float32)

    def fill(rows: slice) -> None:
        scaled = (rgb[rows].astype(np.float64) - black) / (white - black)
        out[rows] = np.fmin(np.fmax(scaled, 0), 1)

    parallel(fill, slabs(rgb.shape))
    return out


def unit_planes(rgb: Image, black: float, white: float, curve: Floats = _STRAIGHT) -> Floats:
    """A slab of pixels as an array of shape (3, pixels), through a curve from black to white."""
    is_bytes = rgb.dtype == np.uint8 and (black, white) == (0, 255)
    pixels = np.ascontiguousarray(rgb, np.uint8 if is_bytes else np.float64).reshape(-1, 3)
    planes = np.empty((3, len(pixels)), np.float32)
    kernels.look_up(pixels, black, white, curve, planes)
    return planes


def lab_planes(rgb: Image, black: float, white: float) -> Floats:
    """L, a and b of a slab of pixels, as an array of shape (3, pixels)."""
    planes = unit_planes(rgb, black, white, _linear_light())
    kernels.linear_rgb_to_lab(*planes)
    return planes


@cache
def _linear_light() -> Floats:
    """The sRGB curve, at 16 points for each 8-bit step."""
    coded = np.linspace(0, 1, 16 * 255 + 1)
    linear = np.where(coded > 0.04045, ((coded + 0.055) / 1.055) ** 2.4, coded / 12.92)
    return linear.astype(np.float32)
