"""A pane that shares the middle of napari's window with the canvas, and so never covers it."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_hws.core.boxes import whole
from napari_hws.widgets.compat.camera import box_in_sight, fit_view
from napari_hws.widgets.compat.placement import Placement

_SHARE = 0.45  # of the room that the canvas had
_WIDE = 1.3  # a canvas this much wider than high gets the pane at its side


class CanvasPane:
    """Shows `content` under the canvas or beside it. While it is hidden, it belongs to `home`."""

    def __init__(self, viewer: Any, content: QWidget, home: QWidget) -> None:
        self._content, self._home = content, home
        self._splitter = viewer.window._qt_viewer if hasattr(viewer, "window") else None
        content.setParent(home)
        content.hide()

    def set_shown(self, is_shown: bool, place: Placement | None) -> None:
        """If all of the picture at `place` is in sight, it is fitted to the canvas's new size."""
        splitter, content = self._splitter, self._content
        if splitter is None or is_shown == (content.parent() is splitter):
            return
        viewer = splitter.viewer
        was_whole = place is not None and all(
            box_in_sight(viewer, place)[axis] == whole(place.view.shape)[axis]
            for axis in place.seen_axes(viewer.dims)
        )
        content.setParent(splitter if is_shown else self._home)
        content.setVisible(is_shown)
        is_wide = splitter.width() > _WIDE * splitter.height()
        length = splitter.width() if is_wide else splitter.height()
        splitter.setOrientation(Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical)
        splitter.setSizes([round((1 - _SHARE) * length), round(_SHARE * length)])
        if place is not None and was_whole:
            fit_view(viewer, place.image)
