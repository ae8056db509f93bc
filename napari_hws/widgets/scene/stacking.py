"""Which image of the layer list is in sight, and how to bring one to the front."""

from typing import Any

from napari.layers import Image, Layer

from napari_hws.widgets.compat.camera import show_whole
from napari_hws.widgets.compat.placement import is_ours
from napari_hws.widgets.compat.rasters import (
    LayerData,
    composite_of,
    is_opaque,
    own_shape,
    parts_of,
    shape_of,
)
from napari_hws.widgets.scene.mat_files import hierarchy_in, is_named_after


def image_in_sight(viewer: Any, current: Any, in_use: list[Any], new: list[Image]) -> Image | None:
    """The image that a stroke should go to: `current`, unless another hides or replaces it.

    Its hierarchy and the layers `in_use` as its channels, mask or map count as parts of it.
    `new` holds the images that were just added.
    """
    layers, every = viewer.layers, user_images(viewer)
    if current not in layers:
        current, in_use = None, []

    def is_part(layer: Image) -> bool:
        if hierarchy_in(layer) is None:
            return layer in in_use
        fits = current not in (None, layer) and shape_of(current)[-layer.ndim :] == shape_of(layer)
        return fits or any(is_named_after(layer, other) for other in every)

    def is_visible(image: Image) -> bool:
        return any(part.visible for part in parts_of(image, layers))

    images = [one for one in every if not is_part(one)]
    visible = list(filter(is_visible, images))
    if current is None:
        pool, active = visible or images, layers.selection.active
        current = [None, *pool, *(one for one in pool if active in parts_of(one, layers))][-1]
    elif new := [one for one in new if one in visible and shape_of(one) != shape_of(current)]:
        current = new[-1]
    elif visible and not any(is_visible(one) for one in (current, *in_use) if one in every):
        current = current if any(_blends(one, current) for one in visible) else visible[-1]
    if current is None or viewer.canvas.grid.enabled:
        return current
    above = [one for one in visible if top_of(one, layers) > top_of(current, layers)]
    return [current, *(one for one in above if _covers(one, current, layers))][-1]


def user_images(viewer: Any) -> list[Image]:
    """The images that are not ours, from the bottom up. A composite's first layer stands for it."""
    layers = [one for one in viewer.layers if isinstance(one, Image) and not is_ours(one)]
    return [one for one in layers if not composite_of(one) or parts_of(one, layers)[0] is one]


def open_planes(viewer: Any) -> list[tuple[int, ...]]:
    """The height and width of each image."""
    return [own_shape(image)[-2:] for image in user_images(viewer)]


def top_of(image: Any, layers: Any) -> int:
    """The place in the list of an image's uppermost layer, or -1."""
    return -1 if image is None else max(map(layers.index, parts_of(image, layers)), default=-1)


def add_in_sight(viewer: Any, layers: list[LayerData], prepare: Any = None) -> None:
    """Add layers that the user opened, and show the image among them."""
    added = [Layer.create(*data) for data in layers]
    if prepare is not None:
        prepare(added)
    for layer in added:
        viewer.add_layer(layer)
    for image in user_images(viewer):
        if image in added:
            bring_to_front(viewer, image, is_new=True)


def bring_to_front(viewer: Any, image: Image, *, is_new: bool = False) -> None:
    """Put an image above the images that cover it, and hide any that stick out around it.

    Images under a composite are hidden too, or they would show through a hidden stain.
    """
    layers, others, parts = viewer.layers, user_images(viewer), parts_of(image, viewer.layers)
    if not any(part.visible for part in parts):
        for part in parts:
            part.visible = True
    over = [one for one in others if one is not image and _covers(one, image, layers)]
    top = max((top_of(one, layers) for one in over), default=-1)
    if min(map(layers.index, parts)) < top:
        layers.move_multiple(sorted(map(layers.index, parts)), top + 1)
    sticking_out = [one for one in others if own_shape(one)[-2:] != own_shape(image)[-2:]]
    in_sight = {own_shape(one) for one in others if one.visible and one is not image}
    mixing = [one for one in others if composite_of(image) or composite_of(one)]
    for other in {*sticking_out, *mixing} - {image}:
        for part in parts_of(other, layers):
            part.visible = False
    if (sticking_out and in_sight != {own_shape(image)}) or (is_new and len(others) == 1):
        show_whole(viewer, image)
    if is_new and len(others) == 1 and "t" in image.axis_labels:  # napari starts in the middle
        axis = image.axis_labels.index("t") - image.ndim
        viewer.dims.set_point(viewer.dims.ndim + axis, image.extent.world[0, axis])


def _blends(first: Image, second: Image) -> bool:
    """Whether two layers are channels of one picture, as napari shows those of a file."""
    is_apart = composite_of(first) or composite_of(second) or shape_of(first) != shape_of(second)
    return not is_apart and not (is_opaque(first) and is_opaque(second))


def _covers(upper: Image, lower: Image, layers: Any) -> bool:
    """Whether `upper` would hide some of `lower`, if it lay above it."""
    first, second = (layer.extent.world[:, -2:] for layer in (upper, lower))
    overlaps = (first[0] <= second[1]).all() and (second[0] <= first[1]).all()
    return overlaps and any(one.opacity == 1 and is_opaque(one) for one in parts_of(upper, layers))
