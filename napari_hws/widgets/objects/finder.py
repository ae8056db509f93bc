"""The button that finds all objects, and the controls that adjust what it found."""

from dataclasses import replace

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider

from napari_hws.segmentation.detection import Selection
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Folded, auto_box, form, none_if_negative, row
from napari_hws.widgets.controls.hierarchy_controls import diameter_box

_STEPS = 20


class Finder:
    """Right after a search, changing one of the controls repeats that search."""

    def __init__(self, dock: Dock) -> None:
        self._dock, options = dock, dock.workspace.find_options
        self.button = dock.button(
            "Find all objects",
            "Keep every cell, nucleus or particle that a built-in network sees.",
            self._find,
        )
        self.button.setStyleSheet("font-weight: bold;")
        self.splitting = QSlider(Qt.Orientation.Horizontal)
        self.splitting.setMaximum(_STEPS)
        self.splitting.setValue(round(options.splitting * _STEPS))
        self.splitting.setPageStep(2)
        self.splitting.setToolTip("Left takes touching objects for one, and right for several.")
        self.diameter = diameter_box(dock)
        tip = "Objects of fewer pixels are left out. Go below 0 to leave out only specks."
        least = -1 if options.min_size is None else options.min_size
        self.min_size = auto_box("Min. size", tip, value=least, min=-1, step=10)
        self.no_border = CheckBox(
            value=not options.keep_border, text="Leave out those at the border"
        )
        self._form = form(self.diameter, self.min_size, self.no_border)
        self.controls = Folded(
            "Adjust the search",
            "Right after a search, the slider and the two filters change what was found.",
            row(QLabel("Fewer"), self.splitting, QLabel("More")),
            self._form.native,
        )
        self.controls.set_open(options != Selection())
        for signal in (self.splitting.valueChanged, self.min_size.changed, self.no_border.changed):
            signal.connect(dock.guarded(self._adjust))

    def _adjust(self) -> None:
        size = none_if_negative(self.min_size.value)
        self._dock.workspace.find_options = Selection(
            self.splitting.value() / _STEPS,
            None if size is None else int(size),
            not self.no_border.value,
        )
        if self._dock.work.search.is_last_edit or self._dock.editor.jobs.is_running("search"):
            self._find()

    def _find(self) -> None:
        work, workspace = self._dock.work, self._dock.workspace
        settings = replace(work.settings, model=workspace.learning.model)  # strokes may wait for it
        work.search.run(workspace.find_options, settings)
        workspace.selection.restart_review()
