"""Export the objects of one image or of many. `FORMATS`, at the end, lists the formats."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.image.source import Source
from napari_hws.image.view import View, edges
from napari_hws.io.atomic import atomic_write
from napari_hws.io.file_names import is_inside_zarr, stem_of
from napari_hws.io.naming import Location, titles_of
from napari_hws.io.outlines.coco import CocoImage, coco_image, write_coco
from napari_hws.io.outlines.geojson import write_geojson
from napari_hws.io.outlines.rois import write_rois
from napari_hws.io.outlines.shapes import Identity, Region
from napari_hws.io.writers.ctc import ENDING, ctc_files, write_track_table
from napari_hws.io.writers.labels import (
    LARGEST_PNG,
    label_target,
    write_placed_labels,
    write_png,
    zarr_version,
)
from napari_hws.io.writers.tables import write_csv
from napari_hws.objects.classes import MAX_CLASSES, ObjectClass, united
from napari_hws.objects.history import Contents
from napari_hws.objects.importing import canvas_of, check_one_time_axis
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.table import rows_of
from napari_hws.objects.tracks import Tracks, by_time, time_axis

#: In a class mask, the value of an object that has no class. Training code usually ignores it.
NO_CLASS = MAX_CLASSES + 1


@dataclass(frozen=True)
class Objects:
    """An image's objects, kept or painted, with their classes and sets."""

    source: Source
    contents: Contents
    channels: Mapping[str, tuple[int, ...] | None] = field(default_factory=dict)  # of each set
    others_have_sets: bool = False  # whether the images that it is exported with have several

    @property
    def names_sets(self) -> bool:
        """Whether the export says which set each object belongs to."""
        return self.others_have_sets or len(self.contents.sets) > 1

    @property
    def sets(self) -> dict[str, tuple[KeptObject, ...]]:
        """The sets that have objects, or else the first set."""
        every = self.contents.every_set
        return {name: own for name, own in every.items() if own} or {next(iter(every)): ()}

    @property
    def count(self) -> int:
        return sum(map(len, self.sets.values()))

    @property
    def full_view(self) -> View:
        """The whole image, at full resolution."""
        return self.source.seen(level=0, crop=None).view

    def paths(self, path: Path, format: str) -> list[Path]:
        """The files that an export to this path writes."""
        if isinstance(FORMATS[format], TrackFormat):
            n_frames = self.full_view.full_shape[time_axis(self.full_view)]
            return [
                file
                for folder in self.folders(path).values()
                for file in ctc_files(folder, n_frames)
            ]
        if not isinstance(FORMATS[format], LabelFormat):
            return [path]
        target = label_target(path)
        return with_set_names(target, self.contents.every_set) if self.names_sets else [target]

    def folders(self, path: Path) -> dict[str, Path]:
        """The folder for the tracks of each set that has objects."""
        every = self.contents.every_set
        paths = dict(zip(every, with_set_names(path, every), strict=True))
        return {name: paths[name] if self.names_sets else path for name in self.sets}

    def suffixes(self, format: str) -> list[str]:
        """The format's suffixes that can hold this image, with the default first."""
        view = self.full_view
        fits_png = len(view.axes("time", "space")) == 2 and view.n_pixels <= LARGEST_PNG
        return [one for one in FORMATS[format].suffixes if fits_png or one != ".png"]

    def rows(self) -> list[dict[str, Any]]:
        """The whole table, with a column for the set if the export `names_sets`."""
        names, rows = {one.key: one.name for one in self.contents.classes}, []
        for name in self.sets:
            for kept, cells in rows_of(self.source, self.contents.in_set(name), in_full=True):
                first: dict[str, Any] = {"set": name} if self.names_sets else {}
                first |= {"number": kept.number, "name": kept.name}
                rows.append(first | {"class": names.get(kept.class_key, "")} | cells)
        return rows

    def regions(self) -> Iterator[Region]:
        """Each object at each of its time points."""
        view = self.full_view
        check_one_time_axis(view)
        classes = {
            one.key: (n, one.name, one.colour) for n, one in enumerate(self.contents.classes, 1)
        }
        for name, objects in self.sets.items():
            for kept in objects:
                number, title, colour = classes.get(kept.class_key, (0, "", None))
                identity = Identity(kept.number, kept.name, title, colour, name * self.names_sets)
                its_view = view.on_grid(kept.grid)
                for at, box, mask in kept.pieces(its_view):
                    places = edges(box, its_view.shape, view.shape)
                    yield Region(places, mask, at[0] if at else None, identity, number)


