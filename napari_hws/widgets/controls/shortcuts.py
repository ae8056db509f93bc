"""The keys that work whichever of our docks are open, and what they do."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari_hws.objects import edits
from napari_hws.widgets.compat.keys import number_key
from napari_hws.widgets.controls import object_actions
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.workspace.workspace import Workspace

#: napari's keys for its modes, which by themselves work only while a Labels layer is selected.
_MODE_KEYS = {"F": "fill", "3": "polygon"}


def bind_shortcuts(bar: WorkspaceWidget) -> None:
    """Bind the keys, for as long as the bar is there."""
    bar.bind_key("T", lambda: _switch_brush(bar.workspace))
    bar.bind_key("N", lambda: paint_another(bar.workspace))
    bar.bind_key("C", lambda: bar.work.keep())
    bar.bind_key("Shift-C", lambda: delete_strokes(bar.workspace))
    actions: dict[Any, Callable[[Workspace], object]] = {
        "R": object_actions.reopen_under_pointer,
        "Delete": object_actions.delete_selected,
        "Backspace": object_actions.delete_selected,
        "O": partial(object_actions.select_next, by=1),
        "Shift-O": partial(object_actions.select_next, by=-1),
        "U": partial(object_actions.follow, to_end=False),
        "Shift-U": partial(object_actions.follow, to_end=True),
        **{number_key(n): partial(object_actions.pick_class, number=n) for n in range(10)},
    }
    for key, action in actions.items():
        bar.bind_key(key, partial(action, bar.workspace))
    bar.bind_key("Y", bar.workspace.folder.finish_image)
    for key, mode in _MODE_KEYS.items():
        bar.bind_key(key, partial(_pick_mode, bar.workspace, mode), on_labels=False)


def paint_another(workspace: Workspace) -> None:
    workspace.tools.pick(Tool.OBJECT, workspace.tools.next_number())


def delete_strokes(workspace: Workspace) -> None:
    editor = workspace.editor
    editor.edit("delete the strokes", lambda now: edits.split_strokes(now, editor.view)[1])
    paint_another(workspace)


def _pick_mode(workspace: Workspace, mode: str) -> None:
    workspace.tools.pick(workspace.tools.brush)
    if workspace.tools.layer is not None:
        workspace.tools.layer.mode = mode


def _switch_brush(workspace: Workspace) -> None:
    """Go from one brush to the other. From a proofreading tool, go to the object brush."""
    tools = workspace.tools
    is_on_object = tools.brush is Tool.OBJECT and tools.spec.on_stroke is None
    tools.pick(Tool.BACKGROUND if is_on_object else Tool.OBJECT)
