"""From the logits of a window's cells to an outline that follows the image's own edges."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import bounding_box, grown, shape_of, whole
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.refinement.closeup import is_crisp
from napari_hws.core.refinement.regrowth import FREE, regrow
from napari_hws.core.refinement.state import State
from napari_hws.core.refinement.window import Window

#: Where a cell is at least this many pixels wide, the outline is moved onto the image's edges...
SNAP_STEP = 2.0
#: ...across the pixels whose logit is within this of 0.
UNSURE = 1.0
#: Onto a crisp edge it is always moved, by up to the longer of these, in pixels and in cells.
CRISP_PIXELS, CRISP_CELLS = 4, 1.5
#: At the outline, this share of the window's range of colours weighs as much as a strong contour.
STRONG_COLOUR = 0.5
#: Wider cells than this are first snapped on a sample of their pixels, which is far quicker.
SAMPLES = 6


def place(
    state: State, marker: int, window: Window, logits: Floats, region: Bools
) -> tuple[Box, Bools]:
    """The object in a box, once the logits count within a region of cells and just beyond it."""
    from scipy import ndimage

    pixels = state.inputs.image[window.box]
    band = max(CRISP_PIXELS / window.step, CRISP_CELLS) if is_crisp(pixels) else 0
    region = ndimage.maximum_filter(region, 1 + 2 * max(2, math.ceil(band))) & (window.inside > 0)
    box = window.pixels_of(bounding_box(region) or whole(region.shape))
    box = grown(box, 1, window.box)  # the pixels around it seed the background
    before = state.labels(box) == marker
    if band:
        logits = unsure_along(logits > 0, band)
    elif window.step < SNAP_STEP:
        is_open = window.spread(region, box) & (state.paint(box) == 0)
        return box, np.where(is_open, window.write(logits, box) > 0, before)
    strong, pace = STRONG_COLOUR * _colour_range(pixels), math.ceil(window.step / SAMPLES)

    def snapped(pace: int, inside: Bools, is_unsure: Bools) -> Bools:
        samples = tuple(slice(part.start, part.stop, pace) for part in box)
        is_open = window.spread(region, samples) & (state.paint(box)[::pace, ::pace] == 0)
        inside = (inside & is_open) | (before[::pace, ::pace] & ~is_open)
        seeds = inside.view(np.int8) | (is_unsure & is_open).view(np.int8) * np.int8(FREE)
        regrown = regrow(state.inputs, samples, seeds, strong)
        return (regrown == 1) | ((regrown == FREE) & inside)

    sampled = window.write(logits, tuple(slice(part.start, part.stop, pace) for part in box))
    inside = snapped(pace, sampled > 0, np.abs(sampled) < UNSURE)
    if pace > 1:
        shares = _enlarged(inside, pace, shape_of(box))
        inside = snapped(1, shares > 127, shares - np.uint8(16) < 224)
    return box, inside


def unsure_along(cells: Bools, width: float) -> Floats:
    """Logits that are unsure within some cells of the outline, but for the spines of thin parts."""
    from scipy import ndimage

    inward, outward = (distance_transform(one, (1, 1)).clip(max=99) for one in (~cells, cells))
    is_spine = np.zeros_like(cells)
    for depths in inward, outward:
        is_spine |= (depths > 0) & (depths == ndimage.maximum_filter(depths, 3))
    sureness = np.where(is_spine, 1.5, (inward + outward - 0.5) / width).clip(max=1.5)
    return np.where(cells, UNSURE * sureness, -UNSURE * sureness).astype(np.float32)


def _enlarged(samples: Bools, pace: int, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """From 0 to 255 between samples, the first of which is the first pixel."""
    padded = Image.fromarray(np.pad(samples, 1, "edge") * np.uint8(255))
    start = 1.5 - 0.5 / pace
    source = start, start, start + shape[1] / pace, start + shape[0] / pace
    return np.asarray(padded.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, source))


def _colour_range(pixels: NDArray[Any]) -> float:
    """The distance from the darkest to the brightest colour, but for a few pixels."""
    samples = pixels[:: 1 + len(pixels) // 48, :: 1 + pixels.shape[1] // 48].astype(float)
    values = samples[np.isfinite(samples)]
    spread = np.ptp(np.quantile(values, [0.01, 0.99])) if len(values) else 0
    return float(spread * np.sqrt(samples.shape[-1]))
