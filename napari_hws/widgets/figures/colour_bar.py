"""The key to the colours of contours, and the widget that shows one in a dock."""

from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QWidget

_BAR_HEIGHT, _TICK_HEIGHT = 8, 3


class ColourBar(NamedTuple):
    """RGB bytes from left to right, and the text at each tick's place, from 0 to 1."""

    title: str
    colours: np.ndarray
    ticks: dict[float, str]


class ColourBarView(QWidget):
    """A strip of colours over the texts of its ticks."""

    def __init__(self) -> None:
        super().__init__()
        self.bar = ColourBar("", np.zeros((1, 3), np.uint8), {})
        self.setFixedHeight(_BAR_HEIGHT + _TICK_HEIGHT + self.fontMetrics().height())

    def show_bar(self, bar: ColourBar) -> None:
        self.bar = bar
        self.setToolTip(bar.title)
        self.update()

    def paintEvent(self, _event: Any) -> None:
        colours, ticks, metrics = self.bar.colours.tobytes(), self.bar.ticks, self.fontMetrics()
        strip = QImage(colours, len(colours) // 3, 1, len(colours), QImage.Format.Format_RGB888)
        width, top = self.width(), _BAR_HEIGHT + _TICK_HEIGHT
        with QPainter(self) as painter:
            painter.drawImage(QRect(0, 0, width, _BAR_HEIGHT), strip)
            for place, text in ticks.items():
                x = round(place * (width - 1))
                text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, 2 * width // 5)
                length = metrics.horizontalAdvance(text)
                painter.drawLine(x, _BAR_HEIGHT, x, top - 1)
                left = min(max(x - length // 2, 0), width - length)
                painter.drawText(left, top + metrics.ascent(), text)
