"""Objects as rows of measurements, and as a label image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.kept import Canvas, KeptObject
from napari_hws.core.progress import checkpoint
from napari_hws.io.labels import write_labels
from napari_hws.pipeline.measuring import measure
from napari_hws.widgets.objects.places import to_world
from napari_hws.widgets.state.boxes import union
from napari_hws.widgets.state.source import Source, shape_of

#: Labels of an image with more pixels are exported for the box around the objects alone.
LARGEST_WHOLE = 2**28


class Row(NamedTuple):
    kept: KeptObject
    cells: dict[str, Any]


class Ruler:
    """Measures the objects of one image. Make it on the main thread, and use it on any."""

    def __init__(self, source: Source) -> None:
        self._source = replace(source, mask=None, boundaries=None, level=0, crop=None, frame=())
        self._to_world = to_world(source.layer)
        self._known: dict[KeptObject, list[Row]] = {}
        data = [id(layer.data) for layer in self._source.layers]
        self._state = (self._source, source.unit, self._to_world.tobytes(), data)

    def is_like(self, other: "Ruler") -> bool:
        """Whether both would give the same rows."""
        return self._state == other._state

    def rows(self, objects: Sequence[KeptObject]) -> list[Row]:
        """A row for each object, by frame and number. Only its box of the image is read."""
        known = self._known
        for done, kept in enumerate(objects):
            checkpoint(fraction=done / len(objects))
            if kept not in known:
                known[kept] = list(self._measure(kept))
        self._known = known = {kept: known[kept] for kept in objects}
        time = self._source.axes("time")
        rows = [row for rows in known.values() for row in rows]
        return sorted(rows, key=lambda row: ([row.kept.corner[a] for a in time], row.kept.number))

    def _measure(self, kept: KeptObject) -> Iterator[Row]:
        """One row, unless an axis along which the object extends has since become time."""
        source = _at_level_of(self._source, [kept])
        box = kept.box_on(source.canvas.grid)
        ends = np.array([(part.start, part.stop) for part in box]) * source.factors[:, None]
        crop = zip(np.floor(ends[:, 0]).astype(int), np.ceil(ends[:, 1]).astype(int), strict=True)
        source = replace(source, crop=tuple(crop))
        placed = source.canvas.place(kept)
        assert placed is not None
        time, space = source.axes("time"), source.axes("space")
        times, part = placed[0][: len(time)], placed[0][len(time) :]
        for frame in product(*(range(one.start, one.stop) for one in times)):
            mask = placed[1][tuple(at - one.start for at, one in zip(frame, times, strict=True))]
            if not mask.any():
                continue
            channels = replace(source, frame=frame).read_channels()[part]
            found = measure(mask, channels, source.spacing)
            centre = np.zeros(len(box))
            centre[list(time)] = frame
            centre[list(space)] = np.add(found.centroid, [box[axis].start for axis in space])
            world = np.append((centre + 0.5) * source.factors - 0.5, 1) @ self._to_world
            unit, power = source.unit or "px", {2: "²", 3: "³"}[len(space)]
            cells: dict[str, Any] = {"number": kept.number, "name": kept.name}
            cells[f"{'area' if len(space) == 2 else 'volume'} ({unit}{power})"] = found.size
            cells |= _numbered("mean intensity", found.means) | _numbered("frame", frame)
            for letter, axis in zip("zyx"[-len(space) :], space, strict=True):
                cells[f"centroid {letter} ({unit})"] = float(world[axis])
            yield Row(kept, cells | {"pixels": found.pixels})

    def write_labels(self, path: Path, objects: Sequence[KeptObject]) -> None:
        """Write a label image that lies on the image, whatever the crop."""
        source = _at_level_of(self._source, objects)
        canvas, space = source.canvas, source.axes("space")
        if prod(canvas.shape) > LARGEST_WHOLE:
            around = reduce(union, (kept.box_on(canvas.grid) for kept in objects), None)
            assert around is not None
            window = [around[a] if a in space else one for a, one in enumerate(canvas.window)]
            canvas = Canvas(canvas.grid, tuple(window), canvas.axes)
        first = (np.array([part.start for part in canvas.window]) + 0.5) * source.factors - 0.5
        origin = (np.append(first, 1) @ self._to_world)[list(space)]
        n_times = len(source.axes("time"))
        write_labels(
            path,
            canvas.labels(objects),
            (1,) * n_times + source.spacing,
            source.unit,
            (0,) * n_times + tuple(origin),
            "T" * n_times + "ZYX"[-len(space) :],
        )


def _at_level_of(source: Source, objects: Sequence[KeptObject]) -> Source:
    """The source at the finest level that any of the objects was made on."""
    grids = {kept.grid for kept in objects}
    levels = range(len(source.layer.level_shapes))
    return replace(source, level=next((n for n in levels if shape_of(source.layer, n) in grids), 0))


def _numbered(title: str, values: Sequence[float]) -> dict[str, float]:
    if len(values) == 1:
        return {title: values[0]}
    return {f"{title} {number}": value for number, value in enumerate(values, start=1)}
