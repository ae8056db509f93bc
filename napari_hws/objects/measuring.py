"""Measure objects: their size, place, shape and intensities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import ceil, pi, prod
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import centres, size_of, tiles
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.surface import surface
from napari_hws.image.source import COLOURS, Source
from napari_hws.image.view import TimePoint, View, edges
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
    with_shape: bool = True,
) -> list[Row]:
    """A row for each object, sorted by time point and number.

    `known` caches the rows between calls. With `in_full`, they also have the least, greatest and
    summed intensities, and `with_shape` the outline and the shape. Without it, a large object that
    was made on a coarse level is measured there, which is quicker than at full resolution.
    """
    known = {} if known is None else known
    earlier, rows = dict(known), list[Row]()
    known.clear()
    view = source.view.uncropped
    measurer = cache(
        lambda grid: _Measurer(replace(source, view=view.on_grid(grid)), in_full, with_shape)
    )
    for done, kept in enumerate(objects):
        checkpoint(fraction=done / len(objects))
        if (own := earlier.get(key := (kept.pixels_key, kept.name))) is None:
            is_fine = in_full or size_of(kept.box_on(view.full_shape)) <= _TILE_PIXELS
            own = list(measurer(view.full_shape if is_fine else kept.grid).rows(kept))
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
    """Measures objects on one level. What they share is slow to find, so it is found once."""

    def __init__(self, source: Source, in_full: bool, with_shape: bool) -> None:
        self._source, self._in_full, self._with_shape = source, in_full, with_shape
        n_space, unit = len(source.view.shape), source.unit or "px"
        self._size = f"area ({unit}²)" if n_space == 2 else f"volume ({unit}³)"
        self._centroids = [f"centroid {letter} ({unit})" for letter in source.space_axes.lower()]
        self._pixel = prod(source.spacing) * abs(np.linalg.det(source.steps / source.spacing))
        self._titles, self._time_unit = _intensity_titles(source), source.time_unit
        self._at: dict[TimePoint, Source] = {}  # with every channel

    def rows(self, kept: KeptObject) -> Iterator[Row]:
        """An object's row, or one for each time point if one of its axes has since become time."""
        source = self._source
        own = source.view.on_grid(kept.grid) if kept.grid != source.view.grid else source.view
        for time_point, box, mask in kept.pieces(own):
            if time_point not in self._at:
                which = (0,) if source.is_grey else None
                self._at[time_point] = source.seen(time_point=time_point, channels=which)
            if (found := _sums(self._at[time_point], own, box, mask)) is None:
                continue
            indices = [*time_point, *(found.places / found.n_pixels)]
            cells: dict[str, Any] = {"number": kept.number, "name": kept.name}
            cells[self._size] = float(found.n_pixels * self._pixel)
            counts = np.where(found.n_values, found.n_values, np.nan)
            cells |= self._intensities("mean", found.total / counts)
            cells |= _numbered("frame", time_point)
            if self._time_unit:
                world = source.transform.to_world(source.view.to_full(indices))
                cells[f"time ({self._time_unit})"] = float(world[source.view.axes("time")[0]])
            cells |= zip(self._centroids, source.position(indices), strict=True)
            cells["pixels"] = round(found.n_pixels * source.view.factors.prod())
            if self._in_full and self._with_shape:
                cells |= _shape(mask, replace(source, view=own), cells[self._size])
            if self._in_full:
                cells |= self._intensities("min", found.lowest)
                cells |= self._intensities("max", found.highest)
                cells |= self._intensities("sum", found.total)
            yield Row(kept, cells)

    def _intensities(self, kind: str, values: Any) -> dict[str, float]:
        titles = (f"{kind} {title}" for title in self._titles)
        return dict(zip(titles, np.ravel(values).tolist(), strict=True))


class _Sums(NamedTuple):
    """An object's count of pixels, the sum of their indices, and statistics of each channel.

    Those leave out NaN and infinite values.
    """

    n_pixels: int
    places: np.ndarray
    n_values: np.ndarray
    total: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def _sums(source: Source, own: View, box: Box, mask: Bools) -> _Sums | None:
    """Sum up a mask in a box of its `own` view, or give None if it has no pixels in the source.

    Only tiles with some are read.
    """
    shape, each = source.view.shape, []
    around = box
    if own.shape != shape:
        around = tuple(slice(int(at[0]), int(at[-1])) for at in edges(box, own.shape, shape))
    for tile in tiles(around, _TILE_PIXELS) if size_of(around) > _TILE_PIXELS else [around]:
        checkpoint()
        inside = mask
        for axis, at in enumerate(centres(tile, shape, own.shape) if tile is not box else ()):
            inside = inside.take(at - box[axis].start, axis)
        if inside.any():
            values = source.read_channels(tile)[inside].astype(np.float64)
            along = zip(np.nonzero(inside), tile, strict=True)
            places = np.array([at.sum() + len(at) * part.start for at, part in along])
            values[~(is_known := np.isfinite(values))] = np.nan
            ends = np.fmin.reduce(values), np.fmax.reduce(values)
            total = values.sum(0, where=is_known)
            each.append(_Sums(len(values), places, is_known.sum(0), total, *ends))
    if len(each) < 2:
        return next(iter(each), None)
    *summed, lows, highs = zip(*each, strict=True)
    n_pixels, places, n_values, total = (np.sum(one, axis=0) for one in summed)
    return _Sums(n_pixels, places, n_values, total, np.fmin.reduce(lows), np.fmax.reduce(highs))


def _shape(mask: Bools, source: Source, size: float) -> dict[str, Any]:
    """The columns of an object's shape: its outline, the axes of its ellipse, and their ratios."""
    from skimage import measure  # it takes long to import

    step = ceil((mask.size / _LARGEST_SHAPE) ** (1 / mask.ndim))
    for axis in range(mask.ndim if step > 1 else 0):
        mask = np.logical_or.reduceat(mask, range(0, mask.shape[axis], step), axis)
    unit, steps = source.unit or "px", source.steps * step
    [region] = measure.regionprops(mask.astype(np.uint8))
    tensor = region.inertia_tensor
    moments = steps @ (np.trace(tensor) / (mask.ndim - 1) * np.eye(mask.ndim) - tensor) @ steps.T
    lengths = 2 * np.sqrt((mask.ndim + 2) * np.linalg.eigvalsh(moments).clip(0))
    axes = {f"major axis ({unit})": float(lengths[-1]), f"minor axis ({unit})": float(lengths[0])}
    # No outline is shorter than that of a ball of the same size, though a tiny estimate may be.
    least = (4 * pi * size) ** (1 / 2) if mask.ndim == 2 else (36 * pi * size**2) ** (1 / 3)
    outline = max(surface(mask, steps), least)
    if mask.ndim == 3:
        return {f"surface ({unit}²)": outline} | axes | {"sphericity": least / outline}
    return {
        f"perimeter ({unit})": outline,
        **axes,
        "eccentricity": float(np.sqrt(1 - (lengths[0] / lengths[1]) ** 2)) if lengths[1] else 0.0,
        "circularity": (least / outline) ** 2,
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
