"""The objects of one image or of many, as label images, masks, COCO, ImageJ ROIs or a table."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from napari_hws.core.errors import InputError
from napari_hws.image.source import Source
from napari_hws.image.view import edges
from napari_hws.io.file_names import stem_of
from napari_hws.io.writers.coco import CocoFile
from napari_hws.io.writers.labels import (
    LARGEST_PNG,
    label_target,
    write_placed_labels,
    zarr_version,
)
from napari_hws.io.writers.rois import Roi, write_rois
from napari_hws.io.writers.tables import write_csv
from napari_hws.objects.classes import MAX_CLASSES, ObjectClass, united
from napari_hws.objects.history import Contents
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.measuring import measure
from napari_hws.objects.patches import KeptObject

#: In a class mask, the value of an object that has no class. Training code usually ignores it.
NO_CLASS = MAX_CLASSES + 1


class Format(NamedTuple):
    title: str
    summary: str
    suffixes: tuple[str, ...]
    shared_name: str = ""  # that of the one file for all images, if there is one


FORMATS = {
    "labels": Format("Labels", "Each object's pixels have its number.", (".tif", ".png", ".zarr")),
    "binary": Format("Masks", "Objects are 255, and the rest is 0.", (".png", ".tif", ".zarr")),
    "classes": Format(
        "Class masks",
        f"Each object's pixels have the number of its class, or {NO_CLASS} if it has none.",
        (".png", ".tif", ".zarr"),
    ),
    "coco": Format(
        "COCO", "One JSON file, for training on flat images.", (".json",), "annotations.json"
    ),
    "rois": Format("ImageJ ROIs", "A ZIP file for Fiji's ROI Manager.", (".zip",)),
    "table": Format(
        "Table", "Size, shape and intensities, as one CSV file.", (".csv",), "objects.csv"
    ),
}


def format_of(path: Path) -> str:
    """The format that a file's name suggests."""
    names = {".csv": "table", ".json": "coco", ".zip": "rois"}
    return names.get(path.suffix.lower(), "labels")


def legends_of(path: Path, format: str) -> list[Path]:
    """The file that names the classes of a mask that is exported by itself, if it has classes."""
    return [path.with_name(f"{stem_of(path)}-legend.csv")] if format == "classes" else []


@dataclass(frozen=True)
class Objects:
    """An image's objects, kept or painted, with their classes and sets."""

    source: Source
    contents: Contents
    others_have_sets: bool = False  # whether the images that it is exported with have several

    @property
    def names_sets(self) -> bool:
        return self.others_have_sets or len(self.contents.sets) > 1

    @property
    def image_name(self) -> str:
        image = self.source.image
        name = image.name if image.path is None else image.path.name
        return name if image.series is None else f"{name} (series {image.series})"

    @property
    def sets(self) -> dict[str, tuple[KeptObject, ...]]:
        """Those with objects, or else the first."""
        every = self.contents.every_set
        return {name: own for name, own in every.items() if own} or {next(iter(every)): ()}

    @property
    def count(self) -> int:
        return sum(map(len, self.sets.values()))

    def paths(self, path: Path, format: str) -> list[Path]:
        """The files of an export to this path. Label images and masks have one for each set."""
        if len(FORMATS[format].suffixes) == 1:
            return [path]
        target = label_target(path)
        return _paths_of(self.contents.every_set, target) if self.names_sets else [target]

    def suffixes(self, format: str) -> list[str]:
        """Those of a format that can hold this image, with the default first."""
        view = self.source.seen(level=0, crop=None).view
        fits_png = len(view.axes("time", "space")) == 2 and view.n_pixels <= LARGEST_PNG
        return [one for one in FORMATS[format].suffixes if fits_png or one != ".png"]

    def rows(self) -> list[dict[str, Any]]:
        """The whole table. Sets and classes have a column where there are any."""
        names, rows = {one.key: one.name for one in self.contents.classes}, []
        for name, objects in self.sets.items():
            for kept, cells in measure(self.source, objects, in_full=True):
                first: dict[str, Any] = {"set": name} if self.names_sets else {}
                first |= {"number": kept.number, "name": kept.name}
                rows.append(first | {"class": names.get(kept.class_key, "")} | cells)
        return rows