@dataclass(frozen=True)
class Format:
    """What the dock and the command know of a format. Each subclass is one way to write files."""

    title: str
    summary: str
    suffixes: tuple[str, ...]  # the default comes first
    _: KW_ONLY
    shared_name: str = ""  # the default name of the one file for all images, if there is one
    has_legend: bool = False  # whether the values are classes, which a further file names
    ending: str = ""  # what another program expects after the name of the image


@dataclass(frozen=True)
class LabelFormat(Format):
    """A format with a label image for each set of each image."""

    value: Callable[[KeptObject, int], int]  # of an object's pixels, given its class's number


@dataclass(frozen=True)
class FileFormat(Format):
    """A format with one file for each image."""

    write: Callable[[Path, Objects], None]


@dataclass(frozen=True)
class TrackFormat(Format):
    """A format with a folder for each set of a movie. Its suffix ends the folder's name."""


@dataclass(frozen=True)
class SharedFormat(Format):
    """A format with one file for all images.

    `extract` gives what the file needs of one image. `write` gets each image's title with that.
    If `extract` has pictures to write too, it asks its second argument for a path, by a name.
    """

    extract: Callable[[Objects, Callable[[str], Path]], Any]
    write: Callable[[Path, list[tuple[str, Any]], Sequence[ObjectClass]], None]


class Exporter:
    """Writes one image after another. `check_target` may refuse any file before it is written.

    Classes of the same key or name get the same number in all images.
    """

    def __init__(
        self, format: str, classes: Sequence[ObjectClass], check_target: Callable[[Path], object]
    ) -> None:
        self._format, self._classes, self._check_target = format, tuple(classes), check_target
        self._extracts: list[tuple[Location | str, Any]] = []  # an image without a file has a name
        self._pictures: dict[str, Path] = {}  # by their names in lower case

    def add(self, objects: Objects, path: Path) -> list[Path]:
        """Write an image's own files, or keep its part of the shared file for `finish`.

        Whatever the format, an image that is no longer the one that was worked on is refused.
        """
        kind, image = FORMATS[self._format], objects.source.image
        if isinstance(kind, FileFormat | SharedFormat) and path.suffix.lower() not in kind.suffixes:
            raise InputError(f"Cannot write {path}: the name must end in {kind.suffixes[0]}.")
        objects.source.check_unchanged()
        self._classes, keys = united(self._classes, objects.contents.classes)
        objects = replace(objects, contents=objects.contents.with_classes(self._classes, keys))
        if isinstance(kind, SharedFormat):
            n_earlier = len(self._pictures)
            extract = kind.extract(objects, partial(self._picture_beside, path))
            self._extracts.append((image.location or image.name, extract))
            return list(self._pictures.values())[n_earlier:]
        paths = objects.paths(path, self._format)
        for target in paths:
            self._check_target(target)
        if isinstance(kind, FileFormat):
            kind.write(path, objects)
        elif isinstance(kind, TrackFormat):
            _write_tracks(path, objects)
            return list(objects.folders(path).values())
        elif isinstance(kind, LabelFormat):
            numbers = {one.key: number for number, one in enumerate(self._classes, 1)}
            for target, own in zip(paths, objects.contents.every_set.values(), strict=True):
                values = (kind.value(kept, numbers.get(kept.class_key, NO_CLASS)) for kept in own)
                drawn = [
                    kept if n == kept.number else replace(kept, number=n)
                    for kept, n in zip(own, values, strict=True)
                ]
                _write_labels(target, objects.source, drawn)
        return paths

    def finish(self, path: Path, other_images: Iterable[Path] = ()) -> list[Path]:
        """Write the file that all images share, if the format has one.

        `other_images` failed or were left out. They count for the titles of the rest.
        """
        if not isinstance(kind := FORMATS[self._format], SharedFormat):
            return []
        self._check_target(path)
        located = [image for image, _ in self._extracts if isinstance(image, Location)]
        titles: dict[Any, str] = dict(zip(located, titles_of(located, other_images), strict=True))
        titled = [(titles.get(image) or str(image), part) for image, part in self._extracts]
        kind.write(path, titled, self._classes)
        return [path]

    def write_legend(self, path: Path) -> Path:
        """Write a table that says which value of the class masks is which class."""
        rows = [
            {"value": number, "class": one.name, "colour": one.colour}
            for number, one in enumerate(self._classes, 1)
        ]
        write_csv(path, [*rows, {"value": NO_CLASS, "class": "no class"}])
        return path

    def _picture_beside(self, shared: Path, name: str) -> Path:
        """A path that no other picture of this export has, in a folder beside the shared file."""
        names = (f"{number}-{name}" if number > 1 else name for number in count(1))
        name = next(one for one in names if one.casefold() not in self._pictures)
        self._check_target(path := shared.with_name(f"{shared.stem}-frames") / name)
        return self._pictures.setdefault(name.casefold(), path)


