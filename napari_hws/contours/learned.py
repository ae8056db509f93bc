"""The built-in contour detector: a small network, trained on BSDS500 by training/train.py.

The network knows objects at the size they have in BSDS. So it sees a large photograph whole and
reduced, never in tiles, and its map is then drawn to the edges of the full-size pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_hws._kernels import gradients as kernels
from napari_hws.contours.networks import MULTIPLE, run
from napari_hws.contours.photograph import as_photograph
from napari_hws.contours.resizing import CUBIC, LINEAR, Resizer, Shape, resize, zoomed
from napari_hws.core.arrays import Floats
from napari_hws.core.colour import colour_range, unit_planes, unit_rgb
from napari_hws.core.progress import checkpoint
from napari_hws.core.runtime import load
from napari_hws.core.slabs import Image, slabs
from napari_hws.core.threads import parallel


@dataclass(frozen=True)
class ContourParameters:
    """The tuned numbers of the contour detector for photographs."""

    #: The map is the mean over these views, as (zoom, mirrored), with the largest first.
    #: Cases: contours of photographs, in tests/scores; a mirrored photograph.
    views: tuple[tuple[float, bool], ...] = (1.25, True), (1.0, False), (0.6, True)
    #: A larger image is reduced to `working_pixels`. A panorama keeps the `short_side` of BSDS,
    #: while that takes at most `max_working_pixels`. Cases: a panorama; the size is bounded.
    working_pixels: int = 640 * 480
    short_side: int = 320
    max_working_pixels: int = 750_000
    #: This many pixels are reflected around a view. Case: light that rises towards the frame.
    margin: int = 16
    #: The outermost `rim` pixels are replaced by the next ones in, on a side longer than
    #: `tiny_side`. Cases: a scanner's dark rim; a tiny image.
    rim: int = 2
    tiny_side: int = 64
    #: An enlarged ridge loses this share of its height beside the image's own edge, unless the
    #: colour step is well below `noise`. Cases: a large image's outline; faint noise.
    snap: float = 0.5
    noise: float = 0.02


CONTOURS = ContourParameters()


def detect_contours(rgb: ArrayLike, channel_axis: int | None = None) -> Floats:
    """Estimate how likely people are to draw a contour at each pixel of a photograph.

    The network is for non-commercial use only: see the file NOTICE beside it.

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
    if working == shape:
        return _mean_of_views(list(np.moveaxis(unit_rgb(rgb), -1, 0)), working).clip(0, 1)
    planes, steps = _reduce(rgb, working)
    return _enlarge_along_edges(_mean_of_views(planes, working), steps)


def _working_shape(shape: Shape) -> Shape:
    """The size at which the network sees an image: its own, unless that is large."""
    short, long = sorted(shape)
    wanted = max(math.sqrt(CONTOURS.working_pixels / (short * long)), CONTOURS.short_side / short)
    zoom = min(1, wanted, math.sqrt(CONTOURS.max_working_pixels / (short * long)))
    short, long = zoomed((short, long), zoom)
    if short < CONTOURS.short_side:  # the margins of a thin strip can outweigh its pixels
        padded = short + 2 * CONTOURS.margin + MULTIPLE
        long = min(long, int(1.25 * CONTOURS.max_working_pixels / padded))
    return (short, long) if shape[0] <= shape[1] else (long, short)


def _mean_of_views(planes: list[Floats], working: Shape) -> Floats:
    """The network's map of the colour planes, at the working size."""
    planes, network = [_without_rim(plane) for plane in planes], load("contours/contours.onnx")
    return np.mean(
        parallel(lambda view: _predict(network, planes, working, *view), CONTOURS.views), axis=0
    )


def _without_rim(plane: Floats) -> Floats:
    """A channel with its outermost pixels replaced by the next ones in, unless it is tiny."""
    height, width = plane.shape
    y, x = (CONTOURS.rim if side > CONTOURS.tiny_side else 0 for side in plane.shape)
    return np.pad(plane[y : height - y, x : width - x], [(y, y), (x, x)], mode="edge")


def _predict(
    network: Any, planes: list[Floats], working: Shape, zoom: float, mirrored: bool
) -> Floats:
    """The network's map of one view of the colour planes, brought back to the working size."""
    height, width = zoomed(working, zoom)
    order = slice(None, None, -1 if mirrored else 1)
    view = np.stack([resize(plane, (height, width))[:, order] for plane in planes])
    (contours,) = run(network, view.clip(0, 1), CONTOURS.margin)
    return resize(contours[0, :, order], working)


def _reduce(rgb: Image, shape: Shape) -> tuple[list[Floats], Floats]:
    """In one pass, the three colours at a smaller size, and the colour step at each full pixel."""
    height, width = rgb.shape[:2]
    black, white = colour_range(rgb)
    down, across = Resizer(height, shape[0]), Resizer(width, shape[1])
    narrow = np.empty((3, height, shape[1]), np.float32)
    steps = np.empty((height, width), np.float32)

    def read(rows: slice) -> None:
        top = min(rows.start, 1)
        planes = unit_planes(rgb[rows.start - top : rows.stop + 1], black, white)
        planes = planes.reshape(3, -1, width)
        kernels.colour_steps(planes, top, steps[rows])
        for plane, out in zip(planes, narrow[:, rows], strict=True):
            out[...] = across.columns(plane[top : top + len(out)])

    parallel(read, slabs(steps.shape, min_rows=8))
    return parallel(down.rows, narrow), steps


def _enlarge_along_edges(contours: Floats, steps: Floats) -> Floats:
    """Enlarge a map over the image's colour steps, with the crest of each ridge on the edge.

    An enlarged ridge is many pixels wide. It keeps its height where the colour step is the
    strongest nearby and is lowered elsewhere, so contours move but keep their rank.
    """
    (height, width), cells = steps.shape, contours.shape
    # A map that was hardly reduced is already in place.
    snap = CONTOURS.snap * (1 - math.sqrt(contours.size / steps.size))
    maps = [
        (Resizer(cells[0], height, kernel), Resizer(cells[1], width, kernel).columns(plane))
        for plane, kernel in [(contours, CUBIC), (_strongest_nearby(steps, cells), LINEAR)]
    ]

    def lower(rows: slice) -> None:
        ridges, strongest = (down.rows(wide, rows).reshape(-1) for down, wide in maps)
        kernels.lower_ridges(ridges, strongest, snap, CONTOURS.noise, steps[rows].reshape(-1))

    parallel(lower, slabs(steps.shape))
    return steps


def _strongest_nearby(steps: Floats, cells: tuple[int, ...]) -> Floats:
    """The largest step in or beside each cell of a coarser grid."""
    rows, columns = (
        np.arange(count + 1) * length // count
        for count, length in zip(cells, steps.shape, strict=True)
    )
    largest = np.zeros((cells[0] + 2, cells[1] + 2), np.float32)

    def fill(part: slice) -> None:
        strip = np.array([steps[rows[i] : rows[i + 1]].max(axis=0) for i in range(len(rows))[part]])
        largest[1:-1, 1:-1][part] = np.maximum.reduceat(strip, columns[:-1], axis=1)

    parallel(fill, slabs((cells[0], steps.shape[1])))
    for _ in range(2):
        largest = np.maximum(np.maximum(largest[:-2], largest[2:]), largest[1:-1]).T
    return np.ascontiguousarray(largest)
