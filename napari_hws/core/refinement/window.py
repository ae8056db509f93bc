"""A window shows a part of a plane as a small square of cells, and resamples to and from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import resampling
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.grid import Box
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Points

#: The square has this many cells a side, which is what the network takes.
SIDE = 96


@dataclass(frozen=True)
class Span:
    """A window's extent along one axis of an image, whose pixel i reaches from i to i + 1."""

    start: float
    stop: float
    limit: int
    side: int

    @property
    def step(self) -> float:
        """The length of a cell, in pixels."""
        return (self.stop - self.start) / self.side

    @property
    def pixels(self) -> slice:
        """The pixels whose centres lie in the span."""
        return slice(max(round(self.start), 0), min(round(self.stop), self.limit))

    @property
    def samples(self) -> slice:
        """The pixels that are read. In a long span, they are not all of them."""
        step = math.ceil(self.step / REFINED.samples_per_cell)
        return slice(self.pixels.start, self.pixels.stop, step)

    @cached_property
    def centres(self) -> Floats:
        """Where the cells lie in the image."""
        return ((np.arange(self.side) + 0.5) * self.step + self.start).astype(np.float32)

    @cached_property
    def reader(self) -> Floats:
        """The matrix that takes the samples to the cells, without aliasing."""
        return _normalised(self._nearness(self.samples, max(0.75 * self.step, 1)))

    def writer(self, pixels: slice) -> Floats:
        """The matrix that takes the cells to some of the span's pixels."""
        return _normalised(self._nearness(pixels, max(self.step, 0.5)).T)

    def cells_of(self, pixels: NDArray[np.intp]) -> NDArray[np.intp]:
        return ((pixels + 0.5 - self.start) / self.step).astype(np.intp).clip(0, self.side - 1)

    def within(self, pixels: slice) -> Floats:
        """The share of each cell that lies among these pixels."""
        depth = np.minimum(self.centres - pixels.start, pixels.stop - self.centres)
        return np.clip(depth / self.step + 0.5, 0, 1)

    def _nearness(self, pixels: slice, radius: float) -> Floats:
        sources = np.r_[pixels].astype(np.float32) + 0.5
        return np.maximum(1 - np.abs(self.centres[:, None] - sources) / radius, 0)


class Window(NamedTuple):
    """A rectangle on a plane, which may reach beyond it."""

    rows: Span
    columns: Span

    @classmethod
    def at(
        cls, centre: Iterable[float], lengths: Iterable[float], shape: Sequence[int], side: int
    ) -> Self:
        """The window of about this centre and size that wastes little outside the image."""
        ends = []
        for middle, length, limit in zip(centre, lengths, shape, strict=True):
            beyond = REFINED.overhang * min(length, limit)
            start, stop = middle - length / 2, middle + length / 2
            ends.append((max(start, -beyond), min(stop, limit + beyond)))
        shortest = max(stop - start for start, stop in ends) / REFINED.max_aspect
        spans = []
        for (start, stop), limit in zip(ends, shape, strict=True):
            more = max(shortest - (stop - start), 0) / 2
            spans.append(Span(float(start - more), float(stop + more), limit, side))
        return cls(*spans)

    @classmethod
    def around(cls, box: Box, shape: Sequence[int], least: float = 0, side: int = SIDE) -> Self:
        """The window that shows a box with its surroundings, at least `least` pixels a side."""
        lengths = [
            max(REFINED.window_growth * (part.stop - part.start) + REFINED.window_margin, least)
            for part in box
        ]
        return cls.at([(part.start + part.stop) / 2 for part in box], lengths, shape, side)

    @property
    def box(self) -> Box:
        """The pixels in the window."""
        return self.rows.pixels, self.columns.pixels

    @property
    def samples(self) -> tuple[slice, slice]:
        """The pixels that `read` takes, as an index into the plane."""
        return self.rows.samples, self.columns.samples

    @property
    def step(self) -> float:
        """The mean side of a cell, in pixels."""
        return math.sqrt(self.rows.step * self.columns.step)

    @property
    def inside(self) -> Floats:
        """The share of each cell that lies in the image."""
        return self.within(tuple(slice(0, span.limit) for span in self))

    def read(self, samples: NDArray[Any]) -> Floats:
        """The cells, from the samples of a plane or of a stack of planes."""
        return _resampled(samples, self.rows.reader, self.columns.reader)

    def write(self, cells: Floats, box: Box) -> Floats:
        """The cells, resampled to a box of pixels, whose slices may have a step."""
        return _resampled(cells, self.rows.writer(box[0]), self.columns.writer(box[1]))

    def spread(self, cells: Bools, box: Box) -> Bools:
        """Each pixel of a box, as the cell that it lies in."""
        rows, columns = np.r_[box[0]], np.r_[box[1]]
        return cells.take(self.columns.cells_of(columns), axis=1)[self.rows.cells_of(rows)]

    def cover(self, points: Points) -> Bools:
        """The cells under some pixels, however thin a line they make."""
        for axis, part in enumerate(self.box):
            points = points[(part.start <= points[:, axis]) & (points[:, axis] < part.stop)]
        cells = np.zeros((self.rows.side, self.columns.side), bool)
        cells[self.rows.cells_of(points[:, 0]), self.columns.cells_of(points[:, 1])] = True
        return cells

    def within(self, box: Box) -> Floats:
        """The share of each cell that lies in a box of pixels."""
        return np.outer(self.rows.within(box[0]), self.columns.within(box[1]))

    def pixels_of(self, cells: Box) -> Box:
        """The pixels under a box of cells."""
        ends = (
            (span, span.start + part.start * span.step, span.start + part.stop * span.step)
            for span, part in zip(self, cells, strict=True)
        )
        return tuple(
            slice(max(math.floor(a), span.pixels.start), min(math.ceil(b), span.pixels.stop))
            for span, a, b in ends
        )

    def cuts(self, box: Box) -> bool:
        """Whether a box reaches a side of the window beyond which the image goes on."""
        for span, part in zip(self, box, strict=True):
            near = REFINED.side_cells * span.step
            at_start = span.start > 0.5 and part.start < span.start + near
            if at_start or (span.stop < span.limit - 0.5 and part.stop > span.stop - near):
                return True
        return False


def _normalised(weights: Floats) -> Floats:
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-6)


def _resampled(planes: NDArray[Any], down: Floats, across: Floats) -> Floats:
    """`down @ plane @ across.T`, for a plane or for each in a stack."""
    stack = planes.reshape(-1, *planes.shape[-2:])
    for weights in down, across:
        out = np.zeros((len(stack), len(weights), stack.shape[2]), np.float32)
        if out.size:
            matrix, given = (np.ascontiguousarray(one, np.float32) for one in (weights, stack))
            resampling.mix_rows(matrix, given, out)
        stack = out.swapaxes(1, 2)
    return np.ascontiguousarray(stack).reshape(*planes.shape[:-2], *stack.shape[1:])
