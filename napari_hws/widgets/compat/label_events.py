"""Turns the many ways to edit a layer into one callback with a box."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_hws.core.boxes import union, whole
from napari_hws.core.grid import Box
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import layer_order

#: The methods that paint on a Labels layer, with the name of the argument that says where.
_PLACES = {"paint": "coord", "fill": "coord", "paint_polygon": "points"}


def painted_box(stroke: list[Any]) -> Box | None:
    """A box around a stroke, which is the value of a layer's `paint` event."""
    boxes = [
        part.slice_key  # brush, fill and polygon
        if hasattr(part, "slice_key")
        else tuple(slice(int(np.min(index)), int(np.max(index)) + 1) for index in part[0])
        for part in stroke
        if hasattr(part, "slice_key") or np.size(part[0])  # `data_setitem` gives indices
    ]
    return reduce(union, boxes, None)


class LayerEdits:
    """Calls `on_edit(box)` with a box of the layer's data that holds every change, or None.

    Brush, eraser, fill and polygon send `labels_update` with a box on the displayed axes. Undo,
    new data and `refresh` send only `set_data`, as does each move of a slider, and nothing at
    all while the layer is hidden. It works until `links` is cleared.
    """

    def __init__(
        self, layer: Layer, dims: Any, links: Links, on_edit: Callable[[Box | None], None]
    ) -> None:
        self._dims, self._on_edit = dims, on_edit
        self._sliders = self._sliders_now()
        if isinstance(layer, Labels):
            links.connect(layer.events.labels_update, self._on_patch)
        links.connect(layer.events.set_data, self._on_redraw)
        links.connect(layer.events.data, self._on_unknown)
        links.connect(layer.events.visible, self._on_unknown)

    def _sliders_now(self) -> tuple[Any, ...]:
        return (self._dims.point, self._dims.order, self._dims.ndisplay)

    def _on_patch(self, event: Any) -> None:
        # With the sliders beyond the layer, napari cuts the patch from a picture of one pixel.
        if event.data.size == 0 or (event.data.size == 1 and not any(event.offset)):
            self._on_unknown()
            return
        box = list(whole(event.source.data.shape))
        displayed = layer_order(event.source, self._dims)[-len(event.offset) :]
        for axis, start, size in zip(displayed, event.offset, event.data.shape, strict=False):
            box[axis] = slice(int(start), int(start) + size)
        self._sliders = self._sliders_now()
        self._on_edit(tuple(box))

    def _on_redraw(self, _event: Any) -> None:
        # Looking through a whole volume at each step of a slider would make it drag.
        before, self._sliders = self._sliders, self._sliders_now()
        if before == self._sliders:
            self._on_unknown()

    def _on_unknown(self, _event: Any = None) -> None:
        self._sliders = self._sliders_now()
        self._on_edit(None)


def steer_painting(
    layer: Any,
    dims: Any,
    label_for: Callable[[int, bool], int | None],
    refuse: Callable[[], object],
) -> None:
    """Let a Labels layer paint `label_for(label, is_brush)` in place of a label. None is nothing.

    On a slice that the layer does not have, `refuse` is called instead. napari fails beyond the
    last slice, and before the first it paints on one from the far end.
    """

    def steered(name: str, *arguments: Any, **options: Any) -> None:
        method = getattr(type(layer), name)
        given = dict(zip((_PLACES[name], "new_label"), arguments, strict=False)) | options
        where, label = given.pop(_PLACES[name]), label_for(given.pop("new_label"), name == "paint")
        if label is None:
            return
        index = np.round(np.atleast_2d(where)[0])
        is_outside = (index < 0) | (index >= layer.data.shape)
        if is_outside[layer_order(layer, dims)[: -layer.n_edit_dimensions]].any():
            refuse()
        else:
            method(layer, where, label, *arguments[2:], **given)

    for name in _PLACES:
        setattr(layer, name, partial(steered, name))


def hide_values(layer: Any, is_internal: Callable[[int], bool]) -> None:
    """Make napari's status bar, tooltip and colour picker take some labels of a layer for 0."""

    def get_value(*arguments: Any, **options: Any) -> Any:
        value = type(layer).get_value(layer, *arguments, **options)
        return 0 if value and is_internal(value) else value

    layer.get_value = get_value
