"""What the camera and the sliders show, and how to move them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image

from napari_hws.core.grid import Box
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.compat.rasters import is_opaque, own_shape

_MARGIN = 0.05  # the share of the canvas that a fitted image leaves free


def show_whole(viewer: Any, image: Any, point: Any = None) -> None:
    """Fit an image to the canvas at a point of its data, or else in its middle slice."""
    fit_sliders(viewer, image)
    ends, is_depth = image.extent.world, np.array(image.axis_labels) == "z"
    near = np.where(is_depth, ends.mean(axis=0), np.clip(viewer.dims.point[-image.ndim :], *ends))
    set_point(viewer, near if point is None else image.data_to_world(point))
    fit_view(viewer, image)
    hold_depth(viewer)


def hold_depth(viewer: Any) -> None:
    """Centre the 3D view on the sliders' slice. napari returns to 2D at the camera's depth."""
    dims, camera = viewer.dims, viewer.scene.camera
    if len(dims.displayed) == 3:
        camera.center = dims.point[dims.displayed[0]], *camera.center[1:]


def set_point(viewer: Any, world: Any) -> None:
    """Move the last sliders to a point of the world."""
    dims = viewer.dims
    dims.set_point(range(dims.ndim - len(world), dims.ndim), list(world))


def face_space(viewer: Any, place: Placement, *, afresh: bool = False) -> None:
    """Turn the viewer, if need be, so that it shows space and leaves the rest to sliders.

    `afresh` also undoes any order of axes that the user has chosen.
    """
    dims, view = viewer.dims, place.view
    space = {axis + dims.ndim - len(view.roles) for axis in view.axes("space")}
    order = tuple(sorted(range(dims.ndim) if afresh else dims.order, key=space.__contains__))
    if order != dims.order:
        dims.order = order
        fit_view(viewer, place.image)


def fit_sliders(viewer: Any, image: Any = None) -> None:
    """Leave images that are out of sight beside `image` out of the sliders' ranges and steps.

    napari counts them, so beside a hidden volume a frame of a movie can take a hundred steps.
    """
    layers, dims = viewer.layers, viewer.dims
    if image in layers:
        covers = image.visible and is_opaque(image) and not viewer.canvas.grid.enabled
        below = list(layers)[: layers.index(image)] if covers else ()

        def is_seen(one: Image) -> bool:
            is_covered = one in below and own_shape(one)[-2:] == own_shape(image)[-2:]
            return one is image or (one.visible and not is_covered)

        layers = [one for one in layers if not isinstance(one, Image) or is_seen(one)]
    if not layers:
        return
    extent = viewer.layers.get_extent(layers)
    ranges = list(zip(*extent.world, extent.step, strict=True))
    ranges[:0] = [(at, at, 1) for at in dims.point[: dims.ndim - len(ranges)]]
    if ranges != list(dims.range):
        with staying_put(dims):
            dims.range = ranges


def slice_again(viewer: Any) -> None:
    """Slice all layers after the sliders' units have changed. napari would keep the old units."""
    viewer.dims.events.point(value=viewer.dims.point)
    for layer in viewer.layers:
        layer.refresh(thumbnail=False, extent=False)


def bring_into_sight(
    viewer: Any, placement: Placement, point: np.ndarray, *, centres: bool = False
) -> None:
    """Go to a full-resolution point's slice, and pan to it: always, or if it is out of sight."""
    placement.go_to(viewer, point, "time", "space")
    world = np.array(viewer.dims.point)
    world[-placement.image.ndim :] = placement.to_world(point)
    shown, camera = world[list(viewer.dims.displayed)], viewer.scene.camera
    away = np.abs(shown - camera.center[-len(shown) :])[-2:] * camera.zoom
    if centres or (away > 0.45 * np.array(viewer.canvas.size)).any():
        camera.center = tuple(shown)


def seen_size(viewer: Any, image: Image) -> np.ndarray:
    """An image's height and width in the world, along the displayed axes."""
    low, high = image.extent.world
    return _seen(viewer.dims, high - low + image.extent.step, 1)


