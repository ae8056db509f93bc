"""Split the mask of one object along the image's contours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_hws.core.arrays import Bools, Floats, Ints
from napari_hws.core.boxes import bounding_box
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.refinement.regrowth import CLOSED, FREE, watershed
from napari_hws.core.weights import EdgeWeights


@dataclass(frozen=True)
class SplittingParameters:
    """The tuned numbers of a split, each with the case that needs it. A strong contour weighs 1."""

    #: A neck of the object weighs this much. Case: two discs without a contour between them.
    neck: float = 0.4
    #: The middle between two clicks weighs `middle`, and a drawn line `line`. Case: a grainy band.
    middle: float = 0.08
    line: float = 0.35
    #: Weights fade over 1 / `fade` of the way from a click to the middle. Case: the two discs.
    fade: float = 3
    #: A split may leave the line by this share of the object's width. Case: it follows the contour.
    line_band: float = 0.12
    #: A line is continued by up to this many times its length. Case: a split that divides nothing.
    max_continued: float = 1.5


SPLITTING = SplittingParameters()


def contours_in(weights: EdgeWeights, box: Box) -> Floats:
    """For each axis, the weight from each pixel of a box to the next. A missing edge gets 0."""
    planes = weights.values[(slice(len(box)), *box)]
    return np.where(np.isfinite(planes), planes, np.float32(0))


def scaled(contours: Floats) -> Floats:
    """The contours, rescaled from 0 on flat ground to about 1 on a strong one."""
    low, high = np.quantile(contours, [0.05, 0.99])
    return (contours - low).clip(0) / ((high if high > low else contours.max()) - low or 1)


def split_at_seeds(mask: Bools, seeds: Ints, contours: Floats, spacing: Sequence[float]) -> Ints:
    """Give each pixel to a seed. Without a contour between them, parts meet at a neck or midway."""
    numbers = np.unique(seeds[seeds > 0])
    if len(numbers) < 2:
        return mask.astype(np.int32)
    depths = distance_transform(~np.pad(mask, 1), spacing)[(slice(1, -1),) * mask.ndim]
    first, second = np.sort([distance_transform(seeds == n, spacing) for n in numbers], axis=0)[:2]
    middle = 2 * first / (first + second)
    fade = (SPLITTING.fade * middle).clip(
        max=1
    )  # 0 at a seed, or a click near the outline would be shut in
    heights = fade * SPLITTING.neck * (1 - depths / depths.max()) + SPLITTING.middle * middle
    return flood(scaled(contours) * fade, heights, seeds, mask)


def split_at_line(mask: Bools, line: Bools, contours: Floats) -> Ints | None:
    """The parts on each side of a line in one slice, or None if it does not go far across.

    The line is continued straight to the object's ends, and through all slices.
    """
    from scipy import ndimage

    extents = [part.stop - part.start for part in bounding_box(line) or ()]
    flat = [axis for axis, length in enumerate(extents) if length == 1][: mask.ndim - 2]
    if len(flat) != mask.ndim - 2 or not extents:
        return None
    drawn = np.asarray(line.any(axis=tuple(flat)))
    section = mask & line.any(axis=tuple({*range(mask.ndim)} - {*flat}), keepdims=True)
    section = np.asarray(section.any(axis=tuple(flat)))
    if ndimage.label(section & ~drawn)[1] > ndimage.label(section)[1] and not flat:
        whole_line, ground = drawn, section
    else:
        whole_line, ground = _continued(drawn), np.ones_like(drawn)
        thickness = max(1, 2 * distance_transform(~drawn, (1, 1)).max() - 1)
        if (
            np.sum(drawn & section) / thickness
            < np.sum(whole_line & ~drawn & section) / SPLITTING.max_continued
        ):
            return None
    away = np.expand_dims(distance_transform(whole_line, (1, 1)), flat)
    sides = np.expand_dims(ndimage.label(ground & ~whole_line)[0], flat) * mask
    band = max(2, SPLITTING.line_band * min(drawn.shape))
    numbers = np.unique(sides[sides > 0])
    if len(numbers) < 2:
        return None
    # A side that is narrower than the band keeps its farthest pixels.
    reach = np.zeros(numbers[-1] + 1)
    reach[numbers] = ndimage.maximum(np.broadcast_to(away, mask.shape), sides, numbers)
    seeds = sides * (away >= np.minimum(band, reach[sides]))
    return flood(scaled(contours), SPLITTING.line * (1 - away / band).clip(0), seeds, mask)


def flood(contours: Floats, heights: Any, seeds: Ints, mask: Bools) -> Ints:
    """A watershed on edges and heights together. A loose piece goes to the nearest part."""
    from scipy import ndimage

    labels = np.select([~mask, seeds > 0], [CLOSED, seeds], FREE).astype(np.int32)
    parts = watershed(np.broadcast_to(heights, mask.shape), labels, contours).clip(0)
    if (mask & (parts == 0)).any():
        nearest = ndimage.distance_transform_edt(parts == 0, None, False, True)
        parts = parts[tuple(nearest)] * mask
    return np.asarray(parts, np.int32)


def _continued(line: Bools) -> Bools:
    """A line with its ends drawn on, along its main direction, to the sides of the array."""
    from skimage.draw import line as segment

    points, result = np.argwhere(line), line.copy()
    direction = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    along = points @ direction
    for end, sign in (points[along.argmin()], -1), (points[along.argmax()], 1):
        far = np.rint(end + sign * sum(line.shape) * direction).astype(int)
        pixels = np.array(segment(*end, *far)).T
        inside = ((pixels >= 0) & (pixels < line.shape)).all(axis=1)
        result[tuple(pixels[inside].T)] = True
    return result
