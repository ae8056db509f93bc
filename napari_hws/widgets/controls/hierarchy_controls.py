"""The controls for the working hierarchy that several docks show."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import FloatSpinBox

from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import (
    Choice,
    auto_box,
    none_if_negative,
    show_number,
)
from napari_hws.widgets.workspace.entries import Entry
from napari_hws.widgets.workspace.preferences import remember_gradient


def hierarchy_choice(dock: Dock) -> Choice:
    """A drop-down list of the image's hierarchies, which sets the working one."""
    hierarchies = dock.workspace.hierarchies
    choice = Choice("Hierarchy", "Which regions stay apart longest as they merge.")

    def choose() -> None:
        entry = {_value_of(entry): entry for entry in hierarchies.entries}.get(choice.value)
        if entry is not None and entry != hierarchies.working:
            hierarchies.use(entry)
        refresh()  # a combination is the working one only once it is built

    def refresh() -> None:
        entries, working = hierarchies.entries, hierarchies.working
        titles = {_value_of(entry): entry.title for entry in entries}
        choice.offer(titles, working and _value_of(working), (entry.summary for entry in entries))

    choice.changed.connect(dock.guarded(choose))
    dock.listen(hierarchies.changed, refresh)
    refresh()
    return choice


def _value_of(entry: Entry) -> str:
    return str(entry.change.get("hierarchy", entry.key))


def area_box(dock: Dock) -> FloatSpinBox:
    """The area filter of the working hierarchy."""
    workspace = dock.workspace
    tip = "Regions of fewer pixels join a neighbour, in every dock. Go below 0 for automatic."
    box = auto_box("Area filter", tip, min=-1, step=10)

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


def diameter_box(dock: Dock) -> FloatSpinBox:
    """The width of a typical object."""
    workspace = dock.workspace
    tip = (
        "The width of a typical object, in the units of the image's scale. Set it if whole glands "
        "or mere specks are found in place of cells. Go to 0 for automatic."
    )
    box = auto_box("Diameter", tip, min=0, step=1, decimals=3)

    def refresh() -> None:
        if workspace.picture is not None:
            box.step = 2 * workspace.picture.pixel_size
        unit = (workspace.annotation and workspace.editor.source.unit) or ""
        used = workspace.resolved.diameter if workspace.resolved else None
        show_number(box, workspace.settings.diameter, used, unit)

    bind_setting(dock, box, "diameter", lambda value: value or None)
    events = workspace.events
    dock.keep_current(
        refresh, events.settings_changed, events.picture_ready, events.hierarchy_ready
    )
    return box


def bind_setting(
    dock: Dock, control: Any, name: str, convert: Callable[[Any], Any] = lambda x: x
) -> None:
    """Let a control set one of the settings."""

    def change() -> None:
        # magicgui also sends the signal when a control gets another parent.
        if (value := convert(control.value)) != getattr(dock.workspace.settings, name):
            dock.work.change(**{name: value})
            if name in ("gradient", "sed_model"):
                remember_gradient(dock.workspace)

    control.changed.connect(dock.guarded(change))
