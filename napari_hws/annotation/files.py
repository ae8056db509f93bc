"""Opens, saves and exports the work on an image."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_hws.annotation import keeping
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.outcomes import Exported, Note
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.objects.exporting import FORMATS, Exporter, Objects, format_of, legends_of
from napari_hws.segmentation.settings import Settings
from napari_hws.storage.folder_record import with_folder_facts
from napari_hws.storage.work import SUFFIX
from napari_hws.storage.work_file import read_with_digest

FileName = str | os.PathLike[str]

#: The keywords for the arrays that are used beside the image.
RASTERS = ("mask", "boundaries", "more_channels")


def open_work(path: Path, image: Any, series: int | None, arrays: dict[str, Any]) -> Editor:
    """A script's editor for an image file, or for saved work. See `Annotation.open`."""
    if path.suffix.lower() != SUFFIX:
        editor = Editor(Source.of_file(path, series), Settings(), Jobs())
        editor.resume()
        return editor
    saved, digest = read_with_digest(path)
    if image is None or isinstance(image, str | os.PathLike):
        source, trouble = saved.find_image(path, [Path(image)] if image else [])
        if source is None or trouble:
            raise InputError(f"{trouble} Give its path or its pixels as image=.")
    else:
        source = saved.source_on(saved.as_image(image))
    saved, missing = saved.on(source.image, _named_as(saved.source, arrays))
    if missing:
        raise InputError(f"{path.name} also needs {' and '.join(missing)}: give it by keyword.")
    editor = Editor(source, Settings(), Jobs())
    editor.load(with_folder_facts(saved, path), (str(path.resolve()), digest))
    return editor


def save(editor: Editor, name: FileName | None, *, overwrite: bool) -> None:
    if (name := name or editor.file.path) is None:
        raise InputError("This work has no file yet. Give it a name that ends in .hws.")
    editor.end_drag()
    path, gather, file = _target(editor, name), editor.snapshot(), editor.file
    if path.suffix.lower() != SUFFIX:
        raise InputError(f"Cannot write {path}: the name must end in {SUFFIX}.")
    summary = editor.contents.summary

    def write() -> bool:
        return file.write(path, gather(), overwrite=overwrite)

    def report(is_written: bool) -> None:
        editor.events.file_changed.emit()
        if not is_written:
            other_way = ", or replace it (overwrite=True)" if file.conflict else ""
            raise InputError(
                f"Nothing was saved: {file.refusal} Save under another name{other_way}."
            )
        editor.status.show(Note(f"Saved {path.name}: {summary}."))

    editor.jobs.run(("save", path.resolve()), write, report, "Saving", lasting=True)


def gather_objects(editor: Editor) -> Callable[[], Objects]:
    """Note all objects, kept or painted. Any thread may call the function to get them."""
    source, contents = editor.source, editor.contents
    channels = {name: recipe.channels for name, recipe in editor.recipes.items()}
    painted = keeping.gather_all_painted(editor)

    def gather() -> Objects:
        return Objects(source, contents.changed(objects=(*contents.objects, *painted())), channels)

    return gather


def export(editor: Editor, name: FileName, format: str | None) -> None:
    editor.end_drag()
    path, gather = _target(editor, name), gather_objects(editor)
    check_name("format", format := format or format_of(path), FORMATS)
    exporter = Exporter(format, (), lambda one: _target(editor, one))

    def write() -> Exported:
        if not (objects := gather()).count:
            raise InputError("There is nothing to export. Paint on an object first.")
        paths = exporter.add(objects, path) + exporter.finish(path)
        paths += map(exporter.write_legend, legends_of(path, format))
        return Exported(objects.count, paths)

    editor.jobs.run(("save", path), write, editor.status.show, "Exporting", lasting=True)


def _target(editor: Editor, name: FileName) -> Path:
    """The path to write to, unless it is the file of an array in use."""
    path = Path(name).expanduser()
    for raster in (*editor.source.rasters, *(editor.truths or ())):
        raster.protect(path)
    return path


def _named_as(saved: Source, arrays: dict[str, Any]) -> list[Raster]:
    """The keywords of `Annotation.open`, under the names that the saved work knows."""
    rasters: list[Raster] = []
    for key, given in arrays.items():
        check_name("keyword", key, RASTERS)
        known = getattr(saved, key)
        pairs = zip(known, given, strict=False) if key == "more_channels" else [(known, given)]
        rasters += [Raster.of(old.name, array) for old, array in pairs if old is not None]
    return rasters
