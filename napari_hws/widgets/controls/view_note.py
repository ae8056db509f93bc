"""A note that a dock covers only the part of a huge picture that is in view."""

from qtpy.QtWidgets import QLabel

from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label


def view_note(dock: Dock) -> QLabel:
    label = plain_label()
    label.setToolTip("To work on one fixed area, crop the image under Settings in Paint.")

    def refresh() -> None:
        work = dock.workspace.annotation
        label.setVisible(work is not None and work.editor.is_huge)
        if work is not None:
            size = " x ".join(f"{length:,}" for length in work.editor.shown.shape)
            step = work.editor.builds.parts.step_of(work.editor.shown.grid)
            share = "full" if step == 1 else f"1/{step:g} of the"
            label.setText(f"A large image, so this follows the view: {size} at {share} resolution.")

    dock.listen(dock.workspace.events.source_changed, refresh)
    dock.body.addWidget(label)
    refresh()
    return label
