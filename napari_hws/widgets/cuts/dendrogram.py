"""The dendrogram of the hierarchy, down to the cut that is drawn across it."""

from functools import partial
from typing import Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.cuts.drawing import TreeDrawing
from napari_hws.widgets.cuts.twigs import Node, Span, Twigs

_MIN_IN_VIEW = 8
_NOTCH, _ZOOM = 120, 2  # the angle of one notch of a wheel, and its magnification
_CLICK_PIXELS = 4  # a pointer that moves further is panning
_MARGIN = 8


class Dendrogram(QWidget):
    """Pointing at a branch shows its region on the canvas. The wheel zooms, and a drag pans.

    A click makes a branch a region of the cut, or splits it if it is one already.
    """

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.twigs: Twigs | None = None
        self.view: Span = (0, 0)
        self.roots: list[Node] = []
        self.marked: Region | None = None
        self._cut: Cut | None = None  # it stays drawn until the next cut's twigs are ready
        self._press: tuple[float, int] | None = None  # the pointer's x, and the start of the view
        self._is_panning = False
        self.zoom_out = self._zoom_button("\N{MINUS SIGN}", "Zoom out.", 1 / _ZOOM)
        self.zoom_in = self._zoom_button(
            "+", "Zoom in. The wheel zooms too, and a drag pans.", _ZOOM
        )
        self.show_all = self._zoom_button("All", "Show the whole dendrogram.", 2.0**-32)
        self._header = QHBoxLayout()
        self._header.setSpacing(2)
        self._header.addWidget(QLabel("Regions"), 1)
        for zoom_button in (self.zoom_out, self.zoom_in, self.show_all):
            self._header.addWidget(zoom_button)
        self._header.addWidget(QLabel("Level", alignment=Qt.AlignmentFlag.AlignRight), 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._header)
        layout.addStretch()
        self.setMouseTracking(True)
        self.setMinimumHeight(140)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setToolTip(
            "The merges, with the cut as a dashed line. Point at a branch to see its region. "
            "Click it to make it one region, or to split it if it is one. Scroll to zoom."
        )
        dock.listen(self._workspace.events.cut_changed, self._on_cut)
        dock.listen(dock.viewer.events.theme, lambda _event: self.update())
        self._on_cut()

    @property
    def drawing(self) -> TreeDrawing | None:
        if self.twigs is None or self._cut is None:
            return None
        room = QRectF(self.rect()).adjusted(0, self._header.geometry().bottom() + 4, 0, -_MARGIN)
        return TreeDrawing(self.twigs, self.view, self.roots, self._cut, room, self.font())

    def mark(self, region: Region | None) -> None:
        """Tint a region's branch, and pan to it if it is out of view."""
        if region != self.marked:
            self.marked = region
            if region is not None and self.twigs is not None:
                (start, stop), width = self.twigs.span_of(region), self.view[1] - self.view[0]
                if stop <= self.view[0] or start >= self.view[1]:
                    self._set_view((start + stop - width) // 2, width)
            self.update()

    def zoom(self, factor: float, twig: float | None = None) -> None:
        """Magnify around a twig, or around the middle of the view."""
        (start, stop), twig = self.view, sum(self.view) / 2 if twig is None else twig
        if self.twigs is not None:
            width = round((stop - start) / factor)
            if width == stop - start:  # a touchpad's step is too small to round to a twig
                width += (factor < 1) - (factor > 1)
            width = min(max(width, _MIN_IN_VIEW), len(self.twigs))
            self._set_view(round(twig - (twig - start) * width / (stop - start)), width)

    def sizeHint(self) -> QSize:
        return QSize(260, 200)

    def wheelEvent(self, event: Any) -> None:
        if drawing := self.drawing:
            factor = _ZOOM ** (event.angleDelta().y() / _NOTCH)
            self.zoom(factor, drawing.twig_at(event.position().x()))
            self._point_at(event.position())
            event.accept()

    def mousePressEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._press, self._is_panning = (event.position().x(), self.view[0]), False

    def mouseMoveEvent(self, event: Any) -> None:
        if self._press is None or (drawing := self.drawing) is None:
            self._point_at(event.position())
            return
        (x, start), now = self._press, event.position().x()
        self._is_panning |= abs(now - x) > _CLICK_PIXELS
        if self._is_panning:
            shift = round(drawing.twig_at(x) - drawing.twig_at(now))
            self._set_view(start + shift, self.view[1] - self.view[0])

    def mouseReleaseEvent(self, event: Any) -> None:
        is_click, self._press = self._press is not None and not self._is_panning, None
        node, cut = self._node_at(event.position()), self._workspace.cut
        if not is_click or node is None or cut is None or self.twigs is None:
            return
        if node.is_bundle:
            self.zoom(_ZOOM**2, node.x)
            return
        region = self.twigs.region_of(node)
        with self._workspace.status.reporting():
            is_whole = cut.region_of(region.first) == region
            self._workspace.editor.set_cut(
                cut.split(region.first) if is_whole else cut.containing(region)
            )

    def leaveEvent(self, _event: Any) -> None:
        self._point_at(None)

    def paintEvent(self, _event: Any) -> None:
        if drawing := self.drawing:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                drawing.paint(painter, get_theme(self._dock.viewer.theme), self.marked)

    def _zoom_button(self, text: str, tooltip: str, factor: float) -> QPushButton:
        made = button(text, tooltip, lambda: self.zoom(factor))
        made.setStyleSheet("padding: 1px 2px; min-width: 22px; min-height: 14px;")
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        return made

    def _set_view(self, start: int, width: int) -> None:
        count = 0 if self.twigs is None else len(self.twigs)
        width = min(width, count)
        start = min(max(start, 0), count - width)
        self.view = start, start + width
        self.roots = [] if self.twigs is None else self.twigs.roots(self.view)
        self.zoom_in.setEnabled(width > _MIN_IN_VIEW)
        for zoom_button in (self.zoom_out, self.show_all):
            zoom_button.setEnabled(width < count)
        self.update()

    def _node_at(self, point: QPointF | None) -> Node | None:
        drawing = self.drawing
        return None if drawing is None or point is None else drawing.node_at(point)

    def _point_at(self, point: QPointF | None) -> None:
        node, twigs = self._node_at(point), self.twigs
        region = None if twigs is None or node is None or node.is_bundle else twigs.region_of(node)
        self.mark(region)
        self._workspace.cut_layers.highlight(region)

    def _on_cut(self) -> None:
        cut, self.marked = self._workspace.cut, None
        self._dock.cancel("twigs")
        if cut is None or self.twigs is None or cut.hierarchy is not self.twigs.tree:
            self.twigs = self._cut = None
            self._set_view(0, 0)
        if cut is not None and self.twigs is not None and self.twigs.can_show(cut):
            self._cut = cut
        elif cut is not None:
            self._dock.run("twigs", partial(Twigs.below, cut, self.twigs), partial(self._take, cut))
        self.update()

    def _take(self, cut: Cut, twigs: Twigs) -> None:
        """Draw new twigs. A zoomed view stays on the same part of the hierarchy."""
        start, stop = 0, len(twigs)
        if self.twigs is not None and self.view != (0, len(self.twigs)):
            start, stop = twigs.span_of(self.twigs.leaves_of(self.view))
        self.twigs, self._cut = twigs, cut
        self._set_view(start, max(stop - start, _MIN_IN_VIEW))
