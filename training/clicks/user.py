"""A simulated user for training, who clicks, dabs, scribbles and draws boxes."""

import math

import cv2
import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import bounding_box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.refinement.prompts import Kind, Prompt
from training.cells.fields import Plane, Random

Point = tuple[int, int]

#: How often a stroke is a click in the very middle of the worst error, a dab anywhere in an
#: error, or a scribble through one.
STYLES = (0.68, 0.18, 0.14)


def prompt(marker: int, painted: Bools, kind: Kind = "stroke") -> Prompt:
    """A prompt from a mask of the image's size, which is not empty."""
    box = bounding_box(painted)
    assert box is not None
    return Prompt(marker, box, painted[box].copy(), kind)


def depth_in(mask: Bools) -> Plane:
    """Each pixel's distance to the nearest one outside the mask, or outside the image."""
    depth = np.zeros(mask.shape, np.float32)
    if box := bounding_box(mask):
        padded = cv2.copyMakeBorder(mask[box].astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        depth[box] = cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
    return depth


def distance_to(mask: Bools) -> Plane:
    """Each pixel's distance to the nearest one in the mask."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5).clip(0, 1e4)


def any_point(rng: Random, weights: np.ndarray) -> Point:
    """A pixel, drawn by these weights."""
    places = np.flatnonzero(weights > 0)
    totals = weights.ravel()[places].cumsum(dtype=float)
    return divmod(int(places[totals.searchsorted(rng.random() * totals[-1])]), weights.shape[1])


def dab(shape: tuple[int, ...], point: Point, radius: int | None = None) -> Bools:
    """A disc, or with no radius a square of 3 by 3."""
    painted, (y, x) = np.zeros(shape, np.uint8), point
    if radius is None:
        painted[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = 1
    else:
        cv2.circle(painted, (x, y), radius, 1, -1)
    return painted > 0


def curve(rng: Random, shape: tuple[int, ...], point: Point, length: float, width: int) -> Bools:
    """A wandering line through a point."""
    angles = rng.uniform(0, 2 * math.pi) + rng.normal(0, rng.scale(0.05, 0.7), 12).cumsum()
    path = (np.stack([np.cos(angles), np.sin(angles)], axis=1) * length / 12).cumsum(axis=0)
    path += point[::-1] - path[rng.integers(2, 10)]
    painted = np.zeros(shape, np.uint8)
    cv2.polylines(painted, [path.round().astype(np.int32)], False, 1, width)
    return painted > 0


def _scribble(rng: Random, allowed: Bools, point: Point, depth: float, size: float) -> Bools:
    """A line that keeps to the allowed pixels, mostly well clear of their outline."""
    width = max(1, round(rng.scale(0.02, 0.15) * size))
    clearance = 1 + 2 * int(min(depth, size / 5) * rng.uniform(0, 0.7))
    clear = cv2.erode(allowed.astype(np.uint8), np.ones((clearance, clearance), np.uint8)) > 0
    painted = curve(rng, allowed.shape, point, size * rng.scale(0.4, 4), width) & clear
    painted[point] = True
    return painted


def correction(rng: Random, truth: Bools, mask: Bools) -> Prompt | None:
    """A stroke on an error of the mask, or None if it has none."""
    depths = np.maximum(depth_in(truth & ~mask), depth_in(mask & ~truth))
    point = divmod(int(depths.argmax()), truth.shape[1])
    if not depths[point]:
        return None
    style = rng.choice(3, p=STYLES)
    if style == 1 or (style == 2 and rng.chance(0.5)):
        point = any_point(rng, depths**2 * (depths > 0.25 * depths[point]))
    marker, allowed = (FIRST_OBJECT, truth) if truth[point] else (BACKGROUND, ~truth)
    if style == 2:
        painted = _scribble(rng, allowed, point, depths[point], math.sqrt(truth.sum()))
    elif style == 1 and rng.chance(0.6):
        painted = dab(truth.shape, point, int(depths[point] * rng.uniform(0, 0.95)))
    else:
        painted = dab(truth.shape, point)
    return prompt(marker, painted)


def confirmation(rng: Random, truth: Bools) -> Prompt:
    """A stroke in the object or around it, wherever the errors may be."""
    size = math.sqrt(truth.sum())
    away = distance_to(truth)
    around = (away > 1) & (away < 0.5 * size + 2)
    if rng.chance(0.6) and around.any():
        marker, allowed, depths, point = BACKGROUND, ~truth, away, any_point(rng, around)
    else:
        depths = depth_in(truth)
        marker, allowed, point = FIRST_OBJECT, truth, any_point(rng, depths)
    return prompt(marker, _scribble(rng, allowed, point, depths[point], size))


def box_around(rng: Random, truth: Bools) -> Prompt:
    """A box that is mostly a little too large."""
    exact = prompt(FIRST_OBJECT, truth).box
    slack, inside = rng.scale(0.01, 0.12), np.zeros_like(truth)
    ends = []
    for part in exact:
        before, after = rng.normal(slack, slack, 2).clip(-0.1, 0.3) * (part.stop - part.start)
        ends.append(slice(max(round(part.start - before), 0), round(part.stop + after)))
    inside[tuple(ends)] = True
    return prompt(FIRST_OBJECT, inside, "box")


def nudge(rng: Random, truth: Bools, mask: Bools) -> tuple[Prompt, Bools] | None:
    """A stroke beside a good outline, and the truth of a user who wants the outline there."""
    size, grows = math.sqrt(truth.sum()), rng.chance(0.5)
    depths = distance_to(mask if grows else ~mask)
    reach = 1.5 + size * rng.uniform(0.02, 0.13)
    band = (depths > 0) & (depths <= reach)
    if not band.any():
        return None
    point = any_point(rng, band)
    painted = dab(truth.shape, point)
    if rng.chance(0.4):
        painted |= curve(rng, truth.shape, point, size * rng.uniform(0.1, 0.5), 3) & band
    moved = painted | (distance_to(painted) + 1.3 * depths <= 1.6 * depths[painted].max())
    marker = FIRST_OBJECT if grows else BACKGROUND
    return prompt(marker, painted), (mask | moved if grows else mask & ~moved)
