"""Lays our layers exactly on the image, and keeps them there when it moves."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer
from numpy.lib.stride_tricks import as_strided

from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box
from napari_hws.image.view import TimePoint, View
from napari_hws.widgets.compat.rasters import stain_axis

_ours: "WeakKeyDictionary[Layer, Placement]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Placement:
    """Where an array lies on the picture of an image layer.

    Element `i` along an axis is centred on the picture's coordinate `offset + i * step`. So
    `step=0.5` places an interpixel map. With `all_times` the array has the image layer's axes.
    Otherwise it is seen at the view's time point alone.
    """

    image: Any
    view: View
    step: float | Sequence[float] = 1.0
    offset: float | Sequence[float] = 0.0
    all_times: bool = False

    @classmethod
    def on(cls, image: Any, view: View) -> Self:
        """A placement on a view's picture. For a composite, it lacks the axis of the stains."""
        axis = stain_axis(image)
        return cls(image, view if axis is None else view.without_channels(axis))

    @property
    def spacing(self) -> np.ndarray:
        """The size of the picture's pixels in the world."""
        return np.abs(self.image.scale * self.view.factors)[list(self.view.axes("space"))]

    def indices_at(self, position: Sequence[float]) -> np.ndarray:
        """A point of the world as indices of time and space, which may lie outside the view."""
        return self.view.from_full(self.image.world_to_data(position))

    def pixel_at(self, position: Sequence[float]) -> tuple[int, ...] | None:
        """The picture's pixel at a point of the world, if there is one."""
        pixel = tuple(self.indices_at(position)[len(self.view.time_point) :].tolist())
        is_inside = all(0 <= at < size for at, size in zip(pixel, self.view.shape, strict=True))
        return pixel if is_inside else None

    def pixels_along(self, position: Sequence[float], direction: Sequence[float]) -> np.ndarray:
        """The picture's pixels on a line through a point of the world, in order, as rows."""
        view, to_data = self.view, self.image.world_to_data
        start = np.array(to_data(position))
        step = np.array(to_data(np.add(position, direction))) - start
        step /= 2 * np.linalg.norm(step / view.factors)  # half a pixel
        middle = view.to_full((*view.time_point, *np.divide(view.shape, 2)))
        reach = np.linalg.norm(view.shape)
        nearest = 4 * np.dot((middle - start) / view.factors, step / view.factors)
        points = start + np.arange(nearest - reach, nearest + reach + 1)[:, None] * step
        pixels = view.from_full(points)[:, len(view.time_point) :]
        return pixels[((pixels >= 0) & (pixels < view.shape)).all(axis=1)]

    def to_world(self, point: Any) -> np.ndarray:
        """A full-resolution point, on all the image's axes, in the world."""
        axis = stain_axis(self.image)
        return np.array(self.image.data_to_world(point if axis is None else np.delete(point, axis)))

    def time_point_in(self, dims: Any) -> TimePoint:
        """The time point that the sliders show, or the nearest one."""
        sizes = self.view.sizes("time")
        indices = self.indices_at(dims.point)[: len(sizes)] if sizes else ()
        return tuple(int(np.clip(at, 0, n - 1)) for at, n in zip(indices, sizes, strict=True))

    def seen_axes(self, dims: Any) -> tuple[int, ...]:
        """The axes of the picture that are displayed, in the viewer's order."""
        space = [axis + dims.ndim - len(self.view.roles) for axis in self.view.axes("space")]
        return tuple(space.index(axis) for axis in dims.displayed if axis in space)

    def go_to(self, viewer: Any, point: Any, *roles: str) -> None:
        """Move the sliders of the axes with these roles to a full-resolution point."""
        world, lacking = self.to_world(point), viewer.dims.ndim - self.image.ndim
        axes = [a for a in self.view.axes(*roles) if a + lacking not in viewer.dims.displayed]
        if axes:
            viewer.dims.set_point([a + lacking for a in axes], [world[a] for a in axes])

    def spread(self, array: np.ndarray) -> np.ndarray:
        """`array` with the image layer's axes, without a copy. It is the same in every channel."""
        view = self.view
        if len(view.shape) == len(view.roles) or self.all_times:
            return array
        array = array[(None,) * len(view.time_point)]
        own_axes, shape = view.axes("time", "space"), list(shape_of(view.window))
        strides, colour = [0] * len(shape), len(own_axes)
        for axis, size, stride in zip(own_axes, array.shape, array.strides, strict=False):
            shape[axis], strides[axis] = size, stride
        return as_strided(
            array, (*shape, *array.shape[colour:]), (*strides, *array.strides[colour:])
        )

    def transform(self) -> dict[str, Any]:
        """The layer properties that put the array in its place."""
        view, image = self.view, self.image
        step = np.ones(image.ndim)
        step[list(view.axes("space"))] = self.step
        time_point = np.multiply(view.time_point, not self.all_times)
        origin = view.to_full([*time_point, *np.broadcast_to(self.offset, len(view.shape))])
        return {
            "scale": image.scale * view.factors * step,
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
            n_axes = len(self.view.shape) + self.all_times * len(self.view.time_point)
            options.setdefault("rgb", finest.ndim > n_axes)
        options.setdefault("multiscale", isinstance(data, list))
        return Layer.create(spread, {**self.transform(), **options}, kind)

    def own(self, layer: Layer) -> None:
        """Make a layer ours: it follows the image, and is never offered as one to work on."""
        _ours[layer] = self
        follow_image(layer, self.image)

    def refill(self, layer: Layer, array: np.ndarray) -> None:
        """Lay a layer of ours here, with another array of the same kind as its first."""
        editable, before = layer.editable, _ours.get(layer)
        place = self.image, self.view.geometry
        is_in_place = before is not None and (before.image, before.view.geometry) == place
        # A step in time keeps the layer within the image, so the sliders' ranges need no update.
        # The canvas places the layer anew when it gets the data.
        events = (layer.events.translate, layer.events.data) if is_in_place else ()
        with _unheard_by(["_on_layers_change", "_on_matrix_change"], *events):
            with layer._block_refresh():  # napari would slice the old array in the new place
                self.own(layer)
            replace_data(layer, self.spread(array))
        layer.editable = editable


def is_ours(layer: Layer) -> bool:
    return layer in _ours


def discard(layers: Any, layer: Layer) -> None:
    """Remove a layer of ours, so that it keeps no image alive even if napari holds on to it."""
    if layer in layers:
        layers.remove(layer)
    _ours.pop(layer, None)


def replace_data(layer: Layer, data: Any) -> None:
    """Set a layer's data. napari alone would keep a hidden layer's old extent for the sliders."""
    # napari builds the colour texture anew for any data, though only a new type needs that.
    events = [layer.events.data] if layer.dtype == getattr(data, "dtype", None) else []
    with _unheard_by(["_on_colormap_change"], *events):
        layer.data = data
    if not layer.visible:
        layer.translate = layer.translate


@contextmanager
def _unheard_by(names: list[str], *events: Any) -> Iterator[None]:
    """Keep events from reaching napari's methods of these names."""
    with ExitStack() as blockers:
        for event in events:
            for method in event.callbacks:
                if isinstance(method, tuple) and method[1] in names:
                    blockers.enter_context(event.blocker(getattr(method[0](), method[1], id)))
        yield


def await_refill(layer: Any, is_refilled: Callable[[], bool]) -> None:
    """Keep napari from slicing a layer of ours for a time point that it is about to be given."""

    def slice_dims(dims: Any, force: bool = False) -> None:
        place, is_visible = _ours.get(layer), layer._visible
        if place is not None and place.view.time_point and not force and is_refilled():
            layer._visible &= place.time_point_in(dims) == place.view.time_point
        try:
            type(layer)._slice_dims(layer, dims, force)
        finally:
            layer._visible = is_visible

    layer._slice_dims = slice_dims


def follow_image(layer: Layer, image: Layer) -> None:
    """Lay a layer of ours on `image` again, if that is its image."""
    placement = _ours.get(layer)
    if placement is not None and placement.image is image:
        for name, value in placement.transform().items():
            now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal(now, value):  # each assignment costs napari milliseconds
                setattr(layer, name, value)


def redraw(layer: Any, dims: Any, box: Box) -> None:
    """Show what was written into the array of a layer of ours, within a box of the picture."""
    parts = dict(zip(_ours[layer].view.axes("space"), box, strict=True))
    box = tuple(
        parts.get(axis, slice(0, size)) for axis, size in enumerate(layer.data.shape[: layer.ndim])
    )
    displayed = layer_order(layer, dims)[-2:]
    patchable = (
        dims.ndisplay == 2 and layer.dtype.itemsize <= 2 and not getattr(layer, "contour", 1)
    )
    if not (patchable and layer.visible and layer.loaded):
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
