"""From one image file to one result file."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core import memory
from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND
from napari_hws.core.tracks.frames import spots_of
from napari_hws.core.tracks.spots import Spots
from napari_hws.image.fusions import with_tracks
from napari_hws.image.picture import Picture, picture_of
from napari_hws.image.raster import PixelAccess
from napari_hws.image.source import Source
from napari_hws.image.view import Shape, TimePoint, View
from napari_hws.io.listing import Listed
from napari_hws.io.readers.images import LARGEST_HELD
from napari_hws.io.readers.markers import read_markers, read_seeds
from napari_hws.io.readers.overlays import read_labels, read_mask
from napari_hws.io.stored import Pixels
from napari_hws.io.writers.labels import (
    check_writable,
    write_map,
    write_placed_labels,
    zarr_version,
)
from napari_hws.objects.history import Contents
from napari_hws.objects.movies import link_time_points, with_track_columns
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.table import rows_of
from napari_hws.segmentation.api import segment_picture
from napari_hws.segmentation.learning.model import ModelFile
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.stages import Stages

Product = Literal["segment", "cut", "saliency", "detect"]
#: The time point, the number, the box and the mask of each object.
FoundObjects = Iterable[tuple[TimePoint, int, Box, Bools]]


class _Result(NamedTuple):
    source: Source
    pixels: Pixels
    parents: dict[int, int]
    markers: Pixels | None


@dataclass(frozen=True)
class Job:
    """What to make of one image, and where to put it. `run` is a task for `run_tasks`.

    A result holds every time point of the crop, with the axes of time first.
    """

    product: Product
    image: Listed
    output: Path
    recipe: Recipe
    markers: Path | None = None
    mask: Path | None = None
    as_seeds: bool = False  # whether every label of the markers is an object
    output_exists: bool = False  # if so, the labels are compared with it, and not written
    with_table: bool = False  # whether the objects are measured
    model: ModelFile | None = None  # the recipe's model, as it was when the run began
    set_name: str = ""  # which of the recipe's sets it finds
    sets: tuple["Job", ...] = ()  # a job for each set, seeds first. They take this one's place.

    def __str__(self) -> str:
        return self.image.title

    @property
    def inputs(self) -> list[Path]:
        """The files that the job reads."""
        models = (part.model and part.model.path for part in self.parts)
        return [path for path in (self.image.path, self.markers, self.mask, *models) if path]

    @property
    def parts(self) -> tuple["Job", ...]:
        """The jobs that each write one file."""
        return self.sets or (self,)

    def each(self, change: Callable[["Job"], "Job"]) -> "Job":
        """This job after a change to it, and to the job of each set."""
        return replace(change(self), sets=tuple(map(change, self.sets)))

    def open(self, pixels: PixelAccess = "auto") -> Source:
        """The image, with the recipe applied to it."""
        source = Source.of_file(self.image.path, self.image.series, pixels=pixels)
        return self.recipe.applied_to(source)

    def digest(self, source: Source, more: object) -> str:
        """A text that changes with the image's content, the recipe, the models or `more`."""
        # The other digests of a Zarr folder change when labels are written into it.
        content = source.image.fingerprint.chunks or source.image.fingerprint.file
        modified = self.image.path.stat().st_mtime_ns if self.image.path.is_file() else None
        models = [part.model and part.model.digest for part in self.parts]
        asked = content, modified, self.recipe, models, more, version("napari-hws")
        return hashlib.sha256(repr(asked).encode()).hexdigest()

    def network(self) -> TunedNetwork | None:
        """The learned network, read from its file, or None for the built-in one."""
        return None if self.model is None else self.model.read()

    def spacing(self, source: Source) -> tuple[float, ...]:
        """The pixel size to compute with. Ones count here, though they do not place the result."""
        return self.recipe.spacing or source.spacing

    def run(self) -> Any:
        """Work on each time point, then write the result whole.

        Returns the table's rows if the job is `with_table`. With markers, it returns their number
        of background pixels and the highest marker.
        """
        results: dict[str, _Result] = {}
        for part in self.parts:
            seeds = results.get(part.recipe.of_set(part.set_name).around or "")
            results[part.set_name] = part._result(seeds)
        for part, result in zip(self.parts, results.values(), strict=True):
            if part.output_exists:
                part._check_output_holds(result.pixels)
            else:
                part.write(result.pixels, result.source)
        if (markers := result.markers) is not None:
            return int(np.count_nonzero(markers == BACKGROUND)), int(markers.max())
        return (
            _table({name: results[name] for name in self.recipe.sets or results})
            if self.with_table
            else None
        )

    def _result(self, seeds: _Result | None) -> _Result:
        """With `seeds`, the objects are grown around those, and take their tracks."""
        header, is_map = self.open("none"), self.product == "saliency"
        view, shape = header.view, header.view.sizes("time", "space")
        check_writable(self.output, len(shape), is_labels=not is_map)
        memory.check_room(shape, self.memory_needed(header))
        read = read_seeds if self.as_seeds else read_markers
        markers = _fitted(read(self.markers), "markers", view) if self.markers else None
        mask = _fitted(read_mask(self.mask), "mask", view) if self.mask else None

        source, time_points = self.open(), list(np.ndindex(view.sizes("time")))
        result = np.empty(self._result_shape(view), np.float32 if is_map else np.uint32)
        frames = list[Spots]()
        for at in time_points:
            try:
                channels = source.seen(time_point=at).read_channels()
                inside = None if mask is None else mask[at]
                picture = picture_of(channels, self.spacing(source), inside, view.is_colour)
                given = markers if seeds is None else seeds.pixels
                result[at] = self._compute(picture, None if given is None else given[at])
                if self.product == "detect" and seeds is None and len(time_points) > 1:
                    frames.append(spots_of(result[at], picture.spacing, picture.channels))
            except InputError as error:
                where = f"Time point {', '.join(map(str, at))}: " if at else ""
                raise InputError(f"{where}{error}") from error
        if self.as_seeds:  # the objects get their seeds' own labels
            result -= result > 0
        parents = self._link(frames, result, source) if frames else seeds.parents if seeds else {}
        return _Result(source, result, parents, markers)

    def write(self, result: Any, source: Source) -> None:
        """Write a result, with the calibration that puts it on its image."""
        place = source.calibration(all_times=True)
        if self.product == "saliency":  # the map has two cells for each pixel
            steps = np.divide(place.spacing, [1 if letter == "T" else 2 for letter in place.axes])
            write_map(self.output, result, replace(place, spacing=tuple(steps.tolist())))
        else:
            write_placed_labels(self.output, result, place, zarr_version(self.image.path))

    def _link(self, frames: list[Spots], result: Pixels, source: Source) -> dict[int, int]:
        """Give the objects their tracks' numbers, in place, and return the daughters' mothers."""
        links = link_time_points(frames, source.view, spacing := self.spacing(source))
        for time, at in enumerate(np.ndindex(source.view.sizes("time"))):
            fused, read = links.fused.get(time, {}), source.seen(time_point=at).read_channels
            result[at] = with_tracks(result[at], links.numbers[time], fused, spacing, read)
        return links.parents

    def _check_output_holds(self, labels: Pixels) -> None:
        if not np.array_equal(np.squeeze(read_labels(self.output)), np.squeeze(labels)):
            raise InputError(
                f"{self.output} exists, and holds other labels. Pass --overwrite to replace it."
            )

    def _compute(self, picture: Picture, markers: Pixels | None) -> Pixels:
        recipe, network = self.recipe, self.network()  # which fails if the model has changed
        if self.product == "detect":
            return recipe.of_set(self.set_name).labels(picture, network, markers)
        if markers is not None:
            return segment_picture(picture, markers, recipe.settings)
        tree = Stages(picture).hierarchy(recipe.settings)
        if self.product == "saliency":
            return tree.saliency().to_image()
        return tree.cut(regions=recipe.regions, level=recipe.level)

    def _result_shape(self, view: View) -> Shape:
        space = (2 * n - 1 if self.product == "saliency" else n for n in view.shape)
        return *view.sizes("time"), *space

    def memory_needed(self, source: Source) -> int:
        """The job's peak in bytes. The image's header is enough to judge it."""
        view, pixels = source.view, source.image.levels[0]
        file = min(math.prod(pixels.shape) * pixels.dtype.itemsize, LARGEST_HELD)
        picture = view.n_pixels * source.n_channels * pixels.dtype.itemsize
        results = (4 + 4 * len(self.parts)) * math.prod(
            self._result_shape(view)
        )  # with the copy that is written
        connectivity = self.recipe.settings.connectivity
        return memory.memory_needed(view.shape, connectivity, file + picture + results)


