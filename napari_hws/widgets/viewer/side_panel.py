"""Gives napari's panel on the left its width back. Our image layers widen it."""

from functools import partial

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

_CONTROLS_GONE_MS = 100  # napari deletes a layer's controls some turns after the layer


class SidePanel:
    def __init__(self, dock: QWidget) -> None:
        self._dock = dock
        self._widths: dict[QDockWidget, int] | None = None

    def follow(self, has_layers: bool) -> None:
        """Note the width before our layers come, and restore it when they have gone."""
        window = self._dock.window()
        if not isinstance(window, QMainWindow):
            return
        if has_layers and self._widths is None:
            self._widths = {panel: panel.width() for panel in _on_the_left(window)}
        elif not has_layers and self._widths is not None:
            timer = QTimer(window, singleShot=True)  # it dies with the window
            timer.timeout.connect(partial(_resize, window, self._widths))
            timer.timeout.connect(timer.deleteLater)
            timer.start(_CONTROLS_GONE_MS)
            self._widths = None


def _on_the_left(window: QMainWindow) -> list[QDockWidget]:
    left, panels = Qt.DockWidgetArea.LeftDockWidgetArea, window.findChildren(QDockWidget)
    return [panel for panel in panels if window.dockWidgetArea(panel) == left]


def _resize(window: QMainWindow, widths: dict[QDockWidget, int]) -> None:
    panels = [panel for panel in _on_the_left(window) if panel in widths]
    window.resizeDocks(panels, [widths[panel] for panel in panels], Qt.Orientation.Horizontal)
