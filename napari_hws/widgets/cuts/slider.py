"""The slider through all horizontal cuts, with boxes for an exact count or level."""

import math

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QLabel, QLineEdit, QSizePolicy, QSlider, QSpinBox, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut, level_for_at_least
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label, row

STEPS = 1000
#: One press of a key changes the number of regions by about this factor.
KEY_STEP = 1.15


class CutSlider(QWidget):
    """Each decade of the number of regions takes the same length of the slider."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._workspace = dock.workspace
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, STEPS)
        self.slider.setSingleStep(10)
        self.slider.setPageStep(50)
        self.slider.setToolTip("Left is coarser and right is finer. The keys , and . step too.")
        self.regions = QSpinBox()
        self.regions.setRange(1, 2**31 - 1)
        self.regions.setKeyboardTracking(False)
        self.regions.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.regions.setToolTip("Type a number, for the finest cut with at most so many regions.")
        self.level = QLineEdit()
        self.level.setToolTip("Type a level, to remove every contour that is no stronger.")
        self.count = plain_label()

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.setSpacing(4)
        labels = QLabel("Regions"), QLabel("Level")
        boxes = row(labels[0], self.regions, labels[1], self.level)
        for label, box in zip(labels, (self.regions, self.level), strict=True):
            label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.setStyleSheet("min-width: 50px; padding-left: 2px; padding-right: 2px;")
        for widget in (self.count, self.slider, boxes):
            layout.addWidget(widget)

        self.slider.valueChanged.connect(dock.guarded(self._slide))
        self.regions.valueChanged.connect(dock.guarded(self._take_count))
        self.level.editingFinished.connect(dock.guarded(self._take_level))
        dock.listen(self._workspace.events.cut_changed, self._refresh)
        dock.listen(self._workspace.events.hierarchy_ready, self._refresh)
        self._refresh()

    def coarser(self) -> None:
        if (cut := self._workspace.cut) is not None:
            self._workspace.work.cut_at(regions=max(1, int(cut.n_regions / KEY_STEP)))

    def finer(self) -> None:
        tree, cut = self._workspace.hierarchy, self._workspace.cut
        if tree is not None and cut is not None:
            level = level_for_at_least(tree, math.ceil(cut.n_regions * KEY_STEP))
            self._workspace.work.cut_at(regions=tree.count_at(level))

    def _regions_at(self, position: int) -> int:
        tree = self._workspace.hierarchy
        return 1 if tree is None else round(tree.n_leaves ** (position / STEPS))

    def _slide(self) -> None:
        self._workspace.work.cut_at(regions=self._regions_at(self.slider.value()))

    def _take_count(self) -> None:
        wanted = self.regions.value()
        self._workspace.work.cut_at(regions=wanted)
        self._refresh()
        cut = self._workspace.cut
        if cut is not None:
            self._workspace.status.say(_why_count_differs(wanted, cut))

    def _take_level(self) -> None:
        if not self.level.isModified():
            return
        text = self.level.text()
        try:
            level = float(text.replace(",", "."))
        except ValueError:
            level = math.nan
        if math.isfinite(level):
            self._workspace.work.cut_at(level=level)
        self._refresh()
        if not math.isfinite(level):
            raise InputError(f'The level must be a number, such as 0.5, not "{text}".')

    def _refresh(self) -> None:
        cut, tree = self._workspace.cut, self._workspace.hierarchy
        self.setEnabled(tree is not None)
        self.count.setText("No cut yet" if cut is None else cut.caption)
        if cut is None or tree is None:
            return
        with QSignalBlocker(self.regions), QSignalBlocker(self.slider):
            self.regions.setValue(cut.n_regions)
            # The handle stays where it is if that place stands for this cut.
            if cut.level != tree.level_for(self._regions_at(self.slider.value())):
                share = math.log(cut.n_regions) / math.log(max(tree.n_leaves, 2))
                self.slider.setValue(math.ceil(STEPS * share))
        self.level.setText("" if cut.level is None else str(np.float32(cut.level)))
        self.level.setCursorPosition(0)


def _why_count_differs(wanted: int, cut: Cut) -> str:
    """Why a cut has another number of regions than was asked for, if it has."""
    if wanted > cut.hierarchy.n_leaves:
        return f"The finest cut has {cut.n_regions:,} regions."
    if wanted < cut.n_regions:
        return f"The mask has {cut.n_regions:,} islands, and no cut joins two."
    if wanted > cut.n_regions:
        return f"No cut has exactly {wanted:,} regions: several merge at the same level."
    return ""
