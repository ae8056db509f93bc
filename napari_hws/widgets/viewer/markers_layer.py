"""The `markers` layer: what napari's brush paints there goes to the annotation as strokes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from psygnal import Signal

from napari_hws.annotation import edits
from napari_hws.annotation.history import Contents
from napari_hws.annotation.label_array import LabelArray, blank
from napari_hws.annotation.patches import Patch
from napari_hws.core.boxes import absolute, bounding_box, shape_of, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.pipeline.view import TimePoint
from napari_hws.widgets.viewer.box_tool import BoxTool
from napari_hws.widgets.viewer.colours import marker_colormap
from napari_hws.widgets.viewer.identity import identity_of
from napari_hws.widgets.viewer.label_events import LayerEdits, paint_only_inside, painted_box
from napari_hws.widgets.viewer.links import Links
from napari_hws.widgets.viewer.own_layer import OwnLayer
from napari_hws.widgets.viewer.scene import Scene
from napari_hws.widgets.viewer.stroke_tool import TOOL_LABEL, StrokeTool

#: The first brush is this many times narrower than a typical object, or else than the image.
_BRUSHES_ACROSS_OBJECT, _BRUSHES_ACROSS_IMAGE = 7, 60
#: A tool that only points is about so many pixels of the screen wide.
_THIN = 3
_DRAWING_MODES = ("paint", "fill", "polygon")


class MarkersLayer:
    """napari paints into a copy of the annotation's markers, and each difference is a stroke.

    Strokes are recorded for as long as the layer is there, even while no dock is open.
    """

    brush_changed = Signal()  # the label, size or mode of the brush, or the layer itself

    def __init__(self, scene: Scene, own: OwnLayer) -> None:
        self._scene, self._own, self._links = scene, own, Links()
        self._markers: LabelArray | None = None  # the array that `_copy` follows
        self._copy, self._data = np.empty(0), None
        self.object_number = FIRST_OBJECT  # the object brush's number, in hand or not
        self.numbers_each_stroke = False  # whether each stroke on an object makes a new one
        self._box_tool = BoxTool(scene, self._on_box, self.brush_changed.emit)
        self.tool: StrokeTool | None = None
        self._aside: StrokeTool | str | None = None  # a tool, "box" or mode that waits for 2D
        self._own_size = self._size_before = 0  # the size that we chose, and that before a tool
        self._is_busy = False
        # A stroke is void if the image or the tool changed while the button was down.
        self._is_pressed = self._is_void = False
        self._announced: Box | None = None  # a stroke that napari is about to paint
        self._owner, self._contents = identity_of(None), Contents()  # history and state, last seen
        self._geometry: tuple[Any, ...] = ()  # of the whole picture, last seen
        scene.events.markers_changed.connect(self._on_markers)
        scene.events.source_changed.connect(self._drop_held)
        scene.events.edited.connect(self._on_edited)
        scene.events.hierarchy_ready.connect(self._fit_brush)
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

    def show(self) -> None:
        """Show the markers of the annotation in sight, and add the layer if it is missing."""
        scene, before, markers = self._scene, self.layer, self._scene.work.results.markers
        is_new = markers is not self._markers
        if not is_new and before and markers.array.dtype == self._copy.dtype:
            return
        # napari fails on a brush whose number does not fit the array.
        if is_new and before and self._owner == identity_of(scene.work.history):
            markers.make_room(self.object_number)
        elif is_new and before and self.object_number > np.iinfo(markers.array.dtype).max:
            self.drop_tool()
            before.selected_label = FIRST_OBJECT
        was_pointing = self.is_pointing
        self._markers, self._copy = markers, blank(markers.array.shape, markers.array.dtype)
        for time_point, box in markers.written.items():
            self._copy[time_point][box] = markers.array[time_point][box]
        self._put_copy()
        layer = self.layer
        if layer is not before:
            self._connect(layer)
            self.tool, self._own_size = None, layer.brush_size
        if self.tool is not None:
            self.tool.held = None
        if is_new or layer is not before:
            self._fit_brush()
            is_other = self._owner != identity_of(scene.work.history) or layer is not before
            self._is_void |= self._is_pressed and is_other
            self._owner, self._contents = identity_of(scene.work.history), scene.work.contents
            if is_other:
                self.take_brush(self.current_number())
                if was_pointing:
                    self.put_brush_down()
            elif self._geometry != scene.work.view.geometry:  # not for a pan on a huge picture
                self._select_layer()
            self._geometry = scene.work.view.geometry
        self.brush_changed.emit()

    def close(self) -> None:
        self._links.clear()
        self._own.close()
        self._markers, self._copy, self._data = None, np.empty(0), None
        self._contents, self.tool, self._aside = Contents(), None, None
        self.brush_changed.emit()

    def current_number(self) -> int:
        """The number of the last object that is painted in the picture, or else a new one."""
        work = self._scene.work
        strokes = (one for one in reversed(work.contents.strokes) if one.is_at(work.view))
        painted = next((one.number for one in strokes if one.number >= FIRST_OBJECT), None)
        return painted or edits.next_number(work.contents, work.view)

    def take_brush(self, label: int | None = None) -> None:
        """Make the next stroke on the canvas paint markers."""
        if (layer := self.layer) is None or self._markers is None:
            return
        self._select_layer()
        if label is not None:
            self.drop_tool()
            layer.selected_label = self._fitting(label)
        if self._scene.viewer.dims.ndisplay == 3:
            self._aside = self._aside if isinstance(self._aside, StrokeTool) else "paint"
            self.brush_changed.emit()
        elif layer.mode not in _DRAWING_MODES:
            layer.mode = "paint"

    def take_tool(self, tool: StrokeTool) -> None:
        """Give the next strokes to a tool, until another brush is taken."""
        if self._scene.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view (Ctrl+Y) to use this tool.")
        self.drop_tool()
        self.take_brush()
        if (layer := self.layer) is not None:
            self._is_void |= self._is_pressed
            layer.mode, self.tool, self._size_before = "paint", tool, layer.brush_size
            layer.selected_label = TOOL_LABEL
            if tool.is_thin:
                zoom = self._scene.viewer.scene.camera.zoom * self._scene.placement.spacing.min()
                layer.brush_size = int(np.clip(_THIN / zoom, 1, max(1, layer.brush_size)))
            self.brush_changed.emit()

    def drop_tool(self) -> None:
        tool, self.tool = self.tool, None
        if isinstance(self._aside, StrokeTool):
            self._aside = "paint"
        if tool is not None and self.layer is not None:
            self._is_void |= self._is_pressed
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
            self.brush_changed.emit()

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
            self.brush_changed.emit()

    def _select_layer(self) -> None:
        self._scene.viewer.layers.selection.active = self.layer
        if not self.layer.visible:
            self.layer.visible = True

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
            self.brush_changed.emit()

    def _drop_held(self) -> None:
        """The first click of a split does not count at another time point."""
        if self.tool is not None and (held := self.tool.held) is not None:
            self.tool.held = None
            self._rub_out(held.box)

    def _fit_brush(self) -> None:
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

    def _fitting(self, label: int) -> int:
        """A label, once the layer's array is wide enough for it."""
        self._scene.work.results.markers.make_room(label)
        self.show()
        return label

    def _put_copy(self) -> None:
        with self._busy():
            options = {"name": "markers", "opacity": 0.9, "colormap": marker_colormap()}
            self._own.show(self._copy, all_times=True, editable=True, **options)
        self._data = self.layer.data

    def _connect(self, layer: Any) -> None:
        self._links.clear()
        LayerEdits(layer, self._scene.viewer.dims, self._links, self._on_edit)
        self._is_pressed = self._is_void = False
        refuse = partial(self._scene.status.warn, "This slice lies outside the crop.")
        paint_only_inside(layer, self._scene.viewer.dims, refuse)
        layer.mouse_drag_callbacks.insert(0, self._on_press)
        self._links.connect(layer.events.paint, self._on_paint)
        for event in (layer.events.selected_label, layer.events.brush_size, layer.events.mode):
            self._links.connect(event, self._on_brush)

    def _on_press(self, _layer: Any, event: Any) -> Iterator[None]:
        self._is_pressed = False  # another layer may have had the last release
        self._end_void()
        self._is_pressed = True
        with self._scene.camera_follower.held():
            while event.type != "mouse_release":
                yield
        self._is_pressed = False
        self._scene.jobs.later(self._end_void)  # once napari has ended the stroke too

    def _end_void(self) -> None:
        if self._is_void and not self._is_pressed:
            self._is_void = False
            if self._is_in_step:
                work = self._scene.work
                work.end_drag()
                self._on_markers(work.view.time_point, whole(work.shown.shape))

    def _on_box(self, box: Box) -> None:
        work = self._scene.work
        number = edits.next_number(work.contents, work.view)
        work.enclose(Patch.at(work.shown, box, np.ones(shape_of(box), bool)), number)
        if not self.numbers_each_stroke:
            self.layer.selected_label = self._fitting(number)

    def _on_brush(self, event: Any) -> None:
        layer = event.source
        is_other = event.type == "selected_label" and layer.selected_label != TOOL_LABEL
        if self.tool and (is_other or layer.mode in ("erase", "fill", "pick")):
            self.drop_tool()
        if layer.selected_label >= FIRST_OBJECT and not self.tool:
            self.object_number = int(layer.selected_label)
        if event.type == "mode" and self._scene.viewer.dims.ndisplay == 3:
            self._scene.jobs.later(self._on_turned)  # such as after napari's Space key
        self.brush_changed.emit()

    @contextmanager
    def _busy(self) -> Iterator[None]:
        """Pass over the events and signals that are only the echo of this block."""
        was_busy, self._is_busy = self._is_busy, True
        try:
            yield
        finally:
            self._is_busy = was_busy

    @property
    def _is_in_step(self) -> bool:
        work = self._scene.annotation
        return bool(self.layer) and work is not None and work.results.markers is self._markers

    def _on_markers(self, time_point: TimePoint, box: Box) -> None:
        if self._markers is None or self._is_busy or not self._is_in_step:
            return
        self.show()
        self._copy[time_point][box] = self._markers.array[time_point][box]
        with self._busy():
            self._own.redraw(box)

    def _on_edited(self) -> None:
        """After a keep or a reopen, or undoing one, the brush goes on with the right number."""
        if self._is_in_step:
            before, now = self._contents, self._scene.work.contents
            self._contents = now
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

    def _go_on_with(self, number: int) -> None:
        """Give the object's brush another number, and leave the tool in hand as it is."""
        self.object_number = self._fitting(number)
        if self.layer.selected_label >= FIRST_OBJECT and not self.tool:
            self.layer.selected_label = number
        self.brush_changed.emit()

    def _on_edit(self, box: Box | None) -> None:
        if self._is_busy or self._is_void or not self._is_in_step:
            return
        scene, view = self._scene, self._scene.placement.view
        with scene.status.reporting():  # an exception would end the user's stroke
            if self.layer.data is not self._data:
                self._adopt(np.asarray(self.layer.data))
            elif self._announced is not None:
                self._finish(self._announced)
            elif self.tool is not None:
                if box is not None and self.tool.first is None:
                    space = tuple(box[axis] for axis in view.axes("space"))
                    self.tool.first = self.tool.mark_in(
                        self._copy[scene.work.view.time_point], space
                    )
            else:
                shown = [scene.placement.time_point_in(scene.viewer.dims)]
                space = (
                    whole(view.shape) if box is None else tuple(box[a] for a in view.axes("space"))
                )
                if self._send(self._copy, shown, space) and box is None:
                    scene.work.end_drag()

    def _on_paint(self, event: Any) -> None:
        """A drag sends this at its end. Other tools send it before they change the array."""
        if self._is_in_step and not self._is_void and (box := painted_box(event.value)):
            with self._scene.status.reporting():
                was_dragged = self._scene.work.is_dragging
                if not self._finish(box) and not was_dragged:
                    self._announced = box
                    if not (self.layer.visible and self.layer.loaded):  # no other event follows
                        self._scene.jobs.later(partial(self._on_late, box))

    def _on_late(self, box: Box) -> None:
        if self._announced is box:
            self._on_edit(box)

    def _finish(self, box: Box) -> bool:
        """Send all that differs within a box on the layer's axes, and end the stroke."""
        earlier, self._announced, view = self._announced, None, self._scene.placement.view
        if earlier is not None and earlier is not box:
            self._finish(earlier)
        if self.tool is not None:
            return self._use(self.tool, tuple(box[axis] for axis in view.axes("space")))
        times = product(*(range(box[axis].start, box[axis].stop) for axis in view.axes("time")))
        differed = self._send(self._copy, times, tuple(box[axis] for axis in view.axes("space")))
        work = self._scene.work
        work.end_drag()
        if differed and any(one.grid != work.shown.grid for one in work.contents.strokes):
            # The eraser takes more or less of such a stroke than napari has rubbed out.
            self._on_markers(work.view.time_point, whole(work.shown.shape))
        return differed

    def _use(self, tool: StrokeTool, box: Box) -> bool:
        """Hand a tool what was painted within a box of the picture, and say if anything was."""
        mark = tool.mark_in(self._copy[self._scene.work.view.time_point], box)
        if mark is None:
            return False
        first, tool.first, stays = tool.first or mark, None, False
        with self._scene.status.reporting():
            stays = tool.act(mark, first) is True
        if tool.held is not None:
            self._rub_out(tool.held.box)
        if not stays:
            self._rub_out(box)  # the stroke may have begun at another time point
        tool.held = mark if stays else None
        return True

    def _rub_out(self, box: Box) -> None:
        if self._markers is not None:
            for time_point in np.ndindex(self._markers.view.sizes("time")):
                if (self._copy[time_point][box] == TOOL_LABEL).any():
                    self._on_markers(time_point, box)

    def _adopt(self, data: np.ndarray) -> None:
        """Take over an array that a script or napari's Convert data type gave to the layer."""
        view, shape = self._scene.placement.view, self._data.shape  # type: ignore[attr-defined]
        try:
            if data.shape != shape:
                raise InputError(f"The markers have shape {data.shape}, but the image has {shape}.")
            markers = edits.checked_markers(data).transpose(view.axes("channel", "time", "space"))
            markers = markers.max(axis=tuple(range(len(view.axes("channel")))))
            self._send(markers, np.ndindex(view.sizes("time")), whole(view.shape))
            self._scene.work.end_drag()
        finally:
            self._markers = None
            self.show()

    def _send(self, painted: np.ndarray, time_points: Iterable[TimePoint], box: Box) -> bool:
        work, differed = self._scene.work, False
        for time_point in time_points:
            values = painted[time_point][box]
            differs = values != work.results.markers.array[time_point][box]
            if part := bounding_box(differs):
                values, mask, differed = values[part], differs[part].copy(), True
                first = values[0][mask[0]][0]
                is_one = not ((values != first) & mask).any()
                with self._busy():
                    work.drag(
                        replace(work.shown, time_point=time_point),
                        absolute(part, box),
                        mask,
                        first if is_one else values,
                    )
        return differed
