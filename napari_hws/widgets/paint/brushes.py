"""The buttons and keys that choose what the next stroke paints."""

from collections.abc import Callable

from magicgui.widgets import CheckBox, Slider, SpinBox
from qtpy.QtWidgets import QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, LAST_OBJECT
from napari_hws.widgets.controls.brush_keys import clear_strokes, paint_another, take_brush
from napari_hws.widgets.controls.buttons import button, tint, tool_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import row, set_quietly
from napari_hws.widgets.layers.colours import colour_of


class Brushes(QWidget):
    """A view of the markers layer's brush, which napari's own controls can change too."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self._brush = dock.workspace.labels.brush
        self.object = self._tool(
            "Object", "Paint inside what you want. T switches brushes.", self.paint_object
        )
        self.background = self._tool(
            "Background",
            "Paint on what you do not want. T switches brushes.",
            self.paint_background,
        )
        self.erase = self._tool(
            "Erase", "Erase strokes that are not yet kept (E).", self.take_eraser
        )
        self.box = self._tool("Box", "Drag a box around a new object (B).", self.draw_box)
        self.each = CheckBox(
            text="New object each click",
            tooltip="Click one object after another, with no key between. Background strokes "
            "still correct them.",
        )
        self.each.changed.connect(dock.guarded(self._number_each))
        self.another = button(
            "Another",
            "Paint a further object, in a new colour, beside those you have (N).",
            dock.guarded(lambda: paint_another(dock.workspace)),
        )
        self.keep = button(
            "Keep (C)",
            "Keep what is painted, and start the next object. No later setting changes a kept one.",
            dock.guarded(lambda: dock.work.keep()),
        )
        self.keep.setStyleSheet("font-weight: bold;")
        self.clear = button(
            "Clear",
            "Remove all strokes from this image or time point (Shift+C). Ctrl+Z brings them back.",
            dock.guarded(lambda: clear_strokes(dock.workspace)),
        )
        self.number = SpinBox(
            value=FIRST_OBJECT,
            min=FIRST_OBJECT,
            max=LAST_OBJECT,
            tooltip="The number of the object being painted. It keeps that number in the result.",
        )
        self.number.changed.connect(dock.guarded(self.paint_object))
        self.size_slider = Slider(
            min=1, max=100, readout=False, tooltip="The brush's width in pixels: [ and ]."
        )
        self.size_slider.changed.connect(dock.guarded(self._resize))
        self.size_slider.native.setToolTip(self.size_slider.tooltip)
        self.number.native.setButtonSymbols(self.number.native.ButtonSymbols.NoButtons)
        self.number.native.setStyleSheet("min-width: 40px; max-width: 48px; padding: 1px 2px;")

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.object, self.background, self.box, self.erase))
        layout.setSpacing(4)
        layout.addWidget(row(QLabel("Size"), self.size_slider.native, self.each.native))
        sign = QLabel("#")
        sign.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        layout.addWidget(row(self.keep, self.another, self.clear, sign, self.number.native))

        dock.bind_key("B", self.draw_box)
        dock.listen(self._brush.changed, self._refresh)
        self._refresh()

    def paint_object(self) -> None:
        take_brush(self._workspace, self.number.value)
        self._require_flat_view()

    def paint_background(self) -> None:
        take_brush(self._workspace, BACKGROUND)
        self._require_flat_view()

    def draw_box(self) -> None:
        if self._dock.work.settings.method != "refined":
            raise InputError("A box needs the Refined method (A).")
        self._require_flat_view()
        self._workspace.labels.show()
        self._brush.take_box()
        self._workspace.status.say("Drag a box around an object.")

    def take_eraser(self) -> None:
        self._require_flat_view()
        take_brush(self._workspace)
        if self._brush.layer is not None:
            self._brush.layer.mode = "erase"

    def _require_flat_view(self) -> None:
        if self._dock.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view (Ctrl+Y) to paint.")

    def _number_each(self) -> None:
        if self.each.value != self._brush.numbers_each_stroke:
            self._workspace.labels.show()
            self._brush.number_each_stroke(self.each.value)

    def _resize(self) -> None:
        if self._brush.layer is not None:
            self._brush.layer.brush_size = self.size_slider.value

    def _tool(self, text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
        tool = tool_button(text, tooltip, self._dock.guarded(action))
        tool.clicked.connect(lambda: self._refresh())
        tool.setMinimumHeight(28)
        return tool

    def _refresh(self) -> None:
        layer = self._brush.layer
        self.setEnabled(self._workspace.annotation is not None)
        erasing = layer is not None and layer.mode == "erase"
        painting = layer is not None and layer.mode in ("paint", "fill", "polygon")
        painting &= self._brush.tool is None
        label = 0 if layer is None else int(layer.selected_label)
        self.erase.setChecked(erasing or (painting and label == 0))
        self.background.setChecked(painting and label == BACKGROUND)
        self.object.setChecked(painting and label >= FIRST_OBJECT)
        self.box.setChecked(self._brush.has_box)
        set_quietly(self.each, self._brush.numbers_each_stroke)
        set_quietly(self.number, self._brush.object_number)
        if layer is not None:
            self.size_slider.max = max(self.size_slider.max, layer.brush_size)
            set_quietly(self.size_slider, max(1, layer.brush_size))
        tint(self.object, colour_of(self.number.value))
        tint(self.background, colour_of(BACKGROUND))
        tint(self.box, colour_of(self.number.value))
        tint(self.erase, "#a8adb3")
