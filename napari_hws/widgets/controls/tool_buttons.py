"""The buttons of the tools, made from their table."""

from collections.abc import Iterable
from functools import partial

from qtpy.QtWidgets import QPushButton

from napari_hws.core.markers import BACKGROUND
from napari_hws.widgets.controls.buttons import tint
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.tools.table import TOOLS, Group, Tool

_GREY = "#a8adb3"


def tools_of(group: Group) -> list[Tool]:
    return [tool for tool, spec in TOOLS.items() if spec.group is group]


class ToolButtons:
    """A button for each tool, which is lit while the tool is in hand.

    With `toggles`, a click on the lit button puts the tool down.
    """

    def __init__(
        self, dock: Dock, tools: Iterable[Tool], *, toggles: bool = False, as_tiles: bool = False
    ) -> None:
        self._dock, self._state, self._toggles = dock, dock.workspace.tools, toggles
        self.buttons: dict[Tool, QPushButton] = {}
        for tool in tools:
            spec = TOOLS[tool]
            made = KeyButton(
                spec.title,
                f"{spec.tooltip} Click again to put it down." if toggles else spec.tooltip,
                dock.guarded(partial(self._on_click, tool)),
                icon=tool.name.lower(),
                key=spec.key,
                is_tile=as_tiles,
            )
            made.setCheckable(True)
            made.clicked.connect(lambda: self._refresh())  # Qt has toggled it, whatever happened
            self.buttons[tool] = made
            dock.offered_tools.add(tool)
        dock.keep_current(self._refresh, self._state.changed)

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
        colour_of = self._dock.workspace.labels.kept.colours.of_marker
        own = colour_of(self._state.object_number)
        colours = {Tool.OBJECT: own, Tool.BOX: own, Tool.BACKGROUND: colour_of(BACKGROUND)}
        for tool, made in self.buttons.items():
            made.setChecked(tool is self._state.usable)
            tint(made, colours.get(tool, _GREY), is_underlined=TOOLS[tool].group is Group.BRUSHES)
