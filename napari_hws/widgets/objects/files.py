"""The buttons that save the work and export its objects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.kept import KeptObject
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.io.tables import write_csv
from napari_hws.io.work import SUFFIX
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import button, row
from napari_hws.widgets.objects.places import in_picture
from napari_hws.widgets.objects.table import ObjectTable


class Files(QWidget):
    """An export holds the kept and the painted objects of every frame."""

    def __init__(self, dock: Dock, table: ObjectTable) -> None:
        super().__init__()
        self._model, self._table = dock.model, table
        self.save = button("Save", "", dock.guarded(self._save))
        self.save_as = button("as...", "Save under another name.", dock.guarded(self._save_as))
        self.save_as.setMaximumWidth(44)
        self.labels = button(
            "Export labels",
            "Write the objects as a TIFF label image, with the image's pixel size and position.",
            dock.guarded(lambda: self._ask("TIFF", "-labels.tif", self.export_labels)),
        )
        self.measurements = button(
            "Export table",
            "Write each object's size, centroid and mean intensity as a CSV file.",
            dock.guarded(lambda: self._ask("CSV", "-objects.csv", self.export_table)),
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.save, self.save_as, self.labels, self.measurements))
        dock.listen(self._model.saving.changed, self._refresh)
        self._refresh()

    def export_labels(self, path: Path) -> None:
        ruler = self._table.ruler
        self._export(path, lambda objects: ruler.write_labels(path, objects))

    def export_table(self, path: Path) -> None:
        ruler = self._table.ruler
        self._export(path, lambda objects: write_csv(path, [r.cells for r in ruler.rows(objects)]))

    def _export(self, path: Path, write: Callable[[Sequence[KeptObject]], None]) -> None:
        model, source = self._model, self._model.source
        assert source is not None
        model.saving.check_target(path)
        objects = self._objects()
        strokes = model.painting.strokes(source.layer)
        for frame in model.painting.current_frames:
            strokes = strokes.where(~in_picture(strokes.points, replace(source, frame=frame)))
        left_out = (strokes.values >= FIRST_OBJECT).any()
        text = f"Exported {len(objects):,} object{'s' * (len(objects) != 1)} to {path.name}."
        if left_out:
            text += " Strokes outside the crop, or in frames with no result yet, are left out."
        model.jobs.run(
            ("save", path),
            lambda: write(objects),
            lambda _: model.status.say(text, is_problem=bool(left_out)),
            "Exporting",
            lasting=True,
        )

    def _objects(self) -> list[KeptObject]:
        objects = [*self._model.objects.kept, *self._model.objects.painted(in_all_frames=True)]
        if not objects:
            raise InputError("There is nothing to export. Paint on an object first.")
        return objects

    def _save(self) -> None:
        record = self._model.saving.record
        if record is not None and record.file is not None:
            self._model.saving.save(record.file)
        else:
            self._save_as()

    def _save_as(self) -> None:
        self._ask("napari-hws work", SUFFIX, self._model.saving.save)

    def _ask(self, kind: str, ending: str, write: Callable[[Path], None]) -> None:
        """Ask for a name, and suggest one beside the saved work or the image."""
        record, source = self._model.saving.record, self._model.source
        assert record is not None and source is not None
        if ending != SUFFIX:
            self._objects()  # with none, say so before the user has chosen a name
        like = record.file or record.image_path or Path(source.layer.name.replace("/", "-") + ".x")
        suffix = "." + ending.rpartition(".")[2]
        name, _ = QFileDialog.getSaveFileName(
            self, f"Save as {kind}", str(like.with_name(like.stem + ending)), f"{kind} (*{suffix})"
        )
        if not name:
            return
        path = Path(name)
        if not path.suffix.lower().startswith(suffix) and (kind, path.suffix) != ("TIFF", ".png"):
            path = Path(name + suffix)
            if path.exists():  # the dialog asked about another name
                raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
        write(path)

    def _refresh(self) -> None:
        record = self._model.saving.record
        has_file = record is not None and record.file is not None
        self.save_as.setVisible(has_file)
        self.save.setToolTip(
            "Save strokes, kept objects and settings in "
            f"{'the same file as before' if has_file else 'one file'}. "
            "Drop it on the window to go on."
        )
