"""Pont-Tuset and Marques's figure: the truth, the merging sequence and the optimal cut."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from qtpy.QtWidgets import QComboBox, QLineEdit

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.words import plural
from napari_hws.evaluation.optimal import optimal_cuts
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.figures.dialog import FigureDialog
from napari_hws.widgets.figures.drawing import steps_between
from napari_hws.widgets.figures.page import FigurePanel, FigureStyle
from napari_hws.widgets.figures.plane import Plane
from napari_hws.widgets.scores.assessment import Assessment

_MAX_ROWS = 6
_GREYS = np.array([0, 255], np.uint8)


class CutFigureDialog(FigureDialog):
    """The figure sets one hierarchy against one annotator, in a row for each number of regions."""

    file_name = "cuts"

    def __init__(self, dock: Dock, assessments: Sequence[Assessment]) -> None:
        title = "Truth, merging sequence and optimal cut"
        super().__init__(dock, title, FigureStyle("image", columns=3))
        self._trees, self._truth = [one.tree for one in assessments], assessments[0].truth
        self.hierarchy, self.annotator = QComboBox(), QComboBox()
        self.hierarchy.addItems([one.title for one in assessments])
        if dock.workspace.hierarchy in self._trees:
            self.hierarchy.setCurrentIndex(self._trees.index(dock.workspace.hierarchy))
        self.annotator.addItems([layer.name for layer in dock.workspace.truth.layers])
        count = self._truth.counts[0]
        self.regions = QLineEdit(f"{count}, {2 * count}")
        self.regions.setToolTip("A row for each of these numbers. Put commas between them.")
        rows = {"Hierarchy": self.hierarchy, "Truth": self.annotator, "Regions": self.regions}
        for index, row in enumerate(rows.items()):
            self.fields.insertRow(index, *row)
        for choice in (self.hierarchy, self.annotator):
            choice.currentIndexChanged.connect(self.preview_soon)
        self.regions.textChanged.connect(self.preview_soon)

    def panels(self, _plane: Plane) -> Iterator[FigurePanel]:
        tree = self._trees[self.hierarchy.currentIndex()]
        if self._workspace.truth.ready is not self._truth:
            raise InputError("The truth has changed. Close this, and export again.")
        words = re.findall(r"[^\s,;]+", self.regions.text())
        counts = [int(word) if word.isdecimal() else 0 for word in words]
        if not 0 < len(counts) <= _MAX_ROWS or min(counts) < 1 or max(counts) > tree.n_leaves:
            raise InputError(
                f"Give up to {_MAX_ROWS} numbers of regions, each from 1 to {tree.n_leaves:,}."
            )
        return _panels(tree, self._truth.regions[self.annotator.currentIndex()], counts)


def _panels(tree: Hierarchy, truth: np.ndarray, counts: list[int]) -> Iterator[FigurePanel]:
    """Three panels for each count. In `truth`, 0 marks the pixels that count nowhere."""
    cuts = optimal_cuts(tree, truth, "hamming", max(counts), ignore=0)
    for count in counts:
        yield _panel("Truth", truth)
        yield _panel("Merging sequence", cuts.merging_cut(count), cuts.merging[count - 1])
        yield _panel("Optimal cut", cuts.cut(count), cuts.scores[count - 1])


def _panel(title: str, labels: np.ndarray, hamming: float | None = None) -> FigurePanel:
    error = "" if hamming is None else f", error {max(1 - hamming, 0):.3f}"
    details = plural(int(labels.max()), "region") + error
    return FigurePanel(f"{title}\n{details}", (steps_between(labels), _GREYS))
