"""Splitting, merging and taking regions with the pointer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import button, row
from napari_hws.widgets.cuts.dendrogram import Dendrogram
from napari_hws.widgets.objects.seeding import take_region

_CLICK_PIXELS = 4  # on screen; a pointer that moves further is panning


class HandTools(QWidget):
    """While a tool is down, the `cut` layer is selected and takes the clicks.

    Selecting another layer, as taking up the brush does, puts the tool away.
    """

    def __init__(self, dock: Dock, dendrogram: Dendrogram) -> None:
        super().__init__()
        self._dock, self._model, self._dendrogram = dock, dock.model, dendrogram
        self._cutting, viewer = dock.model.cutting, dock.viewer
        self.split = self._tool("Split", "Click a region to split it. Shift-click merges it.")
        self.merge = self._tool(
            "Merge", "Click a region to merge it into its parent. Shift-click splits it."
        )
        self.take = self._tool("Take", "Click a region to keep it as an object. Paint lists them.")
        self._tools = (self.split, self.merge, self.take)
        self.undo = button(
            "Undo", "Take back the last click (Ctrl+Z).", lambda: self._on_key("undo")
        )
        self.redo = button("Redo", "Do it again (Ctrl+Shift+Z).", lambda: self._on_key("redo"))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addWidget(row(*self._tools, self.undo, self.redo))

        self._double_clicks: list[Any] | None = None  # napari's own, while a tool is down
        viewer.mouse_move_callbacks.append(self._on_move)
        viewer.mouse_drag_callbacks.append(self._on_press)
        dock.listen(viewer.events.mouse_over_canvas, self._on_leave)
        dock.listen(viewer.layers.selection.events.active, self._on_selection)
        dock.listen(self._cutting.layers.changed, self._take_layer)
        dock.listen(self._model.cut_changed, self._refresh)
        dock.listen(self._model.picture_ready, self._refresh)
        dock.listen(self._model.objects.changed, self._refresh_undo)
        self._refresh()

    def point_at(self, position: Any) -> None:
        """Show the region at a point of the world, on the canvas and in the dendrogram."""
        leaf, cut = self._leaf_at(position), self._model.cut
        self._mark(cut.region_of(leaf) if cut is not None and leaf else None)

    def click_at(self, position: Any, *, opposite: bool = False) -> None:
        """Apply the tool that is down, or the other one, at a point of the world."""
        if self._dock.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view to click on regions.")
        leaf, cut = self._leaf_at(position), self._model.cut
        if cut is not None and leaf and self.take.isChecked():
            take_region(self._model, leaf)
        elif cut is not None and leaf:
            splits = self.split.isChecked() != opposite
            self._model.set_cut(cut.split(leaf) if splits else cut.merged(leaf))
            self._model.status.say(_hint(self.split.isChecked()))
            self.point_at(position)

    def put_away(self) -> None:
        self._choose(None)

    def release(self) -> None:
        """Give the pointer back to napari."""
        self.put_away()
        self._dock.viewer.mouse_move_callbacks.remove(self._on_move)
        self._dock.viewer.mouse_drag_callbacks.remove(self._on_press)

    @property
    def _is_on(self) -> bool:
        return any(tool.isChecked() for tool in self._tools)

    def _tool(self, text: str, tooltip: str) -> QPushButton:
        tool = QPushButton(text)
        tool.setToolTip(tooltip)
        tool.setCheckable(True)
        tool.clicked.connect(lambda down: self._choose(tool if down else None))
        return tool

    def _choose(self, chosen: QPushButton | None) -> None:
        for tool in self._tools:
            tool.setChecked(tool is chosen)
        self._refresh_undo()
        # napari zooms on a double click, but two quick clicks must split twice.
        callbacks = self._dock.viewer.mouse_double_click_callbacks
        if chosen is None and self._double_clicks is not None:
            callbacks[:], self._double_clicks = self._double_clicks, None
        elif chosen is not None and self._double_clicks is None:
            self._double_clicks, callbacks[:] = list(callbacks), [self._on_click]
        if chosen is not None:
            self._model.status.say(
                chosen.toolTip() if chosen is self.take else _hint(chosen is self.split)
            )
            self._cutting.layers.draw()
            self._take_layer()

    def _take_layer(self) -> None:
        layer = self._cutting.layers.layer
        if layer is None:
            return
        for key, action in (("Control-Z", "undo"), ("Control-Shift-Z", "redo")):
            layer.bind_key(key, partial(self._on_key, action), overwrite=True)
        if self._is_on:
            layer.visible = True
            self._dock.viewer.layers.selection.active = layer

    def _on_key(self, action: str, _layer: Any = None) -> None:
        getattr(self._model.objects if self.take.isChecked() else self._cutting, action)()

    def _on_selection(self, _event: Any) -> None:
        self._model.jobs.later(self._review_selection)

    def _review_selection(self) -> None:
        layer = self._cutting.layers.layer
        if layer is not None and self._dock.viewer.layers.selection.active is not layer:
            self._choose(None)

    def _on_move(self, viewer: Any, event: Any) -> None:
        active = viewer.layers.selection.active
        drawing = active is not None and active.mode != "pan_zoom"
        in_use = self._is_on or (self.isVisible() and not self.visibleRegion().isEmpty())
        with self._model.status.reporting():
            if in_use and not drawing:
                self.point_at(event.position)

    def _on_leave(self, _event: Any) -> None:
        if not self._dock.viewer.mouse_over_canvas:
            self._mark(None)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        if not self._is_on or event.button != 1:
            return
        start, moved = np.array(event.pos), 0.0
        yield
        while event.type == "mouse_move":
            moved = max(moved, float(np.abs(event.pos - start).max()))
            yield
        if moved <= _CLICK_PIXELS:
            self._on_click(viewer, event)

    def _on_click(self, _viewer: Any, event: Any) -> None:
        with self._model.status.reporting():
            self.click_at(event.position, opposite="Shift" in event.modifiers)

    def _leaf_at(self, position: Any) -> int:
        """The leaf under a point of the world, or 0 for none."""
        source, cut = self._model.source, self._model.cut
        if source is None or cut is None or self._dock.viewer.dims.ndisplay == 3:
            return 0
        pixel = np.floor((np.array(source.layer.world_to_data(position)) + 0.5) / source.factors)
        index = [int(pixel[axis]) - source.window[axis].start for axis in source.axes("space")]
        inside = all(0 <= at < size for at, size in zip(index, source.shape, strict=True))
        return int(cut.hierarchy.leaves[tuple(index)]) if inside else 0

    def _mark(self, region: Region | None) -> None:
        self._cutting.layers.highlight(region)
        self._dendrogram.mark(region)

    def _refresh(self) -> None:
        for tool in self._tools:
            tool.setEnabled(self._model.cut is not None)
        self._refresh_undo()
        self._take_layer()

    def _refresh_undo(self) -> None:
        takes, history = self.take.isChecked(), self._model.objects.history
        self.undo.setEnabled(bool(history.past) if takes else self._cutting.can_undo)
        self.redo.setEnabled(bool(history.future) if takes else self._cutting.can_redo)


def _hint(splits: bool) -> str:
    first, second = ("split", "merge") if splits else ("merge", "split")
    return f"Click a region to {first} it, or Shift-click to {second} it."
