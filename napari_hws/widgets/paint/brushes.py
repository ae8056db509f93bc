"""The buttons and keys that choose what the next stroke paints."""

from magicgui.widgets import CheckBox, Slider, SpinBox
from qtpy.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.core.markers import FIRST_OBJECT, LAST_OBJECT
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import lay_out, row, set_quietly
from napari_hws.widgets.controls.shortcuts import clear_strokes, paint_another
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group, Tool


class Brushes(QWidget):
    """The brushes, their size and the object's number. napari's controls change these too."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._workspace, self._state = dock.workspace, dock.workspace.tools
        self._tools = ToolButtons(dock, tools_of(Group.BRUSHES))
        for made in self._tools.buttons.values():
            made.setMinimumHeight(28)
        self.each = CheckBox(
            text="New object each click",
            tooltip="Click one object after another, with no key between. Background strokes "
            "still correct them.",
        )
        self.each.changed.connect(dock.guarded(self._number_each))
        another = dock.button(
            "Another",
            "Paint a further object, in a new colour, beside those you have (N).",
            lambda: paint_another(dock.workspace),
        )
        self.keep = dock.button(
            "Keep (C)",
            "Keep what is painted, and start the next object. No later setting changes a kept one.",
            lambda: dock.work.keep(),
        )
        self.keep.setStyleSheet("font-weight: bold;")
        self.clear = dock.button(
            "Clear",
            "Remove all strokes from this image or time point (Shift+C). Ctrl+Z brings them back.",
            lambda: clear_strokes(dock.workspace),
        )
        self.number = SpinBox(
            value=FIRST_OBJECT,
            min=FIRST_OBJECT,
            max=LAST_OBJECT,
            tooltip="The number of the object being painted. It keeps that number in the result.",
        )
        self.number.changed.connect(dock.guarded(self._on_number))
        self.size_slider = Slider(
            min=1, max=100, readout=False, tooltip="The brush's width in pixels: [ and ]."
        )
        self.size_slider.changed.connect(dock.guarded(self._resize))
        self.size_slider.native.setToolTip(self.size_slider.tooltip)
        self.number.native.setButtonSymbols(self.number.native.ButtonSymbols.NoButtons)
        self.number.native.setStyleSheet("min-width: 40px; max-width: 48px; padding: 1px 2px;")

        sign = QLabel("#")
        sign.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        lay_out(
            QVBoxLayout(self),
            row(*self._tools.buttons.values()),
            row(QLabel("Size"), self.size_slider.native, self.each.native),
            row(self.keep, another, self.clear, sign, self.number.native),
        )
        dock.keep_current(self._refresh, self._state.changed)

    def _on_number(self) -> None:
        self._state.pick(Tool.OBJECT, self.number.value)

    def _number_each(self) -> None:
        if self.each.value != self._state.numbers_each_stroke:
            self._state.number_each_stroke(self.each.value)

    def _resize(self) -> None:
        if self._state.layer is not None:
            self._state.layer.brush_size = self.size_slider.value

    def _refresh(self) -> None:
        self.setEnabled(self._workspace.annotation is not None)
        set_quietly(self.each, self._state.numbers_each_stroke)
        set_quietly(self.number, self._state.object_number)
        if (layer := self._state.layer) is not None:
            self.size_slider.max = max(self.size_slider.max, layer.brush_size)
            set_quietly(self.size_slider, max(1, layer.brush_size))
