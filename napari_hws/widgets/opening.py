"""Image files and samples, as napari layers."""

from os import PathLike
from pathlib import Path
from typing import Any

from napari.layers import Layer

from napari_hws.io import samples
from napari_hws.pipeline import read_image

LayerData = tuple[Any, dict[str, Any], str]

_UNITS = ("nm", "µm", "mm", "cm", "m")  # a file may name any unit, but napari refuses odd ones


def photograph() -> list[LayerData]:
    return [(samples.photograph(), {"name": "coffee"}, "image")]


def microscopy() -> list[LayerData]:
    return [(samples.microscopy(), {"name": "glands"}, "image")]


def image_file(path: str | PathLike[str]) -> list[LayerData]:
    """A file as one layer, with its calibration, and axis labels that give each axis its role."""
    image = read_image(path)
    axes = image.axes.removesuffix("S")
    scale, translate = list(image.spacing), list(image.origin)
    if "C" in axes:
        scale.insert(axes.index("C"), 1)
        translate.insert(axes.index("C"), 0)
    options = {
        "name": Path(path).stem,
        "rgb": image.rgb,
        "axis_labels": tuple(axes.lower()),
        "scale": scale,
        "translate": translate,
        "metadata": {"path": str(Path(path).absolute()), "file_scale": tuple(scale)},
    }
    if image.unit in _UNITS:
        options["units"] = [image.unit if axis in "ZYX" else "pixel" for axis in axes]
    return [(image.data, options, "image")]


def add_images(viewer: Any, images: list[LayerData]) -> None:
    for image in images:
        viewer.add_layer(Layer.create(*image))
