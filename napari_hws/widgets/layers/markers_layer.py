"""The `markers` layer: what napari's brush paints there goes to the annotation as strokes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from napari_hws.core.boxes import absolute, bounding_box, union, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.widgets.compat.flag import Flag
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.label_events import (
    LayerEdits,
    hide_values,
    painted_box,
    steer_painting,
)
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.state import ToolState
from napari_hws.widgets.tools.strokes import TOOL_LABEL, ToolPaint, tool_paint_in
from napari_hws.widgets.tools.table import Tool


class MarkersLayer:
    """napari paints into a copy of the annotation's markers, and each difference is a stroke.

    Strokes are recorded for as long as the layer is there, even while no dock is open.
    """

    def __init__(
        self, scene: Scene, own: OwnLayer, tools: ToolState, colormap: Callable[[], Any]
    ) -> None:
        self._scene, self._own, self._links = scene, own, Links()
        self._markers: LabelArray | None = None  # the array that `_copy` follows
        self._copy = np.empty(0)
        self._tools, self._colormap = tools, colormap
        self._first_dab: ToolPaint | None = None  # where a proofreading tool's stroke began
        self._waiting: ToolPaint | None = None  # a stroke that waits for a second one, as in Split
        self._trail: Box | None = None  # around the eraser's white path, until it meets a stroke
        self._is_right_button = False
        self._ignores_events = Flag()
        # A stroke is abandoned if the image, the time point or the tool changes during it.
        self._is_pressed = self._is_abandoned = False
        self._announced: Box | None = None  # the box of a stroke that napari is about to paint
        # These three are as they were when the layer was last brought up to date.
        self._history, self._contents = identity_of(None), Contents()
        self._geometry: tuple[Any, ...] = ()
        scene.events.markers_changed.connect(self._on_markers)
        scene.events.edited.connect(self._on_edited)
        scene.events.source_changed.connect(self._drop_waiting)  # the time point may be another
        tools.tool_replaced.connect(self._abandon_stroke)
        tools.tool_replaced.connect(self._drop_waiting)
        tools.label_needed.connect(self._make_room)

    @property
    def layer(self) -> Any:
        return self._own.layer

    def show(self) -> None:
        """Show the markers of the annotation in sight, and add the layer if it is missing."""
        scene, before, markers = self._scene, self.layer, self._scene.editor.drawings.markers
        is_new = markers is not self._markers
        if not is_new and before and markers.array.dtype == self._copy.dtype:
            return
        # napari fails on a brush whose number does not fit the array.
        if is_new and before and self._history == identity_of(scene.editor.history):
            markers.make_room(self._tools.object_number)
        elif is_new and before and self._tools.object_number > np.iinfo(markers.array.dtype).max:
            self._tools.renumber(FIRST_OBJECT)
        self._markers, self._copy = markers, np.zeros(markers.array.shape, markers.array.dtype)
        if markers.written:
            self._copy[markers.written] = markers.array[markers.written]
        with self._ignores_events:
            self._own.show(
                self._copy, editable=True, name="markers", opacity=0.9, colormap=self._colormap
            )
        layer = self.layer
        if layer is not before:
            self._connect(layer)
        self._waiting = self._announced = None
        if is_new or layer is not before:
            self._tools.size.fit()
            self._abandon_stroke()
            earlier, self._history = self._history, identity_of(scene.editor.history)
            self._contents = scene.editor.contents
            if earlier != self._history or layer is not before:
                self._tools.start_on_image()
            elif self._geometry != scene.work.view.geometry:  # a crop or a level, but not a pan
                self._tools.select_layer()
            self._geometry = scene.work.view.geometry

    def close(self) -> None:
        self._links.clear()
        self._own.close()
        self._markers, self._copy = None, np.empty(0)
        self._contents, self._waiting = Contents(), None
        self._tools.disconnect_layer()

    def _make_room(self, label: int) -> None:
        self._scene.editor.drawings.markers.make_room(label)
        self.show()

    def _connect(self, layer: Any) -> None:
        self._links.clear()
        LayerEdits(layer, self._scene.viewer.dims, self._links, self._on_edit)
        self._is_pressed = self._is_abandoned = self._is_right_button = False
        refuse = partial(self._scene.status.warn, "This slice lies outside the crop.")
        steer_painting(layer, self._scene.viewer.dims, self._label_for, refuse)
        hide_values(layer, lambda label: label == TOOL_LABEL)
        layer.mouse_drag_callbacks.insert(0, self._on_press)
        self._links.connect(layer.events.paint, self._on_paint)
        self._links.connect(self._scene.viewer.dims.events.point, self._on_slider)
        self._tools.connect_layer(self._links)

    def _label_for(self, label: int, is_brush: bool) -> int | None:
        """What napari's brush, fill or polygon should paint with the tool in hand, if anything."""
        tools = self._tools
        if self._is_abandoned:
            return None
        if self._is_right_button:
            return BACKGROUND if tools.current in (Tool.OBJECT, Tool.BACKGROUND) else None
        if tools.spec.on_miss and is_brush and not label and not self.layer.preserve_labels:
            return 0 if self._scene.editor.is_dragging else TOOL_LABEL
        return TOOL_LABEL if tools.spec.on_stroke else label

    def _on_slider(self, _event: Any) -> None:
        """The layer holds one time point, so it follows at once in a stroke, or with no dock."""
        if (self._is_pressed or not self._scene.is_on) and self.layer is not None:
            self._scene.review_time_point()

    def _on_press(self, _layer: Any, event: Any) -> Iterator[None]:
        self._is_pressed = False  # another layer may have had the last release
        self._clear_abandoned()
        self._is_abandoned = True  # unless the time point can be worked on
        with self._scene.status.reporting():
            self._scene.review_time_point()  # the slider may have moved a moment ago
            self._is_abandoned = False
        self._is_pressed, self._is_right_button = True, event.button == 2
        with self._scene.camera_follower.is_held:
            while event.type != "mouse_release":
                yield
        self._scene.camera_follower.follow_soon()
        self._is_pressed = self._is_right_button = False
        self._scene.jobs.later(self._clear_abandoned)  # once napari has ended the stroke too

    def _abandon_stroke(self) -> None:
        self._is_abandoned |= self._is_pressed

    def _clear_abandoned(self) -> None:
        """Once the button is up, take what an abandoned stroke has painted off the layer."""
        if self._is_abandoned and not self._is_pressed:
            self._is_abandoned, self._trail = False, None
            if self._is_current:
                editor = self._scene.editor
                editor.end_drag()
                self._on_markers(whole(editor.shown.shape))

    @property
    def _is_current(self) -> bool:
        """Whether the layer shows the markers of the annotation in sight."""
        work = self._scene.annotation
        return (
            bool(self.layer) and work is not None and work.editor.drawings.markers is self._markers
        )

    def _on_markers(self, box: Box) -> None:
        if self._ignores_events or not self._is_current:
            return
        self.show()
        self._copy[box] = self._scene.editor.drawings.markers.array[box]
        with self._ignores_events:
            self._own.redraw(box)

    def _on_edited(self) -> None:
        if self._is_current:
            before, self._contents = self._contents, self._scene.editor.contents
            self._tools.follow_edit(before, self._contents)

    def _on_edit(self, box: Box | None) -> None:
        if self._ignores_events or self._is_abandoned or not self._is_current:
            return
        scene, view = self._scene, self._scene.placement.view
        with scene.status.reporting():  # an exception would end the user's stroke
            if self.layer.data is not self._own.data:
                self._adopt_array(np.asarray(self.layer.data))
            elif self._announced is not None:
                self._finish_stroke(self._announced)
            elif self._tools.spec.on_stroke:
                if box is not None and self._first_dab is None:
                    self._first_dab = tool_paint_in(self._copy, view.of_space(box), self._waiting)
            elif box is not None:
                self._record_paint(view.of_space(box))
            elif self._record_paint(whole(view.shape)):
                scene.editor.end_drag()

    def _on_paint(self, event: Any) -> None:
        """napari sends it after a drag, but before a fill or a polygon changes the array."""
        if self._is_current and not self._is_abandoned and (box := painted_box(event.value)):
            with self._scene.status.reporting():
                was_dragged = self._scene.editor.is_dragging
                if not self._finish_stroke(box) and not was_dragged:
                    self._announced = box
                    if not (self.layer.visible and self.layer.loaded):  # no other event follows
                        self._scene.jobs.later(partial(self._finish_announced, box))

    def _finish_announced(self, box: Box) -> None:
        if self._announced is box:
            self._on_edit(box)

    def _finish_stroke(self, box: Box) -> bool:
        """Record what differs in a box on the layer's axes, and end the stroke.

        Returns whether anything differed.
        """
        earlier, self._announced, view = self._announced, None, self._scene.placement.view
        if earlier is not None and earlier is not box:
            self._finish_stroke(earlier)
        if self._tools.spec.on_stroke:
            return self._use_tool(view.of_space(box))
        differed, editor = self._record_paint(view.of_space(box)), self._scene.editor
        if trail := self._trail:
            self._trail = None
            return self._use_tool(trail)
        editor.end_drag()
        if differed and any(one.grid != editor.shown.grid for one in editor.contents.strokes):
            # The eraser takes more or less of such a stroke than napari has.
            self._on_markers(whole(editor.shown.shape))
        return differed

    def _record_paint(self, box: Box) -> bool:
        """Record what napari has painted within a box, and say if the markers have changed.

        The eraser leaves a white trail, which is for objects. Once it meets a stroke, all of the
        trail erases strokes instead.
        """
        tools = self._tools
        if tools.spec.on_miss and (paint := tool_paint_in(self._copy, box, None)):
            self._trail = trail = union(self._trail, paint.box) or box
            if self._scene.editor.drawings.markers.array[paint.box][paint.mask].any():
                self._trail, part = None, self._copy[trail]
                part[part == TOOL_LABEL] = 0
                with self._ignores_events:
                    self._own.redraw(trail)
                box = union(box, trail) or box
        differs = self._trail is None and self._record_difference(self._copy, box)
        tools.has_erased_strokes |= differs
        return differs

    def _use_tool(self, box: Box) -> bool:
        """Hand the tool what was painted within a box of the picture, and say if anything was."""
        if (paint := tool_paint_in(self._copy, box, self._waiting)) is None:
            return False
        start, waits = self._first_dab or paint, False
        with self._scene.status.reporting():
            waits = self._tools.use_stroke(paint, start, self._waiting)
        self._drop_waiting()
        if waits:
            self._waiting = paint
        else:
            self._wipe(box)
        return True

    def _drop_waiting(self) -> None:
        waiting, self._waiting, self._first_dab = self._waiting, None, None
        if waiting is not None:
            self._wipe(waiting.box)

    def _wipe(self, box: Box) -> None:
        if self._is_current and (self._copy[box] == TOOL_LABEL).any():
            self._on_markers(box)

    def _adopt_array(self, data: np.ndarray) -> None:
        """Take over an array that a script or napari's Convert data type gave to the layer."""
        view, shape = self._scene.placement.view, self._own.data.shape
        try:
            if data.shape != shape:
                raise InputError(f"The markers have shape {data.shape}, but the layer has {shape}.")
            markers = edits.checked_markers(data).max(axis=view.axes("channel", "time"))
            self._record_difference(markers, whole(view.shape))
            self._scene.editor.end_drag()
        finally:
            self._markers = None
            self.show()

    def _record_difference(self, painted: np.ndarray, box: Box) -> bool:
        """Make a stroke of what differs from the markers in a box, and say if anything does."""
        editor, values = self._scene.editor, painted[box]
        differs = values != editor.drawings.markers.array[box]
        if (part := bounding_box(differs)) is None:
            return False
        values, mask = values[part], differs[part].copy()
        first = values[0][mask[0]][0]  # the box is tight, so its first row has a painted pixel
        is_one_label = not ((values != first) & mask).any()
        with self._ignores_events:
            editor.drag(editor.shown, absolute(part, box), mask, first if is_one_label else values)
        return True
