"""Measure objects: their size, place, shape and intensities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import ceil, pi, prod
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import relative, tiles
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.surface import surface
from napari_hws.image.source import COLOURS, Source
from napari_hws.image.view import TimePoint
from napari_hws.objects.patches import KeptObject

#: Intensities are read in tiles of so many pixels.
_TILE_PIXELS = 2**22
#: The shape of an object whose box has more pixels is measured at a lower resolution.
_LARGEST_SHAPE = 2**25


class Row(NamedTuple):
    kept: KeptObject
    cells: dict[str, Any]


def measure(
    source: Source,
    objects: Sequence[KeptObject],
    known: dict[Any, list[Row]] | None = None,
    *,
    in_full: bool = False,
) -> list[Row]:
    """A row for each object, sorted by time point and number.

    `known` caches the rows between calls. With `in_full`, they also have the outline, the shape,
    and the least, greatest and summed intensities.
    """
    known = {} if known is None else known
    earlier, rows = dict(known), list[Row]()
    known.clear()
    view = source.view.uncropped
    measurer = cache(lambda grid: _Measurer(replace(source, view=view.on_grid(grid)), in_full))
    for done, kept in enumerate(objects):
        checkpoint(fraction=done / len(objects))
        if (own := earlier.get(key := (kept.pixels_key, kept.name))) is None:
            own = list(measurer(kept.grid).rows(kept))
        known[key] = own = [row if row.kept is kept else Row(kept, row.cells) for row in own]
        rows += own
    time = source.view.axes("time")
    return sorted(rows, key=lambda row: ([row.kept.corner[axis] for axis in time], row.kept.number))


def what_is_measured(source: Source) -> tuple[Any, ...]:
    """A value that is equal for two sources if any object has the same rows in both."""
    pixels = [(raster, raster.version) for raster in (source.image, *source.more_channels)]
    names = [other.name for other in source.rasters[: 1 + len(source.more_channels)]]
    return pixels, names, source.view.roles, source.transform


class _Measurer:
    """Measures the objects of one level. What they share is slow to find, so it is found once."""

    def __init__(self, source: Source, in_full: bool) -> None:
        self._source, self._in_full = source, in_full
        n_space, unit = len(source.view.shape), source.unit or "px"
        self._size = f"area ({unit}²)" if n_space == 2 else f"volume ({unit}³)"
        self._centroids = [f"centroid {letter} ({unit})" for letter in "zyx"[-n_space:]]
        self._pixel = prod(source.spacing) * abs(np.linalg.det(source.steps / source.spacing))
        self._titles, self._time_unit = _intensity_titles(source), source.time_unit
        self._at: dict[TimePoint, Source] = {}  # with every channel

    def rows(self, kept: KeptObject) -> Iterator[Row]:
        """An object's row, or one for each time point if one of its axes has since become time."""
        source = self._source
        for time_point, box, mask in kept.pieces(source.view):
            if time_point not in self._at:
                which = (0,) if source.is_grey else None
                self._at[time_point] = source.seen(time_point=time_point, channels=which)
            if (found := _sums(self._at[time_point], box, mask)) is None:
                continue
            indices = [*time_point, *(found.places / found.n_pixels)]
            cells: dict[str, Any] = {"number": kept.number, "name": kept.name}
            cells[self._size] = float(found.n_pixels * self._pixel)
            cells |= self._intensities("mean", found.total / found.n_pixels)
            cells |= _numbered("frame", time_point)
            if self._time_unit:
                world = source.transform.to_world(source.view.to_full(indices))
                cells[f"time ({self._time_unit})"] = float(world[source.view.axes("time")[0]])
            cells |= zip(self._centroids, source.position(indices), strict=True)
            cells["pixels"] = round(found.n_pixels * source.view.factors.prod())
            if self._in_full:
                cells |= _shape(mask, source, cells[self._size])
                cells |= self._intensities("min", found.lowest)
                cells |= self._intensities("max", found.highest)
                cells |= self._intensities("sum", found.total * source.view.factors.prod())
            yield Row(kept, cells)

    def _intensities(self, kind: str, values: Any) -> dict[str, float]:
        titles = (f"{kind} {title}" for title in self._titles)
        return dict(zip(titles, np.ravel(values).tolist(), strict=True))


