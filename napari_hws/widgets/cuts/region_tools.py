"""Makes a cut finer or coarser, and takes its regions, with the pointer."""

from typing import Any

from napari_hws.widgets.compat.pointer import is_drawing
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import row
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group, Tool


class RegionTools:
    """While a region tool is in hand, the `cut` layer is selected, so no layer takes the clicks.

    Selecting another layer puts the tool down.
    """

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        viewer = dock.viewer
        self._tools = ToolButtons(dock, tools_of(Group.REGIONS), toggles=True)
        self.native = row(*self._tools.buttons.values())

        self._was_on = False
        viewer.mouse_move_callbacks.append(self._on_move)
        dock.listen(self._workspace.tools.changed, self._on_tool)
        dock.listen(self._workspace.tools.clicked, self._on_click)
        dock.listen(viewer.events.mouse_over_canvas, self._on_leave)
        dock.listen(viewer.layers.selection.events.active, self._on_selection)
        dock.listen(self._workspace.cut_layers.changed, self._take_layer)
        dock.listen(self._workspace.events.cut_changed, self._refresh)
        dock.listen(self._workspace.events.edited, self._refresh)
        self._refresh()

    def point_at(self, position: Any) -> None:
        """Show the region at a point of the world."""
        cut, leaf = self._workspace.cut, 0  # leaf 0 is outside the mask
        if cut is not None and self._dock.viewer.dims.ndisplay == 2:
            pixel = self._workspace.placement.pixel_at(position)
            leaf = 0 if pixel is None else int(cut.hierarchy.leaves[pixel])
        self._workspace.cut_layers.highlight(
            cut.region_of(leaf) if cut is not None and leaf else None
        )

    def put_away(self) -> None:
        if self._is_on:
            self._workspace.tools.take(Tool.SELECT)

    def release(self) -> None:
        """Stop following the pointer."""
        self._dock.viewer.mouse_move_callbacks.remove(self._on_move)

    @property
    def _is_on(self) -> bool:
        return self._workspace.tools.spec.group is Group.REGIONS

    def _on_tool(self) -> None:
        was_on, self._was_on = self._was_on, self._is_on
        if self._is_on and not was_on:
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
            self.put_away()

    def _on_move(self, viewer: Any, event: Any) -> None:
        in_use = self._is_on or not self.native.visibleRegion().isEmpty()
        with self._workspace.status.reporting():
            if in_use and not is_drawing(viewer):
                self.point_at(event.position)

    def _on_leave(self, _event: Any) -> None:
        if not self._dock.viewer.mouse_over_canvas:
            self._workspace.cut_layers.highlight(None)

    def _on_click(self, position: Any) -> None:
        if self._is_on:
            self.point_at(position)

    def _refresh(self) -> None:
        for made in self._tools.buttons.values():
            made.setEnabled(self._workspace.cut is not None)
        self._take_layer()
