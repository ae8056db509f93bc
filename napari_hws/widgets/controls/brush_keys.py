"""What the keys for painting do. They work in every dock that has a brush."""

from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.objects import edits
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.workspace.workspace import Workspace


def bind_brush_keys(dock: Dock) -> None:
    dock.bind_key("T", lambda: switch_brush(dock.workspace))
    dock.bind_key("N", lambda: paint_another(dock.workspace))
    dock.bind_key("C", lambda: dock.work.keep())
    dock.bind_key("Shift-C", lambda: clear_strokes(dock.workspace))


def take_brush(workspace: Workspace, label: int | None = None) -> None:
    workspace.labels.show()
    workspace.labels.brush.take_brush(label)


def switch_brush(workspace: Workspace) -> None:
    """Go from the object's brush to the background's, or back."""
    brush = workspace.labels.brush
    on_object = brush.layer is not None and brush.layer.selected_label >= FIRST_OBJECT
    on_object &= brush.tool is None
    take_brush(workspace, BACKGROUND if on_object else brush.object_number)


def paint_another(workspace: Workspace) -> None:
    """Go on to the number after the highest one that is painted or kept."""
    take_brush(workspace, edits.next_number(workspace.work.contents, workspace.work.view))


def clear_strokes(workspace: Workspace) -> None:
    work = workspace.work
    work.edit("clear the strokes", lambda now: edits.split_strokes(now, work.view)[1])
    paint_another(workspace)
