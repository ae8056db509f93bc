"""What a drag on the `markers` layer does: paint, erase, draw a box, use a tool, or pan."""

from collections.abc import Callable
from typing import Any

import numpy as np
from psygnal import Signal

from napari_hws.core.boxes import shape_of
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import Patch
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.box_tool import BoxTool
from napari_hws.widgets.tools.stroke_tool import TOOL_LABEL, StrokeTool

#: The first brush is this many times narrower than a typical object, or else than the image.
_BRUSHES_ACROSS_OBJECT, _BRUSHES_ACROSS_IMAGE = 7, 60
#: A tool that only points is about so many pixels of the screen wide.
_THIN = 3
_DRAWING_MODES = ("paint", "fill", "polygon")


class Brush:
    """The layer's mode, label and size, and the tool that has borrowed them.

    `make_room` widens the layer's array for a label, and `rub_out` takes a tool's paint off a box.
    """

    changed = Signal()  # the label, size or mode, or the layer itself
    tool_swapped = Signal()  # a tool was taken or dropped

    def __init__(
        self,
        scene: Scene,
        own: OwnLayer,
        make_room: Callable[[int], None],
        rub_out: Callable[[Box], None],
    ) -> None:
        self._scene, self._own, self._make_room, self._rub_out = scene, own, make_room, rub_out
        self.object_number = FIRST_OBJECT  # the object brush's number, in hand or not
        self.numbers_each_stroke = False  # whether each stroke on an object makes a new one
        self._box_tool = BoxTool(scene, self._on_box, self.changed.emit)
        self.tool: StrokeTool | None = None
        self._aside: StrokeTool | str | None = None  # a tool, "box" or mode that waits for 2D
        self._own_size = self._size_before = 0  # the size that we chose, and that before a tool
        scene.events.source_changed.connect(self._drop_held)
        scene.events.hierarchy_ready.connect(self.fit_size)
        scene.view_turned.connect(self._on_turned)

    @property
    def layer(self) -> Any:
        return self._own.layer

    @property
    def has_brush(self) -> bool:
        """Whether a drag on the canvas changes the markers."""
        is_active = self.layer and self._scene.viewer.layers.selection.active is self.layer
        return bool(is_active) and self.layer.mode != "pan_zoom"

    @property
    def has_box(self) -> bool:
        """Whether a drag on the canvas draws a box."""
        return self._box_tool.is_in_hand(self.layer)

    @property
    def is_pointing(self) -> bool:
        """Whether the brush is put down, so that a click selects and a drag pans."""
        is_panning = self.layer is not None and self.layer.mode == "pan_zoom"
        return is_panning and not (self.has_box or self._aside)

    def connect(self, links: Links) -> None:
        """Begin on a new layer."""
        layer = self.layer
        self.tool, self._own_size = None, layer.brush_size
        for event in (layer.events.selected_label, layer.events.brush_size, layer.events.mode):
            links.connect(event, self._on_brush)

    def close(self) -> None:
        self.tool = self._aside = None
        self.changed.emit()

    def current_number(self) -> int:
        """The number of the last object that is painted in the picture, or else a new one."""
        work = self._scene.work
        strokes = (one for one in reversed(work.contents.strokes) if one.is_at(work.view))
        painted = next((one.number for one in strokes if one.number >= FIRST_OBJECT), None)
        return painted or edits.next_number(work.contents, work.view)

    def take_brush(self, label: int | None = None) -> None:
        """Make the next stroke on the canvas paint markers."""
        if (layer := self.layer) is None:
            return
        self.select_layer()
        if label is not None:
            self.drop_tool()
            self._make_room(label)
            layer.selected_label = label
        if self._scene.viewer.dims.ndisplay == 3:
            self._aside = self._aside if isinstance(self._aside, StrokeTool) else "paint"
            self.changed.emit()
        elif layer.mode not in _DRAWING_MODES:
            layer.mode = "paint"

    def take_tool(self, tool: StrokeTool) -> None:
        """Give the next strokes to a tool, until another brush is taken."""
        if self._scene.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view (Ctrl+Y) to use this tool.")
        self.drop_tool()
        self.take_brush()
        if (layer := self.layer) is not None:
            self.tool_swapped.emit()
            layer.mode, self.tool, self._size_before = "paint", tool, layer.brush_size
            layer.selected_label = TOOL_LABEL
            if tool.is_thin:
                zoom = self._scene.viewer.scene.camera.zoom * self._scene.placement.spacing.min()
                layer.brush_size = int(np.clip(_THIN / zoom, 1, max(1, layer.brush_size)))
            self.changed.emit()

    def drop_tool(self) -> None:
        tool, self.tool = self.tool, None
        if isinstance(self._aside, StrokeTool):
            self._aside = "paint"
        if tool is not None and self.layer is not None:
            self.tool_swapped.emit()
            if tool.held is not None:
                self._rub_out(tool.held.box)
            if self.layer.selected_label == TOOL_LABEL:
                self.layer.selected_label = self.object_number
            if tool.is_thin:
                self.layer.brush_size = self._size_before

    def take_box(self) -> None:
        """Make the next drag on the canvas draw a box around a new object."""
        self.take_brush(self.object_number)
        if self.layer is not None:
            self._box_tool.take(self.layer)
            self.changed.emit()

    def number_each_stroke(self, is_on: bool) -> None:
        """Let each stroke on an object make a new one, or go on with the last one."""
        self.numbers_each_stroke, work = is_on, self._scene.work
        self.take_brush(
            edits.next_number(work.contents, work.view) if is_on else self.current_number()
        )

    def put_brush_down(self, *, and_select: bool = False) -> None:
        """Make a drag on the canvas pan. `and_select` makes this the layer that gets the mouse."""
        self.drop_tool()
        self._aside = None
        if self.layer is not None:
            if and_select:
                self._scene.viewer.layers.selection.active = self.layer
            self._box_tool.put_down(self.layer)
            self.layer.mode = "pan_zoom"
            self.changed.emit()

    def follow_edit(self, before: Contents, now: Contents) -> None:
        """After a keep or a reopen, or undoing one, go on with the right number."""
        if before.objects == now.objects:
            if self.numbers_each_stroke and before.strokes != now.strokes:
                self._go_on_with(edits.next_number(now, self._scene.work.view))
            return
        added = (kept.number for kept in set(now.objects).difference(before.objects))
        if before.strokes != now.strokes:
            keeps_box = self.has_box and set(now.strokes) <= set(before.strokes)
            (self._go_on_with if keeps_box else self.take_brush)(self.current_number())
        elif self.object_number in added:  # such as by Find all objects
            self._go_on_with(self.current_number())

    def select_layer(self) -> None:
        self._scene.viewer.layers.selection.active = self.layer
        if not self.layer.visible:
            self.layer.visible = True

    def fit_size(self) -> None:
        """Size the brush to the objects, unless the user has chosen a size."""
        layer, scene = self.layer, self._scene
        if (
            layer is None
            or self.tool
            or scene.annotation is None
            or layer.brush_size != self._own_size
        ):
            return
        if scene.work.shown.grid != scene.work.view.grid:  # the objects may be too small to see
            size = float(_THIN)
        elif scene.resolved is not None and scene.resolved.diameter:
            size = scene.resolved.diameter / min(scene.work.source.spacing) / _BRUSHES_ACROSS_OBJECT
        else:
            size = max(scene.work.shown.shape[-2:]) / _BRUSHES_ACROSS_IMAGE
        if not scene.work.is_dragging:
            layer.brush_size = self._own_size = max(2, round(size))

    def _on_turned(self) -> None:
        """In the 3D view a drag turns the volume. What was in hand comes back with the 2D view."""
        if self.layer is None:
            self._aside = None
        elif self._scene.viewer.dims.ndisplay == 2:
            aside, self._aside, selection = self._aside, None, self._scene.viewer.layers.selection
            active = selection.active
            if isinstance(aside, StrokeTool):
                self.take_tool(aside)
            elif aside == "box":
                self.take_box()
            elif aside is not None:
                self.layer.mode = aside
            if active is not None:
                selection.active = active
        elif self.has_box or self.layer.mode != "pan_zoom":
            in_hand = self.tool or ("box" if self.has_box else self.layer.mode)
            self.put_brush_down()
            self._aside = in_hand
            self.changed.emit()

    def _drop_held(self) -> None:
        """The first click of a split does not count at another time point."""
        if self.tool is not None and (held := self.tool.held) is not None:
            self.tool.held = None
            self._rub_out(held.box)

    def _on_box(self, box: Box) -> None:
        work = self._scene.work
        number = edits.next_number(work.contents, work.view)
        work.enclose(Patch.at(work.shown, box, np.ones(shape_of(box), bool)), number)
        if not self.numbers_each_stroke:
            self._make_room(number)
            self.layer.selected_label = number

    def _on_brush(self, event: Any) -> None:
        layer = event.source
        is_other = event.type == "selected_label" and layer.selected_label != TOOL_LABEL
        if self.tool and (is_other or layer.mode in ("erase", "fill", "pick")):
            self.drop_tool()
        if layer.selected_label >= FIRST_OBJECT and not self.tool:
            self.object_number = int(layer.selected_label)
        if event.type == "mode" and self._scene.viewer.dims.ndisplay == 3:
            self._scene.jobs.later(self._on_turned)  # such as after napari's Space key
        self.changed.emit()

    def _go_on_with(self, number: int) -> None:
        """Give the object's brush another number, and leave the tool in hand as it is."""
        self._make_room(number)
        self.object_number = number
        if self.layer.selected_label >= FIRST_OBJECT and not self.tool:
            self.layer.selected_label = number
        self.changed.emit()
