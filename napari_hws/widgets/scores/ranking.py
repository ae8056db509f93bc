"""The table that ranks the hierarchies, and chooses those whose curves are drawn."""

from typing import NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

_COLUMNS = {
    "Hierarchy": "Best first. Tick those that you want to see in the plot.",
    "FOC": "AUC-FOC: the mean score of the best cuts, with up to twice the true number of "
    "regions. It says how good the hierarchy's regions are. Higher is better; 1 is perfect.",
    "FHC": "AUC-FHC: the same for the cuts of the slider. It says how well the regions are "
    "ordered too. Higher is better; 1 is perfect.",
}


class Row(NamedTuple):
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
        self.rows: list[Row] = []
        self._order = 0
        self.setHorizontalHeaderLabels(list(_COLUMNS))
        for column, tooltip in enumerate(_COLUMNS.values()):
            self.horizontalHeaderItem(column).setToolTip(tooltip)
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
            row.key: self.item(place, 0).checkState() == Qt.CheckState.Checked
            for place, row in enumerate(self.rows)
        }

    def show_rows(self, rows: list[Row]) -> None:
        self.rows = sorted(rows, key=lambda row: -row.scores[self._order] if row.scores else 1)
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for place, row in enumerate(self.rows):
            self._fill(place, row)
        self.blockSignals(False)
        for column, name in enumerate(list(_COLUMNS)[1:]):
            self.horizontalHeaderItem(column + 1).setText(
                f"AUC-{name}{' ▾' * (column == self._order)}"
            )
        header = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header + self.verticalHeader().length() + 4)

    def _fill(self, place: int, row: Row) -> None:
        """Items are reused, since this may run inside one's own signal."""
        texts = [row.title, *([f"{score:.3f}" for score in row.scores] or ["...", "..."])]
        for column, text in enumerate(texts):
            if self.item(place, column) is None:
                self.setItem(place, column, QTableWidgetItem())
            self.item(place, column).setText(text)
            if column:
                self.item(place, column).setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        swatch = QPixmap(8, 8)
        swatch.fill(QColor(row.colour))
        name = self.item(place, 0)
        name.setIcon(QIcon(swatch))
        name.setCheckState(Qt.CheckState.Checked if row.ticked else Qt.CheckState.Unchecked)

    def _sort_by(self, column: int) -> None:
        self._order = max(column - 1, 0)
        self.show_rows(self.rows)
