"""What Compare, Cuts and Scores have in common."""

from typing import Any

from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label


class HierarchyDock(Dock):
    """Starts with a note, on a huge image, that only the part in view counts."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.view_note = plain_label()
        self.view_note.setToolTip("To work on one fixed area, crop the image in Image settings.")
        self.body.addWidget(self.view_note)
        self.listen(self.workspace.events.source_changed, self._describe_view)
        self._describe_view()

    def _describe_view(self) -> None:
        is_huge = self.workspace.annotation is not None and self.editor.is_huge
        self.view_note.setVisible(is_huge)
        if is_huge:
            size = " x ".join(f"{length:,}" for length in self.editor.shown.shape)
            step = self.editor.builds.parts.step_of(self.editor.shown.grid)
            share = "full" if step == 1 else f"1/{step:g} of the"
            text = f"A large image, so this follows the view: {size} at {share} resolution."
            self.view_note.setText(text)
