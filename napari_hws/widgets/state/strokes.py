"""The user's markers: an array to paint in, and a record that outlasts crops and levels."""

from collections.abc import Callable
from copy import copy
from math import prod
from tempfile import TemporaryFile

import numpy as np

from napari_hws.core.kept import Strokes
from napari_hws.widgets.state.source import Source

_LARGEST_IN_MEMORY = 2**30


def blank(shape: tuple[int, ...], dtype: type | np.dtype) -> np.ndarray:
    """Zeros that take no room until written, even for all the frames of a long movie."""
    if prod(shape) * np.dtype(dtype).itemsize <= _LARGEST_IN_MEMORY:
        return np.zeros(shape, dtype)
    with TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class Sheet:
    """The markers of every frame on one source's grid, with the time axes first."""

    def __init__(self, source: Source, strokes: Strokes) -> None:
        self.source = source
        # The layer may get other data later, so its geometry is noted now.
        self._starts, self._factors = [part.start for part in source.window], source.factors
        self._axes = list(source.axes("time") + source.axes("space"))
        dtype = np.promote_types(np.uint16, strokes.values.dtype)
        self.markers = blank(source.sizes("time") + source.shape, dtype)
        self._lay(strokes)

    def rewrite(self, strokes: Strokes) -> None:
        """Show other strokes in the same array, whose type must hold their values."""
        self.markers.reshape(-1)[self._painted_cells()] = 0
        self._lay(strokes)

    def reader(self) -> Callable[[], Strokes]:
        """`strokes`, for another thread to call later. It does not keep the image alive."""
        twin = copy(self)
        twin.painted_frames = set(self.painted_frames)
        del twin.source
        return twin.strokes

    def _lay(self, strokes: Strokes) -> None:
        self._earlier = strokes
        inside, cells = self._cells(strokes.points)
        self.markers[cells] = strokes.values[inside]
        self._written = self.markers[cells]  # on a coarse level, several points share a cell
        frames = np.transpose(cells)[:, : len(self.source.axes("time"))]
        self.painted_frames = set(map(tuple, np.unique(frames, axis=0).tolist()))

    def assign(self, markers: np.ndarray) -> None:
        """Replace all markers, in a wider array if their numbers need one."""
        dtype = np.promote_types(self.markers.dtype, np.min_scalar_type(markers.max()))
        self.markers = np.array(markers, dtype, order="C")
        self.painted_frames.update(np.ndindex(markers.shape[: len(self.source.axes("time"))]))

    def strokes(self) -> Strokes:
        """What is painted here, and the earlier strokes that this grid cannot show in full."""
        earlier = self._earlier
        inside, cells = self._cells(earlier.points)
        untouched = self.markers[cells] == self._written
        kept = ~inside
        kept[inside] = untouched
        known = np.ravel_multi_index(cells, self.markers.shape)[untouched]
        painted = self._painted_cells()
        fresh = np.unravel_index(painted[~np.isin(painted, known)], self.markers.shape)
        points = np.zeros((len(fresh[0]), len(self._starts)), np.int32)
        for axis, index in zip(self._axes, fresh, strict=True):
            points[:, axis] = (index + self._starts[axis] + 0.5) * self._factors[axis]
        return Strokes(
            np.concatenate([earlier.points[kept], points]),
            np.concatenate([earlier.values[kept], self.markers[fresh]]),
        )

    def _painted_cells(self) -> np.ndarray:
        """Flat indices of all markers. Frames that were never painted are not looked at."""
        found = [np.empty(0, np.intp)]
        for frame in self.painted_frames:
            corner = frame + (0,) * (self.markers.ndim - len(frame))
            first = np.ravel_multi_index(corner, self.markers.shape)
            found.append(first + np.flatnonzero(self.markers[frame] != 0))
        return np.concatenate(found)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Which points lie on this sheet, and where."""
        cells = (((points + 0.5) / self._factors).astype(np.intp) - self._starts)[:, self._axes]
        inside = ((cells >= 0) & (cells < self.markers.shape)).all(axis=1)
        return inside, tuple(cells[inside].T)
