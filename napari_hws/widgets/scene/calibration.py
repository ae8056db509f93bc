"""Calibrates the layers that napari itself read, and lays labels on their image."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from napari.layers import Image, Labels, Layer
from numpy.lib.stride_tricks import as_strided

from napari_hws.core.errors import InputError
from napari_hws.image.transform import Transform
from napari_hws.io.readers.images import open_image
from napari_hws.io.stored import StoredImage
from napari_hws.widgets.compat.rasters import (
    FILE_SIZES,
    UNITS,
    own_shape,
    own_transform,
    path_of,
    set_transform,
    sizes_of,
)
from napari_hws.widgets.scene.image_layers import placing

_MAX_COMPARED_VALUES = 2**26  # reading more values again would hold the window up


def calibrate(new: Sequence[Layer], layers: Sequence[Layer]) -> bool:
    """Calibrate those of the user's layers that are new. Returns whether any layer has moved.

    A layer that was placed by hand or by another plugin is left alone. Labels, points and shapes
    with no calibration of their own stay on their image, and so does a filtered copy of it.
    """
    moved = [layer for layer in new if _is_uncalibrated(layer) and _calibrate_from_file(layer)]
    images = [one for one in layers if isinstance(one, Image)]
    for layer in layers:
        if isinstance(layer, Labels) and layer in new and images:
            _take_axes(layer, images[-1])
        if not _is_uncalibrated(layer) or (isinstance(layer, Image) and path_of(layer)):
            continue
        fitting = [
            one
            for one in images
            if _fits(layer, one) and (path_of(one) or not _is_uncalibrated(one))
        ]
        if not fitting or not all(
            is_placed_by_file(one) and not _is_uncalibrated(one) for one in fitting
        ):
            continue
        # What is drawn on an image after it has moved lies in the right place already.
        drawn_before = fitting[-1] in moved and (layer in new or isinstance(layer, Image | Labels))
        if drawn_before or (layer in new and isinstance(layer, Labels) and path_of(layer)):
            place = own_transform(fitting[-1])
            for _ in range(fitting[-1].ndim - layer.ndim):
                place = place.without_axis(0)
            set_transform(layer, place)
            moved.append(layer)
    return bool(moved)


def is_placed_by_file(image: Image) -> bool:
    """Whether an image's pixels have the size and the unit that its file gave them."""
    return bool(image.metadata.get(FILE_SIZES) == sizes_of(own_transform(image)))


def differs_from_file(layer: Image) -> bool:
    """Whether napari has read a file in another way than the commands would, as it does CMYK."""
    stored = _header(layer)
    if stored is None or not _is_arranged_as(layer, stored):
        return stored is not None
    if prod(stored.shape) > _MAX_COMPARED_VALUES:
        return False
    pixels = layer.data[..., :3] if layer.rgb else layer.data
    return not np.array_equal(pixels, stored.decode().data, equal_nan=True)


def _header(layer: Layer) -> StoredImage | None:
    """The header of the file from which napari's own reader made a layer."""
    path = layer.source.path
    if layer.source.reader_plugin != "napari" or not path or not Path(path).is_file():
        return None
    try:
        return open_image(path, is_overlay=isinstance(layer, Labels))
    except InputError:
        return None


def _is_arranged_as(layer: Layer, stored: StoredImage) -> bool:
    is_rgb = stored.axes.endswith("S")
    shape = stored.shape[:-1] if is_rgb else stored.shape
    return (own_shape(layer), getattr(layer, "rgb", False)) == (shape, is_rgb)


def _calibrate_from_file(layer: Layer) -> bool:
    """Give a layer the calibration of its TIFF file. Returns whether that has moved it."""
    is_tiff = Path(layer.source.path or "").suffix.lower() in (".tif", ".tiff")
    stored = _header(layer) if is_tiff and isinstance(layer, Image | Labels) else None
    if stored is None or not _is_arranged_as(layer, stored):
        return False
    transform = Transform.of_file(stored.axes, stored.calibration)
    options = placing(stored.axes.rstrip("S").lower(), transform)
    layer.metadata.update({FILE_SIZES: sizes_of(transform), UNITS: transform.units})
    if not all(str(label).lstrip("-").isdigit() for label in layer.axis_labels):
        del options["axis_labels"]
    for name, value in options.items():
        setattr(layer, name, value)
    return not _is_uncalibrated(layer)


def _take_axes(layer: Labels, image: Image) -> None:
    """Give labels from a file the image's order of axes. They are the same in every channel."""
    own, its, place = list(layer.axis_labels), list(image.axis_labels), own_transform(layer)
    is_named = len(set(its)) == len(its) and set(own) <= set(its) and {"y", "x"} <= set(own)
    if not (is_named and path_of(layer) and isinstance(layer.data, np.ndarray)):
        return
    its = its[min(map(its.index, own)) :]
    if own == its or not place.is_upright:
        return
    lengths = dict(zip(image.axis_labels, own_shape(image), strict=True))
    axes = zip(
        own_shape(layer), layer.data.strides, place.scale, place.translate, place.units, strict=True
    )
    known = dict(zip(own, axes, strict=True))
    rows = (known.get(name, (lengths[name], 0, 1.0, 0.0, "pixel")) for name in its)
    shape, strides, *values = zip(*rows, strict=True)
    layer.data = as_strided(layer.data, shape, strides)
    layer.axis_labels = tuple(its)
    set_transform(layer, Transform(*values))


def _is_uncalibrated(layer: Layer) -> bool:
    """Whether a layer's coordinates are those of the world, in pixels."""
    corners = np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)])
    in_pixels = set(map(str, layer.units)) == {"pixel"}
    return in_pixels and all(np.allclose(layer.data_to_world(one), one) for one in corners)


def _fits(layer: Layer, image: Image) -> bool:
    """Whether a layer could have been made from the image, or drawn on it."""
    if isinstance(layer, Image | Labels):
        return own_shape(layer) == own_shape(image)[-layer.ndim :]
    return bool(layer.ndim <= image.ndim)
