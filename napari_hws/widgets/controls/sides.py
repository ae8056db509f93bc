"""How our docks share the sides of napari's window."""

from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow

_AREA, _CORNER = Qt.DockWidgetArea, Qt.Corner
_LEAST_LENGTH = 280  # a dock gets at least this much of its side, in pixels
_BARS_HEIGHT = 90  # the menus, our bar and napari's status bar
_GRIP = 12  # between two docks
_BOTTOM_HEIGHT = 230


def holder_of(dock: Any) -> QDockWidget | None:
    """The frame that napari has put around a dock. It has none while it is being made."""
    holder = dock.parentWidget()
    return holder if isinstance(holder, QDockWidget) else None


def is_in_sight(holder: QDockWidget) -> bool:
    """Qt does not hide a dock that lies behind another one's tab. It moves it out of the window."""
    return not holder.isHidden() and (holder.isFloating() or holder.geometry().right() >= 0)


def place(window: QMainWindow, dock: Any) -> None:
    """Move a new dock under the canvas, between the side panels, if it belongs there."""
    if dock.area == "bottom":
        holder = dock.parentWidget()
        window.setCorner(_CORNER.BottomLeftCorner, _AREA.LeftDockWidgetArea)
        window.setCorner(_CORNER.BottomRightCorner, _AREA.RightDockWidgetArea)
        window.addDockWidget(_AREA.BottomDockWidgetArea, holder)
        window.resizeDocks([holder], [_BOTTOM_HEIGHT], Qt.Orientation.Vertical)


def crowded_out(
    window: QMainWindow, new: Any, docks: Sequence[Any], need: int = _LEAST_LENGTH
) -> list[Any]:
    """The docks that must give way to a new one. Those at the start of `docks` stay longest."""
    if (side := _side_of(window, new)) is None:
        return []
    is_upright = side in (_AREA.LeftDockWidgetArea, _AREA.RightDockWidgetArea)
    length = window.height() - _BARS_HEIGHT if is_upright else window.width() // 2
    neighbours = [one for one in docks if one is not new and _side_of(window, one) == side]
    return neighbours[max((length - need) // _LEAST_LENGTH, 0) :]


def share_heights(window: QMainWindow, docks: Sequence[Any]) -> None:
    """Give each dock that does not grow the height that it needs, and the others equal shares."""
    for side in _AREA.LeftDockWidgetArea, _AREA.RightDockWidgetArea:
        here = [one for one in docks if _side_of(window, one) == side]
        if len(here) > 1:
            growing = [one for one in here if one.grows] or here[-1:]
            needs = {one: _height_needed(one) for one in here if one not in growing}
            spare = window.height() - _BARS_HEIGHT - _GRIP * (len(here) - 1) - sum(needs.values())
            share = max(spare // len(growing), _LEAST_LENGTH)
            holders = [one.parentWidget() for one in here]
            heights = [needs.get(one, share) for one in here]
            window.resizeDocks(holders, heights, Qt.Orientation.Vertical)


def _height_needed(dock: Any) -> int:
    return dock.sizeHint().height() + dock.parentWidget().titleBarWidget().sizeHint().height()


def _side_of(window: QMainWindow, dock: Any) -> Qt.DockWidgetArea | None:
    holder = holder_of(dock)
    return None if holder is None or holder.isFloating() else window.dockWidgetArea(holder)
