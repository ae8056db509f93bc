"""What the docks and the bar have in common: the workspace, and a clean end when they close."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QFileDialog, QPushButton, QWidget

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.folder import is_writable
from napari_hws.core.errors import InputError
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.compat.window import MainWindow
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight, open_planes
from napari_hws.widgets.workspace import preferences
from napari_hws.widgets.workspace.workspace import Workspace

#: In the metadata of the sample that the `napari-hws` command opens for want of an image.
IS_SAMPLE = "napari-hws sample"
#: Makes up for the border that napari gives a disabled button. Qt keeps a button's first size.
_STYLE = "QPushButton:disabled { padding: 3px; }"
_FOLDER_KEYS = Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


class WorkspaceWidget(QWidget):
    """A view of a viewer's workspace.

    Whatever goes through `listen`, `run` and `bind_key` ends with the widget. The workspace may
    be at any stage when the widget is made, so show its state with `keep_current`.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.is_open = workspace, True
        self.setStyleSheet(_STYLE)
        self._links = Links()
        self._job_keys: set[Hashable] = set()
        self.destroyed.connect(lambda: self._detach())
        workspace.attach()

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
        """Bind a key for as long as this widget is open. See `Keys.bind`."""
        self.workspace.keys.bind(id(self), key, self.guarded(action), on_labels=on_labels)

    def run(
        self, key: str, work: Callable[[], Any], on_result: Callable[[Any], object], title: str = ""
    ) -> None:
        """Run a background job of this widget. See `Jobs.run`."""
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
        self.open_layers(partial(opening.image_file, path, series, planes), self.drop_sample)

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
        self.drop_sample()
        self.workspace.folder.open(path, work_folder)

    def cancel(self, key: str) -> None:
        self.workspace.jobs.cancel((id(self), key))

    def is_running(self, key: str) -> bool:
        return self.workspace.jobs.is_running((id(self), key))

    def focus_canvas(self) -> None:
        """Send keys to the viewer. A list or a number box would swallow them."""
        if window := MainWindow.around(self, self.viewer):
            window.canvas.setFocus()

    def event(self, event: Any) -> bool:
        is_key = event.type() == QEvent.Type.ShortcutOverride  # sent just before the key itself
        if is_key and event.key() in _FOLDER_KEYS and self.workspace.stepper is not None:
            self.focus_canvas()  # or a list, a slider or the scroll area would take the key
        return super().event(event)

    def _detach(self) -> None:
        """Leave the workspace. This is safe when the whole window is already gone."""
        if self.is_open:
            self.is_open = False
            self._links.clear()
            self.workspace.keys.release(id(self))
            for key in self._job_keys:
                self.workspace.jobs.cancel(key)
            self.workspace.detach()

    def drop_sample(self) -> None:
        image = self.workspace.image
        is_open = image is not None and image in self.viewer.layers
        if image and is_open and image.metadata.get(IS_SAMPLE) and not self.editor.contents:
            self.viewer.layers.remove(image)
