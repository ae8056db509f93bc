"""The list of cells in the dock, and the ways to add one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QMenu,
    QPushButton,
    QRadioButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_hws.core.hierarchies.combine import COMBINATIONS
from napari_hws.io.bsds import read_ucm
from napari_hws.widgets.compare.cells import Cell, combined_cell, filter_cell, imported_cell
from napari_hws.widgets.compare.comparison import Built, Comparison
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.status_line import plain_label

_CROSS, _SPACING = 18, 4  # the width of a row's last button, and between its parts
_HOWS = {
    "mean": "Mean: a vote on every contour",
    "minimum": "Minimum: contours that all agree on",
    "maximum": "Maximum: contours that any one has",
}


def _as_text(title: str) -> str:
    """A title for a button or a menu, where a lone ampersand would mark a shortcut."""
    return title.replace("&", "&&")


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


class CellRow(QWidget):
    """One cell: a button that makes it the working one, its figures, and a way to remove it."""

    def __init__(self, cells: "CellList", cell: Cell) -> None:
        super().__init__()
        self._cells, self.cell = cells, cell
        self.choose = QRadioButton()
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
            score = comparison.scores.of(outcome.tree) if isinstance(outcome, Built) else None
            row.score.setText("..." if score is None else f"{score.value:.3f}")
            names += [] if score is None else [score.name]
            row.choose.setText(_as_text(cell.title))
            row.choose.setChecked(comparison.is_working(row.cell))
            can_wait = outcome is None and row.cell.change is not None
            row.choose.setEnabled(can_wait or isinstance(outcome, Built))
            row.remove.setEnabled(len(self.rows) > 1)
            if isinstance(outcome, Built):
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


class AddButton(QPushButton):
    """Opens a menu of the cells that can be added."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        super().__init__("Add a cell")
        self._dock, self._comparison = dock, comparison
        self.setToolTip("Another hierarchy, a combination of those listed, or one from a file.")
        self.entries = QMenu(self, toolTipsVisible=True)
        self.entries.aboutToShow.connect(self.fill)
        self.setMenu(self.entries)

    def fill(self) -> None:
        comparison = self._comparison
        actions: list[tuple[str, str, Callable[[], object]]] = [
            (_as_text(cell.title), cell.summary, partial(self.add, cell))
            for cell in comparison.offered()
        ]
        if comparison.axis == "min_area":
            actions.append(("Another size...", "A filter of any size.", self._ask_for_size))
        if len(comparison.cells) > 1:
            actions.append(("Combination...", "One hierarchy from several.", self._ask_for_parts))
        actions.append(("From a ucm2 file...", "Such as gPb-owt-ucm or MCG.", self._ask_for_file))
        self.entries.clear()
        for text, tip, action in actions:
            entry = self.entries.addAction(text)
            entry.setToolTip(tip)
            entry.triggered.connect(self._dock.guarded(action))

    def add(self, cell: Cell) -> None:
        self._comparison.add(cell)
        self._comparison.start()

    def add_file(self, path: Path) -> None:
        def take(tree: Any) -> None:
            self.add(imported_cell(self._dock.work.imported_as(tree, path.stem)))

        self._dock.run("ucm2", partial(read_ucm, path), take, f"Reading {path.name}")

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a hierarchy", "", "ucm2 (*.mat)")
        if path:
            self.add_file(Path(path))

    def _ask_for_size(self) -> None:
        pixels, accepted = QInputDialog.getInt(self, "Area filter", "Fewest pixels", 100, 0)
        if accepted:
            self.add(filter_cell(pixels))

    def _ask_for_parts(self) -> None:
        dialog = CombineDialog(self._dock, self._comparison.cells)
        dialog.accepted.connect(self._dock.guarded(lambda: self.add(dialog.cell())))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class CombineDialog(QDialog):
    """Asks which cells to combine, and how."""

    def __init__(self, parent: QWidget, cells: list[Cell]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Combine hierarchies")
        self.parts = {cell: QCheckBox(_as_text(cell.title)) for cell in cells}
        self.hows = {how: QRadioButton(_HOWS[how]) for how in COMBINATIONS}
        self.hows["mean"].setChecked(True)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Ok | choices.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.ok = buttons.button(choices.Ok)
        layout = QVBoxLayout(self)
        layout.addWidget(QLabel("Tick two or more:"))
        for box in self.parts.values():
            box.toggled.connect(self._refresh)
            layout.addWidget(box)
        layout.addSpacing(8)
        for widget in (*self.hows.values(), buttons):
            layout.addWidget(widget)
        self._refresh()

    def cell(self) -> Cell:
        how = next(how for how, button in self.hows.items() if button.isChecked())
        return combined_cell([cell for cell, box in self.parts.items() if box.isChecked()], how)

    def _refresh(self, *_arguments: Any) -> None:
        self.ok.setEnabled(sum(box.isChecked() for box in self.parts.values()) > 1)
