"""Patches as an array of labels that is drawn only where it is read."""

from collections.abc import Iterable
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from napari_hws.core import memory
from napari_hws.core.boxes import absolute, by_tile, shape_of, tiles
from napari_hws.core.grid import Box
from napari_hws.image.raster import TILE_PIXELS
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.label_array import draw_into, in_drawing_order
from napari_hws.objects.patches import KeptObject, Stroke, extents


class LazyLabels(NDArrayOperatorsMixin):
    """A view's picture, or with `all_times` its array of labels. It is read-only.

    Indexing it gives a NumPy array. Whatever else an array can do draws all of it, if that fits
    in memory. The pixels of the objects that are `left_out` stay 0.
    """

    def __init__(
        self,
        view: View,
        patches: Iterable[Stroke | KeptObject],
        left_out: Iterable[KeptObject] = (),
        *,
        all_times: bool = False,
        least_type: Any = np.uint16,
    ) -> None:
        self._view, self._patches = view, in_drawing_order(patches)
        self._time_point = () if all_times else view.time_point
        self.shape = view.sizes("time", "space")[len(self._time_point) :]
        self.ndim, self.size = len(self.shape), prod(self.shape)
        highest = max((patch.number for patch in self._patches), default=0)
        self.dtype = np.promote_types(least_type, np.min_scalar_type(highest))
        ends = extents(self._patches, view.grid) - [part.start for part in view.window]
        self._starts, self._stops = ends[..., view.axes("time", "space")].transpose(1, 2, 0).copy()
        self._left_out = LazyLabels(view, left_out, all_times=all_times) if left_out else None

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"LazyLabels(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(one, LazyLabels) for one in options.get("out", ())):
            raise ValueError("These labels are read-only.")
        arrays = (one[...] if isinstance(one, LazyLabels) else one for one in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[...], name)

    def __getitem__(self, key: Any) -> Any:
        key = key if isinstance(key, tuple) else (key,)
        if not all(one is ... or isinstance(one, slice | Integral) for one in key):
            return self._at_pixels(key)
        shape = np.broadcast_to(False, self.shape)[key].shape  # NumPy checks the index
        at = key.index(...) if ... in key else len(key)
        rest = (slice(None),) * (self.ndim - len(key) + (... in key))
        axes = zip(self.shape, key[:at] + rest + key[at + 1 :], strict=True)
        picks = [np.atleast_1d(range(size)[one]).astype(np.intp) for size, one in axes]
        memory.check_room(shape, prod(shape) * self.dtype.itemsize)
        labels = np.zeros(list(map(len, picks)), self.dtype)
        around = tuple(slice(int(p.min()), int(p.max()) + 1) for p in picks if labels.size)
        for tile in filter(self.touches, tiles(around, TILE_PIXELS) if around else ()):
            inside = [(p >= a.start) & (p < a.stop) for p, a in zip(picks, tile, strict=True)]
            part = self.read(tile)
            if part.shape == tuple(map(np.count_nonzero, inside)) and _are_rising(picks):
                starts = [int(one.argmax()) for one in inside]
                labels[tuple(map(slice, starts, np.add(starts, part.shape)))] = part
            else:
                own = (p[i] - a.start for p, i, a in zip(picks, inside, tile, strict=True))
                labels[np.ix_(*inside)] = part[np.ix_(*own)]
        return labels.reshape(shape)[()]

    def touches(self, box: Box) -> bool:
        """False if all labels within a box are 0."""
        return bool(len(self._near(box)))

    def read(self, box: Box) -> np.ndarray:
        """The labels within a box."""
        labels, n_times = np.zeros(shape_of(box), self.dtype), self.ndim - len(self._view.shape)
        view = self._view.within(absolute(box[n_times:], self._view.space_window))
        for index in self._near(box).tolist():
            for time_point, own, mask in self._patches[index].pieces(view):
                if (at := self._index_of(time_point, box)) is not None:
                    draw_into(labels[at][own], self._patches[index], mask)
        if self._left_out is not None:
            labels *= self._left_out.read(box) == 0
        return labels

    def read_at(self, time_point: TimePoint, box: Box) -> np.ndarray:
        """The labels within a box of the picture at one time point. It needs `all_times`."""
        return self.read((*(slice(at, at + 1) for at in time_point), *box)).reshape(shape_of(box))

    def _index_of(self, time_point: TimePoint, box: Box) -> TimePoint | None:
        if self._time_point:
            return () if time_point == self._time_point else None
        times = list(zip(time_point, box, strict=False))
        is_inside = all(part.start <= at < part.stop for at, part in times)
        return tuple(at - part.start for at, part in times) if is_inside else None

    def _near(self, box: Box) -> np.ndarray:
        is_near = np.ones(len(self._patches), bool)
        box = (*(slice(at, at + 1) for at in self._time_point), *box)
        for starts, stops, part in zip(self._starts, self._stops, box, strict=True):
            is_near &= (starts < part.stop - 1e-6) & (stops > part.start + 1e-6)
        return np.flatnonzero(is_near)

    def _at_pixels(self, key: tuple[Any, ...]) -> np.ndarray:
        """Index with arrays or masks. Only the tiles that hold those pixels are drawn."""
        along = [np.broadcast_to(a, self.shape)[key] for a in np.indices(self.shape, sparse=True)]
        labels = np.zeros(along[0].shape, self.dtype)
        for box, chosen in by_tile(along, TILE_PIXELS):
            labels[chosen] = self.read(box)[
                tuple(one[chosen] - part.start for one, part in zip(along, box, strict=True))
            ]
        return labels


def _are_rising(picks: list[np.ndarray]) -> bool:
    return all(one[0] <= one[-1] for one in picks)
