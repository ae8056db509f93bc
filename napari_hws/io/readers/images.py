"""Read images as people save them. Every file comes in through `list_series`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.memory import check_room
from napari_hws.io.calibration import Calibration
from napari_hws.io.faults import reading
from napari_hws.io.file_names import VENDORS, images_in, is_zarr, refusal, stem_of
from napari_hws.io.readers.lazy import from_memmap, lazy_array
from napari_hws.io.readers.transparency import flattened
from napari_hws.io.stored import CHANNEL_AXES, Decoded, Pixels, Series, StoredImage, guessed_axes

FileName = str | os.PathLike[str]

#: An image of more bytes than this is read in parts, if its format allows.
LARGEST_HELD = 1 << 28

_PROTOCOLS = ("http:", "https:", "ftp:", "s3:", "gs:")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An image and what its file says about it.

    Attributes
    ----------
    data
        The pixels: upright, at their full depth, in true colours and without alpha.
    axes
        A letter for each axis: T (time), Z, Y, X, C (stains) or S (red, green and blue).
    spacing, origin, unit
        The size of a pixel and the position of the first, along each axis but the channels', and
        their unit such as "µm", or None. The size is 1 along time and where the file states none.
        Where only Z lacks one, it has that of X.
    interval, time_unit
        The time from one time point to the next and its unit such as "s", or None.
    channel_names
        A name for each stain, or none if the file has none.
    levels
        `data`, and if that is lazy, the coarser levels of its pyramid.
    """

    data: Pixels
    axes: str
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    channel_names: tuple[str, ...] = ()
    levels: tuple[Any, ...] = ()

    @property
    def channel_axis(self) -> int | None:
        """The axis of the colours or stains: -1 if it is the last, None if there is none."""
        axis = next((i for i, letter in enumerate(self.axes) if letter in CHANNEL_AXES), None)
        return -1 if axis == len(self.axes) - 1 else axis

    @property
    def rgb(self) -> bool:
        """Whether the last axis holds red, green and blue."""
        return self.axes.endswith("S")


def list_series(path: FileName, is_overlay: bool = False) -> list[Series]:
    """The images in a file. A plain folder is one volume, with a file for each slice.

    Any fault, here or later in opening or decoding, is an InputError that names the file. An
    overlay, such as markers or a mask, gives its stored numbers, and three planes of it are
    slices, not RGB.
    """
    file = Path(path)

    def opened(series: Series) -> StoredImage:
        with reading(file):
            stored = series.open().in_order()

        def decode() -> Decoded:
            with reading(file):
                return stored.decode() if is_overlay else flattened(stored.decode(), stored.axes)

        return replace(stored, decode=decode, levels=stored.levels and reading(file)(stored.levels))

    with reading(file):
        if not (found := _series_in(file, is_overlay)):
            raise ValueError("it holds no image")
    return [series._replace(open=partial(opened, series)) for series in found]


def open_image(path: FileName, is_overlay: bool = False, series: int | None = None) -> StoredImage:
    """Read the header of one of `list_series`. `series` may be None if there is one main image."""
    found = list_series(path, is_overlay)
    return found[chosen_series(path, found, series)].open()


def chosen_series(path: FileName, found: list[Series], series: int | None) -> int:
    """The index in `found` of the series asked for. An InputError lists the choices."""
    main = [n for n, one in enumerate(found) if not one.is_minor]
    if series is None and len(main) == 1:
        return main[0]
    if series is not None and series in range(len(found)):
        return int(series)
    titles = ", ".join(f"{n} ({one.title})" for n, one in enumerate(found[:5]))
    count = f"{len(found)} separate images" if len(found) > 1 else "one image"
    raise InputError(
        f"{path} holds {count}{'' if series is None else f', and no series {series!r}'}. "
        f"Choose a series from {titles}{', ...' if len(found) > 5 else ''}."
    )