class _Sums(NamedTuple):
    """An object's count of pixels, the sum of their indices, and statistics of each channel."""

    n_pixels: int
    places: np.ndarray
    total: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def _sums(source: Source, box: Box, mask: Bools) -> _Sums | None:
    """Sum up an object's pixels, or give None if it has none. Only tiles with some are read."""
    each = []
    for tile in tiles(box, _TILE_PIXELS) if mask.size > _TILE_PIXELS else [box]:
        checkpoint()
        if (inside := mask[relative(tile, box)]).any():
            values = source.read_channels(tile)[inside].astype(np.float64)
            along = zip(np.nonzero(inside), tile, strict=True)
            places = np.array([at.sum() + len(at) * part.start for at, part in along])
            each.append(_Sums(len(values), places, values.sum(0), values.min(0), values.max(0)))
    if len(each) < 2:
        return next(iter(each), None)
    counts, places, totals, lows, highs = map(np.array, zip(*each, strict=True))
    return _Sums(int(counts.sum()), places.sum(0), totals.sum(0), lows.min(0), highs.max(0))


def _shape(mask: Bools, source: Source, size: float) -> dict[str, Any]:
    """The columns of an object's shape: its outline, the axes of its ellipse, and their ratios."""
    from skimage import measure  # it takes long to import

    step = ceil((mask.size / _LARGEST_SHAPE) ** (1 / mask.ndim))
    for axis in range(mask.ndim if step > 1 else 0):
        mask = np.logical_or.reduceat(mask, range(0, mask.shape[axis], step), axis)
    unit, steps, width = source.unit or "px", source.steps * step, source.spacing[0] * step
    [region] = measure.regionprops(mask.astype(np.uint8))
    tensor = region.inertia_tensor
    moments = steps @ (np.trace(tensor) / (mask.ndim - 1) * np.eye(mask.ndim) - tensor) @ steps.T
    lengths = 2 * np.sqrt((mask.ndim + 2) * np.linalg.eigvalsh(moments).clip(0))
    axes = {f"major axis ({unit})": float(lengths[-1]), f"minor axis ({unit})": float(lengths[0])}
    if mask.ndim == 3:
        area = surface(mask, steps)
        sphericity = (36 * pi * size**2) ** (1 / 3) / area
        return {f"surface ({unit}²)": area} | axes | {"sphericity": sphericity}
    if np.allclose(steps.T @ steps / width**2, np.eye(2)):
        perimeter = float(region.perimeter * width)
    else:  # regionprops has none for pixels that are not square
        perimeter = surface(mask, steps)
    return {
        f"perimeter ({unit})": perimeter,
        **axes,
        "eccentricity": float(np.sqrt(1 - (lengths[0] / lengths[1]) ** 2)) if lengths[1] else 0.0,
        "circularity": 4 * pi * size / perimeter**2 if perimeter else None,
        "solidity": float(region.solidity),
    }


def _intensity_titles(source: Source) -> list[str]:
    """A column title for each channel of the image, used or not, and of any further layers."""
    names = [source.image.name] if source.is_grey else source.channel_names
    for other in source.more_channels:
        names += [f"{other.name} {colour}" for colour in COLOURS] if other.rgb else [other.name]
    if len(names) == 1:
        return ["intensity"]
    # A script may give two arrays one name.
    names = [f"{name} {n}" if name in names[:n] else name for n, name in enumerate(names)]
    return [f"intensity ({name})" for name in names]


def _numbered(title: str, values: Sequence[float]) -> dict[str, Any]:
    if len(values) == 1:
        return {title: values[0]}
    return {f"{title} {number}": value for number, value in enumerate(values, start=1)}