def table_rows(source: Source, found: FoundObjects) -> list[dict[str, Any]]:
    """The rows of the Objects dock's table for one image's objects, without their names."""
    return _rows(source, Contents(objects=_objects(source, found)))


def _table(results: dict[str, _Result]) -> list[dict[str, Any]]:
    """The rows of all sets of one image. A set with a name has it in a column."""
    sets, rows = {}, []
    for name, (source, labels, *_) in results.items():
        times, box = np.ndindex(source.view.sizes("time")), whole(source.view.shape)
        sets[name] = _objects(
            source, ((at, *one) for at in times for one in split_labels(labels[at], box))
        )
    for name, (source, _, parents, _) in results.items():
        own = _rows(source, Contents(objects=sets[name], set_name=name, sets=sets | {name: ()}))
        first = {"set": name} if name else {}
        rows += [first | row for row in with_track_columns(own, source.view, parents)]
    return rows


def _objects(source: Source, found: FoundObjects) -> tuple[KeptObject, ...]:
    view_at = cache(lambda at: replace(source.view, time_point=at))
    return tuple(
        KeptObject.at(view_at(at), box, mask, number, "") for at, number, box, mask in found
    )


def _rows(source: Source, contents: Contents) -> list[dict[str, Any]]:
    rows = (row.cells for row in rows_of(source, contents, in_full=True))
    return [{title: cell for title, cell in row.items() if title != "name"} for row in rows]


def _fitted(array: Pixels, name: str, view: View) -> Pixels:
    """Markers or a mask, with the axes and the shape of a result.

    The array has its axes in the image's order. It may cover the whole image or just the crop, and
    every time point or one for all.
    """
    times, axes = view.sizes("time"), view.axes("time", "space")
    full = view.of_space(view.grid)

    def in_image_order(lengths: Shape) -> Shape:
        return tuple(lengths[index] for index in np.argsort(axes))

    for space, window in (full, view.space_window), (view.shape, whole(view.shape)):
        for lengths in (in_image_order(one + space) for one in (times, (1,) * len(times))):
            if _squeezed(array.shape) == _squeezed(lengths):
                time_first = array.reshape(lengths).transpose(np.argsort(np.argsort(axes)))
                return np.broadcast_to(time_first[whole(times) + window], times + view.shape)
    raise InputError(
        f"The shape of the {name} is {array.shape}, but the image's is "
        f"{in_image_order(times + full)}."
    )


def _squeezed(shape: Shape) -> list[int]:
    """The lengths other than 1, since file formats drop such axes."""
    return [length for length in shape if length != 1]
