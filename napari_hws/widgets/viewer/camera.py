"""What the camera and the sliders show, and how to move them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image

from napari_hws.core.grid import Box
from napari_hws.widgets.viewer.placement import Placement


def show_whole(viewer: Any, image: Any, point: Any = None) -> None:
    """Fit an image to the canvas at a point of its data, or else in its middle slice."""
    ends = image.extent.world
    for axis, label in enumerate(image.axis_labels, -image.ndim):
        at = (
            ends[:, axis].mean()
            if label == "z"
            else np.clip(viewer.dims.point[axis], *ends[:, axis])
        )
        at = at if point is None else image.data_to_world(point)[axis]
        viewer.dims.set_point(viewer.dims.ndim + axis, at)
    fit_view(viewer, image)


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


def fit_view(viewer: Any, image: Image, margin: float = 0.05) -> None:
    """Fill the canvas, or each cell of its grid, with an image."""
    if image.ndim == viewer.dims.ndim:
        viewer.fit_to_view(layers=[image], margin=margin)
        return
    # napari fits only a layer that has all the viewer's axes.
    room = viewer.canvas.viewbox_size(viewer.layers)
    viewer.scene.camera.center = tuple(_seen(viewer.dims, image.extent.world.mean(axis=0), 0))
    viewer.scene.camera.zoom = (1 - margin) * min(room / seen_size(viewer, image))


def box_in_sight(viewer: Any, place: Placement) -> Box:
    """The pixels of a picture in view, on the canvas or in each cell of its grid.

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


@contextmanager
def staying_put(dims: Any) -> Iterator[None]:
    """Keep the slice. napari's sliders jump when a layer changes the steps of their axes."""
    point = dims.point
    yield
    if len(point) == dims.ndim:
        dims.point = point


def _seen(dims: Any, values: np.ndarray, lacking: float) -> np.ndarray:
    """From one value for each axis of a layer, the two for the displayed plane."""
    padded = np.pad(values, (dims.ndim - len(values), 0), constant_values=lacking)
    return padded[list(dims.displayed[-2:])]
