"""A pane that shares the middle of napari's window with the canvas, and so never covers it."""

from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QWidget

_SHARE = 0.45  # of the room that the canvas had
_WIDE = 1.3  # a canvas this much wider than high gets the pane at its side


class CanvasPane(QObject):
    """Shows `content` under the canvas or beside it. While it is hidden, it belongs to `home`."""

    def __init__(self, viewer: Any, content: QWidget, home: QWidget) -> None:
        super().__init__(home)
        self._content, self._home = content, home
        self._splitter: Any = viewer.window._qt_viewer if hasattr(viewer, "window") else None
        content.setParent(home)
        content.hide()

    def set_shown(self, is_shown: bool) -> None:
        splitter, content = self._splitter, self._content
        if splitter is None or is_shown == (content.parent() is splitter):
            return
        content.setParent(splitter if is_shown else self._home)
        content.setVisible(is_shown)
        (splitter.installEventFilter if is_shown else splitter.removeEventFilter)(self)
        self._share_room()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        """Change sides when the room gets another shape, as it does when Tree opens."""
        if event.type() == QEvent.Type.Resize and self._side() != self._splitter.orientation():
            self._share_room()
        return False

    def _side(self) -> Qt.Orientation:
        is_wide = self._splitter.width() > _WIDE * self._splitter.height()
        return Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical

    def _share_room(self) -> None:
        splitter, side = self._splitter, self._side()
        length = splitter.width() if side == Qt.Orientation.Horizontal else splitter.height()
        splitter.setOrientation(side)
        splitter.setSizes([round((1 - _SHARE) * length), round(_SHARE * length)])
