"""The buttons for the annotation's history."""

from qtpy.QtWidgets import QPushButton

from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget


def undo_buttons(owner: WorkspaceWidget) -> tuple[QPushButton, QPushButton]:
    """Undo and Redo, each enabled while it has an edit to act on."""
    workspace = owner.workspace
    undo = KeyButton(
        "Undo",
        "Undo the last edit.",
        lambda: workspace.undo(),
        icon="undo",
        key="Ctrl+Z",
        is_bare=True,
    )
    redo = KeyButton(
        "Redo", "Redo it.", lambda: workspace.redo(), icon="redo", key="Ctrl+Shift+Z", is_bare=True
    )

    def refresh() -> None:
        work = workspace.annotation
        undo.setEnabled(bool(work and work.editor.history.past))
        redo.setEnabled(bool(work and work.editor.history.future))

    events = workspace.events
    owner.keep_current(refresh, events.edited, events.source_changed, events.cut_changed)
    return undo, redo
