"""The base of all docks."""

from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.widgets.compat.window import is_taken_out
from napari_hws.widgets.controls.bar import Bar
from napari_hws.widgets.controls.forms import lay_out, scrolling
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.workspace.workspace import workspace_of

_MIN_WIDTH = 320  # a narrower dock would cut its rows of buttons off
#: Work on a larger picture takes long enough to slow the brush and the slider down.
SMALL_PIXELS = 1_000_000


class Dock(WorkspaceWidget):
    """Subclasses take `napari_viewer` and fill `self.body`, which scrolls if it does not fit.

    The choice of image, the status line and the tools' keys belong to `self.bar`, which all docks
    of a window share. A dock starts in sight, so its constructor starts whatever it draws.
    """

    title = ""  # its name in napari.yaml and in the bar
    hint = ""  # what the status line says when the user opens it
    first_tool: Tool | None = None  # the tool that it comes with; None keeps the tool in hand
    area = "right"  # or "bottom", which lies under the canvas
    needs_one_canvas = False  # whether it is of no use while Compare shows its grid
    grows = True  # False leaves all spare height to the other docks on its side

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(workspace_of(napari_viewer))
        self.is_in_sight, self.has_taken_tool = True, False
        self.offered_tools: set[Tool] = set()  # the tools that have a button here
        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(6, 2, 6, 4)
        lay_out(QVBoxLayout(self), scrolling(content))
        self.setMinimumWidth(_MIN_WIDTH)
        self.bar = Bar.of(self.workspace)
        self.bar.add(self)

    def on_shown(self) -> None:
        """Start drawing on the canvas. It is called each time that the dock appears."""

    def on_hidden(self) -> None:
        """Clear the canvas and stop all work, until `on_shown`."""

    def on_close(self) -> None:
        """Undo whatever this dock did to the viewer, when it closes."""

    def take_first_tool(self) -> None:
        self.has_taken_tool = True
        if self.first_tool is not None:
            self.workspace.tools.start_with(self.first_tool)

    def shut(self) -> None:
        """End this dock's part in the viewer. Closing the dock calls it."""
        if self.is_open:
            self._links.clear()
            self.bar.make_canvas_current()
            self.on_close()
            self.bar.hand_tool_on(self)
            self._detach()
            self.workspace.restore_units()

    def event(self, event: Any) -> bool:
        if is_taken_out(self, event):
            self.shut()
        return super().event(event)

    def sizeHint(self) -> QSize:
        border = QSize(2, 2)  # napari's style pads the scroll area
        return (self.body.sizeHint() + border).expandedTo(QSize(_MIN_WIDTH, 0))

    def _detach(self) -> None:
        if self.is_open:
            super()._detach()
            self.bar.remove(self)
