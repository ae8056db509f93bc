"""Find all objects of an image of any size, in stages whose steps can run side by side."""

import glob
import shutil
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_hws.batch import block_maps, block_objects
from napari_hws.batch.blocks import Blocks, BlockStep
from napari_hws.batch.jobs import Job
from napari_hws.core import memory
from napari_hws.core.arrays import Ints
from napari_hws.core.boxes import even_sides, shape_of
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.threads import core_count
from napari_hws.core.tracks.frames import spots_in_boxes
from napari_hws.image.view import TimePoint
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.lazy import lazy_array
from napari_hws.io.writers.labels import is_zarr_name
from napari_hws.objects.movies import link_time_points, with_track_columns

#: A block has about this many pixels.
BLOCK_PIXELS = 2**22
#: A picture of at most this many blocks is worked on whole.
FEW_BLOCKS = 4
#: A worker needs about this many bytes, with the margins of its block.
WORKER_BYTES = 900_000_000
#: The stages before the pieces are joined, each with the function that lists a time point's steps.
STAGES = {
    "Reading": block_maps.read_steps,
    "Sizing": block_maps.diameter_steps,
    "Contours": block_maps.map_steps,
    "Objects": block_objects.cut_steps,
}


class BlockRun:
    """A job that is done in blocks. If it is killed, the same job resumes where it stopped.

    Each step's result stays in `folder` until `finish`. The folder's name depends on the image's
    content, the recipe and the model, so nothing is reused for another image or other settings.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._source = job, job.open("lazy")
        view, image = self._source.view, self._source.image
        sides = even_sides(view.shape, BLOCK_PIXELS, block_objects.THICKNESS)
        # The folder lies outside any OME-Zarr image, where it would confuse other programs.
        top = next((p for p in job.output.parents[::-1] if p.suffix == ".zarr"), job.output)
        self._prefix = top.parent / f".{top.name}-{job.output.name}-blocks-"
        self.folder = self._prefix.with_name(
            self._prefix.name + job.digest(self._source, sides)[:12]
        )

        dtype = image.levels[0].dtype.newbyteorder("=")
        layout = view.shape, job.spacing(self._source), self._source.n_channels, dtype, sides
        self._blocks = {
            at: Blocks(job, at, *layout, self.folder / f"time{index}")
            for index, at in enumerate(np.ndindex(view.sizes("time")))
        }
        self._numbers: dict[TimePoint, Ints] = {}  # from a time point's own to the movie's
        self._parents: dict[int, int] = {}
        self._measuring: list[BlockStep] = []

    @classmethod
    def suits(cls, job: Job) -> bool:
        """Whether a job's image is large and can be read in parts, and its output is OME-Zarr."""
        if job.sets or job.mask is not None or not is_zarr_name(job.output):
            return False
        is_large = job.open("none").view.n_pixels > FEW_BLOCKS * BLOCK_PIXELS
        return is_large and open_image(job.image.path, series=job.image.series).levels is not None

    def stages(self) -> Iterator[tuple[str, list[BlockStep]]]:
        """Yield each stage's title and its remaining steps. Run those before taking the next.

        Any folder that was left by a run on another image or with other settings is deleted.
        """
        for other in self._prefix.parent.glob(f"{glob.escape(self._prefix.name)}*"):
            if other != self.folder:
                shutil.rmtree(other)
        for title, steps_of in STAGES.items():
            steps = [step for blocks in self._blocks.values() for step in steps_of(blocks)]
            yield from self._stage(title, steps)
        self._measuring, frames = [], []
        view, spacing = self._source.view, self._job.spacing(self._source)
        for blocks in self._blocks.values():
            boxes = block_objects.join(blocks)
            frames.append(spots_in_boxes(np.concatenate(boxes), view.shape, spacing))
            if self._job.with_table:
                self._measuring += block_objects.table_steps(blocks, boxes)
        links = link_time_points(frames, view, spacing, may_mend=False)
        tables = (np.append(np.int32(0), numbers) for numbers in links.numbers)
        self._numbers, self._parents = dict(zip(self._blocks, tables, strict=True)), links.parents
        yield from self._stage("Table", self._measuring)

    def write_labels(self) -> None:
        """Write the objects, after the last stage."""
        view, dtype = (
            self._source.view,
            np.min_scalar_type(max(map(np.max, self._numbers.values()))),
        )
        n_times = len(view.time_point)

        def read(box: Box) -> np.ndarray:
            blocks = self._blocks[tuple(part.start for part in box[:n_times])]
            labels = block_objects.read_labels(blocks, box[n_times:])
            return self._numbers[blocks.time_point].astype(dtype)[labels].reshape(shape_of(box))

        tile = (1,) * n_times + block_objects.chunk_of(self._blocks[(0,) * n_times])
        labels = lazy_array(self._job.output, read, view.sizes("time", "space"), dtype, tile)
        self._job.write(labels, self._source)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The table's rows. Call it after the last stage."""
        rows = (
            row | {"number": int(self._numbers[step.blocks.time_point][row["number"]])}
            for step in self._measuring
            for row in block_objects.rows_of(step)
        )
        return with_track_columns(rows, self._source.view, self._parents)

    def finish(self) -> None:
        """Delete the steps' results."""
        shutil.rmtree(self.folder)

    def _stage(self, title: str, steps: list[BlockStep]) -> Iterator[tuple[str, list[BlockStep]]]:
        """Yield the steps that are not done yet, and then check the image, which each reopens."""
        if left := [step for step in steps if not step.file.exists()]:
            yield title, left
            try:
                self._source.check_unchanged()
            except InputError:
                self.finish()  # some steps may have read the other image
                raise


def workers_that_fit(wanted: int | None) -> int:
    """The number of workers: `wanted` or one for each core, as far as the free memory allows."""
    return min(wanted or core_count(), max(1, memory.free_memory() // WORKER_BYTES))
