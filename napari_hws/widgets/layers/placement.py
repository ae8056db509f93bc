"""Our layers: laid exactly on the image, and kept there when it moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer
from numpy.lib.stride_tricks import as_strided

from napari_hws.core.grid import Box
from napari_hws.widgets.state.source import Source

TRANSFORM_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")

_ours: "WeakKeyDictionary[Layer, Placement]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Placement:
    """Where an array lies on a source's picture.

    Element `i` along an axis is centred on the picture's coordinate `offset + i * step`. So
    `step=0.5` places an interpixel map. With `all_frames` the array starts with the time axes;
    without, it is seen at the source's frame alone.
    """

    source: Source
    step: float | Sequence[float] = 1.0
    offset: float | Sequence[float] = 0.0
    all_frames: bool = False

    def spread(self, array: np.ndarray) -> np.ndarray:
        """A view of `array` with the image layer's axes. It is the same in every channel."""
        source = self.source
        if len(source.axes("space")) == len(source.roles):
            return array
        if not self.all_frames:
            array = array[(None,) * len(source.axes("time"))]
        own_axes = source.axes("time") + source.axes("space")
        shape = [part.stop for part in source.window]
        strides = [0] * len(shape)
        for axis, size, stride in zip(own_axes, array.shape, array.strides, strict=False):
            shape[axis], strides[axis] = size, stride
        colour = len(own_axes)
        return as_strided(
            array, (*shape, *array.shape[colour:]), (*strides, *array.strides[colour:])
        )

    def layer_box(self, box: Box, shape: tuple[int, ...]) -> Box:
        """A box on the space axes, as one on all axes of a layer of this shape."""
        parts = dict(zip(self.source.axes("space"), box, strict=True))
        return tuple(parts.get(axis, slice(0, size)) for axis, size in enumerate(shape))

    def transform(self) -> dict[str, Any]:
        """The layer properties that put the array in its place."""
        source, image = self.source, self.source.layer
        space = list(source.axes("space"))
        step = np.ones(image.ndim)
        step[space] = self.step
        first = np.array([part.start for part in source.window], float)
        first[space] += self.offset
        if not self.all_frames:
            first[list(source.axes("time"))] = source.frame
        origin = (first + 0.5) * source.factors - 0.5
        return {
            "scale": image.scale * source.factors * step,
            "rotate": image.rotate,
            "shear": image.shear,
            "translate": image.affine.inverse(image.data_to_world(origin)),
            "affine": image.affine.affine_matrix,
            "units": image.units,
            "axis_labels": image.axis_labels,
        }

    def layer(self, kind: str, data: Any, **options: Any) -> Any:
        """An ordinary "image" or "labels" layer in this place. A list is a pyramid."""
        spread = [*map(self.spread, data)] if isinstance(data, list) else self.spread(data)
        if kind == "image":
            finest = data[0] if isinstance(data, list) else data
            n_axes = len(self.source.shape) + self.all_frames * len(self.source.axes("time"))
            options.setdefault("rgb", finest.ndim > n_axes)
        options.setdefault("multiscale", isinstance(data, list))
        return Layer.create(spread, {**self.transform(), **options}, kind)

    def own(self, layer: Layer) -> None:
        """Make a layer ours: it follows the image, and is never offered as one to work on."""
        _ours[layer] = self


def is_ours(layer: Layer) -> bool:
    return layer in _ours


def discard(layers: Any, layer: Layer) -> None:
    """Remove a layer of ours. napari may hold on to it, but it no longer holds on to its image."""
    if layer in layers:
        layers.remove(layer)
    _ours.pop(layer, None)


def shows(layer: Layer, array: np.ndarray) -> bool:
    """False once a layer has a copy of its array, as after napari's "Convert data type"."""
    return bool(np.may_share_memory(layer.data, array))


def set_data(layer: Layer, array: np.ndarray) -> None:
    """Give a layer of ours another array of the same kind as its first."""
    editable = layer.editable
    layer.data = _ours[layer].spread(array)
    layer.editable = editable


def follow_image(layer: Layer, image: Layer) -> None:
    """Lay a layer of ours on `image` again, if that is its image."""
    placement = _ours.get(layer)
    if placement is not None and placement.source.layer is image:
        for name, value in placement.transform().items():
            now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal(now, value):  # each assignment costs napari milliseconds
                setattr(layer, name, value)


def face_space(viewer: Any, source: Source) -> None:
    """Turn the view, if need be, so that it shows space and leaves time and channels to sliders."""
    dims = viewer.dims
    space = {axis + dims.ndim - len(source.roles) for axis in source.axes("space")}
    order = tuple(sorted(dims.order, key=space.__contains__))
    if order != dims.order:
        dims.order = order
        viewer.reset_view()


def redraw(layer: Any, dims: Any, box: Box | None = None) -> None:
    """Show what was written in place into a Labels layer's array, within `box` if known.

    The box is on the axes of the picture.
    """
    placement = _ours.get(layer)
    if box is not None and placement is not None:
        box = placement.layer_box(box, layer.data.shape)
    displayed = layer_order(layer, dims)[-2:]
    patchable = dims.ndisplay == 2 and layer.dtype.itemsize <= 2 and not layer.contour
    if box is None or len(box) != layer.ndim or not patchable or not layer.visible:
        layer.refresh(thumbnail=False, extent=False, highlight=False)
        return
    index: list[slice | int] = list(box)
    if layer.ndim > 2:
        for axis, position in enumerate(np.round(layer.world_to_data(dims.point)).astype(int)):
            if axis not in displayed:
                if not box[axis].start <= position < box[axis].stop:
                    return
                index[axis] = position
    patch = layer.data[tuple(index)]
    # napari's own brush sends this event. It uploads the box, not the whole texture.
    layer.events.labels_update(
        data=np.ascontiguousarray(patch if displayed[0] < displayed[1] else patch.T),
        offset=[box[axis].start for axis in displayed],
    )


def layer_order(layer: Layer, dims: Any) -> list[int]:
    """A layer's axes in the viewer's order, which ends with the displayed ones."""
    lacking = dims.ndim - layer.ndim
    return [axis - lacking for axis in dims.order if axis >= lacking]
