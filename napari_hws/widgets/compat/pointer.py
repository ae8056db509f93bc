"""Clicks and boxes on the canvas. napari tells neither from a drag."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import QPoint, QRect, Qt
from qtpy.QtGui import QCursor
from qtpy.QtWidgets import QApplication, QLabel, QRubberBand

_CLICK_PIXELS = 4  # on screen; a pointer that moves further is panning
_CORNER_STYLE = "background: #202328; color: white; padding: 2px 6px; border-radius: 0;"


def is_drawing(viewer: Any) -> bool:
    """Whether a drag goes to the selected layer, which may be the user's own, and does not pan."""
    active = viewer.layers.selection.active
    return active is not None and not active.mouse_pan


def on_click(action: Callable[[Any], object]) -> Callable[[Any, Any], Iterator[None]]:
    """A drag callback that calls `action(event)` after a left click, unless a layer takes that."""

    def callback(viewer: Any, event: Any) -> Iterator[None]:
        if event.button != 1 or is_drawing(viewer):
            return
        start = np.array(event.pos)
        yield
        while np.abs(event.pos - start).max() <= _CLICK_PIXELS:
            if event.type != "mouse_move":
                action(event)
                return
            yield

    return callback


def rubber_band(event: Any) -> Iterator[None]:
    """Within a drag callback, show a box from the press to the pointer until the release."""
    corner = QPoint(*map(int, event.pos))
    band = QRubberBand(QRubberBand.Shape.Rectangle, QApplication.widgetAt(QCursor.pos()))
    try:
        while event.type != "mouse_release":
            band.setGeometry(QRect(corner, QPoint(*map(int, event.pos))).normalized())
            band.setVisible(band.parent() is not None)
            yield
    finally:
        band.hide()
        band.deleteLater()


def write_in_corner(viewer: Any, text: str) -> None:
    """Show plain text in the lower left corner of the canvas, if there is one. "" takes it away."""
    if (window := getattr(viewer, "window", None)) is None:
        return
    canvas = window._qt_viewer.canvas.native
    if (label := canvas.findChild(QLabel, __name__)) is None:
        label = QLabel(canvas)
        label.setObjectName(__name__)
        label.setTextFormat(Qt.TextFormat.PlainText)
        label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        label.setStyleSheet(_CORNER_STYLE)
    label.setText(text)
    label.adjustSize()
    label.move(0, canvas.height() - label.height())
    label.setVisible(bool(text))


class DoubleClicks:
    """Makes a double click count as one more click. napari would zoom."""

    def __init__(self, action: Callable[[Any], object]) -> None:
        self._action = action
        self._displaced: list[Any] | None = None

    def capture(self, viewer: Any, is_on: bool) -> None:
        callbacks = viewer.mouse_double_click_callbacks
        if is_on and self._displaced is None:
            self._displaced, callbacks[:] = list(callbacks), [lambda _, event: self._action(event)]
        elif not is_on and self._displaced is not None:
            callbacks[:], self._displaced = self._displaced, None
