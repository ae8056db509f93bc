"""A seeded watershed on the pixels of a box."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import regrowth as kernel
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import MAX_PIXELS, Box
from napari_hws.core.refinement.inputs import RefinementInputs

FREE, CLOSED = int(kernel.FREE), int(kernel.CLOSED)

_NO_COLOURS = np.zeros((1, 1), np.uint8)


def regrow(
    inputs: RefinementInputs, box: Box, seeds: NDArray[Any], strong_colour: float = 0
) -> NDArray[Any]:
    """A copy of the int8 or int32 seeds, where each FREE pixel has the first label to reach it.

    Nothing passes a CLOSED pixel. A change of colour by `strong_colour` costs as much as a strong
    contour. With 0, only the contours count. The box's slices may have a step.
    """
    low, strong = inputs.weight_range
    colours = inputs.pixels if strong_colour else _NO_COLOURS
    costs = low, min(1 / strong, 1e37), strong_colour and min(1 / strong_colour, 1e37)
    return _regrown(seeds, box, inputs.weights, colours, costs)


def watershed(heights: Floats, seeds: NDArray[Any], edges: Any = 0) -> NDArray[Any]:
    """As `regrow`, on heights from 0 to about 1 that have the shape of the seeds.

    `edges`, with a plane for each axis, are added to them.
    """
    sums = np.array([heights + np.roll(heights, -1, axis) for axis in range(seeds.ndim)])
    sums = (sums + 2 * edges).astype(np.float32)
    return _regrown(seeds, whole(seeds.shape), sums, _NO_COLOURS, (0, 0.5, 0))


def _regrown(
    seeds: NDArray[Any],
    box: Box,
    weights: Floats,
    colours: NDArray[Any],
    costs: tuple[float, float, float],
) -> NDArray[Any]:
    padded = np.pad(np.ascontiguousarray(seeds), 1, constant_values=CLOSED)
    if padded.size * seeds.ndim > MAX_PIXELS:
        raise InputError("This object is too large to refine. Crop the image, or use Algorithm 1.")
    steps = [math.prod(weights.shape[axis + 2 :]) for axis in range(seeds.ndim)]
    paces = [step * (part.step or 1) for part, step in zip(box, steps, strict=True)]
    strides = np.column_stack([np.floor_divide(padded.strides, padded.itemsize), paces])
    rows = np.indices((*padded.shape[:-1], 1), sparse=True)
    starts = sum((at - 1) * pace for at, pace in zip(rows, paces, strict=True))
    starts += np.dot([part.start for part in box], steps)
    kernel.regrow(
        padded.reshape(-1, padded.shape[-1]),
        np.ravel(starts).astype(np.int64),
        strides.astype(np.int64),
        weights.reshape(seeds.ndim, -1),
        colours,
        *costs,
    )
    return padded[(slice(1, -1),) * seeds.ndim]
