"""Image files and samples, as napari layers."""

from os import PathLike
from pathlib import Path
from typing import Any

from napari.layers import Layer

from napari_hws.io import samples
from napari_hws.io.stored import Calibration
from napari_hws.pipeline import read_image
from napari_hws.widgets.state.source import FILE_SCALE

LayerData = tuple[Any, dict[str, Any], str]

_UNITS = ("nm", "µm", "mm", "cm", "m")  # a file may name any unit, but napari refuses odd ones


def photograph() -> list[LayerData]:
    return [(samples.photograph(), {"name": "coffee"}, "image")]


def microscopy() -> list[LayerData]:
    return [(samples.microscopy(), {"name": "glands"}, "image")]


def image_file(path: str | PathLike[str]) -> list[LayerData]:
    """A file as one layer, with its calibration, and axis labels that give each axis its role."""
    image = read_image(path)
    options = placing(image.axes, Calibration(image.spacing, image.origin, image.unit))
    metadata = {"path": str(Path(path).absolute()), FILE_SCALE: tuple(options["scale"])}
    options |= {"name": Path(path).stem, "rgb": image.rgb, "metadata": metadata}
    return [(image.data, options, "image")]


def placing(axes: str, calibration: Calibration) -> dict[str, Any]:
    """A file's axes and calibration as the properties of a layer."""
    axes = axes.removesuffix("S")
    scale, translate = list(calibration.spacing), list(calibration.origin)
    if "C" in axes:
        scale.insert(axes.index("C"), 1)
        translate.insert(axes.index("C"), 0)
    options = {"axis_labels": tuple(axes.lower()), "scale": scale, "translate": translate}
    if calibration.unit in _UNITS:
        options["units"] = [calibration.unit if axis in "ZYX" else "pixel" for axis in axes]
    return options


def add_images(viewer: Any, images: list[LayerData]) -> None:
    for image in images:
        viewer.add_layer(Layer.create(*image))
