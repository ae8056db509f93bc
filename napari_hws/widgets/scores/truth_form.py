"""The controls that choose the ground truth."""

from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtWidgets import (
    QFileDialog,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_hws.core.errors import InputError
from napari_hws.io.datasets import UNDECIDED
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import button, labelled, row
from napari_hws.widgets.controls.status_line import plain_label
from napari_hws.widgets.controls.truths import ignore_box, labels_in
from napari_hws.widgets.scores.outlines import TruthOutlines
from napari_hws.widgets.viewer import mat_files

NO_TRUTH = (
    "Scores needs a ground truth: a Labels layer with the true regions of the image. Open one, "
    "draw one in a new Labels layer, or try the sample."
)
NOT_TICKED = "Tick the layers that hold the true regions of this image."

_MAX_ROWS = 6
_TICK_WIDTH = 28


class TickList(QListWidget):
    """Names to tick, in as many columns as fit. It is as tall as they need."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_names(self, names: list[str], ticks: list[bool]) -> None:
        """Items are reused, since this may run inside one's own signal."""
        with QSignalBlocker(self):
            while self.count() > len(names):
                self.takeItem(self.count() - 1)
            for index, (name, tick) in enumerate(zip(names, ticks, strict=True)):
                item = self.item(index) or QListWidgetItem(self)
                item.setText(name)
                item.setCheckState(Qt.CheckState.Checked if tick else Qt.CheckState.Unchecked)
        self._fit()

    def ticks(self) -> list[bool]:
        return [item.checkState() == Qt.CheckState.Checked for item in self._items()]

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def _items(self) -> list[QListWidgetItem]:
        return list(map(self.item, range(self.count())))

    def _fit(self) -> None:
        metrics, items = self.fontMetrics(), self._items()
        room = max(self.width() - 2 * self.frameWidth() - 18, 1)  # Qt keeps a scroll bar's width
        widest = max((metrics.horizontalAdvance(item.text()) for item in items), default=0)
        columns = max(room // (widest + _TICK_WIDTH), 1)
        size = QSize(room // columns, metrics.height() + 2)
        with QSignalBlocker(self):
            for item in items:
                item.setSizeHint(size)
        rows = min(-(-len(items) // columns), _MAX_ROWS + 0.5)  # half a row shows there are more
        self.setFixedHeight(round(rows * size.height()) + 2 * self.frameWidth() + 4)


class TruthForm(QWidget):
    """`hint` says what is needed, or why the layers cannot serve. It is empty if all is well."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._truth = dock, dock.workspace.truth
        self._typo = ""
        self.list = TickList()
        self.list.setToolTip("Tick one layer, or one for each annotator to average over them.")
        self.ignore = ignore_box()
        self._no_label = self.ignore.placeholderText()
        self.outlines = TruthOutlines(dock)
        self.hint = plain_label()
        self.open = button(
            "Open a ground truth...",
            "A label image, or a .mat file of BSDS with a layer for each annotator.",
            dock.guarded(self._ask_for_file),
        )
        self.sample = button(
            "Try the sample with a ground truth",
            "Drawn pebbles, whose true regions are known.",
            dock.guarded(partial(dock.open_layers, mat_files.pebbles_with_truth)),
        )
        self._fields = labelled(Truth=self.list, Ignore=row(self.ignore, self.outlines))
        self._list_label: Any = self._fields.findChild(QLabel)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._fields, self.hint, self.open, self.sample):
            layout.addWidget(widget)

        self.list.itemChanged.connect(dock.guarded(self._on_tick))
        self.ignore.editingFinished.connect(dock.guarded(self._on_ignore))
        for signal in (self._truth.changed, self._truth.layers_changed):
            dock.listen(signal, self._refresh)
        dock.listen(dock.workspace.events.source_changed, self._on_source)
        self._on_source()

    def open_file(self, path: str) -> None:
        is_mat = path.lower().endswith(".mat")
        self._dock.open_layers(
            partial(mat_files.read_layers if is_mat else mat_files.label_file, path)
        )

    def _on_tick(self) -> None:
        pairs = zip(self._truth.offered, self.list.ticks(), strict=True)
        self._truth.tick([layer for layer, is_ticked in pairs if is_ticked])

    def _on_ignore(self) -> None:
        if self.ignore.isModified():
            self.ignore.setModified(False)
            try:
                labels, self._typo = labels_in(self.ignore.text()), ""
            except InputError as error:
                labels, self._typo = [], str(error)
            self._truth.ignore(labels)

    def _on_source(self) -> None:
        work, self._typo = self._dock.workspace.annotation, ""
        self.ignore.setText(", ".join(map(str, work.ignore if work else ())))
        self._refresh()

    def _refresh(self) -> None:
        truth, offered = self._truth, self._truth.offered
        names = [layer.name for layer in offered]
        self.list.show_names(_numbers(names) or names, [one in truth.layers for one in offered])
        self._list_label.setText("Annotators" if _numbers(names) else "Truth")
        grabcut = f"Auto: {UNDECIDED}"
        self.ignore.setPlaceholderText(grabcut if truth.is_grabcut else self._no_label)
        self._fields.setVisible(bool(offered))
        self.open.setVisible(not truth.layers and self._dock.workspace.annotation is not None)
        self.sample.setVisible(not truth.layers)
        needed = "" if truth.layers else NOT_TICKED if offered else NO_TRUTH
        self.hint.setText(self._typo or truth.problem or needed)
        self.hint.setVisible(bool(self.hint.text()))

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a ground truth")
        if path:
            self.open_file(path)


def _numbers(names: list[str]) -> list[str]:
    """The annotators' numbers, if they are all of one file. Those fit in a row."""
    parts = [name.rpartition(" annotator ") for name in names]
    is_one_file = len({stem for stem, _, _ in parts}) == 1 and all(word for _, word, _ in parts)
    return [number for _, _, number in parts] if is_one_file else []
