"""An image as layers: with its calibration, its axes' roles, and a colour for each stain."""

from typing import Any

import numpy as np

from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.image.view import View
from napari_hws.widgets.compat.rasters import (
    FILE_SIZES,
    SHOWN,
    UNITS,
    LayerData,
    ShownRaster,
    for_napari,
    sizes_of,
)
from napari_hws.widgets.scene.colouring import contrast_of, stain_colours

#: More stains than this stay in one layer, with a slider. napari is slow with many layers.
MAX_STAINS = 8


def image_layers(source: Source, kind: str = "image", *, is_whole: bool = False) -> list[LayerData]:
    """The layers of an image: one for each stain, or with `is_whole` one for all.

    It reads some pixels, so call it in a background job.
    """
    image, view = source.image, source.view
    axes = () if is_whole else view.axes("channel")
    if kind == "image" and len(axes) == 1 and 1 < view.n_channels <= MAX_STAINS and not image.rgb:
        return _composite(source, axes[0])
    options = _options(ShownRaster(image, image.levels[:1], None), view, source.transform)
    options["name"] = image.name
    if kind == "image":
        options["rgb"] = image.rgb
        # Otherwise, in the 3D view, each ray's brightest voxel hides the objects behind it.
        options["blending"] = "translucent_no_depth" if len(view.shape) == 3 else "translucent"
        # napari would scale 16 bits to the hottest pixel, and a lazy image to its type.
        is_plain = isinstance(image.levels[0], np.ndarray) and image.levels[0].dtype != np.uint16
        if image.is_grey or not (image.rgb or is_plain):
            options["contrast_limits"] = contrast_of(_pixels(image)[..., None])[0]
    return [(_data(image.levels), options, kind)]


def placing(labels: Any, transform: Transform) -> dict[str, Any]:
    """A file's axes and calibration as the properties of a layer."""
    options = {name: np.array(value) for name, value in vars(transform).items() if value}
    return options | {"axis_labels": tuple(labels), "units": for_napari(transform.units)}


def axis_labels(view: View) -> list[str]:
    """Labels from which `View.of` gives each axis its role again."""
    space = iter("zyx"[-len(view.shape) :])
    return [next(space) if role == "space" else role[0] for role in view.roles]


def _composite(source: Source, axis: int) -> list[LayerData]:
    image, names, before = source.image, source.channel_names, (slice(None),) * axis
    stains = [[level[(*before, n)] for level in image.levels] for n in range(len(names))]
    shown = ShownRaster(image, tuple(levels[0] for levels in stains), axis)
    limits = contrast_of(np.moveaxis(_pixels(image, axis), axis, -1))
    view, transform = source.view.without_channels(axis), source.transform.without_axis(axis)
    return [
        (
            _data(levels),
            _options(shown, view, transform)
            | {"name": name, "rgb": False, "colormap": colour, "contrast_limits": limit}
            | {"blending": "translucent_no_depth" if levels is stains[0] else "additive"},
            "image",
        )
        for levels, name, colour, limit in zip(
            stains, names, stain_colours(names, source), limits, strict=True
        )
    ]


def _options(shown: ShownRaster, view: View, transform: Transform) -> dict[str, Any]:
    path = shown.raster.path
    metadata = {SHOWN: shown, UNITS: transform.units} | (
        {"path": str(path), FILE_SIZES: sizes_of(transform)} if path else {}
    )
    is_pyramid = len(shown.raster.levels) > 1
    return placing(axis_labels(view), transform) | {"metadata": metadata, "multiscale": is_pyramid}


def _pixels(image: Raster, whole_axis: int | None = None) -> np.ndarray:
    is_read = isinstance(image.levels[-1], np.ndarray)
    return image.levels[-1] if is_read else image.sample(whole_axis)


def _data(levels: Any) -> Any:
    return list(levels) if len(levels) > 1 else levels[0]
