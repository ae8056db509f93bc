"""Where the dendrogram's branches and axes lie, and how they are painted."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QFontMetrics, QPainter, QPen, QPolygonF

from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.widgets.cuts.twigs import Node, Span, Twigs
from napari_hws.widgets.layers.cut_layers import HIGHLIGHT_COLOUR, colour_of_key

_STEM, _FOOT = 12, 8  # the space above the highest merge, and below the lowest
_REACH = 14  # how far from a branch the pointer may be
_USUAL_LEVEL = "0.0000"  # a label this wide always fits, so that a pan seldom moves the axis
_LEVEL_GAP = 9  # the space between the branches and the labels of the levels


class TreeDrawing:
    """A merge's height is the logarithm of its number of regions, as on the slider.

    The axis runs from the highest merge in view to the lowest, and includes any horizontal cut.
    """

    def __init__(
        self, twigs: Twigs, view: Span, roots: list[Node], cut: Cut, room: QRectF, font: Any
    ) -> None:
        self._twigs, self._view, self._roots, self._cut = twigs, view, roots, cut
        self._metrics, self._room = QFontMetrics(font), room
        counts = [node.count for node in _walk(roots) if node.children]
        counts += [cut.n_regions + 0.5] if cut.level is not None or not counts else []
        self._top, self._bottom = min(counts) - 0.5, max(counts) + 0.5
        width_of = self._metrics.horizontalAdvance
        self._box = room.adjusted(width_of(_short(len(twigs)) + "0"), _STEM, 0, 0)
        labels = [_USUAL_LEVEL, *(_short(level) for _, level in self.level_ticks())]
        self._box.adjust(0, 0, -max(map(width_of, labels)) - _LEVEL_GAP, 0)

    def twig_at(self, x: float) -> float:
        start, stop = self._view
        return start + (stop - start) * (x - self._box.left()) / self._box.width()

    def position_of(self, node: Node) -> QPointF:
        """Where a node's children meet, or a twig ends."""
        return QPointF(self._x(node.x), self._y(node.count))

    def node_at(self, point: QPointF) -> Node | None:
        """The node whose branch, the upright line above it, is nearest."""

        def distance(branch: tuple[Node, float]) -> float:
            node = self.position_of(branch[0])
            along = max(branch[1] + 3 - point.y(), point.y() - node.y() - 3, 0)
            return math.hypot(point.x() - node.x(), along)

        nearest = min(self._branches(self._roots, self._room.top()), key=distance)
        return nearest[0] if distance(nearest) < _REACH else None

    def count_ticks(self) -> list[tuple[float, int]]:
        """Heights, each with the number of regions of a cut there."""
        low, high = math.ceil(self._top - 0.5), math.floor(self._bottom - 0.5)
        counts = [n * 10**k for k in range(10) for n in (1, 2, 5) if low <= n * 10**k <= high]
        if len(counts) < 2:
            counts = np.unique(np.geomspace(max(low, 1), max(high, 1), 3).astype(int)).tolist()
        return self._without_overlaps([(self._y(count + 0.5), count) for count in counts])

    def level_ticks(self) -> list[tuple[float, float]]:
        """Heights, each with the level of the cut or of the merges there."""
        merges = {(self._y(node.count), node.level) for node in _walk(self._roots) if node.children}
        cut = self._cut
        own = [] if cut.level is None else [(self._y(cut.n_regions + 0.5), cut.level)]
        return self._without_overlaps(own + sorted(merges))

    def paint(self, painter: QPainter, theme: Any, marked: Region | None) -> None:
        text = QColor(theme.text.as_hex())
        grey = QColor(theme.secondary.as_hex()).lighter(120 if text.lightness() > 127 else 80)
        self._draw_axes(painter, text, QColor(theme.foreground.as_hex()))
        if marked is not None:
            self._draw_mark(painter, self._twigs.span_of(marked))
        line: list[QPointF] = []
        for root in self._roots:
            self._draw_branch(painter, root, self._room.top(), grey, line)
        painter.setPen(QPen(text, 1.2, Qt.PenStyle.DashLine))
        painter.drawPolyline(QPolygonF(line))

    def _draw_axes(self, painter: QPainter, text: QColor, faint: QColor) -> None:
        box, middle = self._box, Qt.AlignmentFlag.AlignVCenter
        for y, count in self.count_ticks():
            painter.setPen(faint)
            painter.drawLine(QLineF(box.left(), y, box.right(), y))
            painter.setPen(text)
            label = QRectF(box.left() - 104, y - 10, 100, 20)
            painter.drawText(label, middle | Qt.AlignmentFlag.AlignRight, _short(count))
        painter.setPen(text)
        painter.drawLine(QLineF(box.right() + 4, box.top(), box.right() + 4, box.bottom()))
        for y, level in self.level_ticks():
            painter.drawLine(QLineF(box.right() + 1, y, box.right() + 4, y))
            painter.drawText(
                QRectF(box.right() + _LEVEL_GAP, y - 10, 100, 20), middle, _short(level)
            )

    def _draw_mark(self, painter: QPainter, span: Span) -> None:
        """Tint the twigs of the marked region, from the lowest node that holds them all."""
        start, stop = max(span[0], self._view[0]), min(span[1], self._view[1])
        holders = [one for one in _walk(self._roots) if one.span[0] <= start < stop <= one.span[1]]
        if holders:
            top = self._y(holders[-1].count if stop - start > 1 else math.inf) - 2 * _FOOT
            area = QRectF(QPointF(self._x(start), top), QPointF(self._x(stop), self._box.bottom()))
            painter.fillRect(
                area.adjusted(-1, 0, 1, 4), QColor.fromRgbF(*HIGHLIGHT_COLOUR[:3], 0.35)
            )

    def _draw_branch(
        self, painter: QPainter, node: Node, top: float, colour: QColor, line: list[QPointF] | None
    ) -> None:
        """Draw a node and all below it. Above the cut, add the cut's course to `line`."""
        cut, twigs, point = self._cut, self._twigs, self.position_of(node)
        first, last = twigs.leaves_of(node.span)
        if line is not None and (cut.table[first] == cut.table[last] or not node.children):
            y = (top + point.y()) / 2 if cut.level is None else self._y(cut.n_regions + 0.5)
            line += [QPointF(self._x(edge), y) for edge in node.span]
            painter.setPen(QPen(colour, 1.5))
            painter.drawLine(QLineF(point.x(), top, point.x(), y))
            region = cut.region_of(int(twigs.ends[int(node.x)]) + 1)
            key = int(twigs.keys[region.first : region.last + 1].max())
            colour, top, line = QColor.fromRgbF(*colour_of_key(key)), y, None
        painter.setPen(QPen(colour, 1.5 if line is not None else 2.2))
        painter.drawLine(QLineF(point.x(), top, point.x(), point.y()))
        if node.children:
            left, right = (self._x(node.children[end].x) for end in (0, -1))
            painter.drawLine(QLineF(left, point.y(), right, point.y()))
        for child in node.children:
            self._draw_branch(painter, child, point.y(), colour, line)

    def _branches(self, nodes: list[Node], top: float) -> Iterator[tuple[Node, float]]:
        """Every node, after its parent, with the height at which its branch starts."""
        for node in nodes:
            yield node, top
            yield from self._branches(node.children, self._y(node.count))

    def _without_overlaps(self, ticks: list[tuple[float, Any]]) -> list[tuple[float, Any]]:
        """The ticks whose labels do not overlap the label of an earlier tick."""
        kept: list[tuple[float, Any]] = []
        for tick in ticks:
            if all(abs(tick[0] - y) >= 1.4 * self._metrics.height() for y, _ in kept):
                kept.append(tick)
        return kept

    def _x(self, twigs: float) -> float:
        start, stop = self._view
        return self._box.left() + self._box.width() * (twigs - start) / (stop - start)

    def _y(self, count: float) -> float:
        """The height of a merge. Twigs end a little lower, so that the lowest merges show."""
        if count == math.inf:
            return self._box.bottom()
        share = math.log(count / self._top) / math.log(self._bottom / self._top)
        return self._box.top() + (self._box.height() - _FOOT) * share


def _walk(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _walk(node.children)


def _short(value: float) -> str:
    """A number in about five characters."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.3g}{suffix}"
    if abs(value) >= 1000:
        return f"{value:.0f}"
    return (
        f"{value:.3g}" if abs(value) >= 0.01 or not value else f"{value:.1e}".replace("e-0", "e-")
    )
