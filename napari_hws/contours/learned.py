"""The built-in contour detector: a small network, trained on BSDS500 by training/train.py.

The network knows objects at the size they have in BSDS. So it sees a large photograph whole and
reduced, never in tiles, and its map is then drawn to the edges of the full-size pixels.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from napari_hws.contours.networks import MULTIPLE, Shape, resize, run, zoomed
from napari_hws.contours.photograph import as_photograph
from napari_hws.core.arrays import Floats
from napari_hws.core.progress import checkpoint
from napari_hws.core.runtime import load
from napari_hws.core.threads import parallel, spans

#: The map is the mean over these views of the working image, as (zoom, mirrored), costliest first.
VIEWS = ((1.25, True), (1.0, False), (0.6, True))
#: A larger image is reduced to this many pixels, those of a 640 x 480 photograph...
WORKING_PIXELS = 640 * 480
#: ...but a panorama keeps this short side, that of BSDS...
SHORT_SIDE = 320
#: ...while that takes no more pixels than this.
MAX_WORKING_PIXELS = 750_000
#: Reflected pixels around a view, without which the frame would show as a contour.
MARGIN = 16
#: Scanned and compressed photographs often have a dark or bright rim of up to this many pixels.
RIM = 2
#: The share of its height that an enlarged ridge loses beside the image's own edge.
SNAP = 0.5
#: Colour steps well below this, on a scale of 0 to 1, are noise and do not move a ridge.
NOISE = 0.02


def detect_contours(rgb: ArrayLike, channel_axis: int | None = None) -> Floats:
    """Estimate how likely people are to draw a contour at each pixel of a photograph.

    Parameters
    ----------
    rgb
        A 2D image of any size and numeric type: grey or RGB, with or without alpha.
    channel_axis
        The axis of the colours. By default, the last axis of a 3D array.

    Returns
    -------
    ndarray of float32
        From 0 to 1, of the image's height and width. Ridges are left for the watershed to thin.

    Examples
    --------
    >>> hws.detect_contours(np.zeros((32, 48, 3))).shape
    (32, 48)
    """
    rgb = as_photograph(rgb, channel_axis)
    checkpoint("Finding contours")
    shape = rgb.shape[0], rgb.shape[1]
    working = _working_shape(shape)
    finest = zoomed(working, VIEWS[0][0])
    source = min(shape[0], finest[0]), min(shape[1], finest[1])
    planes = parallel(lambda plane: _without_rim(resize(plane, source)), np.moveaxis(rgb, -1, 0))
    network = load("contours/contours.onnx")
    maps = parallel(lambda view: _predict(network, planes, working, *view), VIEWS)
    contours = np.mean(maps, axis=0)
    if working != shape:
        contours = _enlarge_along_edges(contours, rgb)
    return np.clip(contours, 0, 1, out=contours)


def _working_shape(shape: Shape) -> Shape:
    """The size at which the network sees an image: its own, unless that is large."""
    short, long = sorted(shape)
    wanted = max(math.sqrt(WORKING_PIXELS / (short * long)), SHORT_SIDE / short)
    zoom = min(1, wanted, math.sqrt(MAX_WORKING_PIXELS / (short * long)))
    short, long = zoomed((short, long), zoom)
    if short < SHORT_SIDE:  # the margins of a thin strip can outweigh its pixels
        long = min(long, int(1.25 * MAX_WORKING_PIXELS / (short + 2 * MARGIN + MULTIPLE)))
    return (short, long) if shape[0] <= shape[1] else (long, short)


def _without_rim(plane: Floats) -> Floats:
    """A channel with its outermost pixels replaced by the next ones in, unless it is tiny."""
    height, width = plane.shape
    y, x = (RIM if side > 4 * MULTIPLE else 0 for side in plane.shape)
    return np.pad(plane[y : height - y, x : width - x], [(y, y), (x, x)], mode="edge")


def _predict(
    network: Any, planes: list[Floats], working: Shape, zoom: float, mirrored: bool
) -> Floats:
    """The network's map of one view of the colour planes, brought back to the working size."""
    height, width = zoomed(working, zoom)
    order = slice(None, None, -1 if mirrored else 1)
    view = np.stack([resize(plane, (height, width))[:, order] for plane in planes])
    (contours,) = run(network, view.clip(0, 1), MARGIN)
    return resize(contours[0, :, order], working)


def _enlarge_along_edges(contours: Floats, rgb: Floats) -> Floats:
    """Enlarge a map to the size of `rgb`, and put the crest of each ridge on the image's edge.

    An enlarged ridge is many pixels wide. It keeps its height where the colour step is the
    strongest nearby and is lowered elsewhere, so contours move but keep their rank.
    """
    shape = rgb.shape[0], rgb.shape[1]
    strips = spans(shape[0], max(8, (1 << 16) // shape[1]))  # each stays in the cache
    result = np.empty(shape, np.float32)

    def measure(rows: slice) -> None:
        result[rows] = _colour_step(rgb, rows)

    parallel(measure, strips)
    ridges, strongest = parallel(
        lambda job: resize(job[0], shape, job[1]),
        [
            (contours, Image.Resampling.BICUBIC),
            (_strongest_nearby(result, contours.shape), Image.Resampling.BILINEAR),
        ],
    )
    # A map that was hardly reduced is already in place.
    snap = SNAP * (1 - math.sqrt(contours.size / result.size))

    def lower(rows: slice) -> None:
        shortfall = (strongest[rows] - result[rows]) / (strongest[rows] + NOISE)
        result[rows] = ridges[rows] * (1 - snap * shortfall)

    parallel(lower, strips)
    return result


def _colour_step(rgb: Floats, rows: slice) -> Floats:
    """Sobel's gradient magnitude over the three colours, in some rows. A step of d gives d."""
    around = np.arange(rows.start - 1, rows.stop + 1).clip(0, len(rgb) - 1)
    strip = rgb[around]
    strip = np.concatenate([strip[:, :1], strip, strip[:, -1:]], axis=1)
    # Sums of neighbouring pairs, twice over, are Sobel's smoothing.
    boxes = strip[1:] + strip[:-1]
    boxes = boxes[:, 1:] + boxes[:, :-1]
    falling = boxes[1:, 1:] - boxes[:-1, :-1]
    rising = boxes[:-1, 1:] - boxes[1:, :-1]
    energy = falling * falling + rising * rising
    return np.sqrt((energy[..., 0] + energy[..., 1] + energy[..., 2]) / 8)


def _strongest_nearby(steps: Floats, cells: tuple[int, ...]) -> Floats:
    """The largest step in or beside each cell of a coarser grid."""
    from scipy import ndimage

    for axis in (1, 0):
        starts = np.arange(cells[axis]) * steps.shape[axis] // cells[axis]
        steps = np.maximum.reduceat(steps, starts, axis)
    return ndimage.maximum_filter(steps, 3)
