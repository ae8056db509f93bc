"""An array that an annotation reads, with where it comes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hws.core.arrays import numeric
from napari_hws.core.boxes import absolute, relative, shape_of, tiles
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.slabs import slabs
from napari_hws.image.view import Shape, View, centres, edges
from napari_hws.io.fingerprints import Fingerprint

#: A sample of a lazy image is at most this many pixels wide and high.
_SAMPLE_SIDE = 2048
#: A large array is gone through in tiles of so many pixels.
TILE_PIXELS = 2**24

_Read = Callable[[Box], np.ndarray]
_Shrink = Callable[[_Read, Box, Shape, Shape], np.ndarray]


@dataclass(eq=False)
class Raster:
    """An array or a pyramid, with where it comes from. In work that was read, it may be absent."""

    name: str
    levels: tuple[Any, ...]
    rgb: bool = False
    path: Path | None = None
    is_as_in_file: bool = True  # false once its pixels may have been edited
    former_path: Path | None = None  # where its file was when the work was saved
    version: int = 0  # counts the edits of its pixels
    channel_names: tuple[str, ...] = ()  # of the stains, if its file names them
    series: int | None = None  # None is a file's only image, or its main one
    series_titles: Mapping[int | None, str] = field(default_factory=dict)  # of all in its file

    @classmethod
    def of(cls, name: str, array: Any) -> Self:
        """An array from a script, lazy or not."""
        if isinstance(array, cls):
            return array
        if isinstance(array, str | PathLike):
            raise InputError(f"The {name} must be an array. Annotation.open reads a file.")
        if (
            hasattr(array, "shape")
            and hasattr(array, "dtype")
            and not isinstance(array, np.ndarray)
        ):
            return cls(name, (array,))
        try:
            array = np.asarray(array)
        except ValueError as error:
            raise InputError(f"The {name} must be one array, with rows of one length.") from error
        return cls(name, (numeric(array, name),))

    def with_colours(self, axis: int) -> Self:
        """This array with an axis of it as RGB. A lazy one stays lazy."""
        [data] = self.levels
        if axis != len(data.shape) - 1:
            import dask.array  # it takes long to import

            data = np.moveaxis(
                data if isinstance(data, np.ndarray) else dask.array.asarray(data), axis, -1
            )
        return replace(self, levels=(data,), rgb=True)

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of each level, without the axis of RGB."""
        return tuple(tuple(map(int, one.shape[: -1 if self.rgb else None])) for one in self.levels)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """Slow the first time, so ask for it in a worker."""
        name = self.name if self.path is None else self.path.name
        return Fingerprint.of(name, self.shapes[0], self.levels[0], self.path, self.series)

    @cached_property
    def is_grey(self) -> bool:
        """Whether it is grey that was saved as RGB. Of a lazy one, only a `sample` is read."""
        if not self.rgb:
            return False
        pixels = self.levels[0] if isinstance(self.levels[0], np.ndarray) else self.sample()
        if pixels is not self.levels[0] and pixels[..., :3].min() == pixels[..., :3].max():
            return False  # a blank sample says nothing of the rest
        parts = (pixels[rows] for rows in slabs(pixels.shape))
        return all((part[..., 1:3] == part[..., :1]).all() for part in parts)

    def sample(self, whole_axis: int | None = None) -> np.ndarray:
        """The middle of the coarsest level's middle plane. One more axis may stay whole."""
        shape = self.shapes[-1]
        others = [axis for axis in range(len(shape)) if axis != whole_axis]
        index = [slice(None)] * len(shape)
        for axis in others:
            length = min(shape[axis], _SAMPLE_SIDE if axis in others[-2:] else 1)
            index[axis] = slice((shape[axis] - length) // 2, (shape[axis] + length) // 2)
        return np.asarray(self.levels[-1][tuple(index)])

    @property
    def paths(self) -> list[Path]:
        """Where its file may be, with the likeliest place first."""
        return list(dict.fromkeys(filter(None, (self.path, self.former_path))))

    def protect(self, target: Path) -> None:
        """Refuse to write over its file."""
        if self.path and self.path.is_file() and target.exists() and target.samefile(self.path):
            raise InputError(f"{target.name} is the image itself. Choose another name.")

    def touch(self) -> None:
        """Note that the pixels were edited."""
        self.is_as_in_file, self.version = False, self.version + 1
        for known in "fingerprint", "is_grey":
            vars(self).pop(known, None)

    def under(self, view: View) -> tuple[View, Any]:
        """How to read, from this array, the pixels under the picture of an image's view."""
        for shape, data in zip(self.shapes, self.levels, strict=True):
            if own := view.of_other(shape, self.rgb):
                return own, data
        raise InputError(
            f'"{self.name}" has shape {self.shapes[0]}, but the image has {view.grid}.'
        )

    def read(self, view: View, box: Box | None = None, *, has_walls: bool = False) -> np.ndarray:
        """The pixels under the picture of an image's view, with channels last.

        On a coarser grid each is the one under its centre, or a mean so that thin walls stay whole.
        """
        own, data = self.under(replace(view, sampled=None))
        if view.sampled is None:
            return own.read(data, box)
        return self._read_on(view, own, box, _averaged if has_walls else _picked)

    def read_own(self, view: View, box: Box | None = None) -> np.ndarray:
        """As `read`, for a view of this array, with its choice of channels."""
        if view.sampled is None:
            return view.read(self.levels[view.level], box)
        return self._read_on(view, view, box, _picked)

    def _read_on(self, view: View, own: View, box: Box | None, shrink: _Shrink) -> np.ndarray:
        """Read a view's grid from the coarsest level that is fine enough, a tile at a time."""
        grid, window = view.of_space(view.grid), view.space_window
        fine = (
            n for n, one in enumerate(self.shapes) if min(np.subtract(own.of_space(one), grid)) >= 0
        )
        level, box = max(fine, default=0), absolute(box, window) if box else window
        own = replace(own, shapes=(self.shapes[level],), level=0, crop=None, sampled=None)
        if grid == own.shape:
            return own.read(self.levels[level], box)
        every, pixels = tiles(box, TILE_PIXELS * prod(grid) / own.n_pixels), None
        for done, tile in enumerate(every):
            checkpoint(fraction=done / len(every) if len(every) > 1 else None)
            part = shrink(partial(own.read, self.levels[level]), tile, grid, own.shape)
            if pixels is None:
                pixels = np.empty((*shape_of(box), part.shape[-1]), part.dtype)
            pixels[relative(tile, box)] = part
        assert pixels is not None
        return pixels


def _picked(read: _Read, box: Box, grid: Shape, own: Shape) -> np.ndarray:
    """The pixels under the centres of those in a box of another grid."""
    picks = centres(box, grid, own)
    part = read(tuple(slice(int(one[0]), int(one[-1]) + 1) for one in picks))
    return part[np.ix_(*(one - one[0] for one in picks))]


def _averaged(read: _Read, box: Box, grid: Shape, own: Shape) -> np.ndarray:
    """The means of the pixels within those in a box of a coarser grid."""
    if min(np.subtract(own, grid)) < 0:
        return _picked(read, box, grid, own)
    ends = edges(box, grid, own)
    means = read(tuple(slice(int(one[0]), int(one[-1])) for one in ends))
    for axis, one in reversed(list(enumerate(ends))):
        means = np.add.reduceat(means, one[:-1] - one[0], axis, np.float32)
        means /= np.diff(one).reshape(-1, *[1] * (means.ndim - axis - 1))
    return means
