"""What is drawn over the grid: a caption in the gap above each panel, and the shared pointer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from napari.utils.theme import get_theme
from qtpy.QtCore import QPoint, QRect, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen
from qtpy.QtWidgets import QAbstractButton, QWidget

from napari_hws.widgets.compat.grid import GridRoom

#: The radius of the pointer's ring, in pixels of the screen.
RING_RADIUS = 6
_PADDING = 4


class Caption(NamedTuple):
    """Two lines: the `title` with the `score` at its right, and under them the `note`."""

    title: str
    note: str = ""
    score: str = ""
    is_working: bool = False


class CaptionBar(QAbstractButton):
    """One panel's caption. That of the working hierarchy has the colour of a selection."""

    def __init__(self, parent: QWidget, viewer: Any) -> None:
        super().__init__(parent)
        self._viewer, self.caption = viewer, Caption("")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def paintEvent(self, _event: Any) -> None:
        theme, caption = get_theme(self._viewer.theme), self.caption
        ground = theme.current if caption.is_working else theme.foreground
        line = QRect(_PADDING, 0, self.width() - 2 * _PADDING, self.height() // 2)
        bold = QFont(self.font())
        bold.setBold(True)
        width_of, score = QFontMetrics(bold).horizontalAdvance, caption.score
        if width_of(f"{caption.title} {score}") > line.width():
            score = score.rpartition(" ")[2]  # the dock's list names the measure too
        score_width = width_of(f" {score}")
        left, right = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(ground.as_hex()))
            painter.setPen(QColor(theme.text.as_hex()))
            for text, font, box, side in (
                (caption.title, bold, line.adjusted(0, 0, -score_width, 0), left),
                (score, self.font(), line, right),
                (caption.note, self.font(), line.translated(0, line.height()), left),
            ):
                painter.setFont(font)
                text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
                painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter, text)


class Ring(QWidget):
    """The pointer's mark in one panel. It is white with a dark edge, to show on any colour."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent;")
        self.resize(2 * RING_RADIUS + 7, 2 * RING_RADIUS + 7)

    def paintEvent(self, _event: Any) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width in ("black", 3.5), ("white", 1.5):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawEllipse(self.rect().adjusted(2, 2, -2, -2))


class GridOverlay:
    """The captions and rings of a window's grid. `close` gives their room back to the canvas."""

    def __init__(self, viewer: Any, on_click: Callable[[int], object]) -> None:
        """`on_click` gets the index of a caption that is clicked."""
        self._viewer, self._room, self._on_click = viewer, GridRoom(viewer), on_click
        self.gap = 2 * self._room.parent.fontMetrics().height() + _PADDING
        self._room.keep_free_above(self.gap)
        self._panels: list[tuple[CaptionBar, Ring, QRect]] = []

    def lay_out(self, count: int) -> None:
        """Put a caption above each of the first `count` panels."""
        panels, parent = [], self._room.parent
        for index, box in enumerate(self._room.panel_boxes(count)):
            if index < len(self._panels):
                bar, ring, _ = self._panels[index]
            else:
                bar, ring = CaptionBar(parent, self._viewer), Ring(parent)
                bar.pressed.connect(partial(self._on_click, index))
            panels.append((bar, ring, box))
        # The list changes first: a caption that leaves the pointer makes Qt call `show` at once.
        spare, self._panels = self._panels[count:], panels
        for bar, ring, _ in spare:
            for widget in bar, ring:
                widget.hide()
                widget.deleteLater()
        for bar, _, box in panels:
            bar.setGeometry(box.left(), box.top() - self.gap + 2, box.width(), self.gap - 2)
            bar.show()

    def show(self, captions: Sequence[Caption], pointer: Sequence[float] | None) -> None:
        """Show these captions, and in each panel a ring at the `pointer`, a point of the world."""
        offset = QPoint() if pointer is None else self._room.offset_from_middle(pointer)
        for (bar, ring, box), caption in zip(self._panels, captions, strict=True):
            if caption != bar.caption:
                bar.caption = caption
                bar.update()
            ring.move(box.center() + offset - ring.rect().center())
            ring.setVisible(pointer is not None and box.contains(box.center() + offset))

    def close(self) -> None:
        self.lay_out(0)
        self._room.keep_free_above(0)
