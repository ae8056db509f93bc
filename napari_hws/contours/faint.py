"""A second look at spots that are far fainter than a plane's objects, but clear of the noise.

Cells that make little of a fluorescent protein are such. The network is shown each spot by itself,
at full contrast.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cells import CellMaps, detect_cells
from napari_hws.contours.filters import smooth
from napari_hws.contours.parameters import DETECTION
from napari_hws.core.arrays import Bools, Doubles, Floats
from napari_hws.core.boxes import grown
from napari_hws.core.distance import distance_transform


@dataclass(frozen=True)
class FaintParameters:
    """Lengths are in diameters. The case of all is faint nuclei among things that are none."""

    #: A spot's height is what a blur of `spot` has above one of `ground`. Both leave out what lies
    #: within `halo` of an object.
    spot: float = 0.2
    ground: float = 1
    halo: float = 0.2
    #: Its middle lies this far from any object, and `border` from the picture's sides.
    clearance: float = 0.35
    border: float = 0.5
    #: It is so many times as high as the ground is rough, but has less than `most_contrast` of the
    #: objects' contrast. The network has judged brighter ones itself.
    least_height: float = 10
    most_contrast: float = 0.15
    #: The network sees this far around it. It must be this `sure` of an object that has between
    #: these shares of the usual area.
    reach: float = 1.6
    sure: float = 0.82
    areas: tuple[float, float] = 0.4, 2.5


FAINT = FaintParameters()
#: Spots are sought on a grid with at least this many points to a diameter.
_POINTS = 8


class _Spot(NamedTuple):
    pixel: np.ndarray
    ground: float
    height: float


def add_faint_objects(
    maps: CellMaps, grey: Floats, mask: Bools | None, spacing: Sequence[float], diameter: float
) -> None:
    """Write into the maps of a plane the faint objects that the network sees in a closer look."""
    from scipy import ndimage  # it takes long to import

    widths = np.divide(diameter, spacing)
    if not (spots := list(_spots(grey, maps.foreground, mask, widths))):
        return
    n_objects = ndimage.label(maps.depth >= DETECTION.least_depth)[1]
    least, most = np.multiply(FAINT.areas, np.sum(maps.foreground > 0.5) / max(n_objects, 1))
    for pixel, ground, height in spots:
        reach = np.ceil(FAINT.reach * widths).astype(int).tolist()
        box = grown(tuple(slice(at, at + 1) for at in pixel.tolist()), reach, grey.shape)
        calm = smooth(grey[box].copy(), (widths / 25).tolist())
        bright = ((calm - ground) / (1.5 * height) + 0.1).clip(0, 1.2).astype(np.float32)
        seen, is_old = detect_cells(bright[None], spacing, diameter), maps.foreground[box] > 0.5
        cores = ndimage.label((seen.foreground > 0.5) & (seen.boundary < 0.5))[0]
        if not (number := cores[tuple(pixel - [part.start for part in box])]):
            continue
        own = ndimage.binary_dilation(cores == number, iterations=2) & (seen.foreground > 0.5)
        is_new = is_old[own].mean() < 0.1 and least < own.sum() < most
        is_whole = own[1:-1, 1:-1].sum() == own.sum()  # and not the end of a streak
        if is_new and is_whole and seen.foreground[own].mean() >= FAINT.sure:
            own = ndimage.binary_dilation(own) & ~is_old
            for plane, closer in zip(maps, seen, strict=True):
                plane[box][own] = closer[own]


def _spots(
    grey: Floats, foreground: Floats, mask: Bools | None, widths: Doubles
) -> Iterator[_Spot]:
    """The faint peaks of the ground between bright objects. `widths` is a diameter in pixels."""
    from scipy.ndimage import maximum_filter

    steps = np.maximum(widths // _POINTS, 1).astype(int)
    (rows, columns), widths = grey.shape // steps, widths / steps
    if min(rows, columns) < 2 * _POINTS:
        return

    def reduced(plane: np.ndarray) -> Floats:
        blocks = plane[: rows * steps[0], : columns * steps[1]].reshape(rows, steps[0], columns, -1)
        return np.asarray(blocks.mean(axis=1, dtype=np.float32).mean(axis=2))

    values, cover = reduced(grey), reduced(foreground)
    is_taken = cover >= 0.2 if mask is None else (cover >= 0.2) | (reduced(mask) < 1)
    away = distance_transform(is_taken, (1 / widths).tolist())
    is_ground = away > FAINT.halo
    if is_ground.mean() < 0.3 or not (cover > 0.5).any():
        return
    contrast = np.median(values[cover > 0.5]) - np.median(values[is_ground])
    ground, heights = (
        smooth(values.copy(), (sigma * widths).tolist(), is_ground)
        for sigma in (FAINT.ground, FAINT.spot)
    )
    heights = np.where(is_ground, heights - ground, 0)
    roughness = 1.48 * np.median(np.abs(heights[is_ground] - np.median(heights[is_ground])))
    is_spot = (heights > FAINT.least_height * roughness) & (
        heights < FAINT.most_contrast * contrast
    )
    if not (is_spot := is_spot & (away > FAINT.clearance)).any() or roughness < 1e-6 * contrast:
        return
    for at in np.argwhere(is_spot & (heights == maximum_filter(heights, widths.astype(int) | 1))):
        if (np.minimum(at + 0.5, values.shape - at - 0.5) > FAINT.border * widths).all():
            yield _Spot(
                at * steps + steps // 2, float(ground[tuple(at)]), float(heights[tuple(at)])
            )
