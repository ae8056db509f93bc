"""Export the saved work of many images as one data set."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.classes import ObjectClass
from napari_hws.annotation.exporting import FORMATS, Exporter, Objects
from napari_hws.annotation.storage import read_work
from napari_hws.annotation.work import SUFFIX
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.io.images import is_folder
from napari_hws.io.listing import unique_names
from napari_hws.pipeline.tasks import Outcome

LEGEND = "classes.csv"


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
    are those of `classes`, or else of the work that was saved last.
    """
    kind, is_file = FORMATS[format], bool(out.suffix) and not is_folder(out)
    if is_file and len(files) > 1 and not kind.shared_name:
        raise InputError(f"Several images need a folder for their results, but {out} names a file.")
    shared, images = out if is_file else out / kind.shared_name, set[Path]()

    def claim(path: Path) -> None:
        if path.resolve() in images:
            raise InputError(f"{path} is an image, and is never overwritten.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Pass --overwrite to replace it.")

    legend = [] if is_file or format != "classes" else [out / LEGEND]
    for path in [shared] * bool(kind.shared_name) + legend:
        claim(path)
    exporter, n_done = (
        Exporter(format, _newest_classes(files) if classes is None else classes, claim),
        0,
    )
    for index, (file, name) in enumerate(zip(files, unique_names(files), strict=True)):
        checkpoint(file.name, index / len(files))
        try:
            objects = _objects_in(file, needs_image=format == "table")
            images.update(path.resolve() for one in objects.source.rasters for path in one.paths)
            target = shared if is_file or kind.shared_name else _file_in(out, name, format, objects)
            yield Outcome(file, exporter.add(objects, target))
            n_done += 1
        except InputError as error:
            yield Outcome(file, error=str(error))
    if n_done:
        for path in legend:
            exporter.write_legend(path)
        yield Outcome(out, exporter.finish(shared) + legend)


def _objects_in(file: Path, *, needs_image: bool) -> Objects:
    work = read_work(file)
    if needs_image or any(stroke.number >= FIRST_OBJECT for stroke in work.contents.strokes):
        return Annotation.open(file).exported()
    return Objects(work.source, work.contents)


def _file_in(folder: Path, name: str, format: str, objects: Objects) -> Path:
    """It has the work's name, unless it lies beside the image, which has that name too."""
    view, image, suffixes = objects.source.view, objects.source.image.path, FORMATS[format].suffixes
    suffix = suffixes[suffixes[0] == ".png" and len(view.axes("time", "space")) > 2]
    is_beside = image is not None and image.parent.resolve() == folder.resolve()
    return folder / f"{name}{f'-{format}' * is_beside}{suffix}"


def _newest_classes(files: Sequence[Path]) -> Sequence[ObjectClass]:
    with suppress(InputError, OSError):  # its turn will tell
        return read_work(max(files, key=lambda file: file.stat().st_mtime_ns)).contents.classes
    return ()
