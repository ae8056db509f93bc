"""The controls for the working hierarchy that several docks show."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import FloatSpinBox

from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import (
    Choice,
    auto_box,
    none_if_negative,
    show_number,
)

_IMPORTED = ""  # the entry for a hierarchy that is neither built here nor held by a layer


def hierarchy_choice(dock: Dock) -> Choice:
    """A list of our hierarchies and of those opened from files, which sets the working one."""
    workspace = dock.workspace
    choice = Choice("Hierarchy", "Which regions stay apart longest as they merge.")

    def choose() -> None:
        name = choice.value
        if name in HIERARCHIES:
            workspace.work.change(hierarchy=name)
        for layer in workspace.hierarchy_layers.offered():
            if str(layer.unique_id) == name:
                workspace.hierarchy_layers.use(layer)

    def refresh() -> None:
        titles = {name: kind.title for name, kind in HIERARCHIES.items()}
        titles.update(
            {str(layer.unique_id): layer.name for layer in workspace.hierarchy_layers.offered()}
        )
        chosen = workspace.settings.hierarchy
        if workspace.hierarchy_layers.in_use is not None:
            chosen = str(workspace.hierarchy_layers.in_use.unique_id)
        elif workspace.annotation is not None and (imported := workspace.work.builds.in_use):
            titles[chosen := _IMPORTED] = imported.name
        choice.offer(titles, chosen, (kind.summary for kind in HIERARCHIES.values()))

    choice.changed.connect(dock.guarded(choose))
    for signal in (
        workspace.events.settings_changed,
        workspace.layers_changed,
        workspace.events.hierarchy_ready,
    ):
        dock.listen(signal, refresh)
    refresh()
    return choice


def area_box(dock: Dock) -> FloatSpinBox:
    """The area filter of the working hierarchy."""
    workspace = dock.workspace
    tip = "Regions of fewer pixels join a neighbour, in every dock. Go below 0 for automatic."
    box = auto_box("Least area", tip, min=-1, step=10)

    def refresh() -> None:
        used = workspace.resolved.min_area if workspace.resolved else None
        show_number(box, workspace.settings.min_area, used)

    box.changed.connect(
        dock.guarded(lambda: workspace.work.change(min_area=none_if_negative(box.value)))
    )
    for signal in (workspace.events.settings_changed, workspace.events.hierarchy_ready):
        dock.listen(signal, refresh)
    refresh()
    return box


def bind_setting(
    dock: Dock, control: Any, name: str, convert: Callable[[Any], Any] = lambda x: x
) -> None:
    """Let a control set one of the settings."""

    def change() -> None:
        # magicgui also sends the signal when a control gets another parent.
        if (value := convert(control.value)) != getattr(dock.workspace.settings, name):
            dock.work.change(**{name: value})

    control.changed.connect(dock.guarded(change))
