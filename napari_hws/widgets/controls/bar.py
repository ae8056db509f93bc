"""The bar at the top of the window, which all our docks share."""

from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from npe2 import PluginManifest
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QPushButton

from napari_hws.io.file_names import is_folder
from napari_hws.objects.tracks import time_axis
from napari_hws.widgets.compat.keys import KeysBeforeMenus
from napari_hws.widgets.compat.window import Drops, MainWindow
from napari_hws.widgets.controls import sides
from napari_hws.widgets.controls.chooser import ImageChooser
from napari_hws.widgets.controls.files import SaveButtons
from napari_hws.widgets.controls.forms import lay_out, row
from napari_hws.widgets.controls.image_settings import ImageSettings
from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.controls.notice import NoticeBox
from napari_hws.widgets.controls.shortcuts import bind_shortcuts
from napari_hws.widgets.controls.status_line import StatusLine
from napari_hws.widgets.controls.undo_buttons import undo_buttons
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.scene import opening
from napari_hws.widgets.tools.table import TOOLS, Group, Tool
from napari_hws.widgets.workspace.workspace import Workspace

_DELIVERY_MS = 15
_TOGGLE_STYLE = (
    "QPushButton { background: transparent; border-radius: 0; padding: 5px 5px;"
    " border-bottom: 3px solid rgba(128, 128, 128, 60); }"
    "QPushButton:hover { background: rgba(128, 128, 128, 40); }"
    "QPushButton:checked { background: rgba(91, 124, 240, 70); border-bottom-color: #5b7cf0; }"
)
#: The dock that a tool's key opens, if no dock in sight has the tool's button.
_HOMES = {
    Group.BRUSHES: "Paint",
    Group.PROOFREADING: "Objects",
    Group.TRACKS: "Objects",
    Group.REGIONS: "Cuts",
}

_bars: WeakValueDictionary[int, "Bar"] = WeakValueDictionary()  # by the id of the workspace


