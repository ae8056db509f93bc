"""The tool in hand. `ToolState.take` is the only code that changes it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from napari_hws.annotation.outcomes import Outcome
from napari_hws.core.boxes import shape_of
from napari_hws.core.errors import InputError
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import Patch
from napari_hws.objects.tracks import time_axis
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.modes import PAN, LayerModes
from napari_hws.widgets.compat.pointer import DoubleClicks, on_click, rubber_band
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.actions import Click, Stroke, select
from napari_hws.widgets.tools.brush_size import BrushSize
from napari_hws.widgets.tools.selection import Selection
from napari_hws.widgets.tools.strokes import ToolPaint
from napari_hws.widgets.tools.table import TOOLS, Group, Tool, ToolSpec

#: The modes of napari that paint with the brush's label.
_BRUSH_MODES = ("paint", "fill", "polygon")
#: A stroke is a click if it is no longer than its brush is wide, and this many pixels more.
_CLICK_SLACK = 2
#: The titles of the edits after which the user goes on with the object brush.
_KEEPING = ("keep", "reopen")


class ToolState:
    """Holds the tool in hand, sets the `markers` layer to match, and hands it the mouse.

    The tool stays in hand while Space is down and in the 3D view, but a drag then moves the camera.
    """

    changed = Signal()  # the tool, the object's number, the brush's size, or the layer itself
    tool_replaced = Signal()  # a proofreading tool came or went, so its stroke is abandoned
    layers_needed = Signal()  # the user picked a tool, whose layers may have been deleted
    overlays_needed = Signal()  # another image has come, or the hidden markers are to be drawn on
    label_needed = Signal(int)  # the array of markers is too narrow for this label
    clicked = Signal(object)  # a tool acted on a click at this point of the world

    def __init__(self, scene: Scene, markers: OwnLayer, selection: Selection) -> None:
        self._scene, self._markers, self._selection = scene, markers, selection
        self.current = self.first_tool = Tool.SELECT
        self.object_number = FIRST_OBJECT  # what the object brush paints, in hand or not
        self.numbers_each_stroke = False  # whether each stroke of that brush starts a new object
        self.size = BrushSize(scene, markers)
        self._mode = PAN
        self._other_label: int | None = None  # what the brush paints in place of that number
        self._layer_modes: LayerModes | None = None
        self._is_space_down = False
        self.has_erased_strokes = False  # whether the eraser has, since it was picked
        self._prompted: Outcome | None = None  # the last prompt, which may still be on show
        self._on_press, self._double_clicks = on_click(self._click), DoubleClicks(self._click)
        scene.view_turned.connect(self._on_turned)

    @property
    def spec(self) -> ToolSpec:
        return TOOLS[self.current]

    @property
    def layer(self) -> Any:
        """The `markers` layer, or None."""
        return self._markers.layer

    @property
    def brush(self) -> Tool:
        """The brush that was last in hand: that of the object or that of the background."""
        return Tool.BACKGROUND if self._other_label == BACKGROUND else Tool.OBJECT

    @property
    def usable(self) -> Tool | None:
        """The tool in hand, unless it waits for the 2D view."""
        return None if self.spec.draws and self._scene.viewer.dims.ndisplay == 3 else self.current

    @property
    def is_drawing(self) -> bool:
        """Whether the tool in hand draws, and the `markers` layer is selected to get the mouse."""
        is_selected = self.layer and self._scene.viewer.layers.selection.active is self.layer
        return bool(is_selected) and self.usable is not None and self.spec.draws

    def take(self, tool: Tool, number: int | None = None, *, mode: str | None = None) -> None:
        """Put a tool in hand, and give the object brush another number if there is one.

        `mode` is a mode that the user chose in napari's own controls, which then stands.
        """
        before, self.current, self._is_space_down = self.spec, tool, False
        spec, brushes = self.spec, (Tool.OBJECT, Tool.BACKGROUND)
        self.has_erased_strokes, self._selection.first_click = False, None
        self.object_number = number or self.object_number
        if tool in (*brushes, Tool.BOX):
            self._other_label = BACKGROUND if tool is Tool.BACKGROUND else None
        keeps_mode = tool in brushes and self._mode in _BRUSH_MODES
        self._mode = mode or (self._mode if keeps_mode else spec.mode)
        if before is not spec:
            self._clear_prompt()
        if before.on_stroke or before.on_miss or spec.on_stroke:
            self.tool_replaced.emit()
            self.size.set_thin(spec.is_thin)
        self._double_clicks.capture(self._scene.viewer, spec.group in (Group.REGIONS, Group.TRACKS))
        if mode is None and spec.draws:
            self.select_layer()
        self._set_layer()

    def pick(self, tool: Tool, number: int | None = None) -> None:
        """Take a tool that the user asked for, and say how to use it."""
        spec, scene = TOOLS[tool], self._scene
        if spec.needs_refined_method and scene.work.settings.method != "refined":
            raise InputError(f"{spec.title} needs the Refined method (A).")
        if spec.group is Group.TRACKS:
            time_axis(scene.work.view)
        if spec.group is not Group.REGIONS:
            self.layers_needed.emit()
        self.take(tool, number)
        if tool is Tool.SELECT:
            self.select_layer()
        if self.usable is None:
            self._prompt("Switch to the 2D view (Ctrl+Y) to use this tool.", is_problem=True)
        elif spec.hint and scene.annotation is not None:
            self._prompt(spec.hint)

    def start_with(self, tool: Tool) -> None:
        """Take the first tool of the dock that has come to the front. OBJECT means either brush."""
        self.first_tool = tool
        if TOOLS[tool].draws:
            self.layers_needed.emit()
        self.take(self.brush if tool is Tool.OBJECT else tool)

    def start_on_image(self) -> None:
        """Another image comes with the object brush.

        A tool that does not draw stays if its dock begins so, and on a step through a folder.
        """
        stays = self._scene.is_replacement or not TOOLS[self.first_tool].draws
        self._other_label = None
        self.overlays_needed.emit()
        if stays and not self.spec.draws:
            self.renumber(self._unfinished_number())
        else:
            self.take(Tool.OBJECT, self._unfinished_number())

    def renumber(self, number: int) -> None:
        """Give the object brush another number, and leave the tool in hand as it is."""
        self.object_number = number
        self._set_layer()

    def number_each_stroke(self, is_on: bool) -> None:
        """Let each stroke of the object brush start a new object, or go on with the last one."""
        self.numbers_each_stroke = is_on
        self.pick(Tool.OBJECT, self.next_number() if is_on else self._unfinished_number())

    def next_number(self) -> int:
        """The number after the highest one that is painted or kept."""
        return edits.next_number(self._scene.editor.contents, self._scene.work.view)

    def follow_edit(self, before: Contents, now: Contents) -> None:
        """After a keep or a reopen, or undoing one, go on with the right number."""
        if before.objects == now.objects:
            if self.numbers_each_stroke and before.strokes != now.strokes:
                self.renumber(self.next_number())
        elif before.strokes == now.strokes:  # such as after Find all objects
            added = set(now.objects).difference(before.objects)
            if any(kept.number == self.object_number for kept in added):
                self.renumber(self._unfinished_number())
        elif self._outlasts_keeping(before, now):
            self.renumber(self._unfinished_number())
        else:
            self.take(Tool.OBJECT, self._unfinished_number())

    def select_layer(self) -> None:
        """Make the `markers` layer the one that gets the mouse."""
        if (layer := self.layer) is not None:
            self._scene.viewer.layers.selection.active = layer
            if not layer.visible and self.spec.draws:
                self.overlays_needed.emit()
                layer.visible = True

    def use_stroke(self, paint: ToolPaint, start: ToolPaint, earlier: ToolPaint | None) -> bool:
        """Act on a stroke of a proofreading tool. Returns whether it waits for a second one."""
        action = self.spec.on_stroke or self.spec.on_miss
        assert action is not None
        work, shown = self._scene.work, self._scene.editor.shown
        is_click = bool(max(shape_of(paint.box)) <= self.layer.brush_size + _CLICK_SLACK)
        before = None if earlier is None else Patch.at(shown, *earlier)
        pixels, first = Patch.at(shown, *paint), Patch.at(shown, *start)
        stroke = Stroke(
            work, self._selection, pixels, first, before, is_click, self.has_erased_strokes
        )
        if prompt := action(stroke):
            self._prompt(prompt)
        return prompt is not None

    def connect_layer(self, links: Links) -> None:
        """Begin on a new `markers` layer."""
        layer, later = self.layer, self._scene.jobs.later
        self._layer_modes = LayerModes(
            layer, links, self._on_mode, self._on_label, self._on_space, later
        )
        self.size.start_on_layer()
        layer.mouse_drag_callbacks.append(self._drag_box)
        for tool, spec in TOOLS.items():
            if spec.shares_key:  # the docks leave these keys to any Labels layer
                layer.bind_key(spec.key, partial(self._on_shared_key, tool), overwrite=True)
        links.connect(layer.events.brush_size, lambda _: self.changed.emit())

    def disconnect_layer(self) -> None:
        self._layer_modes = None
        self.changed.emit()

    def start(self) -> None:
        """Listen for clicks on the canvas, until `stop`."""
        self._scene.viewer.mouse_drag_callbacks.append(self._on_press)

    def stop(self) -> None:
        if self._scene.viewer is not None:
            self._scene.viewer.mouse_drag_callbacks.remove(self._on_press)

    def _set_layer(self) -> None:
        label = self.object_number if self._other_label is None else self._other_label
        if self._layer_modes is not None and self.layer is not None:
            if label > np.iinfo(self.layer.data.dtype).max:
                self.label_needed.emit(label)
            pans = self._is_space_down or self.usable is None
            self._layer_modes.set(PAN if pans else self._mode, label)
        self.changed.emit()

    def _outlasts_keeping(self, before: Contents, now: Contents) -> bool:
        """Whether the tool stays in hand after an edit that has changed strokes and objects."""
        spec, title = self.spec, self._scene.editor.history.last_title
        if self.current is Tool.BOX:
            return set(now.strokes) <= set(before.strokes)
        if (spec.group is Group.PROOFREADING or spec.on_miss) and not title.startswith(_KEEPING):
            return True  # the tool itself has kept what was painted
        return not (spec.draws or TOOLS[self.first_tool].draws)

    def _unfinished_number(self) -> int:
        """The number of the last object that is painted in the picture, or else a new one."""
        editor = self._scene.editor
        strokes = (one for one in reversed(editor.contents.strokes) if one.is_at(editor.view))
        painted = next((one.number for one in strokes if one.number >= FIRST_OBJECT), None)
        return painted or self.next_number()

    def _prompt(self, text: str, *, is_problem: bool = False) -> None:
        """Say something that holds only while this tool is in hand."""
        self._scene.status.say(text, is_problem=is_problem)
        self._prompted = self._scene.status.outcome

    def _clear_prompt(self) -> None:
        if self._prompted is not None and self._scene.status.outcome is self._prompted:
            self._scene.status.say("")

    def _on_turned(self) -> None:
        if self.usable is not None and self._scene.status.is_problem:  # it asked for the 2D view
            self._clear_prompt()
        self._set_layer()

    def _on_mode(self, mode: str) -> None:
        if mode == "polygon" and self.spec.on_stroke:  # a polygon is a stroke like any other
            tool = self.current
        elif mode in _BRUSH_MODES:
            tool = Tool.ERASE if self._other_label == 0 else self.brush
        else:
            tool = {PAN: Tool.SELECT, "erase": Tool.ERASE}.get(mode, Tool.OTHER_MODE)
        self.take(tool, mode=mode)

    def _on_label(self, label: int) -> None:
        self._other_label = label if label < FIRST_OBJECT else None
        if label >= FIRST_OBJECT:
            self.object_number = label
        if self._mode in _BRUSH_MODES:
            self.take(self.brush if label else Tool.ERASE, mode=self._mode)
        else:
            self.changed.emit()

    def _on_shared_key(self, tool: Tool, _layer: Any) -> None:
        self._mode = TOOLS[tool].mode  # the key also leaves napari's fill and polygon modes
        self.pick(tool)

    def _on_space(self, is_down: bool) -> None:
        self._is_space_down = is_down
        self._set_layer()

    def _click(self, event: Any) -> None:
        """A click that no layer took selects, unless the tool in hand has a use for it."""
        scene, spec = self._scene, self.spec
        if self._is_space_down or scene.annotation is None:
            return
        is_shifted = "Shift" in event.modifiers or "Control" in event.modifiers
        click = Click(scene, self._selection, event.position, event.view_direction, is_shifted)
        with scene.status.reporting():
            if spec.group is Group.REGIONS:
                self._prompt(spec.hint)  # in place of the last click's complaint
            (spec.on_click or select)(click)
            self.clicked.emit(event.position)

    def _drag_box(self, _layer: Any, event: Any) -> Iterator[None]:
        on_box, first = self.spec.on_box, event.position
        if on_box is None or event.button != 1 or self._is_space_down or self.usable is None:
            return
        work, view = self._scene.work, self._scene.work.view
        yield from rubber_band(event)
        with self._scene.status.reporting():
            if work is not self._scene.work or work.view.time_point != view.time_point:
                raise InputError("The picture changed while you dragged. Drag the box again.")
            number = on_box(self._scene, (first, event.position))
            if not self.numbers_each_stroke:
                self.renumber(number)
