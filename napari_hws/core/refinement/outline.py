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
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.regrowth import FREE, regrow
from napari_hws.core.refinement.state import State
from napari_hws.core.refinement.window import Window


def place(
    state: State, marker: int, window: Window, logits: Floats, region: Bools
) -> tuple[Box, Bools]:
    """A box and the object's pixels in it. Only those in or just beside the `region` change."""
    from scipy import ndimage

    pixels = state.inputs.image[window.box]
    band = 0.0  # how many cells the outline may move, if edges are crisp
    if is_crisp(pixels):
        band = max(REFINED.crisp_band_pixels / window.step, REFINED.crisp_band_cells)
    rim = max(REFINED.rim_cells, math.ceil(band))
    region = ndimage.maximum_filter(region, 1 + 2 * rim) & (window.inside > 0)
    box = window.pixels_of(bounding_box(region) or whole(region.shape))
    box = grown(box, 1, window.box)  # the pixels around it seed the background
    before = state.labels(box) == marker
    if band:
        logits = unsure_along(logits > 0, band)
    elif window.step < REFINED.snap_step:
        is_open = window.spread(region, box) & (state.paint(box) == 0)
        return box, np.where(is_open, window.write(logits, box) > 0, before)
    strong = REFINED.strong_colour * _colour_range(pixels)

    def snapped(pace: int, inside: Bools, is_unsure: Bools) -> Bools:
        """Let a watershed decide the unsure ones among every `pace`-th pixel of the box."""
        samples = tuple(slice(part.start, part.stop, pace) for part in box)
        is_open = window.spread(region, samples) & (state.paint(box)[::pace, ::pace] == 0)
        inside = (inside & is_open) | (before[::pace, ::pace] & ~is_open)
        seeds = inside.view(np.int8) | (is_unsure & is_open).view(np.int8) * np.int8(FREE)
        regrown = regrow(state.inputs, samples, seeds, strong)
        return (regrown == 1) | ((regrown == FREE) & inside)

    pace = math.ceil(window.step / REFINED.snap_samples)
    sampled = window.write(logits, tuple(slice(part.start, part.stop, pace) for part in box))
    inside = snapped(pace, sampled > 0, np.abs(sampled) < REFINED.unsure_logit)
    if pace > 1:  # a second pass, on all pixels, decides those between unlike samples
        shares = _enlarged(inside, pace, shape_of(box))
        inside = snapped(1, shares > 127, (shares >= 16) & (shares < 240))
    return box, inside


def unsure_along(cells: Bools, width: float) -> Floats:
    """Logits for a mask of cells, which are unsure within `width` cells of its outline."""
    inward, outward = (distance_transform(one, (1, 1)) for one in (~cells, cells))
    logits = REFINED.unsure_logit * ((inward + outward - 0.5) / width).clip(max=1.5)
    return np.where(cells, logits, -logits).astype(np.float32)


def _enlarged(samples: Bools, pace: int, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Interpolate a mask of every `pace`-th pixel to all pixels, from 0 to 255."""
    padded = Image.fromarray(np.pad(samples, 1, "edge") * np.uint8(255))
    start = 1.5 - 0.5 / pace
    source = start, start, start + shape[1] / pace, start + shape[0] / pace
    return np.asarray(padded.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, source))


def _colour_range(pixels: NDArray[Any]) -> float:
    """The distance from the darkest to the brightest colour, ignoring a few extreme pixels."""
    down, across = (1 + length // REFINED.sampled_rows for length in pixels.shape[:2])
    samples = pixels[::down, ::across].astype(float)
    values = samples[np.isfinite(samples)]
    spread = np.ptp(np.quantile(values, [0.01, 0.99])) if len(values) else 0
    return float(spread * np.sqrt(samples.shape[-1]))
