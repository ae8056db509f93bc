"""The table of a run's scores: a row for each image, and a column for each hierarchy."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QRect, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableView

from napari_hws.batch.benchmark.saved import SavedRun
from napari_hws.widgets.datasets.measures import Line, RunMeasure

_ROLE, _ORDER = Qt.ItemDataRole, Qt.SortOrder
_TOP = QModelIndex()
_PADDING = 8  # of a column, beyond its widest text
_LEAST_LINES = 7
_NAME_WIDTHS = 52, 110  # the least and the most
#: The headings are small, so that five hierarchies fit the width of a dock.
_HEADING_STYLE = "QHeaderView { font-size: 11px; } QHeaderView::section { padding: 3px 0 5px 0; }"


class _Row(NamedTuple):
    """An image, or a score of the whole run. A failed image has a `problem`, and no scores."""

    name: str
    scores: list[float]
    is_image: bool = True
    problem: str = ""


class _ScoreModel(QAbstractTableModel):
    """The scores of the whole run stay on top. A rising order puts the worst image first."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self.rows: list[_Row] = []
        self._sign = 1
        self.order = 1, _ORDER.AscendingOrder  # a column, and the way in which it is sorted

    def show(self, run: SavedRun, lines: Sequence[Line], name: str, measure: RunMeasure) -> None:
        self.beginResetModel()
        self.lines, self._sign = lines, 1 if measure.higher_is_better else -1
        self.rows = [
            _Row(title, [line.entry.scores[key] for line in lines], is_image=False)
            for key, title in measure.totals.items()
        ]
        for image, saved in run.images.items():
            scores = [saved.scores[line.key][name] for line in lines if saved.scores]
            self.rows.append(_Row(image, scores, problem=run.summary["failed"].get(image, "")))
        self.endResetModel()

    def sort(self, column: int, order: Any = _ORDER.AscendingOrder) -> None:
        def place(row: _Row) -> Any:
            if column == 0:
                return row.name
            return self._sign * row.scores[column - 1] if row.scores else -float("inf")

        self.beginResetModel()
        images = (row for row in self.rows if row.is_image)
        self.rows = [row for row in self.rows if not row.is_image] + sorted(
            images, key=place, reverse=order == _ORDER.DescendingOrder
        )
        self.order = column, order
        self.endResetModel()

    def rowCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.lines) + 1

    def headerData(self, section: int, orientation: Any, role: int = _ROLE.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title = self.lines[section - 1].entry.name if section else "Image"
        if role == _ROLE.ToolTipRole:
            return f"<p>{escape(title)}. Click to sort by it.</p>"
        if role == _ROLE.DisplayRole:
            sign = "▴" if self.order[1] == _ORDER.AscendingOrder else "▾"
            return title.removeprefix("WS-") + (sign if section == self.order[0] else "")
        return None

    def data(self, index: Any, role: int = _ROLE.DisplayRole) -> Any:
        row, column = self.rows[index.row()], index.column()
        if role == _ROLE.DisplayRole and column:
            return f"{row.scores[column - 1]:.3f}" if row.scores else "failed"
        if role == _ROLE.DisplayRole:
            return row.name
        if role == _ROLE.ToolTipRole and row.is_image:
            return f"<p>{escape(row.name)}. {escape(row.problem) or 'Click to see it.'}</p>"
        if role == _ROLE.TextAlignmentRole and column:
            return Qt.AlignmentFlag.AlignCenter
        if role == _ROLE.BackgroundRole and not row.is_image:
            return QColor(128, 128, 128, 70)
        return None

    def flags(self, index: Any) -> Any:
        return (
            super().flags(index) if self.rows[index.row()].is_image else Qt.ItemFlag.ItemIsEnabled
        )


class _Legend(QHeaderView):
    """Headings that are underlined in the colours of their curves."""

    def paintSection(self, painter: Any, rect: QRect, index: int) -> None:
        painter.save()
        super().paintSection(painter, rect, index)
        painter.restore()
        model: Any = self.model()
        if index:
            line = QRect(rect.left() + 2, rect.bottom() - 2, rect.width() - 4, 3)
            painter.fillRect(line, QColor(model.lines[index - 1].colour))


class ScoreTable(QTableView):
    """A click on a score, or an arrow key, chooses it."""

    chosen = Signal(str, object)  # an image, and the key of a line or else None

    def __init__(self) -> None:
        super().__init__()
        self.content = _ScoreModel()
        self.setModel(self.content)
        self.setHorizontalHeader(headings := _Legend(Qt.Orientation.Horizontal, self))
        headings.setSectionsClickable(True)
        headings.setMinimumSectionSize(0)
        headings.setStyleSheet(_HEADING_STYLE)
        headings.sectionClicked.connect(self._sort_by)
        line, rows = self.fontMetrics().height() + 4, self.verticalHeader()
        rows.hide()
        rows.setMinimumSectionSize(line)
        rows.setDefaultSectionSize(line)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)  # names differ most at their ends
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.clicked.connect(self._choose)

    def show_scores(
        self, run: SavedRun, lines: Sequence[Line], name: str, measure: RunMeasure
    ) -> None:
        """Show one measure, with the worst image first."""
        column = self.content.order[0] if lines is self.content.lines else 1
        self.content.show(run, lines, name, measure)
        self.content.sort(column or 1)
        self._fit_columns()
        # Two more lines are for the headings and a scroll bar. The plot gets all that is spare.
        line, n_lines = self.verticalHeader().defaultSectionSize(), len(self.content.rows) + 2
        self.setMinimumHeight(line * min(n_lines, _LEAST_LINES))
        self.setMaximumHeight(line * n_lines + _PADDING)

    def select(self, image: str, key: str) -> None:
        """Put the cursor on a score, without choosing it."""
        row = next(
            n for n, one in enumerate(self.content.rows) if one.is_image and one.name == image
        )
        column = [line.key for line in self.content.lines].index(key) + 1
        self.setCurrentIndex(self.content.index(row, column))

    def keyPressEvent(self, event: Any) -> None:
        before = self.currentIndex()
        super().keyPressEvent(event)
        if self.currentIndex() != before:
            self._choose(self.currentIndex())

    def keyboardSearch(self, _text: Any) -> None:
        """Letters are the keys of tools, so they look for no row."""

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Give each score's column room for its heading, and share out what is left."""
        width_of, lines = self.fontMetrics().horizontalAdvance, self.content.lines
        heading_width = self.horizontalHeader().fontMetrics().horizontalAdvance
        names = max((width_of(row.name) for row in self.content.rows[:200]), default=0)
        widths = [min(max(names + _PADDING, _NAME_WIDTHS[0]), _NAME_WIDTHS[1])]
        titles = (line.entry.name.removeprefix("WS-") + "▴" for line in lines)
        widths += [max(heading_width(title), width_of("0.000") + _PADDING) for title in titles]
        spare = self.viewport().width() - sum(widths)
        if spare < 0:
            widths[0], spare = max(widths[0] + spare, _NAME_WIDTHS[0]), 0
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width + spare // len(widths))

    def _sort_by(self, column: int) -> None:
        is_again = self.content.order == (column, _ORDER.AscendingOrder)
        self.content.sort(column, _ORDER.DescendingOrder if is_again else _ORDER.AscendingOrder)

    def _choose(self, index: Any) -> None:
        row, column = self.content.rows[index.row()], index.column()
        if row.is_image:
            self.chosen.emit(row.name, self.content.lines[column - 1].key if column else None)
