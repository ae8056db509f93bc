"""Gives napari's panel on the left its width back. Our image layers widen it."""

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

_CONTROLS_GONE_MS = 100  # napari deletes a layer's controls some turns after the layer


def keep_side_panel(dock: QWidget, *, has_layers: bool) -> None:
    """Note the width before a dock's image layers come, and restore it after they have gone."""
    if isinstance(window := dock.window(), QMainWindow):
        (window.findChild(_Widths) or _Widths(window)).follow(id(dock), has_layers)


class _Widths(QTimer):
    """The noted widths. All docks share them, as one may add layers before another's have gone."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window, singleShot=True, interval=_CONTROLS_GONE_MS)
        self._window = window
        self._docks: set[int] = set()  # the ids of the docks that have layers
        self._widths: dict[QDockWidget, int] = {}
        self.timeout.connect(self._restore)

    def follow(self, dock: int, has_layers: bool) -> None:
        if has_layers:
            self.stop()
            self._docks.add(dock)
            self._widths = self._widths or {panel: panel.width() for panel in self._panels()}
        elif dock in self._docks:
            self._docks.remove(dock)
            if not self._docks:
                self.start()

    def _panels(self) -> list[QDockWidget]:
        left, panels = Qt.DockWidgetArea.LeftDockWidgetArea, self._window.findChildren(QDockWidget)
        return [panel for panel in panels if self._window.dockWidgetArea(panel) == left]

    def _restore(self) -> None:
        widths, self._widths = self._widths, {}
        panels = [panel for panel in self._panels() if panel in widths]
        self._window.resizeDocks(panels, [widths[one] for one in panels], Qt.Orientation.Horizontal)
