"""The button that finds all objects, and the controls that adjust what it found."""

from dataclasses import asdict

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider, QWidget

from napari_hws.segmentation.detection import Selection
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import auto_box, column, form, none_if_negative, row

_STEPS = 20


class Finder:
    """The controls show right after a search. Changing one of them repeats that search."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self.button = dock.button(
            "Find all objects",
            "Keep every cell, nucleus or particle that a built-in network sees. If it has their "
            "size wrong, set Diameter under Settings.",
            self._find,
        )
        self.splitting = QSlider(Qt.Orientation.Horizontal)
        self.splitting.setMaximum(_STEPS)
        self.splitting.setValue(_STEPS // 2)
        self.splitting.setPageStep(2)
        self.splitting.setToolTip("Left merges objects that touch, and right splits them.")
        tip = "Objects of fewer pixels are left out. Go below 0 to leave out only specks."
        self.min_size = auto_box("Min. size", tip, value=-1, min=-1, step=10)
        self.no_border = CheckBox(text="Leave out those at the border")
        self._form = form(self.min_size, self.no_border)
        slider = row(QLabel("Merge"), self.splitting, QLabel("Split"))
        self.controls: QWidget = column(slider, self._form.native)
        for signal in (self.splitting.valueChanged, self.min_size.changed, self.no_border.changed):
            signal.connect(dock.guarded(self._adjust))
        events = dock.workspace.events
        dock.keep_current(self._refresh, events.edited, events.source_changed)

    @property
    def selection(self) -> Selection:
        """Which objects the controls ask for."""
        size = none_if_negative(self.min_size.value)
        min_size = None if size is None else int(size)
        return Selection(self.splitting.value() / _STEPS, min_size, not self.no_border.value)

    def _adjust(self) -> None:
        if self._dock.work.search.is_last_edit or self._dock.editor.jobs.is_running("search"):
            self._find()
        self._refresh()

    def _find(self) -> None:
        self._dock.work.detect(**asdict(self.selection))

    def _refresh(self) -> None:
        work = self._dock.workspace.annotation
        # A filter stays in sight while it is set, since it also applies to the next search.
        is_strict = self.min_size.value >= 0 or self.no_border.value
        self.controls.setVisible(work is not None and (work.search.is_last_edit or is_strict))
