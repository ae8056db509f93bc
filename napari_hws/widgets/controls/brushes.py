"""The buttons that choose what the next stroke paints."""

from magicgui.widgets import Slider, SpinBox
from qtpy.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.core.markers import FIRST_OBJECT, LAST_OBJECT
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import lay_out, row, set_quietly
from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.controls.shortcuts import delete_strokes, paint_another
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group, Tool


class Brushes(QWidget):
    """The brushes, their size and the object's number. napari's controls change these too."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._state = dock.workspace.tools
        self._tools = ToolButtons(dock, tools_of(Group.BRUSHES), as_tiles=True)
        self.keep = KeyButton(
            "Keep",
            "Keep what is painted, and start the next object. No later setting changes a kept one.",
            dock.guarded(lambda: dock.work.keep()),
            key="C",
        )
        self.keep.setStyleSheet("font-weight: bold;")
        another = KeyButton(
            "Another",
            "Paint a further object, in a new colour, beside those you have.",
            dock.guarded(lambda: paint_another(dock.workspace)),
            key="N",
        )
        delete = KeyButton(
            "Delete strokes",
            "Delete all strokes of this image or time point. Undo brings them back.",
            dock.guarded(lambda: delete_strokes(dock.workspace)),
            key="Shift+C",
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

        sign = QLabel("  Number")
        sign.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        lay_out(
            QVBoxLayout(self),
            row(*self._tools.buttons.values()),
            row(QLabel("Brush size"), self.size_slider.native, sign, self.number.native),
            row(self.keep, another, delete),
        )
        self.setContentsMargins(0, 0, 0, 3)
        dock.keep_current(self._refresh, self._state.changed)

    def _on_number(self) -> None:
        self._state.pick(Tool.OBJECT, self.number.value)

    def _resize(self) -> None:
        if self._state.layer is not None:
            self._state.layer.brush_size = self.size_slider.value

    def _refresh(self) -> None:
        set_quietly(self.number, self._state.object_number)
        if (layer := self._state.layer) is not None:
            self.size_slider.max = max(self.size_slider.max, layer.brush_size)
            set_quietly(self.size_slider, max(1, layer.brush_size))