def read_levels(stored: StoredImage, lazy: bool | None) -> list[Any]:
    """The lazy levels if they are wanted and the format has any, and otherwise all the pixels.

    With None, they are wanted of an image that is tiled or large.
    """
    if lazy is None:
        lazy = stored.is_tiled or stored.n_bytes > LARGEST_HELD
    if lazy and stored.levels is not None:
        return stored.levels()
    check_room(stored.shape, stored.n_bytes)
    return [stored.decode().data]


def _series_in(file: Path, is_overlay: bool) -> list[Series]:
    # These take long to import.
    from napari_hws.io.readers import pictures, tiff, vendors

    def only(open_it: Callable[[Path, bool], StoredImage]) -> list[Series]:
        return [Series(stem_of(file), partial(open_it, file, is_overlay))]

    if any(part.lower() in _PROTOCOLS for part in file.parts):
        raise InputError(f"Cannot read {file}: napari-hws opens no URL. Download the image first.")
    if is_zarr(file):
        from napari_hws.io.readers.ome_zarr import zarr_series

        return zarr_series(file)
    if file.is_dir():
        return only(_open_slices)
    with file.open("rb") as stream:
        start, suffix = stream.read(132), file.suffix.lower()
    if not start:
        raise InputError(f"Cannot read {file}: the file is empty.")
    if reason := refusal(file, start):  # this comes first, since a VSI file is a TIFF of thumbnails
        raise InputError(f"Cannot read {file}: {reason}")
    if start.startswith(_TIFF_STARTS):
        return tiff.tiff_series(file, is_overlay)
    if suffix in VENDORS:
        try:
            return list(vendors.READERS[VENDORS[suffix]](file))
        except ModuleNotFoundError as error:
            raise InputError(
                f"Cannot read {file}: {VENDORS[suffix]} files need a further library. "
                'Install it with: pip install "napari-hws[formats]"'
            ) from error
    return only(_open_npy if suffix == ".npy" else pictures.open_picture)


def _open_npy(path: Path, is_overlay: bool) -> StoredImage:
    """The header of one of NumPy's files. An overlay is read as any other image is."""
    try:
        pixels = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        if "object" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are not opened since they can run code. "
                "Save the array of numbers alone."
            ) from error
        raise
    if pixels.dtype.kind not in "biuf" or pixels.ndim < 2:
        raise InputError(f"{path} is no image: it holds {pixels.dtype} of shape {pixels.shape}.")
    axes = guessed_axes(pixels.shape)
    return StoredImage.of_levels([from_memmap(path, pixels, axes)], axes, {})


def _open_slices(folder: Path, is_overlay: bool) -> StoredImage:
    """The header of a volume that has a file for each slice."""
    files = images_in(folder)
    slices = [open_image(file, is_overlay) for file in files]
    first = slices[0]
    for file, one in zip(files, slices, strict=True):
        if set(one.axes) & set("TZ"):
            raise InputError(f"{folder} is no volume: {file.name} is a stack, and not one slice.")
        if (one.shape, one.dtype) != (first.shape, first.dtype):
            raise InputError(
                f"{folder} is no volume: {file.name} is {one.dtype} of shape {one.shape}, but "
                f"{files[0].name} is {first.dtype} of shape {first.shape}."
            )
    shape, calibration = (len(slices), *first.shape), first.calibration
    spacing = (calibration.spacing[-1], *calibration.spacing)

    def read(box: tuple[slice, ...]) -> Pixels:
        return np.stack([one.decode().data[box[1:]] for one in slices[box[0]]])

    def levels() -> list[Any]:
        return [lazy_array(folder, read, shape, first.dtype, (1, *first.shape))]

    return replace(
        first,
        shape=shape,
        axes="Z" + first.axes,
        calibration=Calibration("ZYX", spacing, (0.0, *calibration.origin), calibration.unit),
        decode=lambda: Decoded(np.asarray(levels()[0])),
        levels=levels,
        is_tiled=False,
        lossy=any(one.lossy for one in slices),
    )
