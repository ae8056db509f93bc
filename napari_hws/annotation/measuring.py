"""Objects as rows of measurements, and as a label image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hws.annotation.label_array import LabelArray
from napari_hws.annotation.patches import KeptObject
from napari_hws.annotation.source import COLOURS, Source
from napari_hws.core.boxes import union
from napari_hws.core.progress import checkpoint
from napari_hws.io.labels import write_placed_labels, zarr_version

#: Labels of an image with more pixels are exported for the box around the objects alone.
LARGEST_WHOLE = 2**28


class Row(NamedTuple):
    kept: KeptObject
    cells: dict[str, Any]


def measure(
    source: Source, objects: Sequence[KeptObject], known: dict[KeptObject, list[Row]] | None = None
) -> list[Row]:
    """A row for each object, by time point and number. `known` remembers rows between calls."""
    known = {} if known is None else known
    for done, kept in enumerate(objects):
        checkpoint(fraction=done / len(objects))
        if kept not in known:
            known[kept] = list(_rows(_at_level_of(source, [kept]), kept))
    time, rows = source.view.axes("time"), [row for kept in objects for row in known[kept]]
    return sorted(rows, key=lambda row: ([row.kept.corner[axis] for axis in time], row.kept.number))


def what_is_measured(source: Source) -> tuple[Any, ...]:
    """Equal for two sources whose objects have the same rows."""
    pixels = [(raster, raster.version) for raster in (source.image, *source.more_channels)]
    names = [other.name for other in source.rasters[: 1 + len(source.more_channels)]]
    return pixels, names, source.view.roles, source.transform


def export_labels(path: Path, source: Source, objects: Sequence[KeptObject]) -> None:
    """Write a label image that lies on the image, whatever the crop."""
    source = _at_level_of(source, objects)
    view, space = source.view, list(source.view.axes("space"))
    if prod(view.sizes("time", "space")) > LARGEST_WHOLE:
        around = reduce(union, (kept.box_on(view.full_shape) for kept in objects), None) or ()
        view = replace(view, crop=tuple((around[axis].start, around[axis].stop) for axis in space))
    labels = LabelArray(view)
    labels.draw(objects)
    axes, place = replace(source, view=view).calibration(all_times=True)
    write_placed_labels(path, labels.array, axes, place, zarr_version(source.image.path))


def _rows(source: Source, kept: KeptObject) -> Iterator[Row]:
    """One row, unless an axis along which the object extends has since become time."""
    from skimage.measure import regionprops  # it takes long to import

    space, unit = source.view.axes("space"), source.unit or "px"
    size = f"area ({unit}²)" if len(space) == 2 else f"volume ({unit}³)"
    time, skew = source.view.axes("time"), np.linalg.det(source.steps / source.spacing)
    pixel, titles = prod(source.spacing) * abs(skew), _intensity_titles(source)
    for time_point, box, mask in kept.pieces(source.view):
        every = source.seen(time_point=time_point, channels=(0,) if source.is_grey else None)
        channels = every.read_channels(box).astype(np.float64)
        for found in regionprops(mask.astype(np.uint8), channels):
            centroid = np.add(found.centroid, [part.start for part in box])
            position = source.position([*time_point, *centroid])
            cells = {"number": kept.number, "name": kept.name}
            cells[size] = float(found.num_pixels * pixel)
            cells |= zip(titles, np.ravel(found.intensity_mean).tolist(), strict=True)
            cells |= _numbered("frame", time_point)
            if time_unit := source.time_unit:
                world = source.transform.to_world(source.view.to_full([*time_point, *centroid]))
                cells[f"time ({time_unit})"] = float(world[time[0]])
            for letter, value in zip("zyx"[-len(space) :], position, strict=True):
                cells[f"centroid {letter} ({unit})"] = value
            yield Row(kept, cells | {"pixels": int(found.num_pixels)})


def _intensity_titles(source: Source) -> list[str]:
    """One for each channel of the image, used or not, and of the other layers in use."""
    names = [source.image.name] if source.is_grey else source.channel_names
    for other in source.more_channels:
        names += [f"{other.name} {colour}" for colour in COLOURS] if other.rgb else [other.name]
    if len(names) == 1:
        return ["mean intensity"]
    # A script may give two arrays one name.
    names = [f"{name} {n}" if name in names[:n] else name for n, name in enumerate(names)]
    return [f"mean intensity ({name})" for name in names]


def _at_level_of(source: Source, objects: Sequence[KeptObject]) -> Source:
    """All of the image, at the finest level that any of the objects was made on."""
    grids = {kept.grid for kept in objects}
    level = next((n for n, shape in enumerate(source.view.shapes) if shape in grids), 0)
    return source.seen(level=level, crop=None)


def _numbered(title: str, values: Sequence[float]) -> dict[str, Any]:
    if len(values) == 1:
        return {title: values[0]}
    return {f"{title} {number}": value for number, value in enumerate(values, start=1)}
