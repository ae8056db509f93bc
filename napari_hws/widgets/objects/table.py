"""The table of kept objects, linked to the canvas both ways."""

from functools import partial
from itertools import groupby
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QSizePolicy, QTableView

from napari_hws.objects.measuring import Row, what_is_measured
from napari_hws.objects.table import rows_of
from napari_hws.widgets.compat.flag import Flag
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.object_actions import go_to

_ROLE = Qt.ItemDataRole
_NUMBER, _NAME = 0, 1
_CLASS, _TIME_POINT = "class", "frame"
_RELATIONS = "mother", "parent in ", "children in "
_MIN_ROWS = 2
_EMPTY = "Objects that you keep (C), find or import are listed here."
_TOP = QModelIndex()


class _ObjectModel(QAbstractTableModel):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self.rows: list[Row] = []
        self.titles: list[str] = []
        self.highest = 0  # the index of the row with the highest number

    def show(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.rows, self.titles = rows, list(rows[0].cells) if rows else []
        self.highest = max(range(len(rows)), key=lambda row: rows[row].kept.number, default=0)
        # In a movie the same number has a row at each time point, so the time goes beside it.
        times = [title for title in self.titles if title.startswith(_TIME_POINT)]
        relations = [title for title in self.titles if title.startswith(_RELATIONS)]
        rest = [title for title in self.titles[_NAME + 1 :] if title not in times + relations]
        times += [title for title in relations if any(row.cells[title] for row in rows)]
        self.titles[_NAME + 1 :] = times + rest
        if rows and self._dock.work.classes:
            self.titles.insert(_NAME + 1, _CLASS)
        self.endResetModel()

    def rowCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def headerData(self, section: int, orientation: Any, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return "#" if section == _NUMBER else self.titles[section].replace(" intensity", "")
        return None

    def data(self, index: Any, role: int = _ROLE.DisplayRole) -> Any:
        kept, cells = self.rows[index.row()]
        if (work := self._dock.workspace.annotation) is None:
            return None
        if (title := self.titles[index.column()]) == _CLASS:
            value = next((one.name for one in work.classes if one.key == kept.class_key), "")
        else:
            value = cells[title]
        if role in (_ROLE.DisplayRole, _ROLE.EditRole):
            if isinstance(value, float):
                return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            return "" if value is None else str(value)
        if role == _ROLE.DecorationRole and index.column() == _NUMBER:
            return QColor(self._dock.workspace.labels.kept.colour_of(kept))
        return None

    def flags(self, index: Any) -> Any:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() == _NAME else flags

    def setData(self, index: Any, value: Any, role: int = _ROLE.EditRole) -> bool:
        self._dock.guarded(
            partial(self._dock.work.rename, self.rows[index.row()].kept, str(value))
        )()
        return True


class ObjectTable(QTableView):
    """Shows the workspace's selection as selected rows. A click on a row goes to its object."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.content = _ObjectModel(dock)
        self._known: dict[Any, list[Row]] = {}  # these rows hold while `_measured` does
        self._measured: tuple[Any, ...] = (None, None)  # `what_is_measured`, and the objects
        self._selection = dock.workspace.selection
        self._owner: object = None  # whose objects the rows are, as `Selection.owner`
        self._is_syncing = Flag()  # the rows and the selection are being brought into step
        self.setModel(self.content)
        self.setToolTip("Click a row to see its object. Double-click a name to change it.")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked
            | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        line = self.fontMetrics().height() + 4
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(line)
        rows.setDefaultSectionSize(line)
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        columns.setResizeContentsPrecision(50)
        columns.setMaximumSectionSize(140)
        columns.setHighlightSections(False)  # which would look at every selected row
        self.setMinimumHeight(line * (_MIN_ROWS + 2) + 4)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.selectionModel().selectionChanged.connect(dock.guarded(self._on_selection))
        dock.listen(self._selection.changed, self._show_selection)
        events = self._workspace.events
        dock.listen(self._workspace.labels.kept.recoloured, self._repaint)
        # Cancel also stops the measuring, so it starts again when the hierarchy is ready.
        dock.keep_current(
            self.measure, events.edited, events.hierarchy_ready, events.source_changed
        )

    def sizeHintForColumn(self, column: int) -> int:
        """Qt fits only the rows in view, and would cut the longer numbers further down."""
        highest = self.sizeHintForIndex(self.content.index(self.content.highest, column))
        return max(super().sizeHintForColumn(column), highest.width() + self.showGrid())

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if not self.content.rows:
            with QPainter(self.viewport()) as painter:
                painter.setOpacity(0.6)
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(16, 0, -16, 0), centred, _EMPTY)

    def keyPressEvent(self, event: Any) -> None:
        # A table would search its rows by a typed letter, which is a shortcut of ours.
        if event.text() and event.text().isprintable():
            event.ignore()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if chosen := self._selection.objects:
                self._dock.guarded(partial(self._dock.work.delete, *chosen))()
        else:
            super().keyPressEvent(event)

    def measure(self) -> None:
        """Bring the rows up to date. Nothing is measured while the dock is out of sight."""
        work, (state, objects) = self._workspace.annotation, self._measured
        self._dock.cancel("measure")
        if not self._dock.is_in_sight:
            return
        if self._owner != self._selection.owner:
            self._owner = self._selection.owner
            self.content.show([])
        if work and bool(work.classes) != (_CLASS in self.content.titles) and self.content.rows:
            self.content.show(self.content.rows)
            self._show_selection()
        self._repaint()
        if work is None or not work.kept:
            self._show((None, None), {}, [])
            return
        now, contents = what_is_measured(work.editor.source), work.editor.contents
        every = contents.set_name, contents.every_set, contents.lineage.mothers
        if now != state or every != objects or not self.content.rows:
            known = dict(self._known) if now == state else {}
            take = partial(self._show, (now, every), known)
            self._dock.run("measure", partial(rows_of, work.editor.source, contents, known), take)

    def _show(
        self, measured: tuple[Any, ...], known: dict[Any, list[Row]], rows: list[Row]
    ) -> None:
        self._measured, self._known, before = measured, known, self.content.rows
        if rows == before:
            return
        key_of = self._selection.key_of
        shown = {key_of(row.kept) for row in before}
        self.content.show(rows)
        self.doItemsLayout()  # or the scroll bar would not yet reach the last row
        if new := [n for n, row in enumerate(rows) if key_of(row.kept) not in shown]:
            self.scrollTo(self.content.index(new[-1] if len(new) < len(rows) else 0, _NUMBER))
        self._show_selection()

    def _show_selection(self) -> None:
        if self._is_syncing:
            return
        flag, keys = QItemSelectionModel.SelectionFlag, set(self._selection.keys)
        rows = enumerate(self.content.rows) if keys else ()
        chosen = [number for number, row in rows if self._selection.key_of(row.kept) in keys]
        # Qt compares each new range with all that are selected, so they are given at once.
        ranges, cell = QItemSelection(), self.content.index
        for _, run in groupby(enumerate(chosen), lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            ranges.select(cell(numbers[0], 0), cell(numbers[-1], len(self.content.titles) - 1))
        with self._is_syncing:
            self.selectionModel().reset()
            self.selectionModel().select(ranges, flag.Select)
            if chosen:
                self.selectionModel().setCurrentIndex(cell(chosen[-1], _NUMBER), flag.NoUpdate)
                self.scrollTo(cell(chosen[-1], _NUMBER))
        self._repaint()

    def _on_selection(self) -> None:
        if self._is_syncing:
            return
        ranges: Any = self.selectionModel().selection()
        rows = (row for one in ranges for row in self.content.rows[one.top() : one.bottom() + 1])
        with self._is_syncing:
            self._selection.select(row.kept for row in rows)
        if len(chosen := self._selection.objects) == 1:
            go_to(self._workspace, chosen[0], centres=False)

    def _repaint(self) -> None:
        self.viewport().update()
