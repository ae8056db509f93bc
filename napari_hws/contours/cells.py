"""The built-in detector for microscopy: a small network, trained by training/cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.slicing import N_MAPS, Slicing, slicings
from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import even_sides, relative, shape_of, tiled, whole
from napari_hws.core.grid import Box, Offset
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import parallel
from napari_hws.core.weights import EdgeWeights

#: The maps are averaged in boxes of about this many pixels.
BOX_PIXELS = 2**18
#: The network's output for a picture is kept up to this size, since Find all needs it again.
KEPT_BYTES = 2**26

Seen = dict[Slicing, Floats]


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


def detect_cells(
    planes: Floats,
    spacing: Sequence[float],
    diameter: float,
    slicer: Callable[..., list[Slicing]] = slicings,
    network: TunedNetwork | None = None,
    seen: Seen | None = None,
) -> CellMaps:
    """Find the boundaries and the foreground in a micrograph.

    Parameters
    ----------
    planes
        The result of `input_planes`, for an image with any number of axes.
    spacing
        The size of a pixel along each axis.
    diameter
        The size of a typical object, in the units of the spacing, as from `find_diameter`.
    slicer
        Gives the ways to slice the image, from its shape, the spacing and the diameter.
    network
        Learned weights, or None for the built-in ones.
    seen
        What the network gave for these planes before. It is used, and then brought up to date.

    Returns
    -------
    CellMaps
        Maps of the image's shape. In a volume, they are the mean over the directions of slicing.
    """
    if len(shape := planes.shape[1:]) == 1:
        maps = detect_cells(planes[:, None], [*spacing] * 2, diameter, slicer, network)
        return CellMaps(*(plane[0] for plane in maps))
    ways = [replace(way, network=network) for way in slicer(shape, spacing, diameter)]
    return maps_of(planes, ways, whole(shape), seen)


def maps_of(planes: Any, ways: Sequence[Slicing], box: Box, seen: Seen | None = None) -> CellMaps:
    """The network's maps in a box of the planes, which may be lazy, from ways to slice it."""
    checkpoint("Finding contours")
    boxes = [way.to_image.source(box) for way in ways]
    known = dict(seen or {})
    found = [
        known[way] if way in known else np.empty((N_MAPS, *shape_of(own)), np.float32)
        for way, own in zip(ways, boxes, strict=True)
    ]

    def fill(job: tuple[int, Box]) -> None:
        index, tile = job
        ways[index].predict(planes, tile, found[index][:, *relative(tile, boxes[index])])

    parallel(
        fill,
        [
            (i, tile)
            for i, way in enumerate(ways)
            if way not in known
            for tile in way.tiles(boxes[i])
        ],
    )
    if seen is not None:
        seen.clear()
        seen.update(
            zip(ways, found, strict=True) if sum(one.nbytes for one in found) <= KEPT_BYTES else ()
        )
    return mean_maps(ways, found, box)


def mean_maps(ways: Sequence[Slicing], found: Sequence[Floats], box: Box) -> CellMaps:
    """The mean maps in a box. `found` holds each slicing's maps in `to_image.source(box)`."""
    maps = np.empty((N_MAPS, *shape_of(box)), np.float32)
    held = [way.to_image.source(box) for way in ways]

    def fill(part: Box) -> None:
        total = np.zeros((N_MAPS, *shape_of(part)), np.float32)
        for way, own, its_box in zip(ways, found, held, strict=True):
            total += way.to_image.apply(own[:, *relative(way.to_image.source(part), its_box)], part)
        total /= len(ways)
        maps[:, *relative(part, box)] = total.clip(0, 1, out=total)

    parallel(fill, tiled(box, even_sides(shape_of(box), BOX_PIXELS)))
    return CellMaps(*maps)


def cell_weights(maps: CellMaps, connectivity: int, mask: Bools | None) -> EdgeWeights:
    """Edge weights that are high on boundaries, and where the foreground ends.

    Between thick slices, the end of the foreground is all that shows of an object's top. In a
    volume the background is raised like a rim, or objects would leak into it through any pinhole.
    """
    boundary, foreground, depth = maps
    is_volume = np.count_nonzero(np.array(boundary.shape) > 1) > 2
    relief = foreground * depth
    np.subtract(1 if is_volume else foreground, relief, out=relief)
    relief *= DETECTION.rim_share
    relief += boundary

    def weigh(first: Box, second: Box, offset: Offset, out: Floats) -> None:
        step = np.abs(foreground[first] - foreground[second])
        highest = np.maximum((relief[first] + relief[second]) / 2, step)
        np.maximum(highest - DETECTION.noise_floor, 0, out=out)

    return EdgeWeights.between_pixels(relief.shape, weigh, connectivity, mask)
