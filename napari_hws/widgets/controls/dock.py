"""What all docks share: the model, a status line, and a clean end when they are closed."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_hws.widgets.controls.keys import Keys
from napari_hws.widgets.controls.status_line import StatusLine
from napari_hws.widgets.controls.switcher import Switcher
from napari_hws.widgets.layers.placement import Placement
from napari_hws.widgets.state.links import Links
from napari_hws.widgets.state.model import Model, model_of

_DELIVERY_MS = 15


class Dock(QWidget):
    """A view of the viewer's model. Subclasses take `napari_viewer` and fill `self.body`.

    Whatever goes through `listen`, `run`, `add_layer` and `bind_key` ends with the dock. The
    model may be at any stage when a dock opens, so show its present state at the end of
    `__init__`.
    """

    title = ""  # its name in napari.yaml and in the switcher
    hint = ""  # what the status line says when the user switches to it

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.model: Model = model_of(napari_viewer)
        self.is_open = True
        self._links = Links()
        self._keys = Keys(self.viewer)
        self._job_keys: set[Hashable] = set()
        self._layers: list[Layer] = []
        self.status_line = StatusLine(self.model)
        self.switcher = Switcher(self)
        self.body = self._lay_out()
        self.listen(self.model.status.changed, self.status_line.refresh)
        self.listen(self.model.jobs.changed, self.status_line.refresh)
        self.listen(self.model.source_changed, self.remove_layers)
        self._canvas: QOpenGLWidget | None = None
        self.listen(self.viewer.layers.events.removing, self._make_canvas_current)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._deliver)
        self._timer.start(_DELIVERY_MS)
        self._has_arrived = False
        self.destroyed.connect(lambda: self._let_go())
        self.model.attach()
        self.status_line.refresh()

    @property
    def viewer(self) -> Any:
        """The viewer itself, not napari's proxy, so layers can be compared with `is`."""
        return self.model.viewer

    def listen(self, signal: Any, callback: Callable[..., Any]) -> None:
        """Connect to a signal of the model or an event of napari."""
        self._links.connect(signal, callback)

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """A slot that calls `action()` and shows any error in the status line."""

        def slot(*_arguments: Any) -> None:
            with self.model.status.reporting():
                action()

        return slot

    def bind_key(self, key: str, action: Callable[[], object]) -> None:
        self._keys.bind(key, self.guarded(action))

    def run(
        self, key: str, work: Callable[[], Any], on_result: Callable[[Any], object], title: str = ""
    ) -> None:
        """Run a background job of this dock. See `Jobs.run`."""
        self._job_keys.add((id(self), key))
        self.model.jobs.run((id(self), key), work, on_result, title)

    def cancel(self, key: str) -> None:
        self.model.jobs.cancel((id(self), key))

    def is_running(self, key: str) -> bool:
        return self.model.jobs.is_running((id(self), key))

    def add_layer(
        self,
        kind: str,
        data: Any,
        *,
        step: float | Sequence[float] = 1.0,
        offset: float | Sequence[float] = 0.0,
        **options: Any,
    ) -> Any:
        """Add an "image" or "labels" layer of ours on the picture, below markers and result.

        `data` has the picture's axes; see `Placement` for `step` and `offset`. The layer goes
        when the source changes or the dock closes. The user may delete it before that.
        """
        assert self.model.source is not None
        placement = Placement(self.model.source, step, offset)
        layer = placement.layer(kind, data, **options)
        placement.own(layer)
        self._layers = [one for one in self._layers if one in self.viewer.layers] + [layer]
        self.model.painting.layers.insert_below_markers(layer)
        return layer

    def remove_layers(self) -> None:
        """Remove every layer that `add_layer` added."""
        while self._layers:
            layer = self._layers.pop()
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    def on_front(self) -> None:
        """The user switched to this dock. Have the canvas and the pointer ready for it."""

    def on_behind(self) -> None:
        """Another dock took this one's place. Take off the canvas what would be in its way."""

    def focus_canvas(self) -> None:
        """Send keys to the viewer. A list or a number box would swallow them."""
        if self._canvas is not None:
            self._canvas.setFocus()

    def on_close(self) -> None:
        """Undo here whatever else a dock did to the viewer."""

    def shut(self) -> None:
        """End this dock's part in the viewer. Closing the dock calls it."""
        if self.is_open:
            self._timer.stop()
            self._links.clear()
            self._make_canvas_current()
            self.on_close()
            self.remove_layers()
            self._let_go()

    def _let_go(self) -> None:
        """The part of `shut` that is safe when the whole window is already gone."""
        if self.is_open:
            self.is_open = False
            self._links.clear()
            self._keys.release()
            for key in self._job_keys:
                self.model.jobs.cancel(key)
            self.model.detach()

    def event(self, event: Any) -> bool:
        # napari sends no close event: it takes the widget out of its dock.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.switcher.leave()
            self.shut()
        return super().event(event)

    def sizeHint(self) -> QSize:
        content = self.body.sizeHint()
        return QSize(max(320, content.width()), content.height() + 120)

    def _make_canvas_current(self, _event: Any = None) -> None:
        """Keep a layer's removal from crashing a later drawing.

        napari 0.10 runs its pending OpenGL commands on removal, in whichever context Qt used last.
        """
        if self._canvas is not None:
            self._canvas.makeCurrent()

    def _deliver(self) -> None:
        if self._canvas is None:  # napari puts the dock in its window only after making it
            window = self.window()
            self._canvas = (window.parentWidget() or window).findChild(QOpenGLWidget)
        if not self._has_arrived:
            self._has_arrived = True
            self.guarded(self.switcher.arrive)()
        self.model.jobs.deliver()

    def _lay_out(self) -> QVBoxLayout:
        """A body that scrolls on a small screen, between the switcher and the status line."""
        content = QWidget()
        body = QVBoxLayout(content)
        body.setContentsMargins(6, 4, 6, 4)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        scroll.setWidget(content)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.setSpacing(2)
        outer.addWidget(self.switcher)
        outer.addWidget(scroll, 1)
        outer.addWidget(self.status_line)
        return body
