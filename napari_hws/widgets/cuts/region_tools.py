"""Splitting, merging and taking regions with the pointer."""

from typing import Any

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.widgets.compat.pointer import is_drawing, on_click
from napari_hws.widgets.controls.buttons import tool_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import row
from napari_hws.widgets.controls.undo_buttons import undo_buttons
from napari_hws.widgets.cuts.dendrogram import Dendrogram


class RegionTools(QWidget):
    """While a tool is down, the `cut` layer is selected and takes the clicks.

    Selecting another layer, as taking up the brush does, puts the tool away.
    """

    def __init__(self, dock: Dock, dendrogram: Dendrogram) -> None:
        super().__init__()
        self._dock, self._workspace, self._dendrogram = dock, dock.workspace, dendrogram
        viewer = dock.viewer
        self.split = self._tool("Split", "Click a region to split it. Shift-click merges it.")
        self.merge = self._tool(
            "Merge", "Click a region to merge it into its parent. Shift-click splits it."
        )
        self.take = self._tool("Take", "Click a region to keep it as an object. Paint lists them.")
        self._tools = (self.split, self.merge, self.take)
        self.undo, self.redo = undo_buttons(dock)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addWidget(row(*self._tools, self.undo, self.redo))

        self._double_clicks: list[Any] | None = None  # napari's own, while a tool is down
        self._on_press = on_click(lambda event: self._on_click(viewer, event))
        viewer.mouse_move_callbacks.append(self._on_move)
        viewer.mouse_drag_callbacks.append(self._on_press)
        dock.listen(viewer.events.mouse_over_canvas, self._on_leave)
        dock.listen(viewer.layers.selection.events.active, self._on_selection)
        dock.listen(self._workspace.cut_layers.changed, self._take_layer)
        dock.listen(self._workspace.events.cut_changed, self._refresh)
        dock.listen(self._workspace.events.edited, self._refresh)
        self._refresh()

    def point_at(self, position: Any) -> None:
        """Show the region at a point of the world, on the canvas and in the dendrogram."""
        leaf, cut = self._leaf_at(position), self._workspace.cut
        self._mark(cut.region_of(leaf) if cut is not None and leaf else None)

    def click_at(self, position: Any, *, opposite: bool = False) -> None:
        """Apply the tool that is down, or the other one, at a point of the world."""
        if self._dock.viewer.dims.ndisplay == 3:
            raise InputError("Switch to the 2D view to click on regions.")
        pixel = self._workspace.placement.pixel_at(position) if self._leaf_at(position) else None
        work = self._dock.work
        if pixel is not None and self.take.isChecked():
            work.keep_region(pixel)
        elif pixel is not None:
            (work.split_region if self.split.isChecked() != opposite else work.merge_region)(pixel)
            self._workspace.status.say(_hint(self.split.isChecked()))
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
        tool: QPushButton = tool_button(
            text, tooltip, lambda: self._choose(tool if tool.isChecked() else None)
        )
        return tool

    def _choose(self, chosen: QPushButton | None) -> None:
        for tool in self._tools:
            tool.setChecked(tool is chosen)
        # napari zooms on a double click, but two quick clicks must split twice.
        callbacks = self._dock.viewer.mouse_double_click_callbacks
        if chosen is None and self._double_clicks is not None:
            callbacks[:], self._double_clicks = self._double_clicks, None
        elif chosen is not None and self._double_clicks is None:
            self._double_clicks, callbacks[:] = list(callbacks), [self._on_click]
        if chosen is not None:
            self._workspace.status.say(
                chosen.toolTip() if chosen is self.take else _hint(chosen is self.split)
            )
            self._workspace.cut_layers.draw()
            self._take_layer()

    def _take_layer(self) -> None:
        layer = self._workspace.cut_layers.layer
        if layer is not None and self._is_on:
            layer.visible = True
            self._dock.viewer.layers.selection.active = layer

    def _on_selection(self, _event: Any) -> None:
        self._workspace.jobs.later(self._review_selection)

    def _review_selection(self) -> None:
        layer = self._workspace.cut_layers.layer
        if layer is not None and self._dock.viewer.layers.selection.active is not layer:
            self._choose(None)

    def _on_move(self, viewer: Any, event: Any) -> None:
        in_use = self._is_on or (self.isVisible() and not self.visibleRegion().isEmpty())
        with self._workspace.status.reporting():
            if in_use and not is_drawing(viewer):
                self.point_at(event.position)

    def _on_leave(self, _event: Any) -> None:
        if not self._dock.viewer.mouse_over_canvas:
            self._mark(None)

    def _on_click(self, _viewer: Any, event: Any) -> None:
        with self._workspace.status.reporting():
            if self._is_on:
                self.click_at(event.position, opposite="Shift" in event.modifiers)

    def _leaf_at(self, position: Any) -> int:
        """The leaf under a point of the world, or 0 for none."""
        cut = self._workspace.cut
        if cut is None or self._dock.viewer.dims.ndisplay == 3:
            return 0
        pixel = self._workspace.placement.pixel_at(position)
        return 0 if pixel is None else int(cut.hierarchy.leaves[pixel])

    def _mark(self, region: Region | None) -> None:
        self._workspace.cut_layers.highlight(region)
        self._dendrogram.mark(region)

    def _refresh(self) -> None:
        for tool in self._tools:
            tool.setEnabled(self._workspace.cut is not None)
        self._take_layer()


def _hint(splits: bool) -> str:
    first, second = ("split", "merge") if splits else ("merge", "split")
    return f"Click a region to {first} it, or Shift-click to {second} it."
