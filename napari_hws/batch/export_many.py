"""Export the saved work of many images as one data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.files import gather_objects
from napari_hws.annotation.jobs import Jobs
from napari_hws.batch.tasks import Outcome
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.io.file_names import is_folder, stem_of
from napari_hws.io.listing import find_images
from napari_hws.io.naming import name_of_series, numbered, unique_names
from napari_hws.io.overwriting import check_replaceable, identity
from napari_hws.objects.classes import united
from napari_hws.objects.exporting import (
    FORMATS,
    Exporter,
    Objects,
    TrackFormat,
    legends_of,
    with_ending,
)
from napari_hws.segmentation.settings import Settings
from napari_hws.storage.finding import ImageFinder
from napari_hws.storage.folder_record import FolderRecord, read_record
from napari_hws.storage.work import SUFFIX, Header, Work
from napari_hws.storage.work_file import read_header, read_work, work_in

LEGEND = "classes.csv"
NOTHING = "There is nothing to export: no image has objects or is done."


def work_files(inputs: Sequence[Path]) -> list[Path]:
    """The files named and the saved work in the folders named, each once."""
    files = []
    for path in inputs:
        found = work_in(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"There is no saved work ({SUFFIX}) in {path}.")
        files += found
    return list({file.absolute(): file for file in files}.values())


def export_many(
    files: Sequence[Path], out: Path, format: str, overwrite: bool = False
) -> Iterator[Outcome[Path, list[Path]]]:
    """Yield the files written for each work, and last those for all. No failure stops the rest.

    `out` is a folder, or a file if there is only one to write. Classes, sets and a typed pixel
    size come from the record of each work's folder. The last outcome's `note` names the work
    that is not marked done. Such work is left out if it has no objects.
    """
    kind = FORMATS[format]
    one_name, is_file = kind.shared_name, bool(out.suffix) and not is_folder(out)
    if isinstance(kind, TrackFormat):
        is_file = len(files) == 1 and out.name.endswith(kind.suffixes)
    if is_file and len(files) > 1 and not one_name:
        raise InputError(f"Several images need a folder for their results, but {out} names a file.")
    shared, images = out if is_file else out / one_name, set[object]()
    check = partial(check_replaceable, inputs=images, overwrite=overwrite)
    legend = legends_of(out, format) if is_file else [out / LEGEND] if kind.has_legend else []
    image_paths: dict[Path, Path | None] = {}  # by the file of work
    for path in [shared, *legend] if one_name else legend:
        check(path)
    headers = {file: header for file in files if (header := read_header(file))}
    records, finder = _records_of(files, headers), ImageFinder()
    classes, _ = united((), (one for record in records.values() for one in record.classes))
    names_sets = len({name for record in records.values() for name in record.sets}) > 1
    exporter, n_done = Exporter(format, classes, check), 0
    unfinished, left_out = list[str](), list[str]()
    names = _result_names(files, headers, finder)
    for index, (file, name) in enumerate(zip(files, names, strict=True)):
        checkpoint(file.name, index / len(files))
        try:
            work, record = read_work(file), records[file.parent]
            image_paths[file] = work.source.image.path
            objects = objects_of(work, file, record, finder)
            image_paths[file] = objects.source.image.path
            if not objects.count and file.stem not in record.done:
                left_out.append(name)
                continue  # an empty mask would say that the image has no objects
            objects = replace(objects, others_have_sets=names_sets)
            images.update(identity(path) for one in objects.source.rasters for path in one.paths)
            target = shared if is_file or one_name else _file_in(out, name, format, objects)
            yield Outcome(file, exporter.add(objects, target))
            n_done += 1
            unfinished += [] if file.stem in record.done else [name]
        except InputError as error:
            yield Outcome(file, error=str(error))
    if len(left_out) == len(files):
        raise InputError(NOTHING)
    if n_done:
        for path in legend:
            exporter.write_legend(path)
        written = exporter.finish(shared, filter(None, image_paths.values())) + legend
        yield Outcome(out, written, note=_note(unfinished, left_out))


def _records_of(files: Sequence[Path], headers: Mapping[Path, Header]) -> dict[Path, FolderRecord]:
    """The record of each file's folder, with any sets that only the files know."""
    records = {}
    for folder in dict.fromkeys(file.parent for file in files):
        own = {file: header for file, header in headers.items() if file.parent == folder}
        if (record := read_record(folder)) is None:  # then nobody could have marked anything
            record = replace(FolderRecord.of_work(own.values()), done=tuple(f.stem for f in own))
        for header in own.values():
            record = record.with_sets(header.sets, header.sets)
        records[folder] = record.following(own)
    return records


def _result_names(
    files: Sequence[Path], headers: Mapping[Path, Header], finder: ImageFinder
) -> list[str]:
    """Each work's name, or its image's present name if the work was only named after that."""
    images: dict[tuple[Path, int | None], Path] = {}  # the work, by its image's file and series
    has_record = {folder: read_record(folder) for folder in {file.parent for file in files}}
    for file, (image, *_) in headers.items():
        stem = stem_of(Path(image.fingerprint.name))
        usual_names = stem, name_of_series(stem, image.series)
        is_named_so = has_record[file.parent] or file.stem in usual_names
        found = finder.find(file, image) if is_named_so else None
        if found and (file.stem == stem_of(found) or (found, image.series) not in images):
            images[found, image.series] = file
    listed = find_images([path for path, _ in images], stack=True)
    present = {images.get((one.path, one.series)): one.name for one in listed}
    return numbered(list(map(present.get, files, unique_names(files))))


def objects_of(work: Work, file: Path, record: FolderRecord, finder: ImageFinder) -> Objects:
    """The objects of saved work, on its image. An image that is missing or replaced is refused."""
    source, trouble = work.find_image(file, finder=finder)
    if source is None or trouble:
        raise InputError(trouble)
    found, missing = work.on(source.image)
    is_painted = any(stroke.number >= FIRST_OBJECT for stroke in work.contents.strokes)
    lacks_channels = len(found.source.more_channels) < len(work.source.more_channels)
    if missing and (is_painted or lacks_channels):
        raise InputError(f"{file.name} also needs {' and '.join(missing)}, which cannot be found.")
    found = record.applied_to(found, source.transform)
    if not is_painted:
        channels = {name: found.recipe_of(name).channels for name in found.sets}
        return Objects(found.source, found.contents, channels)
    editor = Editor(source, Settings(), Jobs())
    editor.load(found)
    return gather_objects(editor)()


def _file_in(folder: Path, name: str, format: str, objects: Objects) -> Path:
    """The result's file. Beside the image, the format's name is added to its `name`."""
    image, ending = objects.source.image, objects.suffixes(format)[0]
    if FORMATS[format].ending:
        name = with_ending(name, image.path, format)
    elif ending.startswith(".") and image.path and image.path.parent.resolve() == folder.resolve():
        ending = f"-{format}{ending}"
    return folder / f"{name}{ending}"


def _note(unfinished: Sequence[str], left_out: Sequence[str]) -> str | None:
    """Sentences that name the work which is not marked done, each on a line of its own."""
    groups = {
        "Exported, but not marked done": unfinished,
        "Left out, with no objects and not marked done": left_out,
    }
    sentences = (f"{text} ({len(own)}): {', '.join(own)}." for text, own in groups.items() if own)
    return "\n".join(sentences) or None
