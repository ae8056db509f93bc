"""Turns the many ways to edit a Labels layer into one callback with a box."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Labels

from napari_hws.core.grid import Box
from napari_hws.widgets.layers.placement import layer_order
from napari_hws.widgets.state.boxes import whole
from napari_hws.widgets.state.links import Links


def positions_in(stroke: list[Any], axes: tuple[int, ...]) -> frozenset[tuple[int, ...]]:
    """Where a stroke lies along some axes. `stroke` is the value of a layer's `paint` event."""
    if not axes:
        return frozenset({()})
    found: set[tuple[int, ...]] = set()
    for part in stroke:
        if hasattr(part, "slice_key"):  # brush, fill and polygon: a box
            sides = (part.slice_key[axis] for axis in axes)
            found.update(product(*(range(side.start, side.stop) for side in sides)))
        else:  # `data_setitem`: indices
            indices = np.transpose([part[0][axis] for axis in axes])
            found.update(map(tuple, np.unique(indices, axis=0).tolist()))
    return frozenset(found)


class Edits:
    """Calls `on_edit(box)` with a box of the layer's data that holds every change.

    Brush, eraser, fill and polygon send `labels_update` with a box on the displayed axes. Undo,
    redo and new data send only `set_data`, as does each move of a slider, and nothing at all
    while the layer is hidden.
    """

    def __init__(self, layer: Labels, dims: Any, on_edit: Callable[[Box], None]) -> None:
        self._layer, self._dims, self._on_edit = layer, dims, on_edit
        self._view = self._current_view()
        self._links = Links()
        self._links.connect(layer.events.labels_update, self._on_patch)
        self._links.connect(layer.events.set_data, self._on_redraw)
        self._links.connect(layer.events.data, self._on_unknown)
        self._links.connect(layer.events.visible, self._on_unknown)

    def stop(self) -> None:
        self._links.clear()

    def _current_view(self) -> tuple[Any, ...]:
        return (self._dims.point, self._dims.order, self._dims.ndisplay)

    def _on_patch(self, event: Any) -> None:
        # With the sliders beyond the layer, napari cuts the patch from a picture of one pixel.
        if event.data.size == 0 or (event.data.size == 1 and not any(event.offset)):
            self._on_unknown()
            return
        box = list(whole(self._layer.data.shape))
        displayed = layer_order(self._layer, self._dims)[-len(event.offset) :]
        for axis, start, size in zip(displayed, event.offset, event.data.shape, strict=False):
            box[axis] = slice(int(start), int(start) + size)
        self._view = self._current_view()
        self._on_edit(tuple(box))

    def _on_redraw(self, _event: Any) -> None:
        # Looking through a whole volume at each step of a slider would make it drag.
        before, self._view = self._view, self._current_view()
        if before == self._view:
            self._on_unknown()

    def _on_unknown(self, _event: Any = None) -> None:
        self._view = self._current_view()
        self._on_edit(whole(self._layer.data.shape))
