"""The dialog that selects objects by a range of any column, on its histogram."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from magicgui.widgets import FloatSpinBox
from qtpy.QtWidgets import QInputDialog, QLabel, QMenu

# isort: split
import pyqtgraph as pg  # after qtpy, so that it takes the same binding of Qt

from napari_hws.objects.measuring import Row, what_is_measured
from napari_hws.objects.table import rows_of
from napari_hws.widgets.controls import object_actions
from napari_hws.widgets.controls.buttons import literal, menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, SettingsDialog, plain_label, row, set_quietly

_N_BINS = 40
_BARS, _RANGE = "#8a9099", "#56b4e9"


class RangeDialog(SettingsDialog):
    """It measures the present set in full while it is open. Moving the range selects."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._rows, self._values = dock, list[Row](), np.zeros(0)
        self._measured: tuple[Any, ...] = (None, None)
        self._owner: object = None  # whose objects the range was chosen for
        self._known: dict[Any, list[Row]] = {}
        self._is_selecting = False  # whether the selection is that of the range
        self.column = Choice("Column", "Any column of the exported table.")
        self.low, self.high = (
            _number_box(tip) for tip in ("The least value.", "The greatest value.")
        )
        plot = pg.PlotWidget(background=None, enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.setFixedSize(310, 150)
        self._bars = pg.BarGraphItem(x0=[0], x1=[1], height=[0], brush=_BARS, pen=_BARS)
        self.region = pg.LinearRegionItem(brush=f"{_RANGE}40", pen=pg.mkPen(_RANGE, width=3))
        plot.addItem(self._bars)
        plot.addItem(self.region, ignoreBounds=True)
        self.plot, self.count = plot, plain_label()
        delete = partial(object_actions.delete_selected, dock.workspace)
        super().__init__(
            dock,
            "Select by range",
            self.column.native,
            plot,
            row(QLabel("From"), self.low.native, QLabel("to"), self.high.native),
            self.count,
            row(
                menu_button("Classify", "Give the selected objects a class.", self._offer_classes),
                dock.button("Delete", "Delete the selected objects.", delete),
            ),
        )
        self.column.changed.connect(dock.guarded(partial(self._draw, is_new=True)))
        self.region.sigRegionChanged.connect(dock.guarded(self._on_region))
        for box in self.low, self.high:
            box.changed.connect(dock.guarded(self._on_boxes))
        for signal in dock.workspace.events.edited, dock.workspace.events.source_changed:
            dock.listen(signal, self._measure)
        dock.listen(dock.workspace.selection.changed, self._show_count)

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._measure()

    def _measure(self) -> None:
        if self.isHidden():
            return
        if (work := self._dock.workspace.annotation) is None:
            self.hide()
            return
        source, contents = work.editor.source, work.editor.contents
        if (state := (what_is_measured(source), contents)) != self._measured:
            known = dict(self._known) if state[0] == self._measured[0] else {}
            self.setEnabled(False)  # the rows name objects that may be gone
            rows = partial(rows_of, source, contents, known, in_full=True)
            self._dock.run("ranges", rows, partial(self._take, state, known), "Measuring")
        else:
            self.setEnabled(True)

    def _take(self, state: tuple[Any, ...], known: dict[Any, list[Row]], rows: list[Row]) -> None:
        self._measured, self._known, self._rows, before = state, known, rows, self.column.value
        titles = [title for title in (rows[0].cells if rows else ()) if title != "name"]
        self.column.offer(
            dict(zip(titles, titles, strict=True)),
            before if before in titles else [*titles, None, None][1],
        )
        self.setEnabled(True)
        owner, self._owner = self._owner, self._dock.workspace.selection.owner
        self._draw(is_new=(self.column.value, self._owner) != (before, owner))

    def _draw(self, *, is_new: bool) -> None:
        """Show the column's histogram. A new one's range takes in all, but selects nothing."""
        cells = (one.cells.get(self.column.value) for one in self._rows)
        self._values = np.array([one if isinstance(one, Real) else np.nan for one in cells], float)
        values = self._values[np.isfinite(self._values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 100 or 1  # all are alike
        counts, edges = np.histogram(values, _N_BINS, (low - margin, high + margin))
        if is_new and self._is_selecting:
            self._is_selecting = False
            self._dock.workspace.selection.select([])
        self._bars.setOpts(x0=edges[:-1], x1=edges[1:], height=counts)
        self.plot.setRange(xRange=edges[[0, -1]], yRange=(0, counts.max() or 1), padding=0.04)
        decimals = int(np.clip(3 - np.log10(edges[-1] - edges[0]), 0, 40))
        for box, edge, rounded in (self.low, edges[0], np.floor), (self.high, edges[-1], np.ceil):
            if is_new:
                with box.changed.blocked():
                    box.native.setDecimals(decimals)
                    box.native.setSingleStep(10.0 ** (1 - decimals))
                set_quietly(box, rounded(edge * 10**decimals) / 10**decimals)
        self._show_region()
        self._show_count()

    def _show_region(self) -> None:
        self.region.blockSignals(True)
        self.region.setRegion((self.low.value, self.high.value))
        self.region.blockSignals(False)

    def _on_region(self) -> None:
        for box, value in zip((self.low, self.high), self.region.getRegion(), strict=True):
            set_quietly(box, value)
        self._select()

    def _on_boxes(self) -> None:
        self._show_region()
        self._select()

    def _select(self) -> None:
        self._is_selecting = True
        inside = np.flatnonzero(
            (self._values >= self.low.value) & (self._values <= self.high.value)
        )
        self._dock.workspace.selection.select(self._rows[index].kept for index in inside.tolist())

    def _show_count(self) -> None:
        n_selected = len(self._dock.workspace.selection.keys)
        hint = "" if n_selected else " Drag an end of the range."
        self.count.setText(f"{n_selected:,} of {len(self._rows):,} objects are selected.{hint}")

    def _offer_classes(self, menu: QMenu) -> None:
        dock = self._dock
        for number, name in enumerate(["No class", *(one.name for one in dock.work.classes)]):
            menu.addAction(literal(name), dock.guarded(partial(self._classify, number)))
        menu.addAction("New class...", dock.guarded(self._add_class))

    def _classify(self, number: int) -> None:
        """Unlike the dock's list, this leaves the class of new objects as it is."""
        workspace, editor = self._dock.workspace, self._dock.editor
        chosen, key = object_actions.selected(workspace), editor.class_key
        workspace.work.set_class(number or None, *chosen)
        editor.class_key = key
        editor.events.settings_changed.emit()

    def _add_class(self) -> None:
        editor, key = self._dock.editor, self._dock.editor.class_key
        object_actions.selected(self._dock.workspace)
        name, is_given = QInputDialog.getText(self, "New class", "Name")
        if is_given:
            self._dock.work.add_class(name)
            editor.class_key = key
            self._classify(len(self._dock.work.classes))


def _number_box(tooltip: str) -> FloatSpinBox:
    box = FloatSpinBox(min=-1e30, max=1e30, tooltip=tooltip)
    box.native.setKeyboardTracking(False)
    box.native.setFixedWidth(115)
    return box
