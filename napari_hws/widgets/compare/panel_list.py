"""The list of the grid's panels, with the number of regions and the score of each."""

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

from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.buttons import literal
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label
from napari_hws.widgets.workspace.entries import Entry

_CROSS, _SPACING = 18, 4  # the width of a row's last button, and the gap between its parts


def _column_labels() -> tuple[QLabel, QLabel]:
    """The labels for a number of regions and for a score, which line up from row to row."""
    count, score = QLabel(), QLabel()
    count.setToolTip("The regions that a panel shows.")
    score.setToolTip(
        "Against the truth: the F-measure of a panel's object, or without strokes that of "
        "its boundaries (FB). Higher is better; 1 is perfect."
    )
    for label in (count, score):
        label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    score.setFixedWidth(score.fontMetrics().horizontalAdvance("best FB") + 12)
    return count, score


class _ElidingRadioButton(QRadioButton):
    """A radio button that leaves out the middle of a title that is too long."""

    def paintEvent(self, _event: Any) -> None:
        self.initStyleOption(option := QStyleOptionButton())
        room = self.style().subElementRect(QStyle.SubElement.SE_RadioButtonContents, option, self)
        option.text = self.fontMetrics().elidedText(
            option.text, Qt.TextElideMode.ElideMiddle, room.width(), Qt.TextFlag.TextShowMnemonic
        )
        QStylePainter(self).drawControl(QStyle.ControlElement.CE_RadioButton, option)


class PanelRow(QWidget):
    """A panel's row: a button to work with it, its count and score, and a button to remove it."""

    def __init__(self, panels: "PanelList", panel: Entry) -> None:
        super().__init__()
        self._panels, self.panel = panels, panel
        self.choose = _ElidingRadioButton()
        self.choose.setAutoExclusive(False)
        self.choose.setToolTip("Work with this hierarchy in every dock.")
        self.choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.count, self.score = _column_labels()
        self.remove = QToolButton()
        self.remove.setText("\N{MULTIPLICATION SIGN}")
        self.remove.setToolTip("Remove this panel.")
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
            self._panels.describe(self.panel if event.type() == QEvent.Type.Enter else None)
        return super().event(event)


class PanelList(QWidget):
    """A row for each panel. `caption` explains the panel under the pointer, or the working one."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        super().__init__()
        self._dock, self._comparison = dock, comparison
        self.rows: list[PanelRow] = []
        self._pointed: Entry | None = None
        self.caption = plain_label()
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)
        self.count_heading, self.score_heading = _column_labels()
        headings = QHBoxLayout()
        headings.setSpacing(_SPACING)
        headings.setContentsMargins(0, 0, _CROSS + _SPACING, 0)
        headings.addWidget(self.count_heading, 1)
        headings.addWidget(self.score_heading)
        self._layout.addLayout(headings)
        dock.listen(comparison.changed, self._refresh)
        self._refresh()

    def describe(self, pointed: Entry | None) -> None:
        comparison, self._pointed = self._comparison, pointed
        panels = comparison.panels
        panel = pointed if pointed in panels else next(filter(comparison.is_working, panels), None)
        outcome = panel and comparison.outcome(panel)
        if isinstance(outcome, str):
            self.caption.setText(outcome)
        else:
            self.caption.setText("" if panel is None else f"{panel.title}: {panel.summary}")

    def _refresh(self) -> None:
        comparison = self._comparison
        if [row.panel for row in self.rows] != comparison.panels:
            for row in self.rows:
                row.hide()
                row.deleteLater()
            self.rows = [self._add_row(panel) for panel in comparison.panels]
        score_names: list[str] = []
        for row, panel in zip(self.rows, comparison.panels, strict=True):
            outcome, built = comparison.outcome(panel), comparison.built(panel)
            score = comparison.scores.shown.get(built.tree) if built else None
            row.score.setText("..." if score is None else f"{score.value:.3f}")
            score_names += [] if score is None else [score.name]
            row.choose.setText(literal(panel.title))
            row.choose.setChecked(comparison.is_working(row.panel))
            row.choose.setEnabled(not isinstance(outcome, str))
            row.remove.setEnabled(len(self.rows) > 1)
            if built:
                row.count.setText(f"{built.contours.count(comparison.look.regions):,}")
            else:
                row.count.setText("failed" if outcome else "..." if comparison.is_on else "")
        self.count_heading.setText("regions" if comparison.is_on else "")
        self.score_heading.setText(min(score_names, default=""))
        for label in (self.score_heading, *(row.score for row in self.rows)):
            label.setVisible(bool(score_names))
        self.describe(self._pointed)

    def _add_row(self, panel: Entry) -> PanelRow:
        row, guarded = PanelRow(self, panel), self._dock.guarded
        row.choose.clicked.connect(guarded(partial(self._comparison.make_working, panel)))
        row.choose.clicked.connect(lambda: self._refresh())
        row.remove.clicked.connect(guarded(partial(self._comparison.remove, panel)))
        self._layout.addWidget(row)
        return row
