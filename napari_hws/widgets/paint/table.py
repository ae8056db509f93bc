"""The table of kept objects, linked to the canvas both ways."""

from functools import partial
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_hws.annotation.measuring import Row, measure, what_is_measured
from napari_hws.annotation.patches import KeptObject
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.viewer.colours import colour_of
from napari_hws.widgets.viewer.pointer import on_click
from napari_hws.widgets.viewer.sight import bring_into_sight

_ROLE = Qt.ItemDataRole
_NUMBER, _NAME = 0, 1
_ROWS_IN_SIGHT = 6
_TOP = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self.rows: list[Row] = []
        self.titles: list[str] = []

    def show(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.rows, self.titles = rows, list(rows[0].cells) if rows else []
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
        value = cells[self.titles[index.column()]]
        if role in (_ROLE.DisplayRole, _ROLE.EditRole):
            if isinstance(value, float):
                return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            return str(value)
        if role == _ROLE.DecorationRole and index.column() == _NUMBER:
            return QColor(colour_of(kept.number))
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
    """A row goes to its object and shows it in white. A click on an object selects its row."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.content = _Rows(dock)
        self._known: dict[KeptObject, list[Row]] = {}  # the rows for `_measured`
        self._measured: tuple[Any, ...] = (None, None)  # `what_is_measured`, and the objects
        self._follows = True  # whether the canvas goes to the row that becomes current
        self.setModel(self.content)
        self.setToolTip("Click a row to see its object. Double-click a name to change it.")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked
            | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setWordWrap(False)
        line = self.fontMetrics().height() + 4
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(line)
        rows.setDefaultSectionSize(line)
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        columns.setResizeContentsPrecision(50)
        columns.setMaximumSectionSize(140)
        self.setFixedHeight(line * (_ROWS_IN_SIGHT + 2) + 4)
        self.selectionModel().selectionChanged.connect(dock.guarded(self._on_selection))
        self._on_press = on_click(lambda event: dock.guarded(lambda: self._click(event))())
        dock.viewer.mouse_drag_callbacks.append(self._on_press)
        events = self._workspace.events
        dock.listen(events.edited, self._measure)
        dock.listen(events.hierarchy_ready, self._measure)  # Cancel also stops the measuring
        dock.listen(events.source_changed, self._measure)
        self._measure()

    @property
    def chosen(self) -> list[KeptObject]:
        """The selected objects, less any that has gone since the rows were measured."""
        present = set(self._dock.work.kept if self._workspace.annotation else ())
        rows = [self.content.rows[index.row()] for index in self.selectionModel().selectedRows()]
        return list(dict.fromkeys(row.kept for row in rows if row.kept in present))

    def choose_at(self, position: Any) -> None:
        """Select the row of the object at a point of the world."""
        kept = self._workspace.labels.object_at(position)
        self._select([n for n, row in enumerate(self.content.rows) if row.kept is kept])

    def release(self) -> None:
        self._dock.viewer.mouse_drag_callbacks.remove(self._on_press)
        self._workspace.labels.highlight(frozenset())

    def keyPressEvent(self, event: Any) -> None:
        # A table takes letters for searching its rows. Here they are the window's keys.
        if event.text().isprintable() and event.text():
            event.ignore()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if self.chosen:
                self._dock.guarded(partial(self._dock.work.delete, *self.chosen))()
        else:
            super().keyPressEvent(event)

    def _measure(self) -> None:
        work, (state, objects) = self._workspace.annotation, self._measured
        self._dock.cancel("measure")
        if work is None or not work.kept:
            self._show((None, None), {}, [])
        elif (now := what_is_measured(work.source)) != state or work.kept is not objects:
            known = self._known if now == state else {}
            known = {kept: known[kept] for kept in work.kept if kept in known}
            take = partial(self._show, (now, work.kept), known)
            self._dock.run("measure", partial(measure, work.source, work.kept, known), take)

    def _show(
        self, measured: tuple[Any, ...], known: dict[Any, list[Row]], rows: list[Row]
    ) -> None:
        self._measured, self._known, before = measured, known, self.content.rows
        if rows == before:
            return
        # A renamed object is another instance, with the same pixels.
        selected = {id(before[one.row()].kept.mask) for one in self.selectionModel().selectedRows()}
        shown = {id(row.kept.mask) for row in before}
        self.content.show(rows)
        self.doItemsLayout()  # or the scroll bar would not yet reach the last row
        new = [n for n, row in enumerate(rows) if id(row.kept.mask) not in shown]
        self._select([n for n, row in enumerate(rows) if id(row.kept.mask) in selected and not new])
        if new:
            self.scrollTo(self.content.index(new[-1], _NUMBER))

    def _select(self, rows: list[int]) -> None:
        """Select rows, and leave the canvas where it is."""
        flag = QItemSelectionModel.SelectionFlag
        self._follows = False
        self.clearSelection()
        for row in rows:
            index = self.content.index(row, _NUMBER)
            self.selectionModel().setCurrentIndex(index, flag.Select | flag.Rows)
            self.scrollTo(index)
        self._on_selection()
        self._follows = True

    def _on_selection(self) -> None:
        chosen = self.chosen
        self._workspace.labels.highlight(frozenset(kept.number for kept in chosen))
        if self._follows and len(chosen) == 1:
            placement = self._workspace.placement
            bring_into_sight(
                self._dock.viewer, placement, chosen[0].middle(placement.view.full_shape)
            )

    def _click(self, event: Any) -> None:
        if self._dock.viewer.dims.ndisplay == 2:
            self.choose_at(event.position)
