"""Image files and samples, as napari layers."""

from os import PathLike
from pathlib import Path

from napari_hws.annotation.source import Source
from napari_hws.io import samples
from napari_hws.widgets.viewer.rasters import LayerData, layer_data


def photograph() -> list[LayerData]:
    return [(samples.photograph(), {"name": "coffee"}, "image")]


def microscopy() -> list[LayerData]:
    return [(samples.microscopy(), {"name": "glands"}, "image")]


def image_file(path: str | PathLike[str]) -> list[LayerData]:
    return [layer_data(Source.of_file(Path(path)))]
