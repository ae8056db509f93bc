"""Go through an image slab by slab, so that temporaries stay in cache and work can be cancelled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box
from napari_hws.core.threads import parallel, spans

Image = NDArray[Any]

#: About this many pixels make a slab.
SLAB = 1 << 17


def slabs(shape: Sequence[int], min_rows: int = 1) -> list[slice]:
    """Slices of the first axis that each hold about SLAB pixels."""
    return spans(shape[0], max(min_rows, SLAB // math.prod(shape[1:])))


def line_blocks(shape: Sequence[int], axis: int) -> list[Box]:
    """Boxes of about SLAB pixels that each hold whole lines along `axis`."""
    boxes: list[Box] = [()]
    size = math.prod(shape)
    for other, length in enumerate(shape):
        step = length if other == axis else min(length, max(1, SLAB * length // size))
        size = size // length * step
        boxes = [(*box, span) for box in boxes for span in spans(length, step)]
    return boxes


def value_range(image: Image, mask: Bools | None = None) -> tuple[float, float]:
    """The lowest and highest finite value inside the mask, over all channels."""

    def extremes(rows: slice) -> tuple[float, float]:
        values = image[rows] if mask is None else image[rows][mask[rows]]
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            values = values[np.isfinite(values)]
        return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)

    lows, highs = zip(*parallel(extremes, slabs(image.shape)), strict=True)
    return min(lows), max(highs)


def pedestal(image: Image, mask: Bools | None = None) -> float:
    """An offset to subtract: the lowest value if float32 would blur the differences, or else 0."""
    if image.dtype.itemsize <= 2:  # float32 holds these types exactly
        return 0
    low, high = value_range(image, mask)
    return low if 0 < high - low < abs(low) / (1 << 16) else 0  # float32 would keep under 8 bits
