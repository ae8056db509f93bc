"""What all docks share: the workspace, a status line, and a clean end when they are closed."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QFileDialog, QPushButton, QVBoxLayout, QWidget

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.folder import is_writable
from napari_hws.core.errors import InputError
from napari_hws.io.file_names import is_folder
from napari_hws.widgets.compat.keys import KeysBeforeMenus
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.compat.window import Drops, MainWindow, is_taken_out
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.forms import scrolling
from napari_hws.widgets.controls.status_line import StatusLine
from napari_hws.widgets.controls.switcher import Switcher
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight, open_planes
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.workspace import preferences
from napari_hws.widgets.workspace.workspace import Workspace, workspace_of

#: In the metadata of the sample that the `napari-hws` command opens for want of an image.
IS_SAMPLE = "napari-hws sample"
_DELIVERY_MS = 15
_MIN_WIDTH = 320  # a narrower dock would cut its rows of buttons off
#: Makes up for the border that napari gives a disabled button. Qt keeps a button's first size.
_STYLE = "QPushButton:disabled { padding: 3px; }"
_FOLDER_KEYS = Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
#: Work on a larger picture takes long enough to slow the brush and the slider down.
SMALL_PIXELS = 1_000_000


class Dock(QWidget):
    """A view of the viewer's workspace. Subclasses take `napari_viewer` and fill `self.body`.

    Whatever goes through `listen`, `run` and `bind_key` ends with the dock. The
    workspace may be at any stage when a dock opens, so show its state with `keep_current`.
    """

    title = ""  # its name in napari.yaml and in the switcher
    hint = ""  # what the status line says when the user switches to it
    first_tool: Tool | None = None  # the tool that it comes with; None keeps the tool in hand

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.workspace: Workspace = workspace_of(napari_viewer)
        self.is_open, self.has_taken_tool = True, False
        self.setStyleSheet(_STYLE)
        self._links = Links()
        self._job_keys: set[Hashable] = set()
        self.status_line = StatusLine(self.workspace)
        self.switcher = Switcher(self)
        self.body = self._lay_out()
        self.setMinimumWidth(_MIN_WIDTH)
        self._window: MainWindow | None = None
        self.listen(self.viewer.layers.events.removing, self._make_canvas_current)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._deliver)
        self._timer.start(_DELIVERY_MS)
        self._has_arrived = False
        self.destroyed.connect(lambda: self._detach())
        self.workspace.attach()
        status, jobs = self.workspace.status, self.workspace.jobs
        self.keep_current(self.status_line.refresh, status.changed, jobs.changed)

    @property
    def viewer(self) -> Any:
        """The viewer itself, not napari's proxy, so layers can be compared with `is`."""
        return self.workspace.viewer

    @property
    def editor(self) -> Editor:
        return self.workspace.editor

    @property
    def work(self) -> Annotation:
        """The annotation in sight. Raises InputError if there is no image."""
        return self.workspace.work

    @property
    def can_wait(self) -> bool:
        """Whether the picture is large, and this dock is out of sight behind another one."""
        work = self.workspace.annotation
        is_large = work is not None and math.prod(work.view.shape) > SMALL_PIXELS
        return is_large and self.window().isVisible() and self.visibleRegion().isEmpty()

    def listen(self, signal: Any, callback: Callable[..., Any]) -> None:
        """Connect to a signal of the workspace or an event of napari."""
        self._links.connect(signal, callback)

    def keep_current(self, refresh: Callable[[], object], *signals: Any) -> None:
        """Call `refresh` now, and again on each of these signals of the workspace."""
        for signal in signals:
            self.listen(signal, refresh)
        refresh()

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        """A button whose action is `guarded`."""
        return button(text, tooltip, self.guarded(action))

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """A slot that calls `action()` and shows any error in the status line."""

        def slot(*_arguments: Any) -> None:
            with self.workspace.status.reporting():
                action()

        return slot

    def bind_key(self, key: Any, action: Callable[[], object], *, on_labels: bool = True) -> None:
        """Bind a key for as long as this dock is open. See `Keys.bind`."""
        self.workspace.keys.bind(id(self), key, self.guarded(action), on_labels=on_labels)

    def run(
        self, key: str, work: Callable[[], Any], on_result: Callable[[Any], object], title: str = ""
    ) -> None:
        """Run a background job of this dock. See `Jobs.run`."""
        self._job_keys.add((id(self), key))
        self.workspace.jobs.run((id(self), key), work, on_result, title)

    def open_layers(
        self, read: Callable[[], list[LayerData]], first: Callable[[], object] | None = None
    ) -> None:
        """Read layers in the background, call `first`, and add them, even if the image changes."""

        def add(layers: list[LayerData]) -> None:
            if first is not None:
                first()
            add_in_sight(self.viewer, layers, self.workspace.lend_units)

        self.workspace.jobs.run(read, read, add, "Opening", lasting=True)

    def open_image(self, path: Path, series: int | None = None) -> None:
        """Open a file or a folder of slices. It replaces the window's first sample, if unused."""
        is_sample = self.workspace.image and self.workspace.image.metadata.get(IS_SAMPLE)
        planes = [] if is_sample else open_planes(self.viewer)
        self.open_layers(partial(opening.image_file, path, series, planes), self._drop_sample)

    def open_folder(self, path: Path) -> None:
        """Work through a folder's images. If it is read-only, ask once where the work should go."""
        key, work_folder = f"work folders/{path.absolute().as_uri().replace('/', '|')}", path
        if not is_writable(path):
            work_folder = Path(preferences.recall(key) or path)
        while not is_writable(work_folder):
            title = f"{work_folder.name} is read-only. Choose a folder for your work"
            if not (chosen := QFileDialog.getExistingDirectory(self, title)):
                raise InputError(f"{path.name} was not opened: there is no place for the work.")
            work_folder = Path(chosen)
            preferences.remember(key, chosen)
        self._drop_sample()
        self.workspace.folder.open(path, work_folder)
        if self.title != "Paint":
            self.switcher.go_to("Paint")

    def cancel(self, key: str) -> None:
        self.workspace.jobs.cancel((id(self), key))

    def is_running(self, key: str) -> bool:
        return self.workspace.jobs.is_running((id(self), key))

    def on_front(self) -> None:
        """Make the canvas and the pointer ready, when the user switches to this dock."""
        self.take_first_tool()

    def take_first_tool(self) -> None:
        self.has_taken_tool = True
        if self.first_tool is not None:
            self.workspace.tools.start_with(self.first_tool)

    def on_behind(self) -> None:
        """Clear the canvas for another dock, when that takes this one's place."""

    def focus_canvas(self) -> None:
        """Send keys to the viewer. A list or a number box would swallow them."""
        if self._window is not None:
            self._window.canvas.setFocus()

    def on_close(self) -> None:
        """Undo whatever else this dock did to the viewer, when it closes."""

    def shut(self) -> None:
        """End this dock's part in the viewer. Closing the dock calls it."""
        if self.is_open:
            self._timer.stop()
            self._links.clear()
            self._make_canvas_current()
            self.on_close()
            self._detach()
            self.workspace.restore_units()

    def _detach(self) -> None:
        """The part of `shut` that is safe when the whole window is already gone."""
        if self.is_open:
            self.is_open = False
            self._links.clear()
            self.workspace.keys.release(id(self))
            for key in self._job_keys:
                self.workspace.jobs.cancel(key)
            self.workspace.detach()

    def event(self, event: Any) -> bool:
        if is_taken_out(self, event):
            self.switcher.leave()
            self.shut()
        is_key = event.type() == QEvent.Type.ShortcutOverride  # sent just before the key itself
        if is_key and event.key() in _FOLDER_KEYS and self.workspace.folder.folder is not None:
            self.focus_canvas()  # or a list, a slider or the scroll area would take the key
        return super().event(event)

    def sizeHint(self) -> QSize:
        content = self.body.sizeHint()
        return QSize(max(_MIN_WIDTH, content.width()), content.height() + 120)

    def _drop_sample(self) -> None:
        image = self.workspace.image
        is_open = image is not None and image in self.viewer.layers
        if image and is_open and image.metadata.get(IS_SAMPLE) and not self.editor.contents:
            self.viewer.layers.remove(image)

    def _take_drop(self, paths: list[Path]) -> bool:
        """Open what was dropped on the window. Returns False for files that napari should read."""
        if self.is_open and len(paths) == 1 and is_folder(paths[0]):
            self.workspace.jobs.later(partial(self.open_folder, paths[0]))
            return True
        is_ours = self.is_open and all(map(opening.is_image_file, paths))
        for path in paths if is_ours else ():
            self.open_image(path)
        return is_ours

    def _make_canvas_current(self, _event: Any = None) -> None:
        # A script can remove a layer before the timer has first looked for the window.
        if window := self._window or MainWindow.around(self, self.viewer):
            window.make_canvas_current()

    def _on_closing(self) -> None:
        """Save the folder's image now: Qt may never destroy the docks of a closed window."""
        if self.is_open:
            self.workspace.folder.stop()

    def _deliver(self) -> None:
        """Hand over the results of background jobs. The first call also finds the window."""
        if self._window is None and (window := MainWindow.around(self, self.viewer)):
            self._window = window
            window.closing.connect(self._on_closing)
            Drops(self, self._take_drop).watch(window)
            for holder in window.canvas.window(), self.parentWidget() or self:  # the dock may float
                holder.installEventFilter(KeysBeforeMenus(self, self.workspace.keys))
        if not self._has_arrived:
            self._has_arrived = True
            self.guarded(self.switcher.arrive)()
        self.workspace.jobs.deliver()

    def _lay_out(self) -> QVBoxLayout:
        """A body that scrolls on a small screen, between the switcher and the status line."""
        content = QWidget()
        body = QVBoxLayout(content)
        body.setContentsMargins(6, 4, 6, 4)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.setSpacing(2)
        outer.addWidget(self.switcher)
        outer.addWidget(scrolling(content), 1)
        outer.addWidget(self.status_line)
        return body
