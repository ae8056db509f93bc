"""Image files and samples, as napari layers."""

from collections.abc import Collection
from dataclasses import replace
from math import prod
from os import PathLike
from pathlib import Path

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.image.source import Source
from napari_hws.image.view import Shape
from napari_hws.io import samples
from napari_hws.io.file_names import SUFFIXES, is_zarr
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_mask
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.scene.image_layers import image_layers

#: In a label image, at least this share of the pixels equal their neighbour.
_FLAT = 0.7


def photograph() -> list[LayerData]:
    return [(samples.photograph(), {"name": "coffee"}, "image")]


def microscopy() -> list[LayerData]:
    return [(samples.microscopy(), {"name": "nuclei"}, "image")]


def is_image_file(path: Path) -> bool:
    """Whether a path is ours to open, by its name."""
    return is_zarr(path) or (path.suffix.lower() in SUFFIXES and path.is_file())


def image_file(
    path: str | PathLike[str], series: int | None = None, planes: Collection[Shape] = ()
) -> list[LayerData]:
    """The layers of one image of a file, by default its first. Its own labels come hidden.

    `planes` are the heights and widths of the open images. A file that fits one may be labels.
    """
    path = Path(path)
    source = Source.of_file(path, series, or_first=True)
    if planes and _holds_labels(source, planes):
        return image_layers(source, "labels")
    if planes and (mask := _as_mask(source, planes)):
        return image_layers(mask, "labels")
    layers = image_layers(source)
    if is_zarr(path):
        from napari_hws.io.readers.ome_zarr import label_images  # it takes long to import

        for labels in map(Source.of_file, label_images(path, source.image.series)):
            [(data, options, kind)] = image_layers(labels, "labels")
            layers.append((data, options | {"visible": False}, kind))
    return layers


def _as_mask(source: Source, planes: Collection[Shape]) -> Source | None:
    """The file as a mask of 0 and 1, if it has two colours and its layer would mask wrongly.

    That happens with an inverting table or a palette, which changes which pixels show as 0.
    """
    image, pixels = source.image, source.image.levels[0]
    is_plane = isinstance(pixels, np.ndarray) and image.shapes[0] in planes
    if not is_plane or image.path is None or image.series is not None or pixels.itemsize > 1:
        return None
    colours = pixels.reshape(prod(image.shapes[0]), -1)
    others = colours[(colours != colours[0]).any(axis=1)]
    if not others.size or (others != others[0]).any():
        return None
    try:
        inside = read_mask(image.path)
    except InputError:  # it is lossy, and so no mask
        return None
    if inside.shape != image.shapes[0] or np.array_equal(inside.ravel(), colours.any(axis=1)):
        return None
    numbers = replace(image, levels=(inside.astype(np.uint8),), rgb=False, is_as_in_file=False)
    return Source(numbers, replace(source.view, rgb=False), source.transform)


def _holds_labels(source: Source, planes: Collection[Shape]) -> bool:
    """Whether a file is marked as labels, or fits an image with flat patches of wide integers."""
    image, dtype = source.image, np.dtype(source.image.levels[0].dtype)
    if image.path is None or source.view.n_channels > 1 or dtype.kind not in "iu":
        return False
    if open_image(image.path, series=image.series).is_labels:
        return True
    if dtype.itemsize < 4 or source.view.shape[-2:] not in planes:
        return False
    pixels = image.sample()
    return bool(pixels.min() >= 0 and np.mean(pixels[..., 1:] == pixels[..., :-1]) >= _FLAT)