class Bar(WorkspaceWidget):
    """The choice of image, undo, save, the status line, and a button for each dock.

    It comes with a window's first dock and goes with the last. It also binds the keys, hands over
    the results of jobs, and tells each dock when that is shown or hidden.
    """

    docks_changed = Signal()  # a dock was opened, closed, shown or hidden
    dock_shown = Signal(object)  # this dock is about to start drawing

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.docks: list[Any] = []  # the open docks, in the order in which they were last shown
        self.new_docks: list[Any] = []  # the docks that have not yet been placed in the window
        self._in_sight: list[str] = []  # the titles of the docks in sight at the last review
        self._window: MainWindow | None = None
        self.chooser, self.status_line = ImageChooser(self), StatusLine(workspace)
        self.toggles: dict[str, QPushButton] = {}
        for name, tip in _dock_tips().items():
            self.toggles[name] = self.button(name, tip, partial(self._toggle, name))
            self.toggles[name].setCheckable(True)
        toggles = row(*self.toggles.values())
        toggles.setStyleSheet(_TOGGLE_STYLE)
        self.image_settings, self.files = ImageSettings(self), SaveButtons(self)
        self.notice = NoticeBox(
            self, self.files.ask_to_save, self.chooser.first_steps, self.status_line.label
        )
        settings = KeyButton(
            "Image settings",
            "Image settings: the pixel size, the channels, the axes, a crop or a mask.",
            self.guarded(self._show_image_settings),
            icon="settings",
            is_bare=True,
        )
        layout = lay_out(QHBoxLayout(self), self.chooser, settings)
        layout.addSpacing(8)
        for made in *undo_buttons(self), self.files.save, self.files.more:
            layout.addWidget(made)
        layout.setContentsMargins(6, 0, 6, 0)
        layout.addWidget(self.status_line, 1)
        layout.addWidget(toggles)
        for control in *self.findChildren(QPushButton), *self.findChildren(QComboBox):
            if control.window() is self:  # a click in the bar leaves the keys to the canvas
                control.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        bind_shortcuts(self)
        for tool, spec in TOOLS.items():
            if spec.key:
                self.bind_key(spec.key, partial(self._pick, tool), on_labels=not spec.shares_key)
        self.listen(self.viewer.layers.events.removing, self.make_canvas_current)
        self.keep_current(
            self.status_line.refresh, workspace.status.changed, workspace.jobs.changed
        )
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._deliver)
        self._timer.start(_DELIVERY_MS)

    @classmethod
    def of(cls, workspace: Workspace) -> "Bar":
        bar = _bars.get(id(workspace))
        if bar is None or not bar.is_open:
            bar = _bars[id(workspace)] = cls(workspace)
        return bar

    @property
    def docks_in_sight(self) -> list[Any]:
        return [dock for dock in self.docks if dock.is_in_sight]

    def add(self, dock: Any) -> None:
        self.docks.append(dock)
        self.new_docks.append(dock)
        self._review_soon()

    def remove(self, dock: Any) -> None:
        """Forget a closed dock. This is safe when the whole window is already gone."""
        self.docks.remove(dock)
        self.new_docks = [one for one in self.new_docks if one is not dock]
        if self.docks:
            self._review_soon()
        elif self.is_open:
            self._detach()
            self.deleteLater()

    def show_dock(self, name: str) -> Any:
        """Show the dock of this name, and open it first if need be. Returns it, given a window."""
        if not hasattr(self.viewer, "window"):
            return None
        holder, dock = self.viewer.window.add_plugin_dock_widget("napari-hws", name)
        holder.show()
        holder.raise_()
        self._review()
        self.focus_canvas()
        return dock

    def make_room(self, dock: Any, height: int = 0) -> None:
        """Share out the side of a dock whose contents have changed.

        If it cannot have `height` pixels there, its neighbours are hidden.
        """
        if self._window is None or dock in self.new_docks or not dock.is_in_sight:
            return
        window = self._window.native
        for other in sides.crowded_out(window, dock, self.docks_in_sight, height) if height else ():
            other.parentWidget().hide()
        self._review()
        sides.share_heights(window, self.docks_in_sight)

    def hand_tool_on(self, gone: Any) -> None:
        """A dock is out of sight. Put down its tool, or a click would act with no button lit."""
        tools = self.workspace.tools
        others = [one for one in self.docks_in_sight if one is not gone]
        heir = next((one for one in reversed(others) if one.first_tool is not None), None)
        if tools.current in gone.offered_tools:
            is_left_over = not any(tools.current in one.offered_tools for one in others)
        else:
            is_left_over = tools.current is gone.first_tool
        if is_left_over:
            if heir is not None:
                heir.take_first_tool()
            elif tools.spec.on_stroke:
                tools.take(Tool.OBJECT)
        elif heir is not None:
            tools.first_tool = heir.first_tool

    def open_folder(self, path: Path) -> None:
        super().open_folder(path)
        self.show_dock("Objects")

    def make_canvas_current(self, _event: Any = None) -> None:
        if window := self._find_window():
            window.make_canvas_current()

    def _show_image_settings(self) -> None:
        if self.work:  # this raises an error if there is no image
            self.image_settings.dialog.show_in_front()

    def _toggle(self, name: str) -> None:
        if dock := next((one for one in self.docks_in_sight if one.title == name), None):
            dock.parentWidget().hide()
            self._review()
        elif (dock := self.show_dock(name)) and self.workspace.hierarchy is not None:
            self.workspace.status.say(dock.hint)  # without a hierarchy, the line says why

    def _pick(self, tool: Tool) -> None:
        spec = TOOLS[tool]
        is_offered = any(tool in dock.offered_tools for dock in self.docks_in_sight)
        if spec.group is Group.TRACKS:
            time_axis(self.work.view)  # before a dock opens for nothing
        if spec.group in _HOMES and tool is not Tool.SELECT and not is_offered:
            self.show_dock(_HOMES[spec.group])
        self.workspace.tools.pick(tool)

    def _review_soon(self, *_arguments: Any) -> None:
        """Qt hides a dock for a moment while it moves it, so look only afterwards."""
        if self.is_open:
            self.workspace.jobs.later(self._review)

    def _review(self) -> None:
        """Tell the docks that have been hidden or shown, and share out the room."""
        if not self.is_open or (window := self._find_window()) is None:
            return
        holders = {one: holder for one in self.docks if (holder := sides.holder_of(one))}
        for dock, holder in holders.items():
            if dock in self.new_docks:
                self.new_docks.remove(dock)
                self._welcome(window, dock, holder)
            elif dock.is_in_sight and not sides.is_in_sight(holder):
                self._hide(dock)
            elif not dock.is_in_sight and sides.is_in_sight(holder):
                dock.has_taken_tool = False
                self._show(window, dock)
        if (in_sight := [dock.title for dock in self.docks_in_sight]) != self._in_sight:
            self._in_sight = in_sight
            self.workspace.status.hint = self.docks_in_sight[-1].hint if in_sight else ""
            self.docks_changed.emit()
            sides.share_heights(window.native, self.docks_in_sight)
        for name, toggle in self.toggles.items():
            toggle.setChecked(name in in_sight)

    def _welcome(self, window: MainWindow, dock: Any, holder: Any) -> None:
        sides.place(window.native, dock)
        holder.installEventFilter(KeysBeforeMenus(dock, self.workspace.keys))  # it may float
        holder.visibilityChanged.connect(self._review_soon)
        holder.show()
        self._show(window, dock)

    def _show(self, window: MainWindow, dock: Any) -> None:
        placed = [one for one in self.docks_in_sight if one not in self.new_docks]
        for other in sides.crowded_out(window.native, dock, placed):
            other.parentWidget().hide()
            self._hide(other)
        self.docks.remove(dock)
        self.docks.append(dock)
        dock.is_in_sight = True
        if not dock.has_taken_tool:
            dock.take_first_tool()
        self.dock_shown.emit(dock)
        dock.on_shown()

    def _hide(self, dock: Any) -> None:
        dock.is_in_sight = False
        dock.on_hidden()
        if self.workspace.status.text == dock.hint:
            self.workspace.status.say("")
        self.hand_tool_on(dock)

    def _find_window(self) -> MainWindow | None:
        """napari's window. The bar goes into it as soon as a dock is there."""
        if self._window is None:
            windows = (MainWindow.around(dock, self.viewer) for dock in self.docks)
            if window := next(filter(None, windows), None):
                self._window = window
                window.add_bar(self)
                self.notice.lie_over(window.native.centralWidget())
                window.closing.connect(self._on_closing)
                window.native.installEventFilter(KeysBeforeMenus(self, self.workspace.keys))
                Drops(self, self._take_drop).watch(window)
        return self._window

    def _take_drop(self, paths: list[Path]) -> bool:
        """Open what was dropped on the window. Returns False for files that napari should read."""
        if self.is_open and len(paths) == 1 and is_folder(paths[0]):
            self.workspace.jobs.later(partial(self.open_folder, paths[0]))
            return True
        is_ours = self.is_open and all(map(opening.is_image_file, paths))
        for path in paths if is_ours else ():
            self.open_image(path)
        return is_ours

    def _on_closing(self) -> None:
        """Save the folder's image now: Qt may never destroy the docks of a closed window."""
        if self.is_open:
            self.workspace.folder.stop()

    def _deliver(self) -> None:
        if self.is_open:
            if any(map(sides.holder_of, self.new_docks)):
                self._review_soon()
            self.workspace.jobs.deliver()


@cache
def _dock_tips() -> dict[str, str]:
    """The name of each dock in napari.yaml, with the title of its command as a tooltip."""
    manifest = PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")
    titles = {one.id: one.title for one in manifest.contributions.commands or ()}
    return {one.display_name: titles[one.command] for one in manifest.contributions.widgets or ()}