def fit_view(viewer: Any, image: Image, margin: float = _MARGIN) -> None:
    """Fill the canvas, or each panel of its grid, with an image."""
    if image.ndim == viewer.dims.ndim:
        viewer.fit_to_view(layers=[image], margin=margin)
        return
    # napari fits only a layer that has all the viewer's axes.
    room = viewer.canvas.viewbox_size(viewer.layers)
    viewer.scene.camera.center = tuple(_seen(viewer.dims, image.extent.world.mean(axis=0), 0))
    viewer.scene.camera.zoom = (1 - margin) * min(room / seen_size(viewer, image))


def refit_view(viewer: Any, image: Image) -> None:
    """If napari has just fitted the camera to all layers, fit it to this image alone.

    napari does that on Ctrl+R and Ctrl+E, and on Ctrl+Y unless the two views share a camera.
    """
    dims, camera = viewer.dims, viewer.scene.camera
    middle_of_all = _seen(dims, viewer.layers.extent.world.mean(axis=0), 0)
    own_middle = _seen(dims, image.extent.world.mean(axis=0), 0)
    to_all, to_own = (np.abs(camera.center[-2:] - one).max() for one in (middle_of_all, own_middle))
    if to_all < min(to_own, max(one.extent.step.max() for one in viewer.layers)):
        with viewer.events.reset_view.blocker():
            fit_view(viewer, image)
        hold_depth(viewer)


def follow_canvas_size(viewer: Any, image: Image, size_before: tuple[int, int]) -> None:
    """Fit an image again if it filled the canvas before, or if the new size would cut it off."""
    camera = viewer.scene.camera
    away = np.abs(_seen(viewer.dims, image.extent.world.mean(axis=0), 0) - camera.center[-2:])
    needed = (seen_size(viewer, image) + 2 * away) * camera.zoom
    before, now = (max(needed / np.maximum(one, 1)) for one in (size_before, viewer.canvas.size))
    if np.isclose(before, 1 - _MARGIN, atol=0.01) or before <= 1 < now:
        fit_view(viewer, image)


def box_in_sight(viewer: Any, place: Placement) -> Box:
    """The pixels of a picture in view, on the canvas or in each panel of its grid.

    The 3D view is taken to be as deep as it is wide.
    """
    camera, shown = viewer.scene.camera, list(viewer.dims.displayed)
    half = np.array(viewer.canvas.viewbox_size(viewer.layers)) / camera.zoom / 2
    half = half if len(shown) == 2 else half.max()
    signs = list(product((-1, 1), repeat=len(shown)))
    corners = np.tile(np.array(viewer.dims.point, float), (len(signs), 1))
    corners[:, shown] = camera.center[-len(shown) :] + half * np.array(signs)
    pixels = np.array([place.indices_at(one)[len(place.view.time_point) :] for one in corners])
    starts, stops = np.clip([pixels.min(axis=0), pixels.max(axis=0) + 1], 0, place.view.shape)
    return tuple(map(slice, starts.tolist(), stops.tolist()))


def on_canvas(viewer: Any, points: np.ndarray) -> np.ndarray:
    """The x and y on the canvas of some points of the world, in the 2D view without a grid."""
    camera = viewer.scene.camera
    seen = np.array([_seen(viewer.dims, point, 0) for point in points]) - camera.center[-2:]
    signs = np.where([str(way) in ("down", "right") for way in camera.orientation2d], 1, -1)
    return (np.array(viewer.canvas.size) / 2 + seen * signs * camera.zoom)[:, ::-1]


@contextmanager
def staying_put(dims: Any) -> Iterator[None]:
    """Keep the slice. napari's sliders jump when a layer changes the steps of their axes."""
    point = dims.point
    yield
    if len(point) == dims.ndim:
        dims.point = point


def _seen(dims: Any, values: np.ndarray, lacking: float) -> np.ndarray:
    """Pick the two values of the displayed plane from one for each axis of a layer."""
    padded = np.pad(values, (dims.ndim - len(values), 0), constant_values=lacking)
    return padded[list(dims.displayed[-2:])]
