"""Gives layers that napari itself read from a TIFF the axes and spacing that it left out.

A reader of our own would make napari ask which one to use, for every TIFF that anyone opens.
"""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_hws.annotation.transform import Transform
from napari_hws.core.errors import InputError
from napari_hws.io.images import open_image
from napari_hws.io.stored import StoredImage
from napari_hws.widgets.viewer.rasters import FILE_SCALE, placing, shape_of

_MAX_COMPARED = 2**26  # reading more values again would hold the window up


def calibrate(new: Sequence[Layer], layers: Sequence[Layer]) -> bool:
    """Calibrate the new ones among the user's layers. Returns whether any layer has moved.

    A layer that was placed by hand or by another plugin is left alone. Labels, points and shapes
    with no calibration of their own stay on their image.
    """
    moved = [layer for layer in new if _is_bare(layer) and _follow_file(layer)]
    images = [one for one in layers if isinstance(one, Image)]
    for layer in layers:
        if isinstance(layer, Image) or not _is_bare(layer):
            continue
        fitting = [one for one in images if _fits(layer, one)]
        if not fitting or not all(map(_is_placed_by_file, fitting)):
            continue
        # What is drawn on an image after it has moved lies in the right place already.
        drawn_before = fitting[-1] in moved and (layer in new or isinstance(layer, Labels))
        if drawn_before or (layer in new and isinstance(layer, Labels) and layer.source.path):
            for name in ("scale", "translate", "units"):
                setattr(layer, name, getattr(fitting[-1], name)[-layer.ndim :])
            moved.append(layer)
    return bool(moved)


def differs_from_file(layer: Image) -> bool:
    """Whether napari has read a file in another way than the commands would, as it does CMYK."""
    stored = _header(layer)
    if stored is None or not _is_arranged_as(layer, stored):
        return stored is not None
    if prod(stored.shape) > _MAX_COMPARED:
        return False
    pixels = layer.data[..., :3] if layer.rgb else layer.data
    return not np.array_equal(pixels, stored.decode(False).data, equal_nan=True)


def _header(layer: Layer) -> StoredImage | None:
    """That of the file from which napari's own reader made a layer."""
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
    return (shape_of(layer), getattr(layer, "rgb", False)) == (shape, is_rgb)


def _follow_file(layer: Layer) -> bool:
    is_tiff = Path(layer.source.path or "").suffix.lower() in (".tif", ".tiff")
    stored = _header(layer) if is_tiff and isinstance(layer, Image | Labels) else None
    if stored is None or not _is_arranged_as(layer, stored):
        return False
    transform = Transform.of_file(stored.axes, stored.calibration)
    options = placing(stored.axes.rstrip("S").lower(), transform)
    layer.metadata[FILE_SCALE] = tuple(options["scale"])
    if not all(str(label).lstrip("-").isdigit() for label in layer.axis_labels):
        del options["axis_labels"]
    for name, value in options.items():
        setattr(layer, name, value)
    return not _is_bare(layer)


def _is_bare(layer: Layer) -> bool:
    """Whether a layer's coordinates are those of the world, in pixels."""
    corners = np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)])
    in_pixels = set(map(str, layer.units)) == {"pixel"}
    return in_pixels and all(np.allclose(layer.data_to_world(one), one) for one in corners)


def _is_placed_by_file(image: Image) -> bool:
    return image.metadata.get(FILE_SCALE) == tuple(image.scale) and not _is_bare(image)


def _fits(layer: Layer, image: Image) -> bool:
    if isinstance(layer, Labels):
        return shape_of(layer) == shape_of(image)[-layer.ndim :]
    return bool(layer.ndim <= image.ndim)
