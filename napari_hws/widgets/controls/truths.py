"""The box for the labels of a ground truth that count nowhere."""

import re

from qtpy.QtWidgets import QLineEdit

from napari_hws.core.errors import InputError
from napari_hws.io.datasets import UNDECIDED
from napari_hws.widgets.controls.dock import Dock


class IgnoreBox(QLineEdit):
    """Shows and sets the labels that are ignored in the image's truths, which all docks share."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._workspace, self._truth = dock.workspace, dock.workspace.truth
        self.setMinimumWidth(60)
        self.setToolTip(
            "A label of the truth that marks undecided pixels, such as 128 in GrabCut's. "
            "They count nowhere. Put commas between several."
        )
        self.editingFinished.connect(dock.guarded(self.apply))
        for signal in (self._truth.changed, self._truth.layers_changed):
            dock.listen(signal, self._refresh)
        self._refresh()

    def apply(self) -> None:
        """Take in what was typed. After a typo the box shows the labels that still hold."""
        if self.isModified():
            self.setModified(False)
            try:
                self._truth.ignore(labels_in(self.text()))
            finally:
                self._refresh()

    def _refresh(self) -> None:
        if not self.isModified():
            labels = self._workspace.editor.ignore if self._workspace.annotation else ()
            self.setText(", ".join(map(str, labels)))
        if self._truth.ready is None:
            self.setPlaceholderText(f"Only GrabCut's {UNDECIDED}")
        else:
            self.setPlaceholderText(f"Auto: {UNDECIDED}" if self._truth.is_grabcut else "No label")


def labels_in(text: str) -> list[int]:
    """The whole numbers that a user typed."""
    try:
        return [int(word) for word in re.findall(r"[^\s,;]+", text)]
    except ValueError:
        raise InputError(f'A label is a whole number, such as 255, not "{text}".') from None
