"""What napari's window does not tell a dock, or do for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtGui import QDoubleValidator
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import (
    QApplication,
    QDockWidget,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QTextEdit,
    QToolBar,
    QWidget,
)

from napari_hws.storage.autosave import autosaver


def is_taken_out(widget: QWidget, event: QEvent) -> bool:
    """Whether a dock is being closed. napari sends no close event: it unparents the widget."""
    return event.type() == QEvent.Type.ParentChange and widget.parent() is None


class Drops(QObject):
    """Takes files that are dropped on the window, for which napari would ask which reader to use.

    `take` opens the files, or returns False to leave them to napari, as Shift and Alt do.
    """

    def __init__(self, parent: QWidget, take: Callable[[list[Path]], bool]) -> None:
        super().__init__(parent)
        self._take = take

    def watch(self, window: "MainWindow") -> None:
        widget = window.canvas
        while widget is not None:
            if widget.acceptDrops():
                widget.installEventFilter(self)
            widget = widget.parentWidget()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Drop or event.modifiers() != Qt.KeyboardModifier.NoModifier:
            return False
        urls = event.mimeData().urls()
        paths = [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]
        if is_taken := bool(paths) and len(paths) == len(urls) and self._take(paths):
            event.acceptProposedAction()
        return is_taken


class _SpacePans(QObject):
    """Gives Space to the canvas under the pointer, and not to the control that was last clicked.

    It watches the native windows, which get each key before any widget does.
    """

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        application: Any = QApplication.instance()
        application.focusWindowChanged.connect(self.watch, Qt.ConnectionType.QueuedConnection)
        self.watch()

    def watch(self) -> None:
        """Take in the windows that have come since, such as that of a dock that now floats."""
        window = self._canvas.window()
        for widget in window, *window.findChildren(QDockWidget):
            if (native := widget.windowHandle()) is not None:
                native.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        is_space = event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Space
        if not (is_space and self._canvas.underMouse()) or _takes_words(QApplication.focusWidget()):
            return False
        self._canvas.setFocus()
        if is_floating := watched is not self._canvas.window().windowHandle():
            self._canvas.activateWindow()
            QApplication.sendEvent(self._canvas, event)
        return is_floating


def _takes_words(widget: QWidget | None) -> bool:
    if isinstance(widget, QLineEdit):
        return not isinstance(widget.validator(), QDoubleValidator)
    return isinstance(widget, QTextEdit | QPlainTextEdit)


class MainWindow(QObject):
    """Our hooks in napari's window. They stay after our last dock has closed."""

    closing = Signal()  # the window is about to close, though the user may still cancel that

    def __init__(self, window: Any, viewer: Any) -> None:
        super().__init__(window)
        self.native, self._layers = window, viewer.layers
        self.canvas: Any = window.findChild(QOpenGLWidget)
        _SpacePans(self.canvas)
        window.installEventFilter(self)

    @classmethod
    def around(cls, dock: QWidget, viewer: Any) -> "MainWindow | None":
        """The window around a dock. None at first: napari adds a dock only after making it."""
        window = dock.window().parentWidget() or dock.window()
        if window.findChild(QOpenGLWidget) is None:
            return None
        return window.findChild(cls) or cls(window, viewer)

    def add_bar(self, bar: QWidget) -> None:
        """Put a widget under the menus, across the whole window, for as long as it exists."""
        holder = QToolBar(self.native, movable=False)
        holder.setObjectName("napari-hws")
        holder.setStyleSheet("QToolBar { border: none; padding: 0; }")
        holder.toggleViewAction().setVisible(False)  # it would take the status line away
        holder.addWidget(bar)
        bar.destroyed.connect(holder.deleteLater)
        self.native.addToolBar(holder)

    def make_canvas_current(self) -> None:
        """Keep a layer's removal from crashing a later drawing.

        napari 0.10 runs its pending OpenGL commands on removal, in whichever context Qt used last.
        """
        self.canvas.makeCurrent()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        """Ask before work is lost. `viewer.close()` in a script has removed the layers by now."""
        if event.type() != QEvent.Type.Close:
            return False
        self.closing.emit()
        if not (event.spontaneous() or self._layers) or not autosaver.at_risk():
            return False
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.warning(
            self.native,
            "Unsaved work",
            "Some work is not saved, and no recovery copy of it could be written. "
            "If you close the window, it is lost.",
            buttons.Cancel | buttons.Discard,
            buttons.Cancel,
        )
        event.setAccepted(answer == buttons.Discard)
        return answer != buttons.Discard
