"""The buttons and keys of the tools, made from their table."""

from collections.abc import Iterable
from functools import partial

from qtpy.QtWidgets import QPushButton

from napari_hws.core.markers import BACKGROUND
from napari_hws.objects import edits
from napari_hws.widgets.controls.buttons import tint
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.layers.colours import colour_of
from napari_hws.widgets.tools.table import TOOLS, Group, Tool
from napari_hws.widgets.workspace.workspace import Workspace

_GREY = "#a8adb3"
#: napari's keys for its modes, which by themselves work only while a Labels layer is selected.
_MODE_KEYS = {"F": "fill", "3": "polygon"}


def tools_of(group: Group) -> list[Tool]:
    return [tool for tool, spec in TOOLS.items() if spec.group is group]


class ToolButtons:
    """A button for each tool, which is lit while the tool is in hand. It also binds their keys.

    With `toggles`, a click on the lit button puts the tool down.
    """

    def __init__(self, dock: Dock, tools: Iterable[Tool], *, toggles: bool = False) -> None:
        self._dock, self._state, self._toggles = dock, dock.workspace.tools, toggles
        self.buttons: dict[Tool, QPushButton] = {}
        for tool in tools:
            spec = TOOLS[tool]
            tooltip = f"{spec.tooltip} ({spec.key})"
            if toggles:
                tooltip += " Click again to put it down."
            made = dock.button(spec.title, tooltip, partial(self._on_click, tool))
            made.setCheckable(True)
            made.clicked.connect(lambda: self._refresh())  # Qt has toggled it, whatever happened
            self.buttons[tool] = made
            dock.bind_key(spec.key, partial(self._on_key, tool), on_labels=not spec.shares_key)
        dock.keep_current(self._refresh, self._state.changed)

    def _on_key(self, tool: Tool) -> None:
        """A tool that draws brings its dock forward, or a click would act with no button lit."""
        if self._dock.switcher.is_behind and TOOLS[tool].draws:
            self._dock.switcher.come_forward()
        self._state.pick(tool)

    def _on_click(self, tool: Tool) -> None:
        state, spec, workspace = self._state, TOOLS[tool], self._dock.workspace
        if self._toggles and tool is state.current and (state.is_drawing or not spec.draws):
            state.take(Tool.SELECT)
            workspace.status.say(self._dock.hint)
        elif spec.on_selected and len(selected := workspace.selection.objects) >= spec.n_selected:
            spec.on_selected(workspace.work, *selected)
        else:
            state.pick(tool)

    def _refresh(self) -> None:
        own = colour_of(self._state.object_number)
        colours = {Tool.OBJECT: own, Tool.BOX: own, Tool.BACKGROUND: colour_of(BACKGROUND)}
        for tool, made in self.buttons.items():
            made.setChecked(tool is self._state.usable)
            tint(made, colours.get(tool, _GREY), is_underlined=TOOLS[tool].group is Group.BRUSHES)


def bind_brush_keys(dock: Dock) -> None:
    """Bind the keys that work in every dock that has a brush."""
    dock.bind_key("T", lambda: _switch_brush(dock.workspace))
    dock.bind_key("N", lambda: paint_another(dock.workspace))
    dock.bind_key("C", lambda: dock.work.keep())
    dock.bind_key("Shift-C", lambda: clear_strokes(dock.workspace))
    for key, mode in _MODE_KEYS.items():
        dock.bind_key(key, partial(_pick_mode, dock.workspace, mode), on_labels=False)


def paint_another(workspace: Workspace) -> None:
    workspace.tools.pick(Tool.OBJECT, workspace.tools.next_number())


def clear_strokes(workspace: Workspace) -> None:
    editor = workspace.editor
    editor.edit("clear the strokes", lambda now: edits.split_strokes(now, editor.view)[1])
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
