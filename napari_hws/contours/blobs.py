"""Weights that outline bright objects, and part those that touch at their waist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_hws.contours.channels import otsu_threshold, sample_pixels
from napari_hws.contours.filters import add_gradient_magnitude, smooth
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box, Offset
from napari_hws.core.slabs import Image, slabs
from napari_hws.core.threads import parallel
from napari_hws.core.weights import EdgeWeights


@dataclass(frozen=True)
class BlobParameters:
    """The tuned numbers of `blobs` and `dark-blobs`. Each case is a test that needs the rule."""

    #: Brightness is raised to this power. Case: dim objects that touch, beside bright ones.
    gamma: float = 0.75
    #: Slopes below this many times the background's median are noise. Case: a noisy background.
    noise_floor: float = 2
    #: Inside an object, slope and dimness count this much beside closeness to the outline.
    #: Cases: nuclei in many stains; nuclei in DAB.
    slope_share: float = 0.5
    dimness_share: float = 0.5
    #: The background and the brightest objects lie at these quantiles. Case: a black or a
    #: saturated patch.
    quantiles: tuple[float, float] = 0.05, 0.99
    #: The brightest pixels stand apart if they span this many times the range of the rest. They
    #: are hot pixels if a threshold explains `two_phases` of the rest's variance (0.64 of noise).
    #: Cases: the saturated patch; objects that cover under a hundredth of the image.
    outlier_range: float = 16
    two_phases: float = 0.8


BLOB = BlobParameters()


def blob_weights(
    brightness: Floats, spacing: Sequence[float], connectivity: int, mask: Bools | None
) -> EdgeWeights:
    """The weights for a smoothed image, which is overwritten.

    Otsu's threshold gives the objects, and edges across their outline weigh most. Inside, the
    weight falls with the distance to the outline, so each round part is a basin. Outside, it is
    the slope above the noise: the background is then one basin, and an object too dim for the
    threshold still has a rim.
    """
    _compress(brightness, mask)
    inside = brightness > otsu_threshold(sample_pixels(brightness[..., None], mask))
    steps = [step / min(spacing) for step in spacing]
    relief = np.zeros_like(brightness)
    add_gradient_magnitude(relief, brightness, steps, mask)
    outside = ~inside if mask is None else mask & ~inside
    if inside.any() and outside.any():
        _shape_objects(relief, brightness, inside, outside, steps, mask)

    def weigh(first: Box, second: Box, offset: Offset, out: Floats) -> None:
        out[...] = (relief[first] + relief[second]) / 2 + (inside[first] != inside[second])

    return EdgeWeights.between_pixels(relief.shape, weigh, connectivity, mask)


def _compress(brightness: Floats, mask: Bools | None) -> None:
    """Bring the background to about 0 and the brightest objects to about 1, in place."""
    values = sample_pixels(brightness[..., None], mask)
    low, bright, top = np.quantile(values, [*BLOB.quantiles, 1])
    # A few pixels far above the rest are the objects, unless the rest has objects of its own.
    stand_apart = bright - low <= (top - low) / BLOB.outlier_range
    is_hot = stand_apart and _has_two_phases(values[values <= bright])
    extent = (top if stand_apart and not is_hot else bright) - low or 1

    def compress(rows: slice) -> None:
        levels = (brightness[rows].astype(np.float64) - low) / extent
        levels = levels.clip(0, 1 if is_hot else None) ** BLOB.gamma
        brightness[rows] = levels if mask is None else levels * mask[rows]

    parallel(compress, slabs(brightness.shape))


def _has_two_phases(values: Image) -> bool:
    is_bright = values > otsu_threshold(values)
    if not is_bright.any():
        return False
    within = sum(part.var() * len(part) for part in (values[is_bright], values[~is_bright]))
    return bool(within < (1 - BLOB.two_phases) * values.var() * len(values))


def _shape_objects(
    relief: Floats,
    brightness: Floats,
    inside: Bools,
    outside: Bools,
    spacing: Sequence[float],
    mask: Bools | None,
) -> None:
    """Turn the slopes in `relief` into the landscape that `blob_weights` describes."""
    depth = distance_transform(outside, spacing)
    rim = inside & (depth <= depth.min(where=inside, initial=np.inf))
    outline = float(np.median(relief[rim])) or 1
    noise = BLOB.noise_floor * float(np.median(sample_pixels(relief[..., None], outside)))
    smooth(depth, [1 / step for step in spacing], mask)  # a jagged outline makes false waists
    deepest = depth.max()

    def shape(rows: slice) -> None:
        slope = np.maximum(relief[rows] - noise, 0) / outline
        dimness = 1 - np.minimum(brightness[rows], 1)
        within = 1 - depth[rows] / deepest + BLOB.slope_share * slope + BLOB.dimness_share * dimness
        relief[rows] = np.where(inside[rows], within, slope)

    parallel(shape, slabs(relief.shape))
