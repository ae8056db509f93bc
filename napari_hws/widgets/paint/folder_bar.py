"""The rows that step through a folder."""

import os
from functools import partial

from qtpy.QtWidgets import QCheckBox, QWidget

from napari_hws.widgets.controls.buttons import button, narrow
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, plain_label, row


class FolderBar:
    """The bar is shown only while a folder is open."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._work = dock, dock.workspace.folder
        back, on = (dock.guarded(partial(self._work.step, by)) for by in (-1, 1))
        self.previous = narrow(button("◀", "Save, and go to the image before (Page Up).", back))
        self.next = narrow(button("▶", "Save, and go to the next image (Page Down).", on))
        self.images = Choice("", "The folder's images. Those with a tick are done.")
        self.images.native.activated.connect(dock.guarded(self._choose))
        self.done = QCheckBox("Done (Y)")
        self.done.setToolTip("Tick this once you have checked the whole image. Y also goes on.")
        self.done.clicked.connect(dock.guarded(self._mark))
        self.close = button("Close the folder", "Save, and close.", dock.guarded(self._work.close))
        self.note = plain_label()
        steps = row(self.previous, self.images.native, self.next)  # names need the whole width
        self.native: QWidget = column(steps, row(self.done, self.close), self.note)
        dock.bind_key("PageUp", partial(self._work.step, -1))
        dock.bind_key("PageDown", partial(self._work.step, 1))
        dock.bind_key("Y", self._work.finish_image)
        dock.listen(self._work.changed, self._refresh)
        self._refresh()

    def _mark(self) -> None:
        self._work.mark(is_done=self.done.isChecked())

    def _choose(self) -> None:
        self._work.go(self.images.value)
        self._dock.focus_canvas()

    def _refresh(self) -> None:
        work, folder = self._work, self._work.folder
        self.native.setVisible(folder is not None)
        if folder is None:
            return
        box, count, done, titles = self.images.native, len(folder.images), folder.done, []
        for index, image in enumerate(folder.images):
            sign = "✗ " if index in work.troubles else "✓ " if image in done else ""
            titles.append(f"{index + 1}/{count}  {sign}{image.name}")
        if box.count() != len(titles):
            self.images.offer(dict(enumerate(titles)), 0)
        for index, title in enumerate(titles):  # a plate has thousands, and few of them change
            if box.itemText(index) != title:
                box.setItemText(index, title)
        box.setCurrentIndex(min(max(work.index or 0, 0), count - 1))
        self.done.setChecked(work.visit is not None and work.visit.is_done)
        skipped = [work.troubles[index] for index in work.skipped]
        text = f"Skipped. {skipped[0]}" if skipped else ""
        if len(skipped) > 1:
            text += " Others were skipped too: choose one with ✗ in the list to see why."
        self.note.setText(text.replace(f"{folder.path}{os.sep}", ""))
        self.note.setVisible(bool(skipped))
