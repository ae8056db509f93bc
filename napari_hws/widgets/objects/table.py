"""The table of kept objects, linked to the canvas both ways."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_hws.core.kept import KeptObject
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.layers.colours import colour_of
from napari_hws.widgets.layers.placement import TRANSFORM_EVENTS
from napari_hws.widgets.objects.exports import Row, Ruler
from napari_hws.widgets.objects.places import bring_into_sight
from napari_hws.widgets.state.links import Links

_ROLE = Qt.ItemDataRole
_NUMBER, _NAME = 0, 1
_ROWS_IN_SIGHT = 6
_CLICK_PIXELS = 4  # on screen; a pointer that moves further is panning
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
        objects = self._dock.model.objects
        self._dock.guarded(partial(objects.rename, self.rows[index.row()].kept, str(value)))()
        return True


class ObjectTable(QTableView):
    """A row goes to its object and shows it in white. A click on an object selects its row."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._model = dock, dock.model
        self.content = _Rows(dock)
        self._ruler: Ruler | None = None
        self._measured: tuple[KeptObject, ...] | None = None
        self._image_links = Links()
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
        dock.viewer.mouse_drag_callbacks.append(self._on_press)
        dock.listen(self._model.objects.changed, self._measure)
        dock.listen(self._model.hierarchy_ready, self._measure)  # Cancel also stops the measuring
        dock.listen(self._model.source_changed, self._watch_image)
        self._watch_image()

    @property
    def ruler(self) -> Ruler:
        """One for the image as it is now, which remembers what it has measured."""
        assert self._model.source is not None
        ruler = Ruler(self._model.source)
        if self._ruler is None or not ruler.is_like(self._ruler):
            self._ruler = ruler
        return self._ruler

    @property
    def chosen(self) -> list[KeptObject]:
        """The selected objects, less any that has gone since the rows were measured."""
        present = set(self._model.objects.kept)
        rows = [self.content.rows[index.row()] for index in self.selectionModel().selectedRows()]
        return list(dict.fromkeys(row.kept for row in rows if row.kept in present))

    def choose_at(self, position: Any) -> None:
        """Select the row of the object at a point of the world."""
        kept = self._model.objects.layer.at(position)
        self._select([n for n, row in enumerate(self.content.rows) if row.kept is kept])

    def release(self) -> None:
        self._image_links.clear()
        self._dock.viewer.mouse_drag_callbacks.remove(self._on_press)
        self._model.objects.layer.highlight(frozenset())

    def keyPressEvent(self, event: Any) -> None:
        # A table takes letters for searching its rows. Here they are the window's keys.
        if event.text().isprintable() and event.text():
            event.ignore()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if self.chosen:
                self._dock.guarded(partial(self._model.objects.delete, self.chosen))()
        else:
            super().keyPressEvent(event)

    def _watch_image(self) -> None:
        self._image_links.clear()
        source = self._model.source
        if source is None:
            self._ruler = None
        else:
            for event in TRANSFORM_EVENTS:
                self._image_links.connect(getattr(source.layer.events, event), self._measure_again)
        self._measure_again()

    def _measure_again(self, _event: Any = None) -> None:
        self._measured = None
        self._measure()

    def _measure(self) -> None:
        objects = self._model.objects.kept
        if objects is self._measured:
            return
        self._measured = None
        if objects:
            work = partial(self.ruler.rows, objects)
            self._dock.run("measure", work, partial(self._show, objects))
        else:
            self._dock.cancel("measure")
            self._show(objects, [])

    def _show(self, objects: tuple[KeptObject, ...], rows: list[Row]) -> None:
        self._measured, before = objects, self.content.rows
        if rows == before:
            return
        # A renamed object is another instance, with the same pixels.
        selected = {id(before[one.row()].kept.mask) for one in self.selectionModel().selectedRows()}
        known = {id(row.kept.mask) for row in before}
        self.content.show(rows)
        self.doItemsLayout()  # or the scroll bar would not yet reach the last row
        new = [n for n, row in enumerate(rows) if id(row.kept.mask) not in known]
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
        chosen, source = self.chosen, self._model.source
        self._model.objects.layer.highlight(frozenset(kept.number for kept in chosen))
        if self._follows and len(chosen) == 1 and source is not None:
            bring_into_sight(self._dock.viewer, source, chosen[0])

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        is_drawing = active is not None and active.mode != "pan_zoom"
        if is_drawing or event.button != 1 or viewer.dims.ndisplay == 3:
            return
        start = np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - start).max() <= _CLICK_PIXELS:
            self._dock.guarded(partial(self.choose_at, event.position))()
