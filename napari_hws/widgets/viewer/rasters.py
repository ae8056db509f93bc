"""Layers as the arrays and transforms that an annotation knows, and back."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_hws.annotation.source import Raster, Source
from napari_hws.annotation.transform import Transform
from napari_hws.core.errors import InputError
from napari_hws.io import units

LayerData = tuple[Any, dict[str, Any], str]

#: The key of a layer's metadata that holds the scale which its file gave it.
FILE_SCALE = "file_scale"
TRANSFORM_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")


def shape_of(layer: Layer, level: int = 0) -> tuple[int, ...]:
    """A layer's shape at one level of its pyramid, without the RGB axis."""
    return tuple(int(size) for size in layer.level_shapes[level][: layer.ndim])


def raster_of(layer: Layer, known: Raster | None) -> Raster:
    """A layer's pixels: `known`, brought up to date, unless their shape has changed."""
    levels = tuple(layer.data) if layer.multiscale else (layer.data,)
    path = layer.metadata.get("path") or layer.source.path
    file = Path(path).absolute() if isinstance(path, str | Path) else None
    new = Raster(layer.name, levels, bool(getattr(layer, "rgb", False)), file, known is None)
    if known is None or known.shapes != new.shapes:
        return new
    if any(old is not now for old, now in zip(known.levels, levels, strict=True)):
        known.levels = levels
        known.touch()
    known.name = layer.name
    return known


def transform_of(layer: Layer) -> Transform:
    shear = np.array(layer.shear)
    if shear.ndim == 1:  # napari gives only the part above the diagonal, if that is all there is
        upper, shear = shear, np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = upper
    rotate, sheared, affine = (
        tuple(map(tuple, np.array(matrix, float).tolist()))
        for matrix in (layer.rotate, shear, layer.affine.affine_matrix)
    )
    scale, translate = (tuple(map(float, values)) for values in (layer.scale, layer.translate))
    return Transform(scale, translate, tuple(map(str, layer.units)), rotate, sheared, affine)


def set_transform(layer: Layer, transform: Transform) -> None:
    now = transform_of(layer)
    for name, value in vars(transform).items():
        if value is not None and value != getattr(now, name):
            try:
                setattr(layer, name, value if name == "units" else np.array(value))
            except ValueError as error:
                raise InputError(f"napari cannot take the saved {name}, {value}.") from error


def layer_data(source: Source) -> LayerData:
    """An image as a layer, with its calibration, and axis labels that give each axis its role."""
    image, transform, space = source.image, source.transform, iter("zyx"[-len(source.view.shape) :])
    labels = [next(space) if role == "space" else role[0] for role in source.view.roles]
    options = placing(labels, transform)
    metadata = {"path": str(image.path), FILE_SCALE: transform.scale} if image.path else {}
    data = list(image.levels) if len(image.levels) > 1 else image.levels[0]
    return data, options | {"name": image.name, "rgb": image.rgb, "metadata": metadata}, "image"


def placing(labels: Any, transform: Transform) -> dict[str, Any]:
    """A file's axes and calibration as the properties of a layer."""
    options: dict[str, Any] = {
        "axis_labels": tuple(labels),
        "scale": transform.scale,
        "translate": transform.translate,
    }
    if transform.affine is not None:
        options["affine"] = np.array(transform.affine)
    # A file may name any unit, but napari refuses odd ones.
    is_known = all(name == "pixel" or units.is_known(name) for name in transform.units)
    return options | {"units": transform.units} if is_known else options
