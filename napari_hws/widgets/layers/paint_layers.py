"""The `markers` and `result` layers, which the user may rename, hide or delete."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.widgets.layers.colours import marker_colormap
from napari_hws.widgets.layers.edits import Edits
from napari_hws.widgets.layers.placement import (
    Placement,
    discard,
    follow_image,
    redraw,
    set_data,
    shows,
)
from napari_hws.widgets.state.links import Links
from napari_hws.widgets.state.source import Source
from napari_hws.widgets.state.strokes import Sheet

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model

_BRUSHES_ACROSS_IMAGE = 60


class PaintLayers:
    """Shows a painting's arrays. `markers` and `result` are None while not in the viewer."""

    brush_changed = Signal()  # the label, size or mode of the brush, or the markers layer itself

    def __init__(self, model: "Model", on_edit: Callable[[Box], None]) -> None:
        self._model, self._on_edit = model, on_edit
        self.markers: Labels | None = None
        self.result: Labels | None = None
        self._shown_markers: Any = None
        self._edits: Edits | None = None
        self._links = Links()
        self._watching = False

    def watch(self) -> None:
        self.unwatch()
        self._watching = True
        viewer = self._model.viewer
        self.markers = self.markers if self.markers in viewer.layers else None
        self.result = self.result if self.result in viewer.layers else None
        self._links.connect(viewer.layers.events.removed, self._on_removed)
        if self.markers is not None:
            self._edits = Edits(self.markers, viewer.dims, self._on_edit)
            for event in ("selected_label", "brush_size", "mode"):
                self._links.connect(getattr(self.markers.events, event), self._on_brush)
        self.brush_changed.emit()

    def unwatch(self) -> None:
        self._watching = False
        self._links.clear()
        if self._edits is not None:
            self._edits.stop()
            self._edits = None

    def show(self, sheet: Sheet, results: np.ndarray) -> None:
        """Add whichever layer is missing."""
        self._show_result(sheet, results)
        if self.markers is None:
            with self._unwatched():
                self.markers = self._new_layer(sheet, sheet.markers, name="markers", opacity=0.9)
                self._shown_markers = self.markers.data
                self.markers.brush_size = _brush_for(sheet.source)
                self._model.viewer.add_layer(self.markers)
                self.take_brush(FIRST_OBJECT)

    def replace(self, sheet: Sheet | None, results: np.ndarray | None) -> None:
        """Show other arrays, in the same two layers if they have as many axes."""
        layers = self._model.viewer.layers
        n_axes = 0 if sheet is None else len(sheet.source.roles)
        with self._unwatched():
            for layer in (self.result, self.markers):
                if layer is not None and layer in layers and layer.ndim != n_axes:
                    discard(layers, layer)
            self.markers = self.markers if self.markers in layers else None
            self.result = self.result if self.result in layers else None
            self._shown_markers = None
            if sheet is None or results is None:
                return
            for layer, array in ((self.result, results), (self.markers, sheet.markers)):
                if layer is not None:
                    Placement(sheet.source, all_frames=True).own(layer)
                    set_data(layer, array)
                    follow_image(layer, sheet.source.layer)
                    if sheet.source.layer in list(layers)[layers.index(layer) :]:  # covered by it
                        layers.move(layers.index(layer), len(layers))
            if self.markers is not None:
                self._forget_history()
                self.markers.brush_size = _brush_for(sheet.source)
            self.show(sheet, results)
            self.take_brush()

    def follow(self) -> None:
        """Lay both layers on the image again."""
        source = self._model.source
        for layer in (self.result, self.markers):
            if layer is not None and source is not None:
                follow_image(layer, source.layer)

    def take_brush(self, label: int | None = None) -> None:
        """Make the next stroke on the canvas paint markers."""
        layer = self.markers
        if layer is not None:
            self._model.viewer.layers.selection.active = layer
            if not layer.visible:
                layer.visible = True
            if label is not None:
                layer.selected_label = label
            if layer.mode not in ("paint", "fill", "polygon"):
                layer.mode = "paint"

    @property
    def has_brush(self) -> bool:
        """Whether a drag on the canvas changes the markers."""
        layer = self.markers
        is_active = layer is not None and self._model.viewer.layers.selection.active is layer
        return layer is not None and is_active and layer.mode != "pan_zoom"

    def put_brush_down(self) -> None:
        """Make a drag on the canvas pan."""
        if self.markers is not None:
            self.markers.mode = "pan_zoom"

    def has_foreign_markers(self) -> bool:
        return self.markers is not None and self.markers.data is not self._shown_markers

    def set_markers(self, markers: np.ndarray) -> None:
        assert self.markers is not None
        with self._unwatched():
            set_data(self.markers, markers)
            self._forget_history()

    def set_results(self, results: np.ndarray) -> None:
        if self.result is not None:
            set_data(self.result, results)

    def redraw_result(self, sheet: Sheet | None, results: np.ndarray, box: Box) -> None:
        if self.result is not None and not shows(self.result, results):
            set_data(self.result, results)
        elif self.result is not None:
            redraw(self.result, self._model.viewer.dims, box)
        elif sheet is not None:
            self._show_result(sheet, results)

    def _show_result(self, sheet: Sheet, results: np.ndarray) -> None:
        if self.result is None:
            self.result = self._new_layer(sheet, results, name="result", opacity=0.45)
            self.result.editable = False
            self.insert_below_markers(self.result)

    def insert_below_markers(self, layer: Any) -> None:
        """Add a layer under ours, and leave the brush in the user's hand."""
        layers = self._model.viewer.layers
        ours = [layers.index(one) for one in (self.result, self.markers) if one in layers]
        active = layers.selection.active
        layers.insert(min(ours, default=len(layers)), layer)
        if active is not None:
            layers.selection.active = active

    def _new_layer(self, sheet: Sheet, array: np.ndarray, **options: Any) -> Labels:
        placement = Placement(sheet.source, all_frames=True)
        layer = placement.layer("labels", array, colormap=marker_colormap(), **options)
        placement.own(layer)
        return layer

    def _forget_history(self) -> None:
        """Drop undo steps that belong to the array before. napari would apply them to this one."""
        assert self.markers is not None
        mode = self.markers.mode
        self.markers.editable = False
        self.markers.editable = True
        self.markers.mode = mode
        self._shown_markers = self.markers.data

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        watching = self._watching
        self.unwatch()
        try:
            yield
        finally:
            if watching:
                self.watch()

    def _on_removed(self, event: Any) -> None:
        if event.value is self.markers:
            self._model.status.say("The strokes are kept. Press Object to get them back.")
        if event.value is self.markers or event.value is self.result:
            self.watch()

    def _on_brush(self, _event: Any) -> None:
        self.brush_changed.emit()


def _brush_for(source: Source) -> int:
    return max(2, round(max(source.shape[-2:]) / _BRUSHES_ACROSS_IMAGE))
