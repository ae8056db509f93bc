"""The table that ranks the hierarchies, and chooses those whose curves are drawn."""

from typing import NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

_COLUMNS = {
    "Hierarchy": "Best first. Tick those that you want to see in the plot.",
    "AUC-FOC": "The mean score of the best cuts, with up to twice the true number of "
    "regions. It says how good the hierarchy's regions are. Higher is better; 1 is perfect.",
    "AUC-FHC": "The same for the cuts of the slider. It says how well the regions are "
    "ordered too. Higher is better; 1 is perfect.",
}


class RankingRow(NamedTuple):
    """A hierarchy in the table. It has no scores until it is assessed."""

    key: str
    title: str
    colour: str
    ticked: bool
    scores: tuple[float, ...] = ()


class Ranking(QTableWidget):
    """Sorted by AUC-FOC, or by AUC-FHC after a click on that heading."""

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self.rows: list[RankingRow] = []
        self._order = 0
        self._headings = [QTableWidgetItem(title) for title in _COLUMNS]
        for column, heading in enumerate(self._headings):
            heading.setToolTip(_COLUMNS[heading.text()])
            self.setHorizontalHeaderItem(column, heading)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._sort_by)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def ticks(self) -> dict[str, bool]:
        return {
            row.key: self._cell(place, 0).checkState() == Qt.CheckState.Checked
            for place, row in enumerate(self.rows)
        }

    def show_rows(self, rows: list[RankingRow]) -> None:
        self.rows = sorted(rows, key=lambda row: -row.scores[self._order] if row.scores else 1)
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for place, row in enumerate(self.rows):
            self._fill(place, row)
        self.blockSignals(False)
        for column, title in enumerate(_COLUMNS):
            self._headings[column].setText(title + " ▾" * (column == self._order + 1))
        header = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header + self.verticalHeader().length() + 4)

    def _cell(self, place: int, column: int) -> QTableWidgetItem:
        """Items are reused, since the table may be filled inside one's own signal."""
        item = self.item(place, column)
        if item is None:
            self.setItem(place, column, item := QTableWidgetItem())
        return item

    def _fill(self, place: int, row: RankingRow) -> None:
        texts = [f"{score:.3f}" for score in row.scores] or ["...", "..."]
        for column, text in enumerate(texts, start=1):
            self._cell(place, column).setText(text)
            self._cell(place, column).setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        swatch = QPixmap(8, 8)
        swatch.fill(QColor(row.colour))
        name = self._cell(place, 0)
        name.setText(row.title)
        name.setIcon(QIcon(swatch))
        name.setCheckState(Qt.CheckState.Checked if row.ticked else Qt.CheckState.Unchecked)

    def _sort_by(self, column: int) -> None:
        self._order = max(column - 1, 0)
        self.show_rows(self.rows)
