"""Parts two cells that were found as one, along the contours that the hierarchy is built on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from napari_hws.contours.cells import cell_weights, detect_cells
from napari_hws.core.arrays import Bools, Doubles, Ints, counted
from napari_hws.core.boxes import grown, relative, shape_of
from napari_hws.core.distance import ball_diameter
from napari_hws.core.errors import EmptyPicture
from napari_hws.core.grid import Box
from napari_hws.core.splitting import contours_in, split_at_seeds
from napari_hws.core.tracks.spots import long_axes
from napari_hws.image.picture import picture_of

#: Gives the pixels in a box of a frame, with their channels last.
Reader = Callable[[Box], Any]


def parted(
    box: Box,
    mask: Bools,
    centres: Sequence[Doubles],
    shape: Sequence[int],
    spacing: Sequence[float],
    read: Reader | None,
) -> Ints:
    """The part of each centre, from 1, in a mask within a frame. With no image, its neck is cut."""
    axes = long_axes(shape, range(len(shape)))[1]
    flat, steps = (
        mask.reshape([mask.shape[axis] for axis in axes]),
        [spacing[axis] for axis in axes],
    )
    pixels, seeds = np.argwhere(flat), np.zeros(flat.shape, np.int32)
    places = (pixels + [box[axis].start + 0.5 for axis in axes]) * steps
    for index, centre in enumerate(centres, 1):
        distances = np.linalg.norm(places - centre, axis=1)
        seeds[tuple(pixels[np.where(seeds[flat], np.inf, distances).argmin()])] = index
    contours = np.zeros((flat.ndim, *flat.shape), np.float32)
    if read is not None:
        around = grown(box, max(mask.shape) // 2, shape)
        diameter = ball_diameter(len(pixels) / len(centres) * prod(steps), flat.ndim)
        with suppress(EmptyPicture):
            channels = np.reshape(read(around), (*shape_of(around), -1))
            planes = picture_of(channels, tuple(spacing), None, False).planes()
            weights = cell_weights(detect_cells(planes, spacing, diameter), 1, None)
            contours = contours_in(weights, relative(box, around))[axes].reshape(contours.shape)
    return split_at_seeds(flat, seeds, contours, steps).reshape(mask.shape)


def with_tracks(
    labels: Any,
    numbers: Ints,
    fused: dict[int, dict[int, Doubles]],
    spacing: Sequence[float],
    read: Reader | None,
) -> Ints:
    """One frame under its tracks' numbers, in which each object of two tracks is parted."""
    _, spots = counted(labels, labels != 0)
    tracks = np.append(np.int32(0), numbers)[spots]
    if fused:
        from scipy.ndimage import find_objects

        boxes = find_objects(spots)
    for spot, centres in fused.items():
        mask = spots[box := boxes[spot]] == spot + 1
        parts = parted(box, mask, list(centres.values()), labels.shape, spacing, read)
        tracks[box][mask] = np.array([0, *centres])[parts[mask]]
    return tracks
