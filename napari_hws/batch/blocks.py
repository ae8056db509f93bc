"""The blocks of a large image's time point, and the files that hold their results so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hws.batch.jobs import Job
from napari_hws.core.boxes import absolute, overlap, relative, tiled, whole
from napari_hws.core.grid import Box
from napari_hws.image.source import Source
from napari_hws.image.view import Shape, TimePoint
from napari_hws.io.atomic import atomic_write


@dataclass(frozen=True)
class Blocks:
    """The blocks of one time point. It holds no pixel or open file, so any process can use it."""

    job: Job
    time_point: TimePoint
    shape: Shape
    spacing: tuple[float, ...]
    n_channels: int
    dtype: np.dtype[Any]
    sides: Shape  # of a block
    folder: Path

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def cores(self) -> list[Box]:
        """The box of each block, without its margin."""
        return tiled(whole(self.shape), self.sides)

    def open(self) -> Source:
        """The image at this time point, of which only the parts in use are read."""
        return self.job.open("lazy").seen(time_point=self.time_point)

    def file(self, name: str, box: Box = ()) -> Path:
        """The file in which the step of this name saves its result for a box."""
        return self.folder / ("-".join([name, *(str(part.start) for part in box)]) + ".npz")

    def save(self, name: str, box: Box, arrays: dict[str, Any]) -> None:
        with atomic_write(self.file(name, box)) as stream:
            np.savez_compressed(stream, **arrays)

    def load(self, name: str, box: Box = (), keys: Sequence[str] = ()) -> dict[str, Any]:
        """Read the arrays that a step saved, or only those with these keys."""
        with np.load(self.file(name, box), allow_pickle=False) as arrays:
            return {key: arrays[key] for key in keys or arrays}

    def create(self, name: str, shape: Shape, chunks: Sequence[int], dtype: Any) -> None:
        """Make an array on disk, unless it is there. No two steps may write to one chunk."""
        import zarr  # it takes long to import
        from zarr.codecs import BloscCodec

        if not (self.folder / name / "zarr.json").exists():
            codec = BloscCodec(cname="lz4", shuffle="shuffle")
            layout: Any = {"shape": shape, "chunks": tuple(map(min, chunks, shape)), "dtype": dtype}
            zarr.create_array(self.folder / name, **layout, compressors=codec, overwrite=True)

    def array(self, name: str) -> Any:
        import zarr

        return zarr.open_array(self.folder / name, mode="r+")


@dataclass(frozen=True)
class BlockStep:
    """A task that saves what `work(blocks, box, *arguments)` returns. A saved step is done."""

    name: str
    work: Callable[..., dict[str, Any]]
    blocks: Blocks
    box: Box = ()
    arguments: tuple[Any, ...] = ()

    def __str__(self) -> str:
        letters = "zyx"[-len(self.box) :]
        place = [f"time point {at}" for at in self.blocks.time_point]
        place += [f"{a} {p.start} to {p.stop}" for a, p in zip(letters, self.box, strict=False)]
        return ", ".join([str(self.blocks.job), *place])

    @cached_property
    def file(self) -> Path:
        return self.blocks.file(self.name, self.box)

    def run(self) -> None:
        self.blocks.save(self.name, self.box, self.work(self.blocks, self.box, *self.arguments))


@dataclass(frozen=True, kw_only=True)
class HeldSource(Source):
    """An image with one box read into memory, so that measuring the objects in it is quick."""

    held: Box  # on the whole image, since `measure` drops the crop
    pixels: np.ndarray  # of every channel
    grid: tuple[int, ...]  # that of their level

    @classmethod
    def of(cls, source: Source, box: Box) -> Self:
        held = absolute(box, source.view.space_window)
        pixels = source.seen(channels=None).read_channels(box)
        view = source.view
        return cls(source.image, view, source.transform, held=held, pixels=pixels, grid=view.grid)

    def read_channels(self, box: Box | None = None) -> np.ndarray:
        wanted = absolute(box or whole(self.view.shape), self.view.space_window)
        if self.view.grid != self.grid or overlap(wanted, self.held) != wanted:
            return super().read_channels(box)
        return self.pixels[relative(wanted, self.held)][..., self.view.channels or slice(None)]
