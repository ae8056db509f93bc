"""The buttons for the annotation's history."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton

from napari_hws.widgets.controls.dock import Dock


def undo_buttons(dock: Dock) -> tuple[QPushButton, QPushButton]:
    """Undo and Redo, each enabled while it has an edit to act on."""
    workspace = dock.workspace
    undo = dock.button("Undo", "Take back the last edit (Ctrl+Z).", workspace.undo)
    redo = dock.button("Redo", "Make it again (Ctrl+Shift+Z).", workspace.redo)

    def refresh() -> None:
        work = workspace.annotation
        undo.setEnabled(bool(work and work.editor.history.past))
        redo.setEnabled(bool(work and work.editor.history.future))

    events = workspace.events
    dock.keep_current(refresh, events.edited, events.source_changed, events.cut_changed)
    for made in undo, redo:
        # A button that is disabled under the pointer would pass the focus to a number box.
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return undo, redo
