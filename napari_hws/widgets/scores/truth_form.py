"""The controls that choose the truth."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QFileDialog, QLabel

from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column, labelled, plain_label, row
from napari_hws.widgets.controls.tick_list import TickList
from napari_hws.widgets.controls.truths import IgnoreBox
from napari_hws.widgets.figures.truth_outlines import TruthOutlines
from napari_hws.widgets.scene import mat_files

NO_TRUTH = (
    "Scores needs a truth: a Labels layer with the true regions of the image. Open one, "
    "draw one in a new Labels layer, or try the sample."
)
NOT_TICKED = "Tick the layers that hold the true regions of this image."


class TruthForm:
    """`hint` says what is needed, or why the layers cannot serve. It is empty if all is well."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._truth = dock, dock.workspace.truth
        self.list = TickList()
        self.list.setToolTip("Tick one layer, or one for each annotator to average over them.")
        self.outlines = TruthOutlines(dock)
        self.hint = plain_label()
        self.open = button(
            "Open a truth...",
            "A label image, or a .mat file of BSDS with a layer for each annotator.",
            dock.guarded(self._ask_for_file),
        )
        self.sample = button(
            "Try the sample with a truth",
            "Drawn pebbles, whose true regions are known.",
            dock.guarded(partial(dock.open_layers, mat_files.pebbles_with_truth)),
        )
        self._fields = labelled(Truth=self.list, Ignore=row(IgnoreBox(dock), self.outlines))
        self._list_label: Any = self._fields.findChild(QLabel)
        self.native = column(self._fields, self.hint, self.open, self.sample)

        self.list.itemChanged.connect(dock.guarded(self._on_tick))
        for signal in (self._truth.changed, self._truth.layers_changed):
            dock.listen(signal, self._refresh)
        self._refresh()

    def _on_tick(self) -> None:
        pairs = zip(self._truth.offered, self.list.ticks(), strict=True)
        self._truth.tick([layer for layer, is_ticked in pairs if is_ticked])

    def _refresh(self) -> None:
        truth, offered = self._truth, self._truth.offered
        names = [layer.name for layer in offered]
        numbers = _annotator_numbers(names)
        self.list.show_names(numbers or names, [one in truth.layers for one in offered])
        self._list_label.setText("Annotators" if numbers else "Truth")
        self._fields.setVisible(bool(offered))
        self.open.setVisible(not truth.layers and self._dock.workspace.annotation is not None)
        self.sample.setVisible(not truth.layers)
        needed = "" if truth.layers else NOT_TICKED if offered else NO_TRUTH
        self.hint.setText(truth.problem or needed)
        self.hint.setVisible(bool(self.hint.text()))

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self._dock, "Open a truth")
        if path:
            read = mat_files.read_layers if path.lower().endswith(".mat") else mat_files.label_file
            self._dock.open_layers(partial(read, path))


def _annotator_numbers(names: list[str]) -> list[str]:
    """If all layers are annotators of one file, their numbers, which fit in one row."""
    parts = [name.rpartition(" annotator ") for name in names]
    is_one_file = len({stem for stem, _, _ in parts}) == 1 and all(word for _, word, _ in parts)
    return [number for _, _, number in parts] if is_one_file else []
