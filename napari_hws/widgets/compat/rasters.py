"""Layers as the arrays and transforms that an annotation knows."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.transform import Transform
from napari_hws.io import units
from napari_hws.io.calibration import as_matrix

LayerData = tuple[Any, dict[str, Any], str]

#: Keys of a layer's metadata, for the pixel sizes in its file and for its `ShownRaster`.
FILE_SIZES, SHOWN = "napari-hws sizes", "napari-hws image"
#: The key for the true names of its units. napari refuses some, such as "a.u.", and gets "pixel".
UNITS = "napari-hws units"
TRANSFORM_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")


@dataclass(frozen=True, eq=False)
class ShownRaster:
    """A raster that we have made into one layer, or into a *composite* of one for each stain."""

    raster: Raster
    arrays: tuple[Any, ...]  # the finest level of each layer
    stain_axis: int | None  # the raster's axis that the layers of a composite lack

    def number_of(self, layer: Layer) -> int | None:
        """The layer's place among the raster's layers. None for a copy, or if it has other data."""
        data = layer.data[0] if layer.multiscale else layer.data
        return next((n for n, array in enumerate(self.arrays) if array is data), None)


def composite_of(layer: Layer) -> Any:
    """The `ShownRaster` of a layer that is one stain, or None."""
    shown = _shown(layer)
    return shown if shown and shown.stain_axis is not None else None


def stain_axis(layer: Layer) -> int | None:
    """The axis of its raster that a layer lacks, if it is one stain."""
    return getattr(composite_of(layer), "stain_axis", None)


def owner_of(layer: Layer) -> Any:
    """A key that is the same for all layers of one image."""
    return composite_of(layer) or layer


def parts_of(layer: Layer, layers: Iterable[Layer]) -> list[Any]:
    """The layers that make up one image with `layer`. The first stands for all."""
    if (composite := composite_of(layer)) is None:
        return [one for one in layers if one is layer]
    return sorted(
        (one for one in layers if composite_of(one) is composite), key=composite.number_of
    )


def name_of(layer: Layer) -> str:
    return str((composite.raster if (composite := composite_of(layer)) else layer).name)


def path_of(layer: Layer) -> Path | None:
    path = layer.metadata.get("path") or layer.source.path
    return Path(path).absolute() if isinstance(path, str | Path) else None


def is_opaque(layer: Layer) -> bool:
    """Whether a layer would hide the layers below it, at full opacity."""
    return str(layer.blending).startswith(("translucent", "opaque"))


def own_shape(layer: Layer) -> tuple[int, ...]:
    """A layer's shape at full resolution, without the RGB axis."""
    return tuple(int(size) for size in layer.level_shapes[0][: layer.ndim])


def shape_of(layer: Layer) -> tuple[int, ...]:
    """As `own_shape`, for the whole image that a layer belongs to."""
    composite = composite_of(layer)
    return composite.raster.shapes[0] if composite else own_shape(layer)


def axis_labels_of(layer: Layer) -> list[str]:
    """The names of the axes of the whole image that a layer belongs to."""
    labels, axis = list(map(str, layer.axis_labels)), stain_axis(layer)
    return labels if axis is None else [*labels[:axis], "c", *labels[axis:]]


def raster_of(layer: Layer, known: Raster | None) -> Raster:
    """A layer's pixels. It updates and returns `known`, unless the shape has changed."""
    if (shown := _shown(layer)) and (known is None or shown.stain_axis is not None):
        return shown.raster
    levels = tuple(layer.data) if layer.multiscale else (layer.data,)
    is_as_in_file = known is None and SHOWN not in layer.metadata
    rgb = bool(getattr(layer, "rgb", False))
    new = Raster(layer.name, levels, rgb, path_of(layer), is_as_in_file)
    if known is None or known.shapes != new.shapes:
        return new
    if any(old is not now for old, now in zip(known.levels, levels, strict=True)):
        known.levels = levels
        known.touch()
    known.name = layer.name
    return known


def own_transform(layer: Layer) -> Transform:
    shear = np.array(layer.shear)
    if shear.ndim == 1:  # napari gives only the part above the diagonal, if that is all there is
        upper, shear = shear, np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = upper
    matrices = map(as_matrix, (layer.rotate, shear, layer.affine.affine_matrix))
    scale, translate = (tuple(map(float, values)) for values in (layer.scale, layer.translate))
    names, given = tuple(map(str, layer.units)), layer.metadata.get(UNITS, ())
    if len(given) == len(names):
        triples = zip(names, given, for_napari(given), strict=True)
        names = tuple(odd if name == taken == "pixel" else name for name, odd, taken in triples)
    return Transform(scale, translate, names, *matrices)


def for_napari(names: Iterable[str]) -> tuple[str, ...]:
    """Names of units, with "pixel" for those that napari would refuse."""
    return tuple(name if name == "pixel" or units.is_known(name) else "pixel" for name in names)


def transform_of(layer: Layer) -> Transform:
    """As `own_transform`, for the whole image that a layer belongs to."""
    own, axis = own_transform(layer), stain_axis(layer)
    return own if axis is None else own.with_axis(axis)


def sizes_of(transform: Transform) -> list[tuple[str, str | None]]:
    """The size of a pixel along each axis, with its unit, in a form that can be compared."""
    sizes = (f"{size:.9g}" for size in np.hypot.reduce(transform.steps(), initial=0))
    known = (units.symbol(name) if units.is_known(name) else None for name in transform.units)
    return list(zip(sizes, known, strict=True))


def set_transform(layer: Layer, transform: Transform) -> None:
    """Give a layer a transform of its own axes, or of its whole image's."""
    now, axis = own_transform(layer), stain_axis(layer)
    if axis is not None and len(transform.scale) > layer.ndim:
        transform = transform.without_axis(axis)
    changes = {k: v for k, v in vars(transform).items() if v is not None and v != getattr(now, k)}
    with moved_at_once([layer] if changes else []):
        if "units" in changes:
            layer.metadata[UNITS] = transform.units
        for name, value in changes.items():
            try:
                setattr(layer, name, for_napari(value) if name == "units" else np.array(value))
            except ValueError as error:
                raise InputError(f"napari cannot take the {name} {value}.") from error


@contextmanager
def moved_at_once(layers: Iterable[Layer]) -> Iterator[None]:
    """Hold back the events of the layers' transforms until all of them are set.

    Halfway, as with a new scale in the old unit, the world may be too large for napari's sliders.
    """
    before = {layer: vars(own_transform(layer)) for layer in layers}
    try:
        with ExitStack() as silence:
            for layer, name in product(before, TRANSFORM_EVENTS):
                silence.enter_context(getattr(layer.events, name).blocker())
            yield
    finally:
        for layer, old in before.items():
            for name, value in vars(own_transform(layer)).items():
                if value != old[name]:
                    getattr(layer.events, name)()


def _shown(layer: Layer) -> ShownRaster | None:
    shown = layer.metadata.get(SHOWN)
    return shown if isinstance(shown, ShownRaster) and shown.number_of(layer) is not None else None
