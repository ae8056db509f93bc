"""An array that an annotation reads, with where it comes from."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from napari_hws.core.arrays import numeric
from napari_hws.core.boxes import absolute, picked, relative, shape_of, tiles
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.slabs import slabs
from napari_hws.image.view import Shape, View, edges
from napari_hws.io.file_names import SUFFIXES, is_folder, stem_of
from napari_hws.io.fingerprints import FileStamp, Fingerprint
from napari_hws.io.listing import series_numbers
from napari_hws.io.naming import Location
from napari_hws.io.readers.images import chosen_series, list_series, read_levels
from napari_hws.io.stored import Colour, StoredImage

#: A sample of a lazy image is at most this many pixels wide and high.
_SAMPLE_SIDE = 2048
#: A large array is gone through in tiles of so many pixels.
TILE_PIXELS = 2**24

#: How a file's pixels are opened. "auto" reads them at once, unless the file is large or tiled.
#: "lazy" reads only the parts in use, if the format allows. With "none", the file's header stands
#: in for the pixels: it has their shape and type, and cannot be read.
PixelAccess = Literal["auto", "lazy", "none"]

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
    channel_colours: tuple[Colour, ...] = field(default=(), kw_only=True)  # if its file states them
    series: int | None = None  # None is a file's only image, or its main one
    series_titles: Mapping[int | None, str] = field(default_factory=dict)  # of all in its file
    is_plain_stack: bool = False  # whether its file leaves open what the first axis is
    lacks_depth: bool = field(default=False, kw_only=True)  # its file sizes pixels, but not slices
    space_axes: str = ""  # what its file calls them, if not the last of ZYX
    _stamp: FileStamp | None = field(init=False, repr=False)  # of the file, when it was opened

    def __post_init__(self) -> None:
        stamp = FileStamp.of(self.path) if self.path and self.levels else None
        self._stamp = stamp if stamp and stamp.state else None

    @classmethod
    def of(cls, name: str, array: Any) -> Self:
        """An array from a script, lazy or not."""
        if isinstance(array, cls):
            return array
        if isinstance(array, str | PathLike):
            raise InputError(f"The {name} must be an array. Annotation.open reads a file.")
        is_array = hasattr(array, "shape") and hasattr(array, "dtype")
        if is_array and not isinstance(array, np.ndarray):
            return cls(name, (array,))
        try:
            array = np.asarray(array)
        except ValueError as error:
            raise InputError(f"The {name} must be one array, with rows of one length.") from error
        return cls(name, (numeric(array, name),))

    @classmethod
    def of_file(
        cls,
        path: Path,
        series: int | None = None,
        *,
        or_first: bool = False,
        pixels: PixelAccess = "auto",
    ) -> tuple[Self, StoredImage]:
        """An image of a file, and its header. With `or_first`, no `series` means the first."""
        every = list_series(path)
        numbers = series_numbers(every)
        if or_first and series is None and None not in numbers:
            series = next(n for n, one in enumerate(every) if not one.is_minor)
        index = chosen_series(path, every, series)
        stored, series = every[index].open(), numbers[index]
        lazy = True if pixels == "lazy" else None
        image = cls(
            stem_of(path) if series is None else f"{stem_of(path)} {every[index].title}",
            (stored,) if pixels == "none" else tuple(read_levels(stored, lazy)),
            stored.axes.endswith("S"),
            path.absolute(),
            channel_names=stored.channel_names,
            series=series,
            series_titles={n: one.title for n, one in zip(numbers, every, strict=True)},
            channel_colours=stored.channel_colours,
            is_plain_stack=stored.is_plain_stack,
            lacks_depth=stored.calibration.lacks_depth,
            space_axes=stored.space_axes,
        )
        return image, stored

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
        """What the image is recognised by. The first call is slow, so make it in a worker."""
        name = self.name if self.path is None else self.path.name
        file = self.path if self._stamp is None or self._stamp.is_current else None
        return Fingerprint.of(name, self.shapes[0], self.levels[0], file, self.series)

    @property
    def is_lazy(self) -> bool:
        """Whether its pixels are fetched when they are read, and not held in memory."""
        return not isinstance(self.levels[0], np.ndarray)

    def check_unchanged(self, *, thorough: bool = True) -> None:
        """Raise InputError if the file holds another image now, or is missing and still needed.

        Unless `thorough`, the content is compared only if the file seems to have been written to.
        """
        path, stamp = self.path, self._stamp
        if path is None or stamp is None or not self.is_as_in_file:
            return
        if stamp.is_current and not (thorough and self.is_lazy and path.is_dir()):
            return
        if not path.exists():
            if self.is_lazy:
                raise InputError(
                    f"Cannot read {path}: it has been moved, renamed or deleted. Put it back, or "
                    "save the work and open that again."
                )
            return
        known, stamp = self.fingerprint, FileStamp.of(path)
        try:
            now = self if self.is_lazy else Raster.of_file(path, self.series)[0]
            found = Fingerprint.of(path.name, now.shapes[0], now.levels[0], path, self.series)
        except InputError:
            found = None
        if not (found and (known.file or found.pixels) and known.matches(found)):
            raise InputError(
                f"{path} has changed since it was opened, and is no longer the image that is "
                "worked on. Put the earlier file back, or save the work and open that again."
            )
        self._stamp = stamp

    @cached_property
    def is_grey(self) -> bool:
        """Whether it is grey that was saved as RGB. Of a lazy one, only a `sample` is read."""
        if not self.rgb:
            return False
        pixels = self.sample() if self.is_lazy else self.levels[0]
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
        with self.reading():
            return np.asarray(self.levels[-1][tuple(index)])

    @property
    def location(self) -> Location | None:
        """Where the image is, which decides its name in outputs. None if no file holds it."""
        title = self.series_titles.get(self.series, "")
        return None if self.path is None else Location.of(self.path, self.series, title)

    @property
    def paths(self) -> list[Path]:
        """Where its file may be, with the likeliest place first."""
        return list(dict.fromkeys(filter(None, (self.path, self.former_path))))

    def protect(self, target: Path) -> None:
        """Refuse to write over its file, or among its slices."""
        if self.path and self.path.is_file() and target.exists() and target.samefile(self.path):
            raise InputError(f"{target.name} is the image itself. Choose another name.")
        is_slice = target.suffix.lower() in SUFFIXES and self.path and is_folder(self.path)
        if self.path and is_slice and target.resolve().parent == self.path.resolve():
            raise InputError(f"{target.name} would be taken for a slice. Choose another folder.")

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
        with self.reading():
            if view.sampled is None:
                return own.read(data, box)
            return self._read_on(view, own, box, _averaged if has_walls else picked)

    def read_own(self, view: View, box: Box | None = None) -> np.ndarray:
        """As `read`, for a view of this array, with its choice of channels."""
        with self.reading():
            if view.sampled is None:
                return view.read(self.levels[view.level], box)
            return self._read_on(view, view, box, picked)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Guard a read of `levels`. Zarr gives zeros for a missing file, so that is checked."""
        try:
            yield
        finally:
            if self.is_lazy:
                self.check_unchanged(thorough=False)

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


def _averaged(read: _Read, box: Box, grid: Shape, own: Shape) -> np.ndarray:
    """The means of the pixels within those in a box of a coarser grid."""
    if min(np.subtract(own, grid)) < 0:
        return np.asarray(picked(read, box, grid, own))
    ends = edges(box, grid, own)
    means = read(tuple(slice(int(one[0]), int(one[-1])) for one in ends))
    for axis, one in reversed(list(enumerate(ends))):
        means = np.add.reduceat(means, one[:-1] - one[0], axis, np.float32)
        means /= np.diff(one).reshape(-1, *[1] * (means.ndim - axis - 1))
    return means
