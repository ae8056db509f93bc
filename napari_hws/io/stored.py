"""What an image file holds, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.io.calibration import Calibration

Pixels = NDArray[Any]

#: The letters of the axes that hold channels: stains, and the colours of an RGB picture.
CHANNEL_AXES = "CS"


@dataclass(frozen=True, eq=False)
class Decoded:
    """An image's pixels, with the parts that only masks, markers and labels have a use for."""

    data: Pixels
    alpha: Pixels | None = None
    palette_indices: Pixels | None = None
    colours: Pixels | None = None


@dataclass(frozen=True, eq=False)
class StoredImage:
    """An image of which only the header has been read. `axes` are as in `ImageFile`.

    `decode` reads the pixels or, given True, may map them from the disk. `lossy` tells whether the
    compression changes values.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axes: str
    calibration: Calibration
    decode: Callable[[bool], Decoded]
    lossy: bool = False


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Turn a picture as its EXIF or TIFF orientation, 1 to 8, asks."""
    turned = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return np.flip(turned, flips)
