"""Drag a box around an object on the canvas."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.settings import get_settings
from qtpy.QtCore import QPoint, QRect
from qtpy.QtGui import QCursor
from qtpy.QtWidgets import QApplication, QRubberBand

from napari_hws.core.boxes import overlap, shape_of, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.widgets.scene.scene import Scene

#: A box is at least this many pixels wide and high.
_SMALLEST = 3
_PAN_MODE = "napari:activate_labels_pan_zoom_mode"


class BoxTool:
    """napari's layers have no such mode. It is their pan mode, with the panning switched off."""

    def __init__(
        self, scene: Scene, on_box: Callable[[Box], object], on_put_down: Callable[[], object]
    ) -> None:
        self._scene, self._on_box, self._on_put_down = scene, on_box, on_put_down
        self._pan_keys: list[Any] = []

    def is_in_hand(self, layer: Any) -> bool:
        return layer is not None and layer.mode == "pan_zoom" and not layer.mouse_pan

    def take(self, layer: Any) -> None:
        """Any other mode of the layer puts the tool down."""
        layer.mode = "pan_zoom"
        layer.mouse_pan, layer.cursor = False, "cross"
        if self._on_press not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.append(self._on_press)
            layer.events.mode.connect(self._on_mode)
        layer.bind_key("Space", self._pan, overwrite=True)
        # napari's keys for its pan mode change nothing, since the layer is in that mode.
        self._pan_keys = get_settings().shortcuts.shortcuts.get(_PAN_MODE, [])
        for key in self._pan_keys:
            layer.bind_key(key, self.put_down, overwrite=True)

    def put_down(self, layer: Any) -> None:
        """Let a drag pan again."""
        if self.is_in_hand(layer):
            self._unbind(layer)
            layer.mouse_pan, layer.cursor = True, "standard"
            self._on_put_down()

    def _on_mode(self, event: Any) -> None:
        self._unbind(event.source)

    def _unbind(self, layer: Any) -> None:
        for key in "Space", *self._pan_keys:
            layer.bind_key(key, None, overwrite=True)

    def _pan(self, layer: Any) -> Iterator[None]:
        """napari's own key for panning does nothing in its pan mode."""
        before, layer.mouse_pan = layer.mouse_pan, True
        yield
        layer.mouse_pan = before if layer.mode == "pan_zoom" else layer.mouse_pan

    def _on_press(self, layer: Any, event: Any) -> Iterator[None]:
        if event.button != 1 or not self.is_in_hand(layer):
            return
        first, corner = event.position, QPoint(*map(int, event.pos))
        band = QRubberBand(QRubberBand.Shape.Rectangle, QApplication.widgetAt(QCursor.pos()))
        try:
            while event.type != "mouse_release":
                band.setGeometry(QRect(corner, QPoint(*map(int, event.pos))).normalized())
                band.setVisible(band.parent() is not None)
                yield
        finally:
            band.hide()
            band.deleteLater()
        with self._scene.status.reporting():
            self._on_box(self._box(first, event.position))

    def _box(self, *corners: Any) -> Box:
        placement, shape = self._scene.placement, self._scene.work.shown.shape
        if self._scene.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view to draw a box.")
        pixels = np.array([placement.indices_at(corner)[-len(shape) :] for corner in corners])
        ends = pixels.min(axis=0).tolist(), (pixels.max(axis=0) + 1).tolist()
        box = overlap(tuple(map(slice, *ends)), whole(shape))
        if box is None:
            is_cropped = self._scene.work.view.crop is not None
            raise InputError(f"This box lies outside the {'crop' if is_cropped else 'image'}.")
        if sum(length >= _SMALLEST for length in shape_of(box)) < min(len(shape), 2):
            raise InputError("Drag from one corner of the object to the opposite one.")
        return box
