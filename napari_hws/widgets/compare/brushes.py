"""The two brushes, for painting in the panels."""

from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.tool_buttons import ToolButtons
from napari_hws.widgets.tools.table import Tool


class GridBrushes(QWidget):
    """A second click on the brush in hand puts it down, so that a drag pans again."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        super().__init__()
        self._workspace, self._comparison = dock.workspace, comparison
        self._tools = ToolButtons(dock, (Tool.OBJECT, Tool.BACKGROUND), toggles=True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for made in self._tools.buttons.values():
            made.setMinimumHeight(30)
            made.clicked.connect(dock.guarded(self._on_click))
            layout.addWidget(made)
        dock.listen(comparison.changed, self._refresh)
        self._refresh()

    def _on_click(self) -> None:
        if self._workspace.tools.is_drawing:
            self._comparison.resume()
            self._workspace.status.say("Paint in any panel, and all of them follow.")

    def _refresh(self) -> None:
        self.setEnabled(self._comparison.is_on)
