"""Whether a plane is a micrograph, a photograph or a contour map, as a small network sees it.

training/subjects trains and scores it. It sees only the part that stands out from the ground, on
one scale of values, so neither empty glass nor the way of storing the image has a say.
"""

import math
from enum import Enum

import numpy as np

from napari_hws.contours.cell_input import LIMITS, value_scale
from napari_hws.contours.networks import run
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.resampling import Resampling
from napari_hws.contours.resizing import zoomed
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import bounding_box, covering, whole
from napari_hws.core.grid import Box
from napari_hws.core.runtime import load
from napari_hws.core.slabs import Image

NETWORK = "contours/subjects.onnx"
#: The network sees the plane at these sizes: the sides of squares with as many pixels.
SIDES = 128, 224
#: No more pixels are read than a square of this side has.
READ_SIDE = 448
#: Empty ground is told in blocks with this side, and cut off if it fills this share of the plane.
BLOCK, EMPTY_SHARE = 4, 0.5


class Subject(Enum):
    """What a plane shows, in the order of the network's outputs."""

    MICROGRAPH = 0
    PHOTOGRAPH = 1
    CONTOUR_MAP = 2


#: What the chance of each counts for. A micrograph of a new sort easily passes for a photograph.
WEIGHTS = 1, 0.5, 1


def subject_of(channels: Image, mask: Bools | None) -> Subject:
    """The subject of a plane with one or three channels, last."""
    return Subject(int((subject_chances(channels, mask) * WEIGHTS).argmax()))


def subject_chances(channels: Image, mask: Bools | None) -> Floats:
    """How likely each `Subject` is."""
    planes, logits = _sampled(channels, mask), []
    if (box := _content(planes)) is not None:
        box = covering(box, planes.shape[1:], channels.shape[:2])
        planes = _sampled(channels[box], None if mask is None else mask[box])
    planes = subject_planes(planes)
    for side in SIDES:
        seen = zoomed(planes.shape[1:], min(2, side / math.sqrt(planes[0].size)))
        view = Resampling(planes.shape[1:], seen).read(planes, whole(seen))
        logits.append(run(load(NETWORK), view)[0].mean(axis=(1, 2)))
    odds = np.exp(np.mean(logits, axis=0) - np.max(logits))
    return np.asarray(odds / odds.sum())


def subject_planes(planes: Image) -> Floats:
    """Three planes from about 0 to 1, from one or three. The colours keep their balance."""
    low, extent = value_scale(planes[:, ::3, ::3].ravel())
    scaled = ((planes - low) / extent).clip(*LIMITS).astype(np.float32)
    return scaled.repeat(3 // len(planes), axis=0)


def _sampled(channels: Image, mask: Bools | None) -> Image:
    """Evenly spread pixels, with the channels first. Those outside the mask get the median."""
    step = math.ceil(math.sqrt(math.prod(channels.shape[:2])) / READ_SIDE)
    pixels = channels[::step, ::step].astype(np.float64)
    if mask is not None:
        inside = mask[::step, ::step]
        pixels[~inside] = np.median(pixels[inside], axis=0) if inside.any() else 0
    return np.moveaxis(pixels, -1, 0)


def _content(planes: Image) -> Box | None:
    """The box beyond which all is as on the border, if that leaves out much."""
    grid = tuple(math.ceil(length / BLOCK) for length in planes.shape[1:])
    blocks = Resampling(planes.shape[1:], grid).read(subject_planes(planes), whole(grid))
    border = np.hstack([blocks[:, 0], blocks[:, -1], blocks[..., 0], blocks[..., -1]])
    away = np.abs(blocks - np.median(border, axis=1)[:, None, None]).max(axis=0)
    box = bounding_box(away > DETECTION.content_share / 2 * away.max())
    if box is None or away[box].size > (1 - EMPTY_SHARE) * away.size:
        return None
    return covering(box, grid, planes.shape[1:])
