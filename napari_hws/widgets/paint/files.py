"""The buttons that save the work and export its objects."""

from collections.abc import Callable
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_hws.annotation.work import SUFFIX
from napari_hws.io.images import is_zarr, stem_of
from napari_hws.io.labels import label_target
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LABEL_FILES, ask_to_save, button, column, row


class Files:
    """An export holds the kept and the painted objects of every time point."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        self.save = button("Save", "", dock.guarded(self._save))
        self.save_as = button("as...", "Save under another name.", dock.guarded(self.ask_to_save))
        self.save_as.setMaximumWidth(44)
        self.labels = button(
            "Export labels",
            "Write the objects as a label image, with the image's pixel size and position.",
            dock.guarded(lambda: self._export("-labels.tif", LABEL_FILES)),
        )
        self.into_zarr = button(
            "Add labels to the OME-Zarr",
            'Write the objects into it, as "labels/objects", where other viewers find them.',
            dock.guarded(self._add_to_zarr),
        )
        self.measurements = button(
            "Export table",
            "Write each object's size, centroid and mean intensity as a CSV file.",
            dock.guarded(lambda: self._export("-objects.csv", "CSV (*.csv)")),
        )
        self.native: QWidget = column(
            row(self.save, self.save_as, self.labels, self.measurements), self.into_zarr
        )
        dock.listen(self._workspace.events.file_changed, self._refresh)
        dock.listen(self._workspace.events.source_changed, self._refresh)
        self._refresh()

    def ask_to_save(self) -> None:
        def save(path: Path) -> None:  # the dialog has asked, but knows of no other window
            work.save(path, overwrite=path.resolve() != work.file.path)

        work = self._dock.work
        self._ask(SUFFIX, f"napari-hws work (*{SUFFIX})", save)

    def _save(self) -> None:
        if self._dock.work.file.path is None:
            self.ask_to_save()
        else:
            self._dock.work.save()

    def _export(self, ending: str, kinds: str) -> None:
        self._dock.work.exported()  # if that is refused, say so before the user has chosen a name
        self._ask(ending, kinds, self._dock.work.export)

    def _add_to_zarr(self) -> None:
        work = self._dock.work
        assert work.source.image.path is not None
        target, buttons = label_target(work.source.image.path), QMessageBox.StandardButton
        question = 'The image already has labels named "objects". Replace them?'
        if (
            not target.exists()
            or QMessageBox.question(self._dock, "Replace labels", question) == buttons.Yes
        ):
            work.export(target)

    def _ask(self, ending: str, kinds: str, write: Callable[[Path], None]) -> None:
        """Ask for a name, and suggest one beside the saved work or the image."""
        file, image = self._dock.work.file.path, self._dock.work.source.image
        like = file or image.path or Path(image.name.replace("/", "-") + ".x")
        stem = stem_of(like) + ("" if file or image.series is None else f"-s{image.series}")
        if path := ask_to_save(self._dock, "Save", str(like.with_name(stem + ending)), kinds):
            for layer in self._workspace.user_layers(Image):
                self._workspace.raster_of(layer).protect(path)
            write(path)

    def _refresh(self) -> None:
        work = self._workspace.annotation
        has_file = work is not None and work.file.path is not None
        self.save_as.setVisible(has_file)
        image = work and work.source.image
        self.into_zarr.setVisible(
            bool(image and image.path and image.series is None and is_zarr(image.path))
        )
        self.save.setToolTip(
            "Save strokes, kept objects, cuts and settings in "
            f"{'the same file as before' if has_file else 'one file'}. "
            "Drop it on the window to go on."
        )
