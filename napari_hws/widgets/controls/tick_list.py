"""A list of names to tick."""

from typing import Any

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy

#: napari draws nothing at all for an item that is not ticked.
TICK_STYLE = (
    "QAbstractItemView::indicator:unchecked "
    "{ border: 1px solid gray; margin: 2px; width: 8px; height: 8px; }"
)
_MAX_ROWS = 6
_TICK_WIDTH = 28


class TickList(QListWidget):
    """Names to tick, in as many columns as fit. It is as tall as they need."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setStyleSheet(TICK_STYLE)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_names(self, names: list[str], ticks: list[bool]) -> None:
        """Show these names. Items are reused, since Qt may be in the middle of a click on one."""
        with QSignalBlocker(self):
            while self.count() > len(names):
                self.takeItem(self.count() - 1)
            for index, (name, tick) in enumerate(zip(names, ticks, strict=True)):
                item = self.item(index) or QListWidgetItem(self)
                item.setText(name)
                item.setCheckState(Qt.CheckState.Checked if tick else Qt.CheckState.Unchecked)
        self._fit()

    def ticks(self) -> list[bool]:
        return [item.checkState() == Qt.CheckState.Checked for item in self._items()]

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def _items(self) -> list[QListWidgetItem]:
        return list(map(self.item, range(self.count())))

    def _fit(self) -> None:
        metrics, items = self.fontMetrics(), self._items()
        room = max(self.width() - 2 * self.frameWidth() - 18, 1)  # Qt keeps a scroll bar's width
        widest = max((metrics.horizontalAdvance(item.text()) for item in items), default=0)
        columns = max(room // (widest + _TICK_WIDTH), 1)
        size = QSize(room // columns, metrics.height() + 2)
        with QSignalBlocker(self):
            for item in items:
                item.setSizeHint(size)
        rows = min(-(-len(items) // columns), _MAX_ROWS + 0.5)  # half a row shows there are more
        self.setFixedHeight(round(rows * size.height()) + 2 * self.frameWidth() + 4)
