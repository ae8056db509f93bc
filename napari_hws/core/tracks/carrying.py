"""Find at a movie's next time point an object that the network does not see.

Its mask moves with its pixels, and is then fitted to the contours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box, grown, placed, relative, shape_of
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.splitting import contours_in, flood, scaled
from napari_hws.core.weights import EdgeWeights


@dataclass(frozen=True)
class CarryingParameters:
    """The tuned numbers that carry an object on, each with the case that needs it."""

    #: An object is looked for up to this many radii away. Case: discs that move.
    reach: float = 2.5
    #: A match that far away loses this much correlation. Case: real nuclei keep their numbers.
    distance_cost: float = 0.5
    #: The outline may move in and out by these shares of the radius. Case: the same nuclei.
    inward: float = 0.55
    outward: float = 0.45
    #: The old outline draws the new one, as this share of a strong contour. Case: a correction.
    memory: float = 0.3
    #: The object is lost if its best match correlates less than this. Case: other texture.
    min_match: float = 0.3
    #: It is also lost if the share of its outline on a contour falls by more than `max_fall`. A
    #: contour needs `held` times the weight at the old outline's `usual_quantile`. Case: part of
    #: the outline vanishes.
    max_fall: float = 0.2
    held: float = 0.35
    usual_quantile: float = 0.75


CARRYING = CarryingParameters()


class Frame(NamedTuple):
    """One time point of a movie: its pixels, with the channels last, and its contours."""

    pixels: NDArray[Any]
    weights: EdgeWeights


def carried(
    box: Box, mask: Bools, before: Frame, after: Frame, spacing: Sequence[float]
) -> tuple[Box, Bools] | None:
    """The box and mask of the object at the time point `after`, or None if it is lost."""
    shape, steps = after.weights.shape, np.divide(spacing, min(spacing))
    radius = float(distance_transform(~np.pad(mask, 1), steps.tolist()).max())
    reach = CARRYING.reach * max(radius, 2) / steps
    if (shift := _motion(box, mask, before.pixels, after.pixels, reach)) is None:
        return None
    moved = tuple(slice(p.start + by, p.stop + by) for p, by in zip(box, shift, strict=True))
    outer = grown(moved, (2 + CARRYING.outward * radius / steps).astype(int).tolist(), shape)
    inside = placed(mask, moved, outer)
    depth, away = (distance_transform(one, steps.tolist()) for one in (~inside, inside))
    inward, outward = (
        max(1, CARRYING.inward * min(radius, depth.max())),
        max(1.5, CARRYING.outward * radius),
    )
    is_open = np.ones_like(inside) if after.weights.mask is None else after.weights.mask[outer]
    seeds = ((depth >= inward) + 2 * (away > outward)) * is_open
    if not (seeds == 1).any():
        return None
    nearness = 1 - np.where(inside, (depth - 0.5) / inward, (away - 0.5) / outward)
    contours = contours_in(after.weights, outer)
    found = flood(scaled(contours), CARRYING.memory * nearness.clip(0), seeds, is_open) == 1
    around = grown(box, 1, shape)
    old = _on_outline(placed(mask, box, around), contours_in(before.weights, around))
    least = CARRYING.held * np.quantile(old, CARRYING.usual_quantile)
    if np.mean(_on_outline(found, contours) >= least) < np.mean(old >= least) - CARRYING.max_fall:
        return None
    used = bounding_box(found) or ()
    new_box, new = absolute(used, outer), found[used]
    back = _motion(new_box, new, after.pixels, before.pixels, reach)
    if back is not None and np.linalg.norm(np.add(shift, back) * steps) > max(radius, 2):
        return None  # what was found is a neighbour, and came from there
    return new_box, new


def _motion(
    box: Box, mask: Bools, before: NDArray[Any], after: NDArray[Any], reach: NDArray[Any]
) -> list[int] | None:
    """How far the pixels in and just around a mask have moved along each axis."""
    from skimage.feature import match_template

    shape = after.shape[:-1]
    own = grown(box, [2 + length // 8 for length in shape_of(box)], shape)
    searched = grown(own, np.ceil(reach).astype(int).tolist(), shape)
    template, window = (
        np.nan_to_num(pixels[part].mean(axis=-1, dtype=float), posinf=0, neginf=0)
        for pixels, part in ((before, own), (after, searched))
    )
    if np.ptp(template) == 0:
        return [0] * mask.ndim
    matches = match_template(window, template)
    starts = [part.start for part in relative(own, searched)]
    shifts = [at - start for at, start in zip(np.indices(matches.shape), starts, strict=True)]
    far = np.sqrt(sum((shift / limit) ** 2 for shift, limit in zip(shifts, reach, strict=True)))
    best = (matches - CARRYING.distance_cost * far).argmax()
    return (
        [int(shift.flat[best]) for shift in shifts]
        if matches.flat[best] >= CARRYING.min_match
        else None
    )


def _on_outline(mask: Bools, contours: NDArray[Any]) -> NDArray[Any]:
    """The weights of the edges that leave a mask."""
    parts = []
    for axis, plane in enumerate(contours):
        inner = plane[(slice(None),) * axis + (slice(-1),)]
        parts.append(inner[np.diff(mask, axis=axis)])
    return weights if len(weights := np.concatenate(parts)) else np.zeros(1)
