"""The dendrogram of the top of the hierarchy, with the cut drawn across it."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.cuts.top import Node, top_of
from napari_hws.widgets.viewer.cut_layers import HIGHLIGHT_COLOUR, colour_of_key

_TICKS = (1, 2, 5, 10, 20, 50, 100, 200)
_LEFT, _TOP, _MARGIN = 30, 30, 8


class Dendrogram(QWidget):
    """Height is the number of regions, on the slider's scale, since levels span decades.

    Pointing at a branch shows its region on the canvas. A click makes it a region of the cut,
    or splits it if it is one already.
    """

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.roots: list[Node] = []
        self.marked: Region | None = None
        self._tree: Hierarchy | None = None
        self.setMouseTracking(True)
        self.setMinimumHeight(120)
        self.setToolTip(
            "The last merges, with the cut as a dashed line. Point at a branch to see its "
            "region. Click it to make it one region, or to split it if it is one."
        )
        dock.listen(self._workspace.events.cut_changed, self._on_cut)
        dock.listen(dock.viewer.events.theme, lambda _event: self.update())
        self._on_cut()

    def mark(self, region: Region | None) -> None:
        if region != self.marked:
            self.marked = region
            self.update()

    def place_of(self, node: Node) -> QPointF:
        """Where a node's children meet, or a twig ends."""
        return QPointF(self._x(node.x), self._y(node.count))

    def node_at(self, point: QPointF) -> Node | None:
        """The node whose branch, the upright line above it, is nearest."""

        def distance(branch: tuple[Node, float]) -> float:
            place = self.place_of(branch[0])
            along = max(branch[1] + 3 - point.y(), point.y() - place.y() - 3, 0)
            return math.hypot(point.x() - place.x(), along)

        nearest = min(self._branches(self.roots, _TOP - 12), key=distance, default=None)
        return nearest[0] if nearest is not None and distance(nearest) < 14 else None

    def sizeHint(self) -> QSize:
        return QSize(260, 200)

    def mouseMoveEvent(self, event: Any) -> None:
        node = self.node_at(event.position())
        self._point_at(None if node is None else node.region)

    def leaveEvent(self, _event: Any) -> None:
        self._point_at(None)

    def mousePressEvent(self, event: Any) -> None:
        node, cut = self.node_at(event.position()), self._workspace.cut
        if node is None or cut is None or event.button() != Qt.MouseButton.LeftButton:
            return
        with self._workspace.status.reporting():
            is_whole = cut.region_of(node.region.first) == node.region
            self._workspace.work.set_cut(
                cut.split(node.region.first) if is_whole else cut.containing(node.region)
            )

    def paintEvent(self, _event: Any) -> None:
        theme, cut = get_theme(self._dock.viewer.theme), self._workspace.cut
        text = QColor(theme.text.as_hex())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(text)
            if cut is None or not self.roots:
                if cut is not None and cut.hierarchy.n_islands > 1:
                    message = f"{cut.hierarchy.n_islands:,} islands"
                    painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, message)
                return
            self._draw_scale(painter, text, QColor(theme.foreground.as_hex()))
            self._draw_mark(painter)
            grey, line = (
                QColor(theme.secondary.as_hex()).lighter(120 if text.lightness() > 127 else 80),
                list[QPointF](),
            )
            for root in self.roots:
                self._draw_branch(painter, cut, root, _TOP - 12, grey, line)
            painter.setPen(QPen(text, 1.2, Qt.PenStyle.DashLine))
            painter.drawPolyline(QPolygonF(line))

    def _draw_scale(self, painter: QPainter, text: QColor, faint: QColor) -> None:
        painter.drawText(0, self.fontMetrics().ascent(), "Regions")
        for count in (tick for tick in _TICKS if tick <= self._n_twigs):
            y = self._y(count + 0.5)
            painter.setPen(faint)
            painter.drawLine(QLineF(_LEFT, y, self.width() - _MARGIN, y))
            painter.setPen(text)
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(QRectF(0, y - 10, _LEFT - 5, 20), right, str(count))

    def _draw_mark(self, painter: QPainter) -> None:
        """Tint the lowest node that holds the marked region."""
        if self.marked is None:
            return
        first, last = self.marked
        holders = [
            node
            for node, _ in self._branches(self.roots, 0)
            if node.region.first <= first and last <= node.region.last
        ]
        if holders:
            node, tint = holders[-1], QColor.fromRgbF(*HIGHLIGHT_COLOUR[:3], 0.35)
            corner = QPointF(self._x(node.span[0]), self._y(node.count) - 8)
            painter.fillRect(QRectF(corner, QPointF(self._x(node.span[1]), self.height())), tint)

    def _draw_branch(
        self,
        painter: QPainter,
        cut: Cut,
        node: Node,
        top: float,
        colour: QColor,
        line: list[QPointF] | None,
    ) -> None:
        """Draw a node and all below it. Above the cut, add the cut's course to `line`."""
        place = self.place_of(node)
        is_whole = cut.table[node.region.first] == cut.table[node.region.last]
        if line is not None and (is_whole or not node.children):
            if not is_whole:
                y = place.y() + 4
            elif cut.level is not None:
                y = self._y(min(cut.n_regions, self._n_twigs) + 0.5)
            else:
                y = (top + place.y()) / 2
            line += [QPointF(self._x(edge), y) for edge in node.span]
            if is_whole:
                painter.setPen(QPen(colour, 1.5))
                painter.drawLine(QLineF(place.x(), top, place.x(), y))
                colour, top, line = QColor.fromRgbF(*colour_of_key(node.colour_key)), y, None
        painter.setPen(QPen(colour, 1.5 if line is not None else 2.2))
        painter.drawLine(QLineF(place.x(), top, place.x(), place.y()))
        if node.children:
            left, right = (self._x(node.children[end].x) for end in (0, -1))
            painter.drawLine(QLineF(left, place.y(), right, place.y()))
        for child in node.children:
            self._draw_branch(painter, cut, child, place.y(), colour, line)

    def _branches(self, nodes: list[Node], top: float) -> Iterator[tuple[Node, float]]:
        """Every node, after its parent, with the height at which its branch starts."""
        for node in nodes:
            yield node, top
            yield from self._branches(node.children, self._y(node.count))

    @property
    def _n_twigs(self) -> int:
        return self.roots[-1].span[1]

    def _x(self, twigs: float) -> float:
        return _LEFT + (self.width() - _LEFT - _MARGIN) * twigs / self._n_twigs

    def _y(self, count: float) -> float:
        """Twigs reach a little further, so that the lowest merges stand clear of the foot."""
        room = self.height() - _TOP - _MARGIN
        if count > self._n_twigs + 0.5:
            return _TOP + room
        return _TOP + (room - 8) * math.log(count / 1.5) / math.log(self._n_twigs / 1.5 + 0.5)

    def _point_at(self, region: Region | None) -> None:
        self.mark(region)
        self._workspace.cut_layers.highlight(region)

    def _on_cut(self) -> None:
        cut = self._workspace.cut
        tree = None if cut is None else cut.hierarchy
        if tree is not self._tree:
            self._tree, self.roots = tree, []
            self._dock.cancel("top")
        if tree is not None and not self.roots:
            self._dock.run("top", partial(top_of, tree), self._take)
        self.marked = None
        self.update()

    def _take(self, roots: list[Node]) -> None:
        self.roots = roots
        self.update()
