"""Objects without a brush: from a Points layer, or from a region of the cut."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Points
from scipy.ndimage import find_objects

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.kept import Strokes
from napari_hws.core.markers import BACKGROUND
from napari_hws.widgets.objects.keeping import default_name
from napari_hws.widgets.objects.places import cells_of, on_canvas, to_world
from napari_hws.widgets.state.source import Source

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


def plant(model: "Model", layer: Points, *, as_background: bool = False) -> None:
    """Make each point a marker: of an object of its own, or of the background.

    Points on a stroke or a kept object are passed over, so a layer can be used again as it grows.
    """
    source, painting, objects = model.source, model.painting, model.objects
    if source is None or painting.sheet is None:
        raise InputError("Open an image first.")
    points = _pixels_under(layer, source, model.viewer.dims.point)
    points = points[on_canvas(points, source)]
    cells = cells_of(points, source)
    free = painting.sheet.markers[tuple(cells.T)] == 0
    if objects.layer.labels is not None:
        free &= objects.layer.labels[tuple(cells.T)] == 0
    points = points[free][np.sort(np.unique(cells[free], axis=0, return_index=True)[1])]
    if not len(points):
        raise InputError(f'"{layer.name}" has no point on an unmarked pixel of the image.')
    first = max(
        objects.next_number(), int(painting.strokes(source.layer).values.max(initial=0)) + 1
    )
    values = np.full(len(points), BACKGROUND) if as_background else first + np.arange(len(points))
    seeds = Strokes(points, values.astype(np.min_scalar_type(values.max())))
    objects.do(f'seeds from "{layer.name}"', replace(objects.history.shelf), drawn=seeds)
    painting.layers.take_brush(BACKGROUND)
    model.status.say(
        f"{len(points):,} of {len(layer.data):,} points became markers. "
        "Paint on the background if need be, then keep the objects (C)."
    )


def take_region(model: "Model", leaf: int) -> None:
    """Keep the region of the current cut that holds a leaf, less what is kept already."""
    source, cut, objects = model.source, model.cut, model.objects
    assert source is not None and cut is not None
    region = cut.region_of(leaf)

    def keep(found: tuple[Box, np.ndarray, np.ndarray, np.ndarray]) -> None:
        box, mask, inside, outside = found
        if objects.layer.labels is not None:
            mask = mask & (objects.layer.labels[source.frame][box] == 0)
        if not mask.any():
            raise InputError("This region is kept already.")
        number = objects.next_number()
        values = np.array([number] * len(inside) + [BACKGROUND] * len(outside), np.uint32)
        markers = Strokes(_lifted(np.vstack([inside, outside]), source), values)
        objects.add(
            source.canvas.lift(number, default_name(number), source.frame, box, mask, markers)
        )

    model.jobs.run(("take", region), lambda: _outline(cut, region, leaf), keep)


def _outline(cut: Cut, region: Region, leaf: int) -> tuple[Box, np.ndarray, np.ndarray, np.ndarray]:
    """A region's box and mask, and object and background pixels from which it comes back.

    One pixel inside and one in the region that it merges with next leave Algorithm 1 no other
    choice. A further one on each side of the image that it touches keeps the frame away.
    """
    leaves, join_levels = cut.hierarchy.leaves, cut.hierarchy.join_levels
    within = (leaves >= region.first) & (leaves <= region.last)
    [box] = find_objects(within.view(np.uint8))
    inside = [_a_pixel(leaves == leaf)]
    for axis, size in enumerate(leaves.shape):
        for end in {0, size - 1}:
            if (side := within.take([end], axis)).any():
                inside.append(_a_pixel(side) + end * np.eye(leaves.ndim, dtype=int)[axis])
    before, after = join_levels[region.first - 1], join_levels[region.last]
    outside = np.empty((0, leaves.ndim), int)
    if min(before, after) < np.inf:
        neighbour = region.first - 1 if before <= after else region.last + 1
        outside = _a_pixel(leaves == neighbour)[None]
    return box, within[box].copy(), np.unique(inside, axis=0), outside


def _a_pixel(mask: np.ndarray) -> np.ndarray:
    found = np.flatnonzero(mask)
    return np.array(np.unravel_index(found[len(found) // 2], mask.shape))


def _lifted(pixels: np.ndarray, source: Source) -> np.ndarray:
    """Pixels of the picture as full-resolution points on the image layer's axes."""
    cells = np.zeros((len(pixels), len(source.roles)))
    cells[:, source.axes("time")], cells[:, source.axes("space")] = source.frame, pixels
    cells += [part.start for part in source.window]
    return ((cells + 0.5) * source.factors).astype(np.int32)


def _pixels_under(layer: Points, source: Source, sliders: tuple[float, ...]) -> np.ndarray:
    """The image's pixels under the points. On axes that the layer lacks, the sliders decide."""
    own, image = to_world(layer), to_world(source.layer)
    world = np.tile(np.array(sliders, float), (len(layer.data), 1))
    world[:, -layer.ndim :] = layer.data @ own[:-1] + own[-1]
    world = world[np.isfinite(world).all(axis=1), -source.layer.ndim :]
    pixels = np.floor((world - image[-1]) @ np.linalg.inv(image[:-1]) + 0.5)
    pixels[:, source.axes("channel")] = 0
    return pixels.clip(-1, source.full_shape).astype(np.int32)
