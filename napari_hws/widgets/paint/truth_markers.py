"""Markers made from a truth, as in the evaluation of Perret et al."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QLabel, QLineEdit

from napari_hws.core.boxes import bounding_box
from napari_hws.core.errors import InputError
from napari_hws.evaluation.markers import MARKER_PAIRS, truth_markers
from napari_hws.image.view import View
from napari_hws.io.datasets import UNDECIDED
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, labelled
from napari_hws.widgets.controls.truths import IgnoreBox, labels_in
from napari_hws.widgets.workspace.truth import has_grabcut_labels


class TruthMarkers:
    """A section that is enabled while the image has a Labels layer to take markers from."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        self.truth = Choice("Truth", "The truth that holds the true object.")
        self.object = QLineEdit()
        self.object.setPlaceholderText("The highest label")
        self.object.setToolTip("The true object's label. Put commas between several.")
        self.ignore = IgnoreBox(dock)
        self.pair = Choice("Markers", "The background's marker, then the object's.")
        self.pair.offer({name: name for name in MARKER_PAIRS}, "Sk-Sk", MARKER_PAIRS.values())
        self.make = button(
            "Replace the strokes",
            "Put these markers in place of your strokes. Ctrl+Z brings the strokes back.",
            dock.guarded(self._make),
        )
        fields = labelled(
            Truth=self.truth.native,
            Object=self.object,
            Ignore=self.ignore,
            Markers=self.pair.native,
        )
        heading = QLabel("<b>Markers from a truth</b>")
        heading.setToolTip("The papers' automatic markers test a hierarchy without any painting.")
        heading.setContentsMargins(0, 10, 0, 0)
        self.section = column(heading, fields, self.make)
        dock.listen(self._workspace.truth.layers_changed, self._refresh)
        self._refresh()

    @property
    def _chosen(self) -> Any:
        offered = self._workspace.truth.offered
        return next((one for one in offered if str(one.unique_id) == self.truth.value), None)

    def _refresh(self) -> None:
        offered, ticked = self._workspace.truth.offered, self._workspace.truth.layers
        preferred = (str(one.unique_id) for one in (self._chosen, *ticked, *offered) if one)
        self.truth.offer({str(one.unique_id): one.name for one in offered}, next(preferred, ""))
        self.section.setEnabled(bool(offered))

    def _make(self) -> None:
        self.ignore.apply()  # on macOS a click on a button leaves the focus in the box
        layer = self._chosen
        if not self._workspace.truth.layers:
            self._workspace.truth.tick([layer])
        truth, view = self._workspace.truth.raster_of(layer), self._dock.editor.shown
        labels, ignored = labels_in(self.object.text()), list(self._workspace.editor.ignore)
        pair = self.pair.value
        self._dock.run(
            "truth markers",
            lambda: _markers_of(truth.read(view)[..., 0], labels, ignored, pair),
            partial(self._write, pair, view),
            "Making markers",
        )

    def _write(self, pair: str, view: View, markers: np.ndarray) -> None:
        editor = self._dock.editor
        differs = LazyLabels(view, editor.contents.strokes) != markers
        editor.end_drag()
        if box := bounding_box(differs):
            editor.drag(view, box, differs[box], markers[box])
            editor.end_drag()
        self._workspace.tools.pick(self._workspace.tools.brush)
        editor.status.say(f"Made the {pair} markers. Ctrl+Z takes them back.")


def _markers_of(truth: np.ndarray, labels: list[int], ignored: list[int], pair: str) -> np.ndarray:
    if not ignored and UNDECIDED not in labels and has_grabcut_labels(np.unique(truth)):
        ignored = [UNDECIDED]
    counted = ~np.isin(truth, ignored)
    inside = np.isin(truth, labels or truth.max(initial=truth.min(), where=counted))
    if not inside.any():
        raise InputError(f"The truth has no label {', '.join(map(str, labels))}.")
    return truth_markers(inside, pair, counted)
