"""The row of buttons at the top of every dock that leads to the other docks."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from npe2 import PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QHBoxLayout, QMainWindow, QPushButton, QWidget

_STYLE = (
    "QPushButton { background: transparent; border-radius: 0; padding: 3px 0;"
    " border-bottom: 2px solid rgba(128, 128, 128, 70); }"
    "QPushButton:hover { background: rgba(128, 128, 128, 50); }"
    "QPushButton[current=true] { font-weight: bold; border-bottom-color: #5b7cf0; }"
)


class Switcher(QWidget):
    """Each side of the window shows one of our docks. The others there stay open, but hidden.

    Qt's own tabs would not do: they cannot offer a dock that is not open yet.
    """

    def __init__(self, dock: Any) -> None:
        super().__init__()
        self._dock = dock
        self.is_behind = False
        self.buttons: dict[str, QPushButton] = {}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 0, 6, 0)
        layout.setSpacing(0)
        for name, tip in _docks().items():
            made = self.buttons[name] = dock.button(name, tip, partial(self.go_to, name))
            made.setProperty("current", name == dock.title)
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            layout.addWidget(made)
        self.setStyleSheet(_STYLE)

    def arrive(self) -> None:
        """Hide the other docks and take this one's tool, once napari has put it in the window."""
        holder = self._dock.parentWidget()
        if isinstance(holder, QDockWidget):
            holder.toggleViewAction().toggled.connect(self._on_shown)
            if not self.is_behind:
                self._cover_others()
                if not self._dock.has_taken_tool:
                    self._dock.take_first_tool()
                self._dock.workspace.status.hint = self._dock.hint

    def go_to(self, name: str) -> None:
        """Show the dock of this name, and open it first if need be."""
        _, dock = self._dock.viewer.window.add_plugin_dock_widget("napari-hws", name)
        dock.switcher.come_forward()

    def come_forward(self) -> None:
        """Show this dock, and have the canvas and the pointer ready for it."""
        self.is_behind = False
        holder = self._dock.parentWidget()
        assert holder is not None
        holder.show()
        holder.raise_()
        self._cover_others()
        self._dock.on_front()
        self._dock.focus_canvas()
        self._dock.workspace.status.hint = self._dock.hint
        if self._dock.workspace.hierarchy is not None:  # otherwise the status line says why not
            self._dock.workspace.status.say(self._dock.hint)

    def leave(self) -> None:
        """Show a dock again that this one has hidden. Call it when this one closes."""
        if self._others and not self.is_behind:
            self._dock.workspace.jobs.later(partial(_uncover, self._others))

    @property
    def _others(self) -> list["Switcher"]:
        viewer = self._dock.viewer
        docks = viewer.window.dock_widgets.values() if hasattr(viewer, "window") else ()
        switchers = (getattr(dock, "switcher", None) for dock in docks)
        return [one for one in switchers if isinstance(one, Switcher) and one is not self]

    def _on_shown(self, is_shown: bool) -> None:
        """Come forward when napari's Plugins menu shows this hidden dock again."""
        if is_shown and self.is_behind and self._dock.is_open:
            self._dock.guarded(self.come_forward)()

    def _cover_others(self) -> None:
        side = self._side()
        for other in self._others:
            holder = other._dock.parentWidget()
            if side is not None and holder and other._side() == side and not other.is_behind:
                other.is_behind = True
                holder.hide()
                other._dock.on_behind()

    def _side(self) -> Qt.DockWidgetArea | None:
        holder, window = self._dock.parentWidget(), self.window()
        if isinstance(holder, QDockWidget) and isinstance(window, QMainWindow):
            return window.dockWidgetArea(holder)
        return None  # it floats


@cache
def _docks() -> dict[str, str]:
    """The name of each dock in napari.yaml, with the title of its command as a tooltip."""
    manifest = PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")
    titles = {one.id: one.title for one in manifest.contributions.commands or ()}
    return {one.display_name: titles[one.command] for one in manifest.contributions.widgets or ()}


def _uncover(switchers: list[Switcher]) -> None:
    still_open = [one for one in switchers if one._dock.is_open]
    if still_open and all(one.is_behind for one in still_open):
        still_open[0].come_forward()
