"""The table that ranks the hierarchies, and chooses those whose curves are drawn."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

from napari_hws.widgets.controls.buttons import swatch
from napari_hws.widgets.controls.tick_list import TICK_STYLE
from napari_hws.widgets.scores.assessment import Column

_NAMES = Column("Hierarchy", "Best first. Tick those that you want to see in the plot.")


class RankingRow(NamedTuple):
    """A hierarchy in the table. It has no scores until it is assessed."""

    key: str
    title: str
    colour: str
    ticked: bool
    scores: tuple[float, ...] = ()


class Ranking(QTableWidget):
    """Sorted by the first score, or by the second after a click on its heading."""

    def __init__(self) -> None:
        super().__init__(0, 3)
        self.rows: list[RankingRow] = []
        self._order = 0
        self._columns = [_NAMES]
        self._headings = [QTableWidgetItem() for _ in range(self.columnCount())]
        for column, heading in enumerate(self._headings):
            self.setHorizontalHeaderItem(column, heading)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._sort_by)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.setShowGrid(False)
        self.setStyleSheet(TICK_STYLE)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def ticks(self) -> dict[str, bool]:
        return {
            row.key: self._cell(position, 0).checkState() == Qt.CheckState.Checked
            for position, row in enumerate(self.rows)
        }

    def show_rows(self, rows: list[RankingRow], columns: Iterable[Column]) -> None:
        before, self._columns = self._columns, [_NAMES, *columns]
        self._order *= self._columns == before
        self.rows = sorted(rows, key=lambda row: -row.scores[self._order] if row.scores else 1)
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for position, row in enumerate(self.rows):
            self._fill(position, row)
        self.blockSignals(False)
        for index, (heading, column) in enumerate(zip(self._headings, self._columns, strict=True)):
            heading.setText(column.title + " ▾" * (index == self._order + 1))
            heading.setToolTip(column.summary)
        header = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header + self.verticalHeader().length() + 4)

    def _cell(self, position: int, column: int) -> QTableWidgetItem:
        """Items are reused, since the table may be filled inside one's own signal."""
        item = self.item(position, column)
        if item is None:
            self.setItem(position, column, item := QTableWidgetItem())
        return item

    def _fill(self, position: int, row: RankingRow) -> None:
        formats = (column.format for column in self._columns[1:])
        texts = list(map(format, row.scores, formats)) or ["...", "..."]
        for column, text in enumerate(texts, start=1):
            self._cell(position, column).setText(text)
            self._cell(position, column).setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        name = self._cell(position, 0)
        name.setText(row.title)
        name.setToolTip(f"<p>{escape(row.title)}</p>")
        name.setIcon(swatch(row.colour, 8))
        name.setCheckState(Qt.CheckState.Checked if row.ticked else Qt.CheckState.Unchecked)

    def _sort_by(self, column: int) -> None:
        self._order = max(column - 1, 0)
        self.show_rows(self.rows, self._columns[1:])
