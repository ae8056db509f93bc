"""Finds all objects of an image of any size: block by block, and then joined across the faces."""

import glob
import hashlib
import shutil
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import version
from itertools import product
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from napari_hws.contours.cell_input import GreyScale
from napari_hws.contours.channels import sample_pixels
from napari_hws.core import memory
from napari_hws.core.boxes import grown, overlap, relative, shape_of
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.threads import core_count
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.images import read_levels
from napari_hws.io.labels import is_zarr_name, write_placed_labels, zarr_version
from napari_hws.io.lazy import lazy_array
from napari_hws.pipeline.blocks import Block, Found, Part, block_edges, boxes_between, read_block
from napari_hws.pipeline.jobs import Job
from napari_hws.pipeline.tasks import Outcome, run_tasks
from napari_hws.pipeline.view import TimePoint

#: A block has about so many pixels. A picture of more than so many blocks is worked on in blocks.
BLOCK_PIXELS, FEW_BLOCKS = 2**22, 4
#: The range of values is taken from at most so many blocks, and the diameter from so many of those.
SURVEYED, MEASURED = 32, 3
#: A worker needs about this many bytes, with the margins of its block.
WORKER_BYTES = 900_000_000
#: Two blocks have found the same object if this share of the smaller one lies in the other.
SAME_OBJECT = 0.5

#: A time point, and a block's place along each axis.
Place = tuple[TimePoint, tuple[int, ...]]