def format_of(path: Path) -> str:
    """The first format with a file's suffix, or else labels."""
    fitting = (name for name, kind in FORMATS.items() if path.suffix.lower() in kind.suffixes)
    return next(fitting, "ctc" if path.name.endswith(ENDING) else "labels")


def with_ending(name: str, image: Path | None, format: str) -> str:
    """The stem under which another program looks for an image's labels. It keeps an ".ome"."""
    return (image.stem if image and stem_of(image) == name else name) + FORMATS[format].ending


def legends_of(path: Path, format: str) -> list[Path]:
    """The file that names the classes of one image's mask, if the format has such a legend."""
    return [path.with_name(f"{stem_of(path)}-legend.csv")] if FORMATS[format].has_legend else []


def with_set_names(path: Path, sets: Mapping[str, Any]) -> list[Path]:
    """For each set, the path with the set's name added to it."""
    names = [re.sub(r"[^\w -]", "_", name)[:60] for name in sets]
    if len(set(map(str.casefold, names))) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return [path.with_name(f"{path.stem}-{name}{path.suffix}") for name in names]


def _write_labels(path: Path, source: Source, objects: Sequence[KeptObject]) -> None:
    """Write a label image that covers the whole image, whatever the crop."""
    view, grids = source.view, {kept.grid for kept in objects}
    # The labels have the chosen level, unless an object was made on a finer one.
    level = next(
        (n for n in range(view.level) if max(grids, default=()) >= view.shapes[n]), view.level
    )
    source = source.seen(level=level, crop=None)
    labels = LazyLabels(source.view, objects, all_times=True, least_type="uint8")
    place = source.calibration(all_times=True)
    if is_inside_zarr(path) and "Y" in (space := source.space_axes):  # they follow the image's axes
        place = replace(place, axes=place.axes[: -len(space)] + space)
    write_placed_labels(path, labels, place, zarr_version(source.image.path))


def _write_tracks(path: Path, objects: Objects) -> None:
    import tifffile  # it takes long to import

    view, folders = objects.full_view, objects.folders(path)
    every = {name: Tracks(objects.contents.in_set(name), view) for name in folders}
    for name, tracks in every.items():
        if not tracks.are_linked:
            raise InputError(
                f'The set "{name}" has objects that are not linked. Choose Link only, with no crop.'
            )
    for name, tracks in every.items():
        table, *masks = ctc_files(folders[name], view.sizes("time")[0])
        own = tracks.contents.objects
        for stale in set(table.parent.glob("mask[0-9]*.tif") if table.exists() else ()) - set(
            masks
        ):
            stale.unlink()  # of the export that this one replaces
        numbers = dict.fromkeys(one.number for one in own)
        times = {number: list(map(tracks.time_of, tracks.members(number))) for number in numbers}
        labels, frames = write_track_table(table, times, tracks.parents), by_time(own, tracks.axis)
        for time, mask in enumerate(masks):
            checkpoint(fraction=time / len(masks))
            drawn = [replace(one, number=labels[time, one.number]) for one in frames.get(time, ())]
            pixels = LazyLabels(replace(view, time_point=(time,)), drawn)[...]
            with atomic_write(mask) as file:
                handle = tifffile.FileHandle(file, name=mask.name)
                tifffile.imwrite(handle, pixels, photometric="minisblack", compression="zlib")


def _write_rois(path: Path, objects: Objects) -> None:
    write_rois(path, objects.regions(), canvas_of(objects.source))


