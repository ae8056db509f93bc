"""Shows another image in the layers of the last one."""

from typing import Any

import numpy as np

from napari_hws.image.transform import Transform
from napari_hws.io.calibration import as_matrix
from napari_hws.widgets.compat.placement import replace_data
from napari_hws.widgets.compat.rasters import UNITS, LayerData, set_transform


def refill(layers: list[Any], data: list[LayerData]) -> bool:
    """Put the result of `image_layers` into existing layers. Returns False if they do not suit."""
    pairs = list(zip(layers, data, strict=False))
    if len(layers) != len(data) or not all(_is_alike(layer, *one) for layer, one in pairs):
        return False
    for layer, (array, options, _) in pairs:
        layer.metadata.clear()
        layer.metadata.update(options["metadata"])
        replace_data(layer, array)
        layer.name = options["name"]
        n, names = layer.ndim, options["metadata"][UNITS]
        sizes = {"rotate": n, "shear": n, "affine": n + 1}
        matrices = (as_matrix(options.get(name, np.eye(size))) for name, size in sizes.items())
        scale, translate = (tuple(options[name].tolist()) for name in ("scale", "translate"))
        set_transform(layer, Transform(scale, translate, names, *matrices))
        if limits := options.get("contrast_limits"):
            layer.contrast_limits_range = layer.contrast_limits = limits
        elif array.dtype != np.uint8 or layer.contrast_limits != [0, 255]:
            layer.reset_contrast_limits_range()
            layer.reset_contrast_limits()
    return True


def _is_alike(layer: Any, array: Any, options: dict[str, Any], _kind: str) -> bool:
    if layer.multiscale or options["multiscale"] or layer.rgb != options["rgb"]:
        return False
    is_same_stain = options.get("colormap") is None or layer.name == options["name"]
    return is_same_stain and (layer.dtype, layer.axis_labels) == (
        array.dtype,
        options["axis_labels"],
    )
