"""The rows that step through a folder."""

from qtpy.QtWidgets import QCheckBox, QWidget

from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column, row
from napari_hws.widgets.controls.step_bar import StepBar


class FolderBar(StepBar):
    """The bar is shown only while a folder is open."""

    def __init__(self, dock: Dock) -> None:
        self._work = dock.workspace.folder
        super().__init__(dock, self._work, "The folder's images. Those with a tick are done.")
        self.done = QCheckBox("Done (Y)")
        self.done.setToolTip("Tick this once you have checked the whole image. Y also goes on.")
        self.done.clicked.connect(dock.guarded(self._mark))
        self.close = button("Close the folder", "Save, and close.", dock.guarded(self._work.close))
        self.native: QWidget = column(self.native, row(self.done, self.close))
        dock.listen(self._work.changed, self._refresh)
        self._refresh()

    def _mark(self) -> None:
        self._work.mark(is_done=self.done.isChecked())

    def _refresh(self) -> None:
        work, folder = self._work, self._work.folder
        self.native.setVisible(folder is not None)
        if folder is None:
            return
        done = folder.done
        self.refresh({n for n, image in enumerate(folder.images) if image in done})
        self.done.setChecked(work.visit is not None and work.visit.is_done)
