"""Finds all objects of an image of any size, in stages whose steps can run side by side."""

import glob
import hashlib
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from math import prod
from typing import Any

import numpy as np

from napari_hws.batch import block_maps, block_objects
from napari_hws.batch.blocks import Blocks, BlockStep
from napari_hws.batch.jobs import Job
from napari_hws.core import memory
from napari_hws.core.boxes import even_sides, shape_of
from napari_hws.core.grid import Box
from napari_hws.core.threads import core_count
from napari_hws.image.raster import Raster
from napari_hws.io.readers.lazy import lazy_array
from napari_hws.io.writers.labels import is_zarr_name, write_placed_labels, zarr_version

#: A block has about so many pixels. A picture of more than so many blocks is worked on in blocks.
BLOCK_PIXELS, FEW_BLOCKS = 2**22, 4
#: A worker needs about this many bytes, with the margins of its block.
WORKER_BYTES = 900_000_000
#: The stages up to the join, each with what gives its steps for a time point.
STAGES = {
    "Reading": block_maps.reading,
    "Sizing": block_maps.sizing,
    "Contours": block_maps.predicting,
    "Objects": block_objects.cutting,
}


class BlockRun:
    """Each step's result waits in `folder` until `finish`, so a run that was killed goes on."""

    def __init__(self, job: Job) -> None:
        self._job, self._image = job, job.open()
        view = self._image.view
        sides = even_sides(view.shape, BLOCK_PIXELS, block_objects.THICKNESS)
        image = Raster.of_file(job.image, job.series)[0].fingerprint
        changed = job.image.stat().st_mtime_ns if job.image.is_file() else None
        asked = job.recipe, job.selection, sides
        key = hashlib.sha256(repr((image, changed, asked, version("napari-hws"))).encode())
        # The folder lies outside any OME-Zarr image, where it would confuse other programs.
        top = next((p for p in job.output.parents[::-1] if p.suffix == ".zarr"), job.output)
        self._prefix = top.parent / f".{top.name}-{job.output.name}-blocks-"
        self.folder = self._prefix.with_name(self._prefix.name + key.hexdigest()[:12])

        pixels = (
            self._image.n_channels,
            self._image.stored.dtype.newbyteorder("="),
        )
        layout = view.shape, self._image.spacing, *pixels, sides
        self._blocks = {
            at: Blocks(job, at, *layout, self.folder / f"time{index}")
            for index, at in enumerate(np.ndindex(view.sizes("time")))
        }
        self._highest = 0
        self._measuring: list[BlockStep] = []

    @classmethod
    def suits(cls, job: Job) -> bool:
        """Whether a job is large, and both its files can be worked on in parts."""
        if job.mask is not None or not is_zarr_name(job.output):
            return False
        image = job.open()
        return (
            image.stored.levels is not None and prod(image.view.shape) > FEW_BLOCKS * BLOCK_PIXELS
        )

    def stages(self) -> Iterator[tuple[str, list[BlockStep]]]:
        """Each stage's title and the steps that it still needs. Run those before taking the next.

        What is left from another image or other settings is deleted.
        """
        for other in self._prefix.parent.glob(f"{glob.escape(self._prefix.name)}*"):
            if other != self.folder:
                shutil.rmtree(other)
        for title, steps_of in STAGES.items():
            yield from _due(title, [one for at in self._blocks.values() for one in steps_of(at)])
        self._measuring = []
        for blocks in self._blocks.values():
            boxes = block_objects.join(blocks)
            self._highest = max(self._highest, sum(map(len, boxes)))
            if self._job.describe is not None:
                self._measuring += block_objects.measuring(blocks, boxes)
        yield from _due("Table", self._measuring)

    def write_labels(self) -> None:
        """Write the objects, after the last stage. Each time point's are numbered from 1."""
        image, dtype = self._image, np.min_scalar_type(self._highest)
        shape, times = image.view.shape, image.view.sizes("time")
        time_axes = [axis for axis, letter in enumerate(image.axes) if letter == "T"]

        def read(box: Box) -> np.ndarray:
            space = tuple(part for axis, part in enumerate(box) if axis not in time_axes)
            blocks = self._blocks[tuple(box[axis].start for axis in time_axes)]
            return block_objects.read_labels(blocks, space).astype(dtype).reshape(shape_of(box))

        chunk = block_objects.chunk_of(self._blocks[(0,) * len(times)])
        tile = image.in_result((1,) * len(times), chunk)
        labels = lazy_array(self._job.output, read, image.in_result(times, shape), dtype, tile)
        calibration, version = image.calibration(), zarr_version(self._job.image)
        write_placed_labels(self._job.output, labels, image.axes, calibration, version)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The table, after the last stage."""
        for step in self._measuring:
            yield from block_objects.rows_of(step)

    def finish(self) -> None:
        shutil.rmtree(self.folder)


def workers_that_fit(wanted: int | None) -> int:
    """As many as are wanted, or one for each core, as far as the free memory allows."""
    return min(wanted or core_count(), max(1, memory.free_memory() // WORKER_BYTES))


def _due(title: str, steps: list[BlockStep]) -> Iterator[tuple[str, list[BlockStep]]]:
    if due := [step for step in steps if not step.file.exists()]:
        yield title, due
