"""The table that ranks the hierarchies, and chooses those whose curves are drawn."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

from napari_hws.widgets.controls.buttons import swatch
from napari_hws.widgets.controls.tick_list import TICK_STYLE
from napari_hws.widgets.scores.assessment import Column
from napari_hws.widgets.workspace.entries import Key

_NAMES = Column("Hierarchy", "Best first. Tick those that you want to score and see in the plot.")


class RankingRow(NamedTuple):
    """A hierarchy in the table. One that is done and has no scores has failed."""

    key: Key
    title: str
    colour: str
    is_ticked: bool
    is_done: bool
    scores: tuple[float, ...]


class Ranking(QTableWidget):
    """The rows are sorted by the first score, or by the second after a click on its heading."""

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

    def ticks(self) -> list[bool]:
        states = (self._item(position, 0).checkState() for position in range(len(self.rows)))
        return [state == Qt.CheckState.Checked for state in states]

    def show_rows(self, rows: list[RankingRow], columns: Iterable[Column]) -> None:
        before, self._columns = self._columns, [_NAMES, *columns]
        if self._columns != before:
            self._order = 0
        self.rows = sorted(rows, key=lambda row: -row.scores[self._order] if row.scores else 1)
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for position, row in enumerate(self.rows):
            self._fill(position, row)
        self.blockSignals(False)
        for index, (heading, column) in enumerate(zip(self._headings, self._columns, strict=True)):
            heading.setText(f"{column.title} ▾" if index == self._order + 1 else column.title)
            heading.setToolTip(column.summary)
        header = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header + self.verticalHeader().length() + 4)

    def _item(self, position: int, column: int) -> QTableWidgetItem:
        """An item is reused, since the table may be filled while that item sends a signal."""
        item = self.item(position, column)
        if item is None:
            self.setItem(position, column, item := QTableWidgetItem())
        return item

    def _fill(self, position: int, row: RankingRow) -> None:
        formats = (column.format for column in self._columns[1:])
        stand_in = "failed" if row.is_done else "..." if row.is_ticked else ""
        texts = list(map(format, row.scores, formats)) or [stand_in] * 2
        for column, text in enumerate(texts, start=1):
            self._item(position, column).setText(text)
            self._item(position, column).setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        name = self._item(position, 0)
        name.setText(row.title)
        name.setToolTip(f"<p>{escape(row.title)}</p>")
        name.setIcon(swatch(row.colour, 8))
        name.setCheckState(Qt.CheckState.Checked if row.is_ticked else Qt.CheckState.Unchecked)

    def _sort_by(self, column: int) -> None:
        self._order = max(column - 1, 0)
        self.show_rows(self.rows, self._columns[1:])
