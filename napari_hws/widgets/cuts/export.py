"""Keeping a cut: as an ordinary Labels layer, or as a file."""

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.io.writers.labels import write_placed_labels
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import ask_to_save, row

_LABEL_FILES = "TIFF (*.tif *.tiff);;PNG (*.png);;OME-Zarr (*.zarr)"


class CutExport(QWidget):
    """Both exports number the regions from 1, in a type that holds every number."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.to_layer = button(
            "Make Labels layer",
            "Copy this cut into an ordinary layer, to edit, measure or save.",
            dock.guarded(self._make_layer),
        )
        self.to_file = button(
            "Save...", "Save this cut as a label image, with its scale.", dock.guarded(self._ask)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.to_layer, self.to_file))
        dock.listen(self._workspace.events.cut_changed, self._refresh)
        self._refresh()

    def save(self, path: Path) -> None:
        cut, source = self._workspace.cut, self._dock.editor.builds.shown
        assert cut is not None
        source.image.protect(path)
        place = source.calibration()
        self._workspace.jobs.run(
            ("save", path),
            lambda: write_placed_labels(path, cut.labels(), *place),
            lambda _: self._workspace.status.say(f"Saved {path.name}: {cut.caption}."),
            "Saving the cut",
            lasting=True,
        )

    def _ask(self) -> None:
        if path := ask_to_save(self, "Save the cut", "cut.tif", _LABEL_FILES):
            self.save(path)

    def _make_layer(self) -> None:
        cut, placement = self._workspace.cut, self._workspace.placement
        assert cut is not None

        def add(labels: np.ndarray) -> None:
            layer: Any = placement.layer("labels", labels, name=cut.caption)
            self._dock.viewer.add_layer(layer)
            self._workspace.status.say(f'Made the layer "{layer.name}".')

        # Each cut has a key of its own, so that the next click does not cancel this one.
        self._dock.run(f"layer {id(cut)}", cut.labels, add, "Making the layer")

    def _refresh(self) -> None:
        self.setEnabled(self._workspace.cut is not None)