def _write_geojson(path: Path, objects: Objects) -> None:
    write_geojson(path, objects.regions())


def _coco_frames(objects: Objects, path_for: Callable[[str], Path]) -> list[CocoImage]:
    """The COCO image of a still image, or one for each frame that has objects, with its picture."""
    view, image = objects.full_view, objects.source.image
    if len(view.shape) != 2:
        raise InputError("COCO holds flat images, and this is a volume. Export labels instead.")
    if not view.time_point:
        return [coco_image(view.shape, objects.regions())]
    digits, images = len(str(view.sizes("time")[0] - 1)), []
    frames: dict[Any, list[Region]] = {}
    for region in objects.regions():
        frames.setdefault(region.frame, []).append(region)
    for frame, regions in sorted(frames.items()):
        checkpoint()
        name = f"{image.location.name() if image.location else 'image'}-t{frame:0{digits}}"
        pixels = image.read_own(replace(view, time_point=(frame,)))
        path = _write_picture(name, pixels, path_for, is_colour=view.is_colour)
        file_name = f"{path.parent.name}/{path.name}"
        images.append(coco_image(view.shape, regions, file_name=file_name, frame_id=frame))
    return images


def _write_picture(
    name: str, pixels: Any, path_for: Callable[[str], Path], *, is_colour: bool
) -> Path:
    """Write a plane with its channels last: as PNG if that holds its values, and else as TIFF."""
    import tifffile  # it takes long to import

    is_grey = pixels.shape[-1] == 1
    if pixels.dtype in (("u1", "u2") if is_grey else ("u1",) * is_colour):
        write_png(path := path_for(f"{name}.png"), pixels[..., 0] if is_grey else pixels)
        return path
    with atomic_write(path := path_for(f"{name}.tif")) as file:
        layout: Any = {
            "photometric": "rgb" if is_colour else "minisblack",
            "planarconfig": "contig",
        }
        tifffile.imwrite(
            tifffile.FileHandle(file, name=path.name),
            pixels[..., 0] if is_grey else pixels,
            **layout,
        )
    return path


def _write_coco(path: Path, images: list[tuple[str, Any]], classes: Sequence[ObjectClass]) -> None:
    frames = [(title, frame) for title, own in images for frame in own]
    write_coco(path, frames, {one.name: one.colour for one in classes})


def _write_table(path: Path, images: list[tuple[str, Any]], _: Sequence[ObjectClass]) -> None:
    rows = ({"image": title} | row for title, own in images for row in own)
    write_csv(path, rows, ("image", "number"))


FORMATS: dict[str, Format] = {
    "labels": LabelFormat(
        "Labels",
        "Each object's pixels have its number.",
        (".tif", ".png", ".zarr"),
        lambda kept, _: kept.number,
    ),
    "cellpose": LabelFormat(
        "Cellpose",
        "Labels that are named NAME_masks.tif, as Cellpose trains on them.",
        (".tif",),
        lambda kept, _: kept.number,
        ending="_masks",
    ),
    "binary": LabelFormat(
        "Masks", "Objects are 255, and the rest is 0.", (".png", ".tif", ".zarr"), lambda *_: 255
    ),
    "classes": LabelFormat(
        "Class masks",
        f"Each object's pixels have the number of its class, or {NO_CLASS} if it has none.",
        (".png", ".tif", ".zarr"),
        lambda _, class_number: class_number,
        has_legend=True,
    ),
    "coco": SharedFormat(
        "COCO",
        "One JSON file, for training on flat images.",
        (".json",),
        _coco_frames,
        _write_coco,
        shared_name="annotations.json",
    ),
    "rois": FileFormat("ImageJ ROIs", "A ZIP file for Fiji's ROI Manager.", (".zip",), _write_rois),
    "geojson": FileFormat("QuPath", "A GeoJSON file with classes.", (".geojson",), _write_geojson),
    "ctc": TrackFormat(
        "Tracks (CTC)",
        "A folder of masks and tracks, as the Cell Tracking Challenge takes it.",
        (ENDING,),
    ),
    "table": SharedFormat(
        "Table",
        "Size, shape and intensities, as one CSV file.",
        (".csv",),
        lambda objects, _: objects.rows(),
        _write_table,
        shared_name="objects.csv",
    ),
}
