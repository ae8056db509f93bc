"""The choice of ground truth, which it keeps ready to score against."""

from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QFileDialog,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_hws.annotation.raster import Raster
from napari_hws.core.errors import InputError
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.pipeline import Picture
from napari_hws.pipeline.view import View
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import button, labelled
from napari_hws.widgets.controls.status_line import plain_label
from napari_hws.widgets.controls.truths import ignore_box, labels_in, likely_truths
from napari_hws.widgets.viewer import mat_files
from napari_hws.widgets.viewer.label_events import LayerEdits
from napari_hws.widgets.viewer.links import Links

NO_TRUTH = (
    "Scores needs a ground truth: a Labels layer with the true regions of the image. Open one, "
    "draw one in a new Labels layer, or try the sample."
)
NOT_TICKED = "Tick the layers that hold the true regions of this image."

_MAX_ROWS = 2


class TruthForm(QWidget):
    """`ready` is None while there is no ground truth, or while it is being read."""

    changed = Signal()  # `layers` or `ready`

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.layers: list[Labels] = []
        self.ready: GroundTruth | None = None
        self._offered: list[Labels] = []
        self._edits = Links()
        self._seen: WeakSet[Layer] = WeakSet(self._workspace.user_layers(Labels))

        self.list = QListWidget()
        self.list.setToolTip("Tick one layer, or one for each annotator to average over them.")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.ignore = ignore_box()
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
        self._fields = labelled(Truth=self.list, Ignore=self.ignore)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._fields, self.hint, self.open, self.sample):
            layout.addWidget(widget)

        self.list.itemChanged.connect(dock.guarded(self._on_tick))
        self.ignore.editingFinished.connect(dock.guarded(self._on_ignore))
        dock.listen(self._workspace.layers_changed, self._refresh)
        dock.listen(self._workspace.events.source_changed, partial(self._refresh, anew=True))
        dock.listen(self._workspace.events.picture_ready, self.prepare)
        dock.listen(self._workspace.events.hierarchy_ready, self.resume)
        self._refresh(anew=True)

    def tick(self, layers: list[Labels]) -> None:
        """Make these layers the ground truth of the chosen image."""
        self._dock.work.truths = tuple(map(self._workspace.raster_of, layers))
        self._refresh()

    def open_file(self, path: str) -> None:
        is_mat = path.lower().endswith(".mat")
        self._dock.open_layers(
            partial(mat_files.read_layers if is_mat else mat_files.label_file, path)
        )

    def prepare(self) -> None:
        """Drop the ground truth, and read it again."""
        self._take(None)
        self._review()

    def resume(self) -> None:
        """Read the ground truth if a cancel stopped that."""
        if self.ready is None and not self._dock.is_running("truth"):
            self._review()

    def _review(self, _box: Any = None) -> None:
        """Read the layers. napari reports edits that change nothing, and these cost no more."""
        picture = self._workspace.picture
        self._dock.cancel("truth")
        if self.layers and picture is not None:
            truths, view = list(map(self._workspace.raster_of, self.layers)), self._dock.work.view
            work = partial(_read, view, picture, truths, self.ignore.text(), self.ready)
            self._dock.run("truth", work, self._take_if_new, "Reading the ground truth")

    def _take_if_new(self, outcome: GroundTruth | str) -> None:
        if outcome is not self.ready:
            self._take(outcome)

    def release(self) -> None:
        self._edits.clear()

    def _take(self, outcome: GroundTruth | str | None) -> None:
        """A text says why the layers cannot serve. It stays in sight, unlike the status line."""
        self.ready = outcome if isinstance(outcome, GroundTruth) else None
        needed = "" if self.layers else NOT_TICKED if self._offered else NO_TRUTH
        self.hint.setText(outcome if isinstance(outcome, str) else needed)
        self.hint.setVisible(bool(self.hint.text()))
        self.changed.emit()

    def _on_tick(self) -> None:
        states = (self.list.item(row).checkState() for row in range(self.list.count()))
        pairs = zip(self._offered, states, strict=True)
        self.tick([layer for layer, state in pairs if state == Qt.CheckState.Checked])

    def _on_ignore(self) -> None:
        if self.ignore.isModified():
            self.ignore.setModified(False)
            self.prepare()
            self._dock.work.ignore = tuple(labels_in(self.ignore.text()))

    def _chosen(self) -> list[Labels]:
        """What the user ticked for this image, unless a ground-truth file was opened since."""
        work, likely = self._workspace.annotation, likely_truths(self._workspace)
        if work is None:
            return []
        chosen = list(map(self._workspace.layer_of, work.truths or ()))
        is_new = work.truths is None or not any(one in self._seen for one in likely)
        if likely and is_new and not any(one in chosen for one in likely):
            work.truths, chosen = tuple(map(self._workspace.raster_of, likely)), likely
        return [layer for layer in self._offered if layer in chosen]

    def _refresh(self, *, anew: bool = False) -> None:
        had_none = not self._offered
        self._offered = self._workspace.user_layers(Labels) if self._workspace.annotation else []
        before, self.layers = self.layers, self._chosen()
        self._seen = WeakSet(self._offered)
        self._fill_list()
        self._fields.setVisible(bool(self._offered))
        self.open.setVisible(not self.layers and self._workspace.annotation is not None)
        self.sample.setVisible(not self.layers)
        if anew or before != self.layers or had_none != (not self._offered):
            self.release()
            for layer in self.layers:
                LayerEdits(layer, self._dock.viewer.dims, self._edits, self._review)
            if anew and self._workspace.annotation is not None:
                self.ignore.setText(", ".join(map(str, self._dock.work.ignore)))
            self.prepare()

    def _fill_list(self) -> None:
        """Items are reused, since this may run inside one's own signal."""
        self.list.blockSignals(True)
        while self.list.count() > len(self._offered):
            self.list.takeItem(self.list.count() - 1)
        for row, layer in enumerate(self._offered):
            item = self.list.item(row) or QListWidgetItem(self.list)
            item.setText(layer.name)
            is_ticked = layer in self.layers
            item.setCheckState(Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
        self.list.blockSignals(False)
        rows = min(len(self._offered), _MAX_ROWS + 0.5)  # half a row shows that there are more
        self.list.setFixedHeight(round(rows * self.fontMetrics().height()) + 8)

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a ground truth")
        if path:
            self.open_file(path)


def _read(
    view: View, picture: Picture, rasters: list[Raster], ignore: str, last: GroundTruth | None
) -> GroundTruth | str:
    try:
        # A copy, because the user may paint on the layer meanwhile.
        truths = [raster.read(view)[..., 0].copy() for raster in rasters]
        new = GroundTruth(truths, picture.shape, labels_in(ignore) or None, picture.mask)
    except InputError as error:
        return str(error)
    if last is None:
        return new
    is_same = all(map(np.array_equal, new.regions + new.values, last.regions + last.values))
    return last if is_same else new
