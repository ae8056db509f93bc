"""The built-in detector for microscopy: a small network, trained by training/cells.

The network is flat, and knows objects at one size. So the image is resized to bring its objects
to that size, a large one is cut into tiles, and a volume into slices across each axis.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cell_size import NETWORK
from napari_hws.contours.filters import smooth
from napari_hws.contours.networks import TileSpan, resize, run, tile_spans
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.grid import Box, Offset
from napari_hws.core.progress import checkpoint
from napari_hws.core.runtime import load
from napari_hws.core.threads import parallel
from napari_hws.core.weights import EdgeWeights

#: The image is resized so that its objects are this many pixels across...
DIAMETER = 34.0
#: ...but a plane is enlarged at most so many times, and a volume so many.
MAX_ZOOM, MAX_VOLUME_ZOOM = 1.75, 1.25
#: The side of a tile, and the margin beyond which the network sees next to nothing.
TILE, MARGIN = 768, 112
#: Slices need this many pixels a side, and pixels at most so many times longer than the finest.
SHORTEST_SIDE, MAX_ANISOTROPY = 8, 6.0
#: What the rim of an object counts for beside a boundary. It closes gaps in the boundary.
RIM_SHARE = 0.25
#: Lower weights are noise. Without them, an empty background is one basin.
FLOOR = 0.03


class CellMaps(NamedTuple):
    """What the network sees at each pixel, as float32 from 0 to 1.

    Attributes:
        boundary: How likely the pixel is to touch another object, or the background.
        foreground: How likely it is to lie in an object.
        depth: From 0 on an object's outline, and outside, to 1 in its middle.
    """

    boundary: Floats
    foreground: Floats
    depth: Floats


def detect_cells(grey: Floats, spacing: Sequence[float], diameter: float) -> CellMaps:
    """Find the boundaries and the foreground in a micrograph.

    Parameters
    ----------
    grey
        The result of `grey_input`, with any number of axes.
    spacing
        The size of a pixel along each axis.
    diameter
        That of a typical object, in the units of the spacing, as from `find_diameter`.

    Returns
    -------
    CellMaps
        Maps of the image's shape. In a volume, they are the mean over the directions of slicing.
    """
    if grey.ndim == 1:
        return CellMaps(*(row[0] for row in detect_cells(grey[None], [*spacing] * 2, diameter)))
    checkpoint("Finding contours")
    if grey.min() == grey.max():
        return CellMaps(*np.zeros((len(CellMaps._fields), *grey.shape), np.float32))
    directions = _directions(grey.shape, spacing)
    finest = min(spacing[axis] for axes in directions for axis in axes)
    most = MAX_ZOOM if len(directions) == 1 else MAX_VOLUME_ZOOM
    pixel = max(diameter / DIAMETER, finest / most)
    sizes = [
        max(1, round(length * min(step / pixel, most * MAX_ANISOTROPY)))
        for length, step in zip(grey.shape, spacing, strict=True)
    ]
    # Slices that lie closer than the network's pixels would only repeat each other.
    reduced = grey if grey.ndim == 2 else _resampled(grey, np.minimum(sizes, grey.shape).tolist())
    maps = np.zeros((len(CellMaps._fields), *reduced.shape), np.float32)
    for axes in directions:
        _add_slices(maps, reduced, axes, [sizes[axis] for axis in axes])
    if len(directions) > 1:  # slices that disagree leave streaks
        maps /= len(directions)
        for plane in maps:
            smooth(plane, np.divide(reduced.shape, sizes).tolist())
    full = [_resampled(plane, grey.shape) for plane in maps]
    return CellMaps(*(np.clip(plane, 0, 1, out=plane) for plane in full))


def cell_weights(maps: CellMaps, connectivity: int, mask: Bools | None) -> EdgeWeights:
    """Edge weights that are high on boundaries, and where the foreground ends.

    Between thick slices, the end of the foreground is all that shows of an object's top. In a
    volume the background is raised like a rim, or objects would leak into it through any pinhole.
    """
    boundary, foreground, depth = maps
    is_volume = np.count_nonzero(np.array(boundary.shape) > 1) > 2
    relief = foreground * depth
    np.subtract(1 if is_volume else foreground, relief, out=relief)
    relief *= RIM_SHARE
    relief += boundary

    def weigh(first: Box, second: Box, offset: Offset, out: Floats) -> None:
        step = np.abs(foreground[first] - foreground[second])
        highest = np.maximum((relief[first] + relief[second]) / 2, step)
        np.maximum(highest - FLOOR, 0, out=out)

    return EdgeWeights.between_pixels(relief.shape, weigh, connectivity, mask)


def _directions(shape: Sequence[int], spacing: Sequence[float]) -> list[tuple[int, int]]:
    """The pairs of axes whose slices show the objects' shapes."""
    ranked = sorted(
        range(len(shape)), key=lambda axis: (shape[axis] < SHORTEST_SIDE, spacing[axis], -axis)
    )
    others = [
        axis
        for axis in ranked[2:]
        if shape[axis] >= SHORTEST_SIDE and spacing[axis] <= MAX_ANISOTROPY * spacing[ranked[0]]
    ]
    return list(itertools.combinations(sorted(ranked[:2] + others), 2))


def _add_slices(maps: Floats, grey: Floats, axes: tuple[int, int], sizes: list[int]) -> None:
    """Add the network's maps of each slice along two axes, which it sees at these sizes."""
    network = load(NETWORK)
    slices = np.moveaxis(grey, axes, (-2, -1))
    totals = [np.moveaxis(total, axes, (-2, -1)) for total in maps]
    rows, columns = (
        tile_spans(grey.shape[axis], size, TILE, MARGIN)
        for axis, size in zip(axes, sizes, strict=True)
    )

    def add(job: tuple[tuple[int, ...], TileSpan, TileSpan]) -> None:
        index, y, x = job
        tile = resize(slices[index], (y.length, x.length), window=(y.source, x.source))
        for total, found in zip(totals, run(network, tile[None])[0], strict=True):
            own = total[index][y.own, x.own]
            own += resize(found, own.shape, window=(y.result, x.result))

    parallel(add, itertools.product(np.ndindex(slices.shape[:-2]), rows, columns))


def _resampled(volume: Floats, shape: Sequence[int]) -> Floats:
    """A volume at another size, without aliasing. It is not copied if it has that size."""
    for axis, length in enumerate(shape):
        if length != volume.shape[axis]:
            volume = _resampled_along(volume, axis, length)
    return volume


def _resampled_along(volume: Floats, axis: int, length: int) -> Floats:
    result = np.empty((*volume.shape[:axis], length, *volume.shape[axis + 1 :]), np.float32)
    axes = sorted((axis, volume.ndim - (2 if axis == volume.ndim - 1 else 1)))
    old, new = (np.moveaxis(array, axes, (-2, -1)) for array in (volume, result))

    def fill(index: tuple[int, ...]) -> None:
        new[index] = resize(old[index], new[index].shape)

    parallel(fill, np.ndindex(old.shape[:-2]))
    return result
