"""The drawn tree. The wheel zooms, a drag pans, and a double click shows all of it."""

from collections import defaultdict
from typing import Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_hws.core.arrays import Ints
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.core.words import short_number
from napari_hws.widgets.tree.chain import RIVAL_COLOUR, SHOWN_COLOUR, Chain
from napari_hws.widgets.tree.layout import Branches
from napari_hws.widgets.tree.lenses import PLAIN, STRONG, Lens

NOTCH = 120  # the angle of one notch of a wheel
_CLICK_PIXELS = 4  # a pointer that moves further is panning
_REACH = 12  # how far from a branch the pointer may be
_N_CHAIN = 80  # a longer chain is drawn with only so many of its regions
_MARGIN = 38  # room for the labels of the axis


class TreeView(QWidget):
    """The axis counts the regions of a horizontal cut, so all hierarchies have one scale."""

    pointed = Signal(object)  # the region whose branch is under the pointer, or None
    clicked = Signal(object)

    def __init__(self, viewer_theme: Any) -> None:
        super().__init__()
        self._theme = viewer_theme
        self._lens: Lens | None = None
        self.branches: Branches | None = None
        self.colours: list[str] = []
        self.span = 0.0, 1.0
        self._chain: Chain | None = None
        self._under_pointer: Region | None = None
        self._press: tuple[float, float] | None = None  # the pointer's x, and the span's start
        self._is_panning = False
        self.setMouseTracking(True)
        self.setMinimumSize(240, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_lens(self, lens: Lens | None) -> None:
        before, self._lens = self._lens, lens
        if lens is None or before is None or lens.explorer is not before.explorer:
            self.span, self._under_pointer, self.branches = (0.0, 1.0), None, None
        elif not np.array_equal(lens.ringed, before.ringed):
            self.branches = None
        if lens is not None:
            self.branches = self.branches or lens.explorer.layout.branches(self.span, lens.ringed)
            self.colours = lens.colours(self.branches)
        self.update()

    def show_chain(self, chain: Chain | None) -> None:
        self._chain = chain
        self.update()

    def places(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Places in the tree as places in this widget."""
        box, (left, right) = self._box, self.span
        return box.left() + box.width() * (x - left) / (right - left), box.top() + box.height() * y

    def sizeHint(self) -> QSize:
        return QSize(400, 160)

    def wheelEvent(self, event: Any) -> None:
        if self._lens is not None:
            (left, right), at = self.span, self._x_at(event.position().x())
            width = (right - left) / 1.6 ** (event.angleDelta().y() / NOTCH)
            width = min(max(width, 1 / self._lens.explorer.tree.leaves.size), 1)
            self._set_span(at - (at - left) * width / (right - left), width)
            self._point_at(event.position())

    def mousePressEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._press, self._is_panning = (event.position().x(), self.span[0]), False

    def mouseMoveEvent(self, event: Any) -> None:
        if self._press is None:
            self._point_at(event.position())
            return
        (x, start), now = self._press, event.position().x()
        self._is_panning |= abs(now - x) > _CLICK_PIXELS
        if self._is_panning:
            self._set_span(start + self._x_at(x) - self._x_at(now), self.span[1] - self.span[0])

    def mouseReleaseEvent(self, event: Any) -> None:
        is_click, self._press = self._press is not None and not self._is_panning, None
        if is_click and (region := self._region_at(event.position())):
            self.clicked.emit(region)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if self._region_at(event.position()) is None:
            self._set_span(0, 1)
        else:  # Qt sends a quick second click only as this
            self.mousePressEvent(event)

    def leaveEvent(self, _event: Any) -> None:
        self._point_at(None)

    def paintEvent(self, _event: Any) -> None:
        if self._lens is None or self.branches is None:
            return
        theme = get_theme(self._theme())
        text = QColor(theme.text.as_hex())
        named = {STRONG: text, PLAIN: QColor("#6b7480" if text.lightness() > 127 else "#a4a9b0")}
        with QPainter(self) as painter:
            self._draw_axis(painter, self._lens, text, QColor(theme.foreground.as_hex()))
            self._draw_legend(painter, self._lens, named)
            self._draw_title(painter, self._lens)
            painter.setClipRect(self._box.adjusted(-5, -8, 5, 5))
            if self._chain is not None:
                self._draw_chain(painter, self._chain)
            self._draw_branches(painter, self._lens, self.branches, named)
            if self._lens.level is not None:
                layout = self._lens.explorer.layout
                y = self.places(0, layout.depths(layout.counts(self._lens.level) + 0.5))[1] + 1.5
                painter.setPen(QPen(text, 1, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(self._box.left(), y, self._box.right(), y))
            if self._under_pointer is not None:
                self._draw_dots(painter, np.array([self._under_pointer]), SHOWN_COLOUR)
            elif (chain := self._chain) is not None and self._lens.shows_chain:
                if chain.meeting is not None:
                    self._draw_dots(painter, chain.regions[[chain.meeting]], RIVAL_COLOUR)
                self._draw_dots(painter, chain.regions[[chain.step]], SHOWN_COLOUR)

    @property
    def _box(self) -> QRectF:
        top = self.fontMetrics().height() + 10
        return QRectF(self.rect()).adjusted(_MARGIN, top, -8, -6)

    def _x_at(self, x: float) -> float:
        return (
            self.span[0]
            + (self.span[1] - self.span[0]) * (x - self._box.left()) / self._box.width()
        )

    def _set_span(self, left: float, width: float) -> None:
        left = min(max(left, 0), 1 - width)
        self.span, self.branches = (left, left + width), None
        self.show_lens(self._lens)

    def _lines(self, branches: Branches) -> tuple[Any, Any, Any, Any]:
        """The x and y of each region, and of the parent that its branch hangs from."""
        x, y = self.places(branches.x, branches.y)
        is_root = branches.parents < 0
        above = np.where(is_root, self._box.top() - 6, y[branches.parents])
        return x, y, np.where(is_root, x, x[branches.parents]), above

    def _region_at(self, point: QPointF | None) -> Region | None:
        if self.branches is None or point is None:
            return None
        x, y, _, above = self._lines(self.branches)
        along = np.maximum(above + 3 - point.y(), point.y() - y - 3).clip(0)
        nearest = (distances := np.hypot(x - point.x(), along)).argmin()
        return (
            Region(*self.branches.regions[nearest].tolist())
            if distances[nearest] < _REACH
            else None
        )

    def _point_at(self, point: QPointF | None) -> None:
        if (region := self._region_at(point)) != self._under_pointer:
            self._under_pointer = region
            self.pointed.emit(region)
            self.update()

    def _draw_axis(self, painter: QPainter, lens: Lens, text: QColor, faint: QColor) -> None:
        box, layout, last = self._box, lens.explorer.layout, -np.inf
        height = self.fontMetrics().height()
        painter.setPen(text)
        painter.drawText(QPointF(0, self.fontMetrics().ascent()), "Regions")
        for count in (1, 3, 10, 30, *(10**n for n in range(2, 10))):
            y = self.places(0, layout.depths(count))[1]
            if layout.tree.n_islands <= count <= layout.tree.n_leaves and y - last >= 1.2 * height:
                painter.setPen(faint)
                painter.drawLine(QLineF(box.left(), y, box.right(), y))
                painter.setPen(text)
                last, top = y, min(y + height / 2, self.height()) - height
                label = QRectF(-20, top, box.left() + 14, height)
                painter.drawText(label, Qt.AlignmentFlag.AlignRight, short_number(count))

    def _draw_title(self, painter: QPainter, lens: Lens) -> None:
        workspace = lens.explorer.workspace
        if lens.explorer.tree is workspace.hierarchy and (entry := workspace.hierarchies.working):
            box, metrics = self._box.translated(0, 1), self.fontMetrics()
            title = metrics.elidedText(
                entry.title, Qt.TextElideMode.ElideRight, int(0.4 * box.width())
            )
            painter.drawText(box, Qt.AlignmentFlag.AlignRight, title)

    def _draw_legend(self, painter: QPainter, lens: Lens, named: dict[str, QColor]) -> None:
        metrics, legend = self.fontMetrics(), lens.legend()
        widths = [metrics.horizontalAdvance(text) + 20 for text in legend]
        x = max(self.width() - sum(widths), metrics.horizontalAdvance("Regions  "))
        for (text, colour), width in zip(legend.items(), widths, strict=True):
            painter.fillRect(
                QRectF(x, metrics.height() / 2 - 4, 8, 8), named.get(colour) or QColor(colour)
            )
            painter.drawText(QPointF(x + 11, metrics.ascent()), text)
            x += width

    def _draw_branches(
        self, painter: QPainter, lens: Lens, branches: Branches, named: dict[str, QColor]
    ) -> None:
        lines: dict[str, list[QLineF]] = defaultdict(list)
        places = [one.round().tolist() for one in self._lines(branches)]
        for colour, parent, x, y, to, above in zip(
            self.colours, branches.parents, *places, strict=True
        ):
            lines[colour].append(QLineF(x, y, x, above))
            lines[self.colours[parent]].append(QLineF(x, above, to, above))
        for colour in sorted(lines, key=lambda colour: (colour != PLAIN, colour != STRONG)):
            painter.setPen(QPen(named.get(colour) or QColor(colour), 1 if colour in named else 2))
            painter.drawLines(lines[colour])
        if len(ringed := lens.ringed):
            holders = ringed[ringed[:, 0].searchsorted(branches.regions[:, 0], "right") - 1]
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(named[STRONG], 1))
            for at in np.flatnonzero((holders == branches.regions).all(axis=1)):
                painter.setBrush(named.get(self.colours[at]) or QColor(self.colours[at]))
                painter.drawEllipse(QPointF(places[0][at], places[1][at]), 3.5, 3.5)

    def _places_of(self, regions: Ints) -> tuple[Any, Any]:
        assert self._lens is not None
        layout = self._lens.explorer.layout
        y = layout.y_of(layout.index.levels_between(regions))
        return self.places(layout.spans(regions).clip(*self.span).mean(axis=1), y)

    def _draw_chain(self, painter: QPainter, chain: Chain) -> None:
        by_size = chain.areas.searchsorted(
            np.geomspace(chain.areas[0], chain.areas[-1], _N_CHAIN).round()
        )
        steps = np.union1d(by_size, [chain.step, chain.meeting or 0])
        x, y = self._places_of(chain.regions[steps])
        corners = zip(x.repeat(2)[:-1].tolist(), y.repeat(2)[1:].tolist(), strict=True)
        painter.setPen(QPen(QColor(SHOWN_COLOUR).darker(130), 6))
        painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))

    def _draw_dots(self, painter: QPainter, regions: Ints, colour: str) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("black"), 1))
        painter.setBrush(QColor(colour))
        for x, y in zip(*self._places_of(regions), strict=True):
            painter.drawEllipse(QPointF(x, y), 5, 5)
