"""The row that exports one image's objects, or a whole folder's."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_hws.annotation.outcomes import Failed, Note
from napari_hws.batch.export_many import NOTHING, export_many
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.io.file_names import is_zarr, stem_of
from napari_hws.io.writers.labels import label_target
from napari_hws.objects.exporting import FORMATS, Objects, TrackFormat, legends_of, with_ending
from napari_hws.objects.tracks import time_axis
from napari_hws.widgets.controls.buttons import menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.files import ask_for_file
from napari_hws.widgets.controls.forms import Choice, confirm, labelled, row

#: What the file dialog calls a kind of image file. Any other kind has its format's title.
_KINDS = {".tif": "TIFF (*.tif *.tiff)", ".png": "PNG (*.png)", ".zarr": "OME-Zarr (*.zarr)"}
_NOTE_LENGTH = 120  # in characters. A longer list of images is cut short in the status line.


class ExportRow:
    """An export holds the kept and the painted objects of every time point."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        self.format = Choice("Format", "The kind of file to write.")
        self.format.offer_kinds(FORMATS, "labels")
        menu = menu_button("Export", "Write the objects in this format.", self._offer)
        self.native: QWidget = labelled(Format=row(self.format.native, menu))

    def export_folder(self, out: Path, *, overwrite: bool = False) -> None:
        folder, format = self._workspace.folder.folder, self.format.value
        assert folder is not None

        def write() -> Note:
            if not (files := folder.pairing.work_files()):
                raise InputError(NOTHING)
            outcomes = list(export_many(files, out, format, overwrite))
            failed = [one for one in outcomes if one.error]
            n_done = sum(one.item != out and not one.error for one in outcomes)
            text = f"Exported {n_done} of {len(folder.images)} images to {out.name}."
            if failed:
                text += f" {len(failed)} failed. {failed[0].item.name}: {failed[0].error}"
            notes = [shorten(line, _NOTE_LENGTH) for line in (outcomes[-1].note or "").splitlines()]
            return (Failed if failed or notes else Note)(" ".join([text, *notes]))

        def start() -> None:
            jobs = self._workspace.jobs
            out.mkdir(parents=True, exist_ok=True)
            jobs.run("export", write, jobs.status.show, "Exporting", for_any_picture=True)

        self._workspace.folder.save(start)

    def _ask_for_folder(self) -> None:
        folder, format = self._workspace.folder.folder, self.format.value
        assert folder is not None
        name = QFileDialog.getExistingDirectory(self._dock, "Export into", str(folder.work_folder))
        if not name:
            return
        endings = FORMATS[format].shared_name or FORMATS[format].suffixes
        images = {image.path for image in folder.images}
        alike = [one for one in Path(name).iterdir() if one.name.endswith(endings)]
        question = "This folder has such files already. Replace any of the same name?"
        if self._may_replace(earlier := set(alike) - images, question):
            self.export_folder(Path(name), overwrite=bool(earlier))

    def _export_one(self) -> None:
        work, format = self._dock.work, self.format.value
        objects = Objects(work.editor.source, work.editor.contents)
        is_painted = any(one.number >= FIRST_OBJECT for one in work.editor.contents.strokes)
        if not (objects.count or is_painted):  # say so before the user has chosen a name
            raise InputError("There is nothing to export. Paint on an object first.")
        if isinstance(FORMATS[format], TrackFormat):
            self._export_tracks(objects, format)
            return
        suffixes = objects.suffixes(format)
        kinds = ";;".join(_KINDS.get(one, f"{FORMATS[format].title} (*{one})") for one in suffixes)
        ending, image = "-objects" if format == "table" else f"-{format}", objects.source.image.path
        if FORMATS[format].ending:
            stem = stem_of(image) if image else ""
            ending = with_ending(stem, image, format).removeprefix(stem)
        if path := ask_for_file(self._dock, f"{ending}{suffixes[0]}", kinds):
            paths = objects.paths(path, format) + legends_of(path, format)
            question = "The export has a file for each set or a legend, and some exist."
            if self._may_replace(set(paths) - {path}, f"{question} Replace them?"):
                work.export(path, format)

    def _export_tracks(self, objects: Objects, format: str) -> None:
        time_axis(objects.source.view)
        location = objects.source.image.location
        beside = str(location.file.parent) if location else ""
        if name := QFileDialog.getExistingDirectory(self._dock, "Export into", beside):
            path = Path(
                name, (location.name() if location else "movie") + FORMATS[format].suffixes[0]
            )
            if self._may_replace(objects.paths(path, format), "This export exists. Replace it?"):
                self._dock.work.export(path, format)

    def _add_to_zarr(self) -> None:
        editor = self._dock.editor
        assert editor.source.image.path is not None
        target = label_target(editor.source.image.path)
        paths = Objects(editor.source, editor.contents).paths(target, "labels")
        if self._may_replace(paths, "The image already has labels of this name. Replace them?"):
            self._dock.work.export(target)

    def _may_replace(self, paths: Iterable[Path], question: str) -> bool:
        """Ask the question only if any of the files exists."""
        return not any(map(Path.exists, paths)) or confirm(self._dock, "Replace", question)

    def _offer(self, menu: QMenu) -> None:
        image = self._dock.editor.source.image
        is_in_zarr = bool(image.path and image.series is None and is_zarr(image.path))
        for text, tooltip, action, is_possible in (
            (
                "Export this image...",
                "Export this image's objects, with the pixel size if the format holds one.",
                self._export_one,
                True,
            ),
            (
                "Export the whole folder...",
                "Export every image that has objects or is marked done.",
                self._ask_for_folder,
                self._workspace.folder.folder is not None,
            ),
            (
                "Add labels to the OME-Zarr",
                'Write the objects into it, as "labels/objects", where other viewers find them.',
                self._add_to_zarr,
                is_in_zarr and self.format.value == "labels",
            ),
        ):
            entry = menu.addAction(text, self._dock.guarded(action))
            entry.setToolTip(tooltip)
            entry.setEnabled(is_possible)
