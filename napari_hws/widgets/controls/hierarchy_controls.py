"""The controls for the working hierarchy that several docks show."""

from typing import Any

from magicgui.widgets import FloatSpinBox

from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, set_quietly

_IMPORTED = ""  # the entry for a hierarchy that is neither built here nor held by a layer


def hierarchy_choice(dock: Dock) -> Choice:
    """A list of our hierarchies and of those opened from files, which sets the working one."""
    workspace, choice = (
        dock.workspace,
        Choice("Hierarchy", "Which regions stay apart longest as they merge."),
    )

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


def area_box(dock: Dock, label: str) -> FloatSpinBox:
    """The area filter of the working hierarchy."""
    workspace = dock.workspace
    box = FloatSpinBox(  # magicgui's SpinBox cannot read "Auto"
        label=label,
        min=-1,
        max=10**9,
        step=10,
        tooltip="Regions of fewer pixels join a neighbour, in every dock. "
        "Go below 0 for automatic.",
    )
    box.native.setDecimals(0)
    box.native.setKeyboardTracking(False)
    box.native.setMinimumWidth(60)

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


def none_if_negative(value: float) -> float | None:
    return None if value < 0 else value


def show_number(box: Any, chosen: float | None, used: float | None) -> None:
    """Show a setting. None is the box's lowest value, which reads "Auto" and what was used."""
    automatic = "Auto" if chosen is not None or used is None else f"Auto: {round(used, 3):g}"
    box.native.setSpecialValueText(automatic)
    set_quietly(box, box.min if chosen is None else chosen)
