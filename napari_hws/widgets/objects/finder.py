"""The button that finds all objects, and the controls that adjust what it found."""

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider

from napari_hws.annotation.labelling import grow_around
from napari_hws.segmentation.detection import Selection
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import (
    Choice,
    Folded,
    auto_box,
    form,
    none_if_negative,
    row,
    set_quietly,
)
from napari_hws.widgets.controls.hierarchy_controls import diameter_box

_STEPS = 20


class Finder:
    """The controls are those of the present set. Right after a search, they repeat it."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self.button = dock.button(
            "Find all objects",
            "Keep every cell, nucleus or particle that a built-in network sees.",
            self._find,
        )
        self.button.setStyleSheet("font-weight: bold;")
        self.splitting = QSlider(Qt.Orientation.Horizontal)
        self.splitting.setMaximum(_STEPS)
        self.splitting.setPageStep(2)
        self.splitting.setToolTip("Left takes touching objects for one, and right for several.")
        self._splitting_row = row(QLabel("Fewer"), self.splitting, QLabel("More"))
        self.around = Choice(
            "Around", "Grow one object around each of another set, under its number."
        )
        tip = "Grow this far, whatever the image shows. Go to 0 to follow the image's contours."
        self.distance = auto_box("Distance", tip, min=0, step=1, decimals=2)
        self.distance.native.setSpecialValueText("To the contours")
        self.diameter = diameter_box(dock)
        tip = "Objects of fewer pixels are left out. Go below 0 to leave out only specks."
        self.min_size = auto_box("Min. size", tip, value=-1, min=-1, step=10)
        self.no_border = CheckBox(text="Leave out those at the border")
        self._form = form(self.around, self.distance, self.diameter, self.min_size, self.no_border)
        self.controls = Folded(
            "Adjust the search",
            "Each set has its own. Right after a search, they change what was found.",
            self._splitting_row,
            self._form.native,
        )
        events = dock.workspace.events
        dock.keep_current(self._refresh, events.settings_changed, events.edited)
        self.controls.set_open(self._selection() != Selection())
        for signal in (self.splitting.valueChanged, self.min_size.changed, self.no_border.changed):
            signal.connect(dock.guarded(self._adjust))
        for signal in self.around.changed, self.distance.changed:
            signal.connect(dock.guarded(self._adjust_growth))

    def _selection(self) -> Selection:
        size = none_if_negative(self.min_size.value)
        least = None if size is None else int(size)
        return Selection(self.splitting.value() / _STEPS, least, not self.no_border.value)

    def _refresh(self) -> None:
        if (work := self._dock.workspace.annotation) is None:
            return
        recipe, contents = work.editor.recipe, work.editor.contents
        options, others = (
            recipe.selection,
            [one for one in contents.sets if one != contents.set_name],
        )
        self.splitting.blockSignals(True)
        self.splitting.setValue(round(options.splitting * _STEPS))
        self.splitting.blockSignals(False)
        set_quietly(self.min_size, -1 if options.min_size is None else options.min_size)
        set_quietly(self.no_border, not options.keep_border)
        set_quietly(self.distance, recipe.distance or 0)
        self.distance.native.setSuffix(f" {work.editor.source.unit or 'px'}")
        self.around.offer({"": "Nothing", **{one: one for one in others}}, recipe.around or "")
        self.around.visible, self.distance.visible = bool(others), recipe.around is not None
        self._splitting_row.setVisible(recipe.around is None)
        self.button.setText("Grow all objects" if recipe.around else "Find all objects")

    def _adjust(self) -> None:
        selection = self._dock.workspace.first_selection = self._selection()
        if selection != self._dock.editor.recipe.selection:
            self._dock.editor.remember(selection=selection)
            self._repeat()

    def _adjust_growth(self) -> None:
        editor, wanted = self._dock.editor, (self.around.value or None, self.distance.value or None)
        if wanted != (editor.recipe.around, editor.recipe.distance):
            try:
                grow_around(editor, *wanted)
            finally:
                self._refresh()
            self._repeat()

    def _repeat(self) -> None:
        if self._dock.work.search.is_last_edit or self._dock.editor.jobs.is_running("search"):
            self._find()

    def _find(self) -> None:
        self._dock.work.search.run(self._dock.workspace.learning.recipe)
        self._dock.workspace.selection.restart_review()
