"""The list of the grid's cells, with the number of regions and the score of each."""

from functools import partial
from typing import Any

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QRadioButton,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_hws.widgets.compare.building import BuiltCell
from napari_hws.widgets.compare.cells import Cell
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.buttons import literal
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label

_CROSS, _SPACING = 18, 4  # the width of a row's last button, and between its parts


def _columns() -> tuple[QLabel, QLabel]:
    """The labels for a number of regions and for a score, which line up from row to row."""
    count, score = QLabel(), QLabel()
    count.setToolTip("The regions that a cell shows.")
    score.setToolTip(
        "Against the ground truth: the F-measure of a cell's object, or without strokes that of "
        "its boundaries (FB). Higher is better; 1 is perfect."
    )
    for label in (count, score):
        label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    score.setFixedWidth(score.fontMetrics().horizontalAdvance("best FB") + 12)
    return count, score


class _ElidingRadioButton(QRadioButton):
    """Leaves out the middle of a title that is too long."""

    def paintEvent(self, _event: Any) -> None:
        self.initStyleOption(option := QStyleOptionButton())
        room = self.style().subElementRect(QStyle.SubElement.SE_RadioButtonContents, option, self)
        option.text = self.fontMetrics().elidedText(
            option.text, Qt.TextElideMode.ElideMiddle, room.width(), Qt.TextFlag.TextShowMnemonic
        )
        QStylePainter(self).drawControl(QStyle.ControlElement.CE_RadioButton, option)


class CellRow(QWidget):
    """One cell: a button that makes it the working one, its figures, and a way to remove it."""

    def __init__(self, cells: "CellList", cell: Cell) -> None:
        super().__init__()
        self._cells, self.cell = cells, cell
        self.choose = _ElidingRadioButton()
        self.choose.setAutoExclusive(False)
        self.choose.setToolTip("Work with this hierarchy in every dock.")
        self.choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.count, self.score = _columns()
        self.remove = QToolButton()
        self.remove.setText("\N{MULTIPLICATION SIGN}")
        self.remove.setToolTip("Remove this cell.")
        self.remove.setStyleSheet("padding: 0; min-width: 16px; min-height: 16px;")
        self.remove.setFixedWidth(_CROSS)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(_SPACING)
        layout.addWidget(self.choose, 1)
        layout.addWidget(self.count)
        layout.addWidget(self.score)
        layout.addWidget(self.remove)

    def event(self, event: Any) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            self._cells.describe(self.cell if event.type() == QEvent.Type.Enter else None)
        return super().event(event)


class CellList(QWidget):
    """A row for each cell. `caption` explains the one under the pointer, or the working one."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        super().__init__()
        self._dock, self._comparison = dock, comparison
        self.rows: list[CellRow] = []
        self._pointed: Cell | None = None
        self.caption = plain_label()
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)
        self.count_heading, self.score_heading = _columns()
        headings = QHBoxLayout()
        headings.setSpacing(_SPACING)
        headings.setContentsMargins(0, 0, _CROSS + _SPACING, 0)
        headings.addWidget(self.count_heading, 1)
        headings.addWidget(self.score_heading)
        self._layout.addLayout(headings)
        for signal in (comparison.changed, comparison.look_changed, comparison.scores.changed):
            dock.listen(signal, self._refresh)
        self._refresh()

    def describe(self, pointed: Cell | None) -> None:
        comparison, self._pointed = self._comparison, pointed
        cells = comparison.cells
        cell = pointed if pointed in cells else next(filter(comparison.is_working, cells), None)
        outcome = cell and comparison.outcome(cell)
        if isinstance(outcome, str):
            self.caption.setText(outcome)
        else:
            self.caption.setText("" if cell is None else f"{cell.title}: {cell.summary}")

    def _refresh(self) -> None:
        comparison = self._comparison
        if [row.cell for row in self.rows] != comparison.cells:
            for row in self.rows:
                row.hide()
                row.deleteLater()
            self.rows = [self._add_row(cell) for cell in comparison.cells]
        names: list[str] = []
        for row, cell in zip(self.rows, comparison.cells, strict=True):
            outcome = comparison.outcome(cell)
            score = comparison.scores.of(outcome.tree) if isinstance(outcome, BuiltCell) else None
            row.score.setText("..." if score is None else f"{score.value:.3f}")
            names += [] if score is None else [score.name]
            row.choose.setText(literal(cell.title))
            row.choose.setChecked(comparison.is_working(row.cell))
            can_wait = outcome is None and row.cell.change is not None
            row.choose.setEnabled(can_wait or isinstance(outcome, BuiltCell))
            row.remove.setEnabled(len(self.rows) > 1)
            if isinstance(outcome, BuiltCell):
                row.count.setText(f"{outcome.contours.count(comparison.look.regions):,}")
            else:
                row.count.setText("failed" if outcome else "..." if comparison.is_on else "")
        self.count_heading.setText("regions" * comparison.is_on)
        self.score_heading.setText(min(names, default=""))
        for label in (self.score_heading, *(row.score for row in self.rows)):
            label.setVisible(bool(names))
        self.describe(self._pointed)

    def _add_row(self, cell: Cell) -> CellRow:
        row, guarded = CellRow(self, cell), self._dock.guarded
        row.choose.clicked.connect(guarded(partial(self._comparison.make_working, cell)))
        row.choose.clicked.connect(lambda: self._refresh())
        row.remove.clicked.connect(guarded(partial(self._comparison.remove, cell)))
        self._layout.addWidget(row)
        return row