class BlockRun:
    """Each block's objects wait in `folder` until `finish`, so a run that was killed goes on."""

    def __init__(self, job: Job) -> None:
        self._job, self._image = job, job.open()
        view = self._image.view
        self._edges = block_edges(view.shape, BLOCK_PIXELS)
        indices = np.ndindex(*(len(along) - 1 for along in self._edges))
        boxes = dict(zip(indices, boxes_between(self._edges), strict=True))
        self._cores = {
            (at, i): box for at in np.ndindex(view.sizes("time")) for i, box in boxes.items()
        }
        self._numbers: dict[Place, np.ndarray] = {}  # of each block's objects; 0 for a second copy
        self._read = lru_cache(2 * 3 ** len(view.shape))(
            lambda place: read_block(self._file(place))
        )
        image = Fingerprint.of(
            "", view.full_shape, np.broadcast_to(0, 0), job.image, job.series
        ).file
        changed = job.image.stat().st_mtime_ns if job.image.is_file() else None
        asked = job.recipe, job.selection, job.describe is None, self._edges
        key = hashlib.sha256(repr((image, changed, asked, version("napari-hws"))).encode())
        # Inside an OME-Zarr image, other programs would stumble over it.
        top = next(
            p
            for p in (*job.output.parents[::-1], job.output)
            if p.suffix == ".zarr" or p == job.output
        )
        self._prefix = top.parent / f".{top.name}-{job.output.name}-blocks-"
        self.folder = self._prefix.with_name(self._prefix.name + key.hexdigest()[:12])

    @classmethod
    def suits(cls, job: Job) -> bool:
        """Whether a job is large, and both its files can be worked on in parts."""
        if job.mask is not None or not is_zarr_name(job.output):
            return False
        image = job.open()
        return (
            image.stored.levels is not None and prod(image.view.shape) > FEW_BLOCKS * BLOCK_PIXELS
        )

    def due(self) -> list[Block]:
        """The blocks that are still to do. Those of another image or other settings are deleted."""
        for other in self._prefix.parent.glob(f"{glob.escape(self._prefix.name)}*"):
            if other != self.folder:
                shutil.rmtree(other)
        self.folder.mkdir(parents=True, exist_ok=True)
        places = [place for place in self._cores if not self._file(place).exists()]
        surveys = {at: self._survey(at) for at in dict.fromkeys(at for at, _ in places)}
        return [
            Block(self._job, at, self._cores[at, i], *surveys[at], self._file((at, i)))
            for at, i in places
        ]

    def run(
        self, blocks: list[Block], scheduler: str | None, workers: int | None
    ) -> Iterator[Outcome[Block, None]]:
        workers = min(workers or core_count(), max(1, memory.free_memory() // WORKER_BYTES))
        return run_tasks(Block.run, blocks, scheduler, workers)

    def write_labels(self) -> None:
        """Number the objects of each time point from 1, and write them."""
        image, highest, lock = self._image, self._join(), Lock()
        shape, sides = image.view.shape, [max(np.diff(along).tolist()) for along in self._edges]
        times, dtype = image.view.sizes("time"), np.min_scalar_type(highest)
        time_axes = [axis for axis, letter in enumerate(image.axes) if letter == "T"]

        def read(box: Box) -> np.ndarray:
            space = tuple(part for axis, part in enumerate(box) if axis not in time_axes)
            with lock:
                labels = self._draw(tuple(box[axis].start for axis in time_axes), space, dtype)
            return labels.reshape(shape_of(box))

        tile = image.in_result((1,) * len(times), tuple(sides))
        labels = lazy_array(self._job.output, read, image.in_result(times, shape), dtype, tile)
        place, version = image.calibration(), zarr_version(self._job.image)
        write_placed_labels(self._job.output, labels, image.axes, place, version)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The table, after `write_labels`."""
        for place in self._cores:
            for number, found in self._kept(place):
                yield (found.row or {}) | {"number": number}

    def finish(self) -> None:
        shutil.rmtree(self.folder)

    def _file(self, place: Place) -> Path:
        return self.folder / ("-".join(map(str, (*place[0], *place[1]))) + ".npz")

    def _survey(self, time_point: TimePoint) -> tuple[GreyScale, float]:
        """What all blocks share. By itself, an empty one would be stretched into objects."""
        data = read_levels(self._image.stored, lazy=True)[0]
        boxes = list(boxes_between(self._edges))
        chosen = np.random.RandomState(0).permutation(len(boxes))[:SURVEYED].tolist()
        samples, are_stains = {}, False
        for index in chosen:
            if picture := Part(self._image, data, time_point, boxes[index]).picture():
                samples[index] = sample_pixels(picture.all_channels, picture.mask)
                are_stains = picture.has_stains
        if not samples:
            raise InputError(f"{self._job}: every pixel that was looked at is NaN or infinite.")
        scale = GreyScale.of(np.concatenate(list(samples.values())), are_stains)
        if diameter := self._job.recipe.settings.diameter:
            return scale, diameter
        varied = sorted(samples, key=lambda index: samples[index].std())[-MEASURED:]
        pictures = (Part(self._image, data, time_point, boxes[i]).picture(scale) for i in varied)
        return scale, float(np.median([picture.diameter for picture in pictures if picture]))

    def _join(self) -> int:
        """Number every object that no earlier block has, and return the highest number."""
        counts = dict.fromkeys((at for at, _ in self._cores), 0)
        for place, core in self._cores.items():
            objects, around = self._read(place), grown(core, shape_of(core), self._image.view.shape)
            earlier = [found for _, found in self._within(place[0], around)]
            ends = np.array([[(part.start, part.stop) for part in one.box] for one in earlier])
            is_new = np.array([not _is_among(found, earlier, ends) for found in objects], bool)
            self._numbers[place] = is_new * (counts[place[0]] + is_new.cumsum())
            counts[place[0]] += int(is_new.sum())
        return max(counts.values())

    def _kept(self, place: Place) -> list[tuple[int, Found]]:
        if place not in self._numbers:
            return []
        pairs = zip(self._numbers[place].tolist(), self._read(place), strict=True)
        return [(number, found) for number, found in pairs if number]

    def _within(
        self, time_point: TimePoint, box: Box, reach: int = 0
    ) -> Iterator[tuple[int, Found]]:
        """The numbered objects of the blocks that a box touches, and of so many more each way."""
        spans = []
        for edges, part in zip(self._edges, box, strict=True):
            first, last = np.searchsorted(edges, [part.start, part.stop - 1], "right") - 1
            spans.append(range(first - reach, last + reach + 1))
        return (one for index in product(*spans) for one in self._kept((time_point, index)))

    def _draw(self, time_point: TimePoint, box: Box, dtype: Any) -> np.ndarray:
        labels = np.zeros(shape_of(box), dtype)
        for number, (own, mask, _) in self._within(time_point, box, reach=1):
            if shared := overlap(own, box):
                part = labels[relative(shared, box)]
                part[mask[relative(shared, own)] & (part == 0)] = number
        return labels


def _is_among(found: Found, others: list[Found], ends: np.ndarray) -> bool:
    if not others:
        return False
    starts, stops = np.transpose([(part.start, part.stop) for part in found.box])
    for index in np.flatnonzero(((ends[..., 0] < stops) & (ends[..., 1] > starts)).all(axis=1)):
        other = others[index]
        box = overlap(found.box, other.box) or ()
        shared = found.mask[relative(box, found.box)] & other.mask[relative(box, other.box)]
        if shared.sum() > SAME_OBJECT * min(found.mask.sum(), other.mask.sum()):
            return True
    return False
