"""Finds the objects of one block of a large image, and leaves them in a file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import ceil, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hws.contours.cell_input import GreyScale
from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, grown, shape_of, split_labels, whole
from napari_hws.core.grid import Box
from napari_hws.io.atomic import atomic_write
from napari_hws.io.images import read_levels
from napari_hws.pipeline.detection import Detection
from napari_hws.pipeline.inputs import InputImage, picture_of
from napari_hws.pipeline.jobs import Job
from napari_hws.pipeline.picture import Picture
from napari_hws.pipeline.view import Shape, TimePoint

#: A block is seen with a margin of one diameter and so many pixels. If that cuts one of its
#: objects, it is seen once more with that many times the margin.
MARGIN, WIDER = 8, 2
#: Two blocks both take an object whose middle is within this share of a diameter of their face.
TOLERANCE = 0.25


class Found(NamedTuple):
    """An object in the picture, with its row of the table if there is one."""

    box: Box
    mask: Bools
    row: dict[str, Any] | None


def block_edges(shape: Shape, n_pixels: int) -> list[list[int]]:
    """For each axis, where blocks of about so many pixels begin and end."""
    edges: dict[int, list[int]] = {}
    room = float(n_pixels)
    for done, axis in enumerate(np.argsort(shape).tolist()):
        count = ceil(shape[axis] / max(1, room ** (1 / (len(shape) - done))) - 0.25) or 1
        edges[axis] = np.linspace(0, shape[axis], count + 1).round().astype(int).tolist()
        room /= shape[axis] / count
    return [edges[axis] for axis in range(len(shape))]


def boxes_between(edges: Sequence[Sequence[int]]) -> Iterator[Box]:
    return product(*([slice(*ends) for ends in pairwise(along)] for along in edges))


class Part:
    """A box of a lazy image, read once. It is indexed as the whole image is."""

    def __init__(self, image: InputImage, data: Any, time_point: TimePoint, box: Box) -> None:
        self.view, self._box = replace(image.view, time_point=time_point), box
        self.shape, self.dtype, self._data, self._image = data.shape, data.dtype, data, image
        times = (slice(at, at + 1) for at in time_point)
        along = zip(
            self.view.axes("time", "space"),
            (*times, *absolute(box, self.view.space_window)),
            strict=True,
        )
        self._held = list((dict(enumerate(whole(data.shape))) | dict(along)).values())
        self._pixels = np.asarray(data[tuple(self._held)])

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        inner: list[Any] = []
        for wanted, held, length in zip(index, self._held, self.shape, strict=False):
            start, stop, _ = (
                wanted.indices(length) if isinstance(wanted, slice) else (wanted, wanted + 1, 1)
            )
            if start < held.start or stop > held.stop:
                return self._data[index]
            own = slice(start - held.start, stop - held.start)
            inner.append(own if isinstance(wanted, slice) else own.start)
        return self._pixels[tuple(inner)]

    def picture(self, scale: GreyScale | None = None) -> Picture | None:
        """None if every pixel is NaN."""
        channels = self.view.read(self, self._box)
        if channels.dtype.kind == "f" and not np.isfinite(channels).all(axis=-1).any():
            return None
        picture = picture_of(channels, self._image.spacing, None, self.view.is_colour)
        return replace(picture, grey_scale=scale)


@dataclass(frozen=True)
class Block:
    """A task for `run_tasks`. All blocks of a time point share the scale and the diameter."""

    job: Job
    time_point: TimePoint
    core: Box
    scale: GreyScale
    diameter: float
    file: Path

    def __str__(self) -> str:
        return f"{self.job}, block {self.file.stem}"

    def run(self) -> None:
        image = self.job.open()
        data, shape = read_levels(image.stored, lazy=True)[0], image.view.shape
        widths = [self.diameter / step for step in image.spacing]
        own = grown(self.core, [ceil(TOLERANCE * width) for width in widths], shape)
        for factor in 1, WIDER:
            # An object reaches no further than the next block.
            sides = zip(widths, shape_of(self.core), strict=True)
            outer = grown(
                self.core, [min(factor * ceil(w + MARGIN), n - 1) for w, n in sides], shape
            )
            part = Part(image, data, self.time_point, outer)
            objects = [one for one in self._objects(part, outer) if _has_middle_in(one[0], own)]
            if all(grown(box, 1, shape) == grown(box, 1, outer) for box, _ in objects):
                break
        if not self.job.selection.keep_border:
            objects = [one for one in objects if not _is_on_border(one[0], shape)]
        describe, numbered = self.job.describe, [(self.time_point, 1, *one) for one in objects]
        _write(self.file, objects, describe(image, part, numbered) if describe else None)

    def _objects(self, part: Part, outer: Box) -> list[tuple[Box, Bools]]:
        if (picture := part.picture(self.scale)) is None:
            return []
        labels = Detection(picture, self.diameter).labels(
            replace(self.job.selection, keep_border=True)
        )
        return [
            (box, mask)
            for _, box, mask in split_labels(labels, outer, list(range(1, labels.max() + 1)))
        ]


def read_block(file: Path) -> list[Found]:
    with np.load(file, allow_pickle=False) as arrays:
        boxes = [tuple(slice(*ends) for ends in box) for box in arrays["boxes"].tolist()]
        pixels = np.unpackbits(arrays["masks"]).view(bool)
        rows = json.loads(arrays["rows"].tobytes())
    starts = np.cumsum([0, *(prod(shape_of(box)) for box in boxes)]).tolist()
    masks = (
        pixels[a:b].reshape(shape_of(box))
        for (a, b), box in zip(pairwise(starts), boxes, strict=True)
    )
    return list(map(Found, boxes, masks, rows or [None] * len(boxes)))


def _write(file: Path, objects: list[tuple[Box, Bools]], rows: Any) -> None:
    boxes = [[(part.start, part.stop) for part in box] for box, _ in objects]
    masks = np.packbits(np.concatenate([np.zeros(0, bool), *(mask.ravel() for _, mask in objects)]))
    with atomic_write(file) as stream:
        text = np.frombuffer(json.dumps(rows).encode(), np.uint8)
        np.savez_compressed(stream, boxes=np.array(boxes, np.int64), masks=masks, rows=text)


def _has_middle_in(box: Box, outer: Box) -> bool:
    return all(
        2 * b.start <= a.start + a.stop <= 2 * b.stop for a, b in zip(box, outer, strict=True)
    )


def _is_on_border(box: Box, shape: Shape) -> bool:
    return any(
        n > 1 and (part.start == 0 or part.stop == n) for part, n in zip(box, shape, strict=True)
    )
