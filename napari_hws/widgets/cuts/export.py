"""Keeping a cut: as an ordinary Labels layer, or as a file."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.io.writers.labels import write_placed_labels
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import row
from napari_hws.widgets.controls.saving import save_as

_LABEL_FILES = "TIFF (*.tif *.tiff);;PNG (*.png);;OME-Zarr (*.zarr)"


class CutExport:
    """Both exports number the regions from 1, in a type that holds every number."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        self.to_layer = button(
            "Make Labels layer",
            "Copy this cut into an ordinary layer, to edit, measure or save.",
            dock.guarded(self._make_layer),
        )
        self.to_file = button(
            "Save...", "Save this cut as a label image, with its scale.", dock.guarded(self._save)
        )
        self.native = row(self.to_layer, self.to_file)
        dock.listen(self._workspace.events.cut_changed, self._refresh)
        self._refresh()

    def _save(self) -> None:
        cut, place = self._workspace.cut, self._workspace.editor.builds.shown.calibration()
        assert cut is not None

        def write(path: Path) -> None:
            write_placed_labels(path, cut.labels(), place)

        save_as(self._dock, self._workspace, "cut", "cut.tif", _LABEL_FILES, write)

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
        self.native.setEnabled(self._workspace.cut is not None)
