"""The controls for the working hierarchy that several docks show."""

from typing import Any

from magicgui.widgets import FloatSpinBox

from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, set_quietly

_OUTSIDE = ""  # the entry for a hierarchy that is neither built here nor held by a layer


def hierarchy_choice(dock: Dock) -> Choice:
    """A list of our hierarchies and of those opened from files, which sets the working one."""
    model, choice = (
        dock.model,
        Choice("Hierarchy", "Which regions stay apart longest as they merge."),
    )

    def choose() -> None:
        name = choice.value
        if name in HIERARCHIES:
            model.change_settings(hierarchy=name)
            if model.outside_name is not None:
                model.use_hierarchy(None)
        for layer in model.outside.layers():
            if str(layer.unique_id) == name:
                model.outside.use(layer)

    def refresh() -> None:
        titles = {name: kind.title for name, kind in HIERARCHIES.items()}
        titles.update({str(layer.unique_id): layer.name for layer in model.outside.layers()})
        chosen = model.settings.hierarchy
        if model.outside.layer is not None:
            chosen = str(model.outside.layer.unique_id)
        elif model.outside_name is not None:
            titles[chosen := _OUTSIDE] = model.outside_name
        choice.offer(titles, chosen, (kind.summary for kind in HIERARCHIES.values()))

    choice.changed.connect(dock.guarded(choose))
    for signal in (model.settings_changed, model.layers_changed, model.hierarchy_ready):
        dock.listen(signal, refresh)
    refresh()
    return choice


def area_box(dock: Dock, label: str) -> FloatSpinBox:
    """The area filter of the working hierarchy."""
    model = dock.model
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
        used = model.resolved.min_area if model.resolved else None
        show_number(box, model.settings.min_area, used)

    box.changed.connect(
        dock.guarded(lambda: model.change_settings(min_area=none_if_negative(box.value)))
    )
    for signal in (model.settings_changed, model.hierarchy_ready):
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