class Exporter:
    """Writes one image after another. `check_target` may refuse any file before it is written.

    Classes of the same key or name get the same number in all images.
    """

    def __init__(
        self, format: str, classes: Sequence[ObjectClass], check_target: Callable[[Path], object]
    ) -> None:
        self._format, self._classes, self._check_target = format, tuple(classes), check_target
        self._rows: list[dict[str, Any]] = []
        self._coco = CocoFile()

    def add(self, objects: Objects, path: Path) -> list[Path]:
        """Write an image's own files, with one for each set, or note it for `finish`."""
        suffix, *others = FORMATS[self._format].suffixes
        if not others and path.suffix.lower() != suffix:
            raise InputError(f"Cannot write {path}: the name must end in {suffix}.")
        self._classes, keys = united(self._classes, objects.contents.classes)
        objects = replace(objects, contents=objects.contents.with_classes(self._classes, keys))
        if self._format == "table":
            self._rows += [{"image": objects.image_name} | row for row in objects.rows()]
        elif self._format == "coco":
            self._add_to_coco(objects)
        elif self._format == "rois":
            self._check_target(path)
            write_rois(path, [region for _, region in self._regions(objects)])
            return [path]
        else:
            return self._write_images(objects, path)
        return []

    def finish(self, path: Path) -> list[Path]:
        """Write the file that all images share."""
        if not FORMATS[self._format].shared_name:
            return []
        self._check_target(path)
        if self._format == "table":
            write_csv(path, self._rows, ("image", "number"))
        else:
            self._coco.write(path, {one.name: one.colour for one in self._classes})
        return [path]

    def write_legend(self, path: Path) -> Path:
        """Say which value of the class masks is which class."""
        rows = [
            {"value": n, "class": c.name, "colour": c.colour}
            for n, c in enumerate(self._classes, 1)
        ]
        write_csv(path, [*rows, {"value": NO_CLASS, "class": "no class"}])
        return path

    def _write_images(self, objects: Objects, path: Path) -> list[Path]:
        numbers = {one.key: number for number, one in enumerate(self._classes, 1)}
        paths, sets = objects.paths(path, self._format), objects.contents.every_set
        for target in paths:
            self._check_target(target)
        for target, own in zip(paths, sets.values(), strict=True):
            if self._format == "classes":
                own = tuple(replace(o, number=numbers.get(o.class_key, NO_CLASS)) for o in own)
            elif self._format == "binary":
                own = tuple(replace(one, number=255) for one in own)
            _write_labels(target, objects.source, own)
        return paths

    def _regions(self, objects: Objects) -> Iterator[tuple[str, Roi]]:
        """Each object, with the name of its class, or else of its set."""
        view = objects.source.seen(level=0, crop=None).view
        classes = {one.key: (number, one) for number, one in enumerate(self._classes, 1)}
        if len(view.time_point) > 1:
            raise InputError("COCO and ROIs hold one axis of time. Export labels instead.")
        for name, own in objects.sets.items():
            for kept in own:
                number, known = classes.get(kept.class_key, (0, None))
                title = f"{name}: {kept.name}" if objects.names_sets else kept.name
                on_own = view.on_grid(kept.grid)
                for at, box, mask in kept.pieces(on_own):
                    places = edges(box, on_own.shape, view.shape)
                    colour, frame = known.colour if known else None, at[0] if at else None
                    region = Roi(places, mask, frame, kept.number, title, number, colour)
                    yield known.name if known else name, region

    def _add_to_coco(self, objects: Objects) -> None:
        view = objects.source.seen(level=0, crop=None).view
        if len(view.shape) != 2:
            raise InputError("COCO holds flat images, and this is a volume. Export labels instead.")
        regions, n_frames = list(self._regions(objects)), prod(view.sizes("time"))
        for frame in range(n_frames) if view.time_point else [None]:
            own = [(category, region) for category, region in regions if region.frame == frame]
            self._coco.add(objects.image_name, view.shape, frame, own)


def _paths_of(sets: Mapping[str, Any], path: Path) -> list[Path]:
    """The path with each set's name in it."""
    names = [re.sub(r"[^\w -]", "_", name)[:60] for name in sets]
    if len(set(map(str.casefold, names))) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return [path.with_name(f"{path.stem}-{name}{path.suffix}") for name in names]


def _write_labels(path: Path, source: Source, objects: Sequence[KeptObject]) -> None:
    """Write a label image that lies on the image, whatever the crop."""
    view, grids = source.view, {kept.grid for kept in objects}
    # The chosen level, unless an object was made on a finer one.
    level = next(
        (n for n in range(view.level) if max(grids, default=()) >= view.shapes[n]), view.level
    )
    source = source.seen(level=level, crop=None)
    labels = LazyLabels(source.view, objects, all_times=True, least_type="uint8")
    axes, place = source.calibration(all_times=True)
    write_placed_labels(path, labels, axes, place, zarr_version(source.image.path))
