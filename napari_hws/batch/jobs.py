"""From one image file to one result file."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from napari_hws.batch.inputs import InputImage
from napari_hws.core import memory
from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND
from napari_hws.image.picture import Picture
from napari_hws.image.view import TimePoint
from napari_hws.io.listing import title_of_series
from napari_hws.io.readers.images import LARGEST_HELD, is_read_in_parts, open_image, read_levels
from napari_hws.io.readers.markers import read_markers, read_seeds
from napari_hws.io.readers.overlays import read_labels, read_mask
from napari_hws.io.stored import Pixels
from napari_hws.io.writers.arranged import Arranged, in_fiji_order
from napari_hws.io.writers.labels import (
    check_writable,
    write_map,
    write_placed_labels,
    zarr_version,
)
from napari_hws.segmentation.api import segment_picture
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.stages import Stages

Product = Literal["segment", "cut", "saliency", "detect"]
#: The time point, the number, the box and the mask of each object.
FoundObjects = Iterable[tuple[TimePoint, int, Box, Bools]]


@dataclass(frozen=True)
class Job:
    """What to make of one image, and where to put it. `run` is a task for `run_tasks`."""

    product: Product
    image: Path
    output: Path
    recipe: Recipe
    markers: Path | None = None
    mask: Path | None = None
    series: int | None = None
    selection: Selection = field(default_factory=Selection)
    as_seeds: bool = False  # whether every label of the markers is an object
    is_done: bool = False  # whether the labels exist, and are checked in place of being written
    #: Gives what `run` returns, from the image, its pixels and the objects.
    describe: Callable[[InputImage, Any, FoundObjects], Any] | None = None

    def __str__(self) -> str:
        return title_of_series(self.image, self.series)

    @property
    def inputs(self) -> list[Path]:
        """The files that are read."""
        return [path for path in (self.image, self.markers, self.mask) if path is not None]

    def memory_needed(self) -> int:
        """The peak in bytes, from the image's header."""
        return self._memory_needed(self.open())

    def run(self) -> Any:
        """Work on each time point, then write the result whole.

        With markers, it returns their number of background pixels and the highest marker.
        Otherwise it returns what `describe` gives.
        """
        image, is_map = self.open(), self.product == "saliency"
        times, everywhere = image.view.sizes("time"), whole(image.view.shape)
        check_writable(self.output, len(image.axes), is_labels=not is_map)
        memory.check_room(image.in_result(times, image.view.shape), self._memory_needed(image))
        read = read_seeds if self.as_seeds else read_markers
        markers = image.overlay(read(self.markers), "markers") if self.markers else None
        mask = image.overlay(read_mask(self.mask), "mask") if self.mask else None
        data = read_levels(image.stored, is_read_in_parts(image.stored))[0]

        result = np.empty(self._result_shape(image), np.float32 if is_map else np.uint32)
        for time_point in np.ndindex(times):
            index = image.in_result(time_point, (slice(None),) * len(everywhere))
            try:
                picture = image.picture(data, time_point, None if mask is None else mask[index])
                result[index] = self._make(picture, None if markers is None else markers[index])
            except InputError as error:
                where = f"Time point {', '.join(map(str, time_point))}: " if time_point else ""
                raise InputError(f"{where}{error}") from error

        if self.as_seeds:  # the objects get their seeds' own labels
            result -= result > 0
        if self.is_done:
            self._check_written(result, image.axes)
        elif is_map:
            write_map(self.output, result, image.axes, image.calibration(zoom=2))
        else:
            version = zarr_version(self.image)
            write_placed_labels(self.output, result, image.axes, image.calibration(), version)
        if markers is not None:
            return int(np.count_nonzero(markers == BACKGROUND)), int(markers.max())
        objects = (
            (at, *one)
            for at in np.ndindex(times)
            for one in split_labels(result[image.in_result(at, everywhere)], everywhere)
        )
        return self.describe(image, data, objects) if self.describe else None

    def open(self) -> InputImage:
        """The image's header."""
        return InputImage(open_image(self.image, series=self.series), self.recipe)

    def _check_written(self, labels: Pixels, axes: str) -> None:
        arranged = Arranged(labels, axes, in_fiji_order(axes) or axes)
        as_written = arranged[whole(arranged.shape)]
        if not np.array_equal(np.squeeze(read_labels(self.output)), np.squeeze(as_written)):
            raise InputError(
                f"{self.output} exists, and holds other labels. Pass --overwrite to replace it."
            )

    def _make(self, picture: Picture, markers: Pixels | None) -> Pixels:
        recipe = self.recipe
        if markers is not None:
            return segment_picture(picture, markers, recipe.settings)
        if self.product == "detect":
            return Detection(picture, recipe.settings.diameter).labels(self.selection)
        tree = Stages(picture).hierarchy(recipe.settings)
        if self.product == "saliency":
            return tree.saliency().to_image()
        return tree.cut(regions=recipe.regions, level=recipe.level)

    def _result_shape(self, image: InputImage) -> tuple[int, ...]:
        space = tuple(2 * n - 1 if self.product == "saliency" else n for n in image.view.shape)
        return image.in_result(image.view.sizes("time"), space)

    def _memory_needed(self, image: InputImage) -> int:
        picture = math.prod(image.view.shape) * image.n_channels * image.stored.dtype.itemsize
        held = min(image.stored.n_bytes, LARGEST_HELD) + picture
        results = 8 * math.prod(self._result_shape(image))  # with the copy that is written
        return memory.memory_needed(
            image.view.shape, self.recipe.settings.connectivity, held + results
        )
