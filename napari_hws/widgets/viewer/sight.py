"""Which image is in sight on the canvas, and how to bring one there."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer

from napari_hws.widgets.viewer.mat_files import hierarchy_in, is_named_after
from napari_hws.widgets.viewer.placement import Placement, is_ours
from napari_hws.widgets.viewer.rasters import LayerData, shape_of


def image_in_sight(viewer: Any, current: Any, in_use: list[Any], new: list[Image]) -> Image | None:
    """The image that a stroke should go to: `current`, unless another hides or replaces it.

    The layers `in_use` as its channels, mask or map are a part of it, and so is its hierarchy.
    """
    layers, every = viewer.layers, _user_images(viewer)
    if current not in layers:
        current, in_use = None, []

    def is_part(layer: Image) -> bool:
        if hierarchy_in(layer) is None:
            return layer in in_use
        fits = current not in (None, layer) and shape_of(current)[-2:] == shape_of(layer)
        return fits or any(is_named_after(layer, other) for other in every)

    images = [one for one in every if not is_part(one)]
    visible = [one for one in images if one.visible]
    if current is None:
        pool, active = visible or images, layers.selection.active
        current = active if active in pool else [None, *pool][-1]
    elif new := [one for one in new if one in visible and shape_of(one) != shape_of(current)]:
        current = new[-1]
    elif visible and not any(one.visible for one in (current, *in_use) if one in every):
        current = current if any(_blends(one, current) for one in visible) else visible[-1]
    if current is None or viewer.canvas.grid.enabled:
        return current
    above = [one for one in visible if layers.index(one) > layers.index(current)]
    return [current, *(one for one in above if _covers(one, current))][-1]


def add_in_sight(viewer: Any, layers: list[LayerData]) -> None:
    """Add layers that the user opened, and show the image among them."""
    for layer in [viewer.add_layer(Layer.create(*data)) for data in layers]:
        if isinstance(layer, Image):
            bring_to_front(viewer, layer, is_new=True)


def bring_to_front(viewer: Any, image: Image, *, is_new: bool = False) -> None:
    """Put an image above those that hide it, and hide those that would stick out around it."""
    layers, others = viewer.layers, _user_images(viewer)
    if not image.visible:
        image.visible = True
    top = max(layers.index(one) for one in others if one is image or _covers(one, image))
    if layers.index(image) < top:
        layers.move(layers.index(image), top + 1)
    in_the_way = [one for one in others if shape_of(one)[-2:] != shape_of(image)[-2:]]
    for layer in in_the_way:
        layer.visible = False
    if in_the_way or (is_new and len(others) == 1):
        if "z" in image.axis_labels:  # its first slice is often empty
            axis = image.axis_labels.index("z") - image.ndim
            viewer.dims.set_point(viewer.dims.ndim + axis, image.extent.world[:, axis].mean())
        fit_view(viewer, image)


def bring_into_sight(viewer: Any, placement: Placement, point: np.ndarray) -> None:
    """Go to a full-resolution point's time point and slice, and pan to it if it is out of sight."""
    placement.go_to(viewer, point, "time", "space")
    world = np.array(viewer.dims.point)
    world[-len(point) :] = placement.image.data_to_world(point)
    shown, camera = world[list(viewer.dims.displayed)], viewer.scene.camera
    away = np.abs(shown - camera.center[-len(shown) :])[-2:] * camera.zoom
    if (away > 0.45 * np.array(viewer.canvas.size)).any():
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


def _user_images(viewer: Any) -> list[Image]:
    return [one for one in viewer.layers if isinstance(one, Image) and not is_ours(one)]


def _is_opaque(layer: Image) -> bool:
    return str(layer.blending).startswith(("translucent", "opaque"))


def _blends(first: Image, second: Image) -> bool:
    """Whether two layers are channels of one picture, as napari shows those of a file."""
    return shape_of(first) == shape_of(second) and not (_is_opaque(first) and _is_opaque(second))


def _covers(upper: Image, lower: Image) -> bool:
    first, second = (layer.extent.world[:, -2:] for layer in (upper, lower))
    overlaps = (first[0] <= second[1]).all() and (second[0] <= first[1]).all()
    return overlaps and upper.opacity == 1 and _is_opaque(upper)


def _seen(dims: Any, values: np.ndarray, lacking: float) -> np.ndarray:
    """Those of a layer's values, one for each axis, that belong to the displayed plane."""
    padded = np.pad(values, (dims.ndim - len(values), 0), constant_values=lacking)
    return padded[list(dims.displayed[-2:])]
