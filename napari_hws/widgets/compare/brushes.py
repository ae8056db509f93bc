"""The two brushes, for painting in the panels."""

from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from napari_hws.core.markers import BACKGROUND
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.brush_keys import take_brush
from napari_hws.widgets.controls.buttons import tint, tool_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.layers.colours import colour_of


class GridBrushes(QWidget):
    """A second click on the brush in hand puts it down, so that a drag pans again."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        super().__init__()
        self._dock, self._comparison = dock, comparison
        self._brush = dock.workspace.labels.brush
        self.object = self._tool("Object", "Paint inside what you want, in any panel.")
        self.background = self._tool("Background", "Paint on what you do not want, in any panel.")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.object)
        layout.addWidget(self.background)
        for signal in (self._brush.changed, comparison.changed):
            dock.listen(signal, self._refresh)
        dock.listen(dock.viewer.layers.selection.events.active, lambda _event: self._refresh())
        self._refresh()

    def _tool(self, text: str, tooltip: str) -> QPushButton:
        tooltip += " T switches brushes. Click again to put the brush down."
        tool: QPushButton = tool_button(
            text, tooltip, self._dock.guarded(lambda: self._on_click(tool))
        )
        tool.setMinimumHeight(30)
        return tool

    def _on_click(self, tool: QPushButton) -> None:
        workspace, label = self._dock.workspace, None if tool is self.object else BACKGROUND
        if tool.isChecked():
            take_brush(workspace)  # a new layer of markers settles the object's number
            take_brush(workspace, label or self._brush.object_number)
            self._comparison.resume()
            workspace.status.say("Paint in any panel, and all of them follow.")
        else:
            self._brush.put_brush_down()
            workspace.status.say(self._dock.hint)
        self._refresh()

    def _refresh(self) -> None:
        brush, is_on = self._brush, self._comparison.is_on
        is_painting = is_on and brush.has_brush and brush.layer.mode != "erase"
        is_painting = is_painting and brush.tool is None
        label = brush.layer.selected_label if is_painting else 0
        self.setEnabled(is_on)
        self.object.setChecked(label > BACKGROUND)
        self.background.setChecked(label == BACKGROUND)
        tint(self.object, colour_of(brush.object_number))
        tint(self.background, colour_of(BACKGROUND))
