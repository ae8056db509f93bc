"""The network by which a stroke edits a mask. It is trained by training/clicks.

The numbers that shape its input are those of the training, and cannot change without another.
"""

from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import bounding_box
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.refinement.closeup import CloseUp
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Points
from napari_hws.core.refinement.window import SIDE
from napari_hws.core.runtime import load

NETWORK = "core/refinement/clicks.onnx"
CHANNELS = (
    "grey",
    "red less green",
    "yellow less blue",
    "contours",
    "mask",
    "blocked",
    "outside",
    "object strokes",
    "background strokes",
    "last stroke",
    "near last stroke",
    "box",
)
#: From red, green and blue to the first three channels.
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
#: The radii, in cells, of the narrow and the wide bump that stand for a stroke.
STROKE_RADIUS, NEAR_RADIUS = 3.0, 24.0


class Answer(NamedTuple):
    """The logits of the next mask, and the logit of the IoU that the network expects it to have."""

    closeup: CloseUp
    logits: Floats
    quality: float

    @property
    def box(self) -> Box | None:
        """The pixels around the mask."""
        window = self.closeup.window
        cells = bounding_box((self.logits > 0) & (window.inside > 0.5))
        return cells and window.pixels_of(cells)


def ask(closeup: CloseUp, last: Points | None = None, box: Box | None = None) -> Answer:
    """The mask after the `last` stroke, which is painted already, or after a box."""
    planes = network_input(closeup, None if last is None else closeup.window.cover(last), box)
    logits, quality = load(NETWORK).run(None, {"planes": planes[None]})
    return Answer(closeup, logits[0], float(quality[0]))


def without_false_holes(answer: Answer) -> Answer:
    """Fill the holes that nothing outlines. From a stroke near a rim, the network guesses rings."""
    from scipy import ndimage

    closeup, mask = answer.closeup, answer.logits > 0
    holes, count = ndimage.label(np.pad(~mask, 1, constant_values=True))  # 1 is the outside
    if count < 2:
        return answer
    slopes = ndimage.gaussian_gradient_magnitude(closeup.colours, 1, axes=(1, 2))
    edges = np.array([closeup.contours, np.linalg.norm(slopes, axis=0)])

    def edges_around(cells: Bools) -> Floats:
        rim = ndimage.binary_dilation(cells) & ~cells
        return np.asarray(edges[:, rim].sum(axis=1) / max(1, rim.sum()))

    holes, logits = holes[1:-1, 1:-1], answer.logits.copy()
    least = REFINED.hole_edge * edges_around(holes == 1)
    is_barred = closeup.rival | (closeup.blocked > 0.5)
    for number in range(2, count + 1):
        if not is_barred[hole := holes == number].any() and (edges_around(hole) < least).all():
            logits[hole] *= -1
    return answer._replace(logits=logits)


def network_input(closeup: CloseUp, last: Bools | None, box: Box | None) -> Floats:
    """A plane for each of CHANNELS. `last` holds the cells under the last stroke."""
    inside, planes = closeup.window.inside, np.zeros((len(CHANNELS), SIDE, SIDE), np.float32)
    planes[:3] = _standardised(np.einsum("ab,byx->ayx", OPPONENTS, closeup.colours), inside > 0.5)
    planes[3] = closeup.contours * (3 / (closeup.contours.max() + 0.1))
    planes[4], planes[5] = 2 * closeup.mask, 2 * closeup.blocked
    planes[:6] *= inside
    planes[6] = 1 - inside
    for plane, cells in zip(planes[7:9], (closeup.own, closeup.rival), strict=True):
        if cells.any():
            plane[...] = 4 * _cone(distance_transform(cells, (1, 1)), STROKE_RADIUS)
    if last is not None:
        away, sign = distance_transform(last, (1, 1)), 1 if closeup.is_own(last) else -1
        planes[9] = 4 * sign * _cone(away, STROKE_RADIUS)
        planes[10] = 2 * sign * _cone(away, NEAR_RADIUS)
    if box is not None:
        planes[11] = 2 * closeup.window.within(box) - 1
    return planes


def changeable_cells(closeup: CloseUp, logits: Floats, last: Bools) -> Bools:
    """The cells that a correction may change: all, unless the stroke is near the outline."""
    before, away, step = closeup.mask > 0.5, distance_transform(last, (1, 1)), closeup.window.step
    stroke = away <= max(REFINED.stroke_cells, 1 / step)
    is_right = (before == closeup.is_own(last)) & ~stroke & (closeup.window.inside > 0.5)
    depth = distance_transform(is_right, (1, 1))[last].max(initial=0)
    if depth > REFINED.shallow_cells / min(step, 1):
        return np.ones_like(before)
    near = away <= max(REFINED.shallow_reach_cells, REFINED.shallow_reach_pixels / step)
    return components_of(((logits > 0) != before) & near, away <= STROKE_RADIUS)


def _cone(distances: Floats, radius: float) -> Floats:
    return np.maximum(1 - distances / radius, 0)


def _standardised(colours: Floats, inside: Bools) -> Floats:
    """Scale the colours by the window's own range, which distant and hot pixels do not change."""
    values = colours[:, ::3, ::3][:, inside[::3, ::3]]
    if not values.size:
        return np.zeros_like(colours)
    values.sort(axis=1)
    low, middle, high = (values[:, int(share * values.shape[1])] for share in (0.03, 0.5, 0.97))
    extent = max(float(np.linalg.norm(high - low)), 1e-3 * float(np.ptp(colours[0])), 1e-20)
    return np.arcsinh((colours - middle[:, None, None]) * np.float32(5 / extent)).clip(-4, 4)
