"""Brings an image into sight on the canvas."""

from typing import Any

import numpy as np
from napari.layers import Image

from napari_hws.widgets.layers.opening import LayerData, add_images
from napari_hws.widgets.layers.placement import is_ours
from napari_hws.widgets.state.source import shape_of


def add_in_sight(viewer: Any, layers: list[LayerData]) -> None:
    """Add layers that the user opened, and show the image among them."""
    add_images(viewer, layers)
    for layer in list(viewer.layers)[-len(layers) :]:
        if isinstance(layer, Image) and not is_ours(layer):
            show_alone(viewer, layer)


def show_alone(viewer: Any, image: Image) -> None:
    """Hide the images of other sizes, which would stick out around this one, and zoom to it."""
    image.visible = True
    others = [one for one in viewer.layers if isinstance(one, Image) and not is_ours(one)]
    in_the_way = [one for one in others if shape_of(one)[-2:] != shape_of(image)[-2:]]
    for layer in in_the_way:
        layer.visible = False
    if in_the_way:
        if "z" in image.axis_labels:  # its first slice is often empty
            axis = image.axis_labels.index("z") - image.ndim
            viewer.dims.set_point(viewer.dims.ndim + axis, image.extent.world[:, axis].mean())
        fit_view(viewer, image)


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


def _seen(dims: Any, values: np.ndarray, lacking: float) -> np.ndarray:
    """Those of a layer's values, one for each axis, that belong to the displayed plane."""
    padded = np.pad(values, (dims.ndim - len(values), 0), constant_values=lacking)
    return padded[list(dims.displayed[-2:])]
