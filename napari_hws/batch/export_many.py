"""Export the saved work of many images as one data set."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.folder import done_in
from napari_hws.batch.tasks import Outcome
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.io.file_names import is_folder, stem_of
from napari_hws.io.naming import name_of_series, unique_names
from napari_hws.io.overwriting import check_replaceable, identity
from napari_hws.objects.classes import ObjectClass
from napari_hws.objects.exporting import Exporter, Objects, has_legend, legends_of, shared_name
from napari_hws.objects.history import Contents
from napari_hws.storage.work import SUFFIX, Work
from napari_hws.storage.work_file import read_work

LEGEND = "classes.csv"
NOTHING = "There is nothing to export: no image has objects or is done."


def work_files(inputs: Sequence[Path]) -> list[Path]:
    """The files named and the saved work in the folders named, each once."""
    files = []
    for path in inputs:
        found = sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"There is no saved work ({SUFFIX}) in {path}.")
        files += found
    return list({file.absolute(): file for file in files}.values())


def export_many(
    files: Sequence[Path],
    out: Path,
    format: str,
    overwrite: bool = False,
    classes: Sequence[ObjectClass] | None = None,
) -> Iterator[Outcome[Path, list[Path]]]:
    """Yield the files written for each work, and last those for all. No failure stops the rest.

    `out` is a folder, or a file if there is only one to write. The numbers and names of classes
    are those of `classes`, or else of the work that was saved last. Work without objects is left
    out if its folder's progress says that it is not done.
    """
    one_name, is_file = shared_name(format), bool(out.suffix) and not is_folder(out)
    if is_file and len(files) > 1 and not one_name:
        raise InputError(f"Several images need a folder for their results, but {out} names a file.")
    shared, images = out if is_file else out / one_name, set[object]()
    check = partial(check_replaceable, inputs=images, overwrite=overwrite)
    legend = legends_of(out, format) if is_file else [out / LEGEND] if has_legend(format) else []
    image_paths: dict[Path, Path | None] = {}  # by the file of work
    for path in [shared, *legend] if one_name else legend:
        check(path)
    newest, n_done, n_left_out = _newest(files), 0, 0
    exporter = Exporter(format, newest.classes if classes is None else classes, check)
    done = {folder: done_in(folder) for folder in {file.parent for file in files}}
    for index, (file, name) in enumerate(zip(files, unique_names(files), strict=True)):
        checkpoint(file.name, index / len(files))
        try:
            work = read_work(file)
            image_paths[file] = work.source.image.path
            objects = _objects_of(work, file)
            image_paths[file] = objects.source.image.path
            done_names = done[file.parent]
            if not objects.count and done_names is not None and file.stem not in done_names:
                n_left_out += 1
                continue  # an empty mask would say that the image has no objects
            objects = replace(objects, others_have_sets=len(newest.sets) > 1)
            images.update(identity(path) for one in objects.source.rasters for path in one.paths)
            target = shared if is_file or one_name else _file_in(out, name, format, objects)
            yield Outcome(file, exporter.add(objects, target))
            n_done += 1
        except InputError as error:
            yield Outcome(file, error=str(error))
    if n_left_out == len(files):
        raise InputError(NOTHING)
    if n_done:
        for path in legend:
            exporter.write_legend(path)
        yield Outcome(out, exporter.finish(shared, filter(None, image_paths.values())) + legend)


def _objects_of(work: Work, file: Path) -> Objects:
    """The objects of saved work, on its image. An image that is missing or replaced is refused."""
    source, trouble = work.find_image(file.name)
    if source is None or trouble:
        raise InputError(trouble)
    if any(stroke.number >= FIRST_OBJECT for stroke in work.contents.strokes):
        return Annotation.open(file).exported()  # painted objects have to be computed
    found, missing = work.on(source.image)
    if len(found.source.more_channels) < len(work.source.more_channels):
        raise InputError(f"{file.name} also needs {' and '.join(missing)}, which cannot be found.")
    return Objects(found.source, found.contents)


def _file_in(folder: Path, name: str, format: str, objects: Objects) -> Path:
    """The result has the work's name. Beside the image, the format's name is added to it."""
    image, ending = objects.source.image, objects.suffixes(format)[0]
    if image.path and (location := image.location):
        # Version 0.2.0 named the work on a plate's field by its series' number.
        former = name_of_series(stem_of(image.path), image.series)
        if location.within and name.endswith(former) and image.series is not None:
            name = name.removesuffix(former) + location.name()
        if image.path.parent.resolve() == folder.resolve():
            ending = f"-{format}{ending}"
    return folder / f"{name}{ending}"


def _newest(files: Sequence[Path]) -> Contents:
    with suppress(InputError, OSError):  # the fault is reported when that file is exported
        return read_work(max(files, key=lambda file: file.stat().st_mtime_ns)).contents
    return Contents()
