"""TIFF, with the axes and calibration of ImageJ and OME, through tifffile."""

import logging
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_hws.core.grid import Box
from napari_hws.io.lazy import lazy_array, mapped_array
from napari_hws.io.lossy import is_lossy_tiff
from napari_hws.io.pictures import open_picture
from napari_hws.io.stored import (
    MAX_CHANNELS,
    Decoded,
    Pixels,
    Series,
    StoredImage,
    named_axes,
    stain_names,
    upright,
    without_channels,
)
from napari_hws.io.tiff_notes import LABELS, TiffNotes
from napari_hws.io.transparency import is_alpha

#: tifffile's letters for stage positions and for the tiles of a mosaic.
_POSITIONS = "RM"
#: What scanners and Bio-Formats call the pictures that come with a slide.
_EXTRAS = re.compile(r"(label|macro|thumbnail)( image)?", re.IGNORECASE)
#: Only the middle of a page that is wider or higher shows whether its fourth sample is alpha.
_SIDE_LOOKED_AT = 4096

# tifffile logs what it finds odd, which Python would print. `_check_whole` finds what matters.
tifffile.logger().addHandler(logging.NullHandler())


def tiff_series(path: Path, is_overlay: bool) -> list[Series]:
    """The images in a TIFF file, less its thumbnails. See `list_series`."""
    with tifffile.TiffFile(path) as tiff:
        every, notes = _all_series(tiff), TiffNotes(tiff)
        _check_whole(tiff)
        # The other series of an SVS file are its thumbnail, its label and a photograph of it.
        numbers = [0] if tiff.is_svs else _without_extras(every)
        # Each file of a set describes all its images, but holds only some.
        files = {n: _files_of(every[n]) if tiff.is_ome else None for n in numbers}
        numbers = [
            n for n in numbers if path.resolve() in (files[n] or [path.resolve()])
        ] or numbers
        largest, found = max((every[n].size for n in numbers), default=0), []
        for number in numbers:
            series, is_minor = every[number], 2 * every[number].size <= largest
            if is_minor and not tiff.is_ome:
                continue
            name = series.name if tiff.is_ome and series.name else f"Series {number + 1}"
            places = list(_places(series))
            for count, place in enumerate(places, 1):
                stored = _header(path, number, series, place, notes, is_overlay)
                title = name if len(places) == 1 else f"Position {count}"
                title = f"{name}, {title}" if len(places) > 1 and len(numbers) > 1 else title
                key = (files[number], number, count) if files[number] else None
                found.append(Series(title, partial(replace, stored), is_minor, key))
    return found


def _without_extras(every: list[Any]) -> list[int]:
    """The numbers of the series. A "label" of an image's own size is no slide's, and stays."""
    planes = [(one.keyframe.imagelength, one.keyframe.imagewidth) for one in every]
    kept = {planes[n] for n, one in enumerate(every) if not _EXTRAS.fullmatch(one.name or "")}
    return [n for n, plane in enumerate(planes) if plane in kept or not kept]


def _all_series(tiff: tifffile.TiffFile) -> list[Any]:
    """Planes of one shape are one stack, also if each was written or compressed by itself."""
    series = list(tiff.series)
    if len(series) < 2 or not all(one.kind in ("generic", "shaped") for one in series):
        return series
    first = max(series, key=lambda one: one.keyframe.size).keyframe
    planes = [one for one in series if 2 * one.keyframe.size > first.size]
    is_stack = len(planes) > 1 and all(
        (one.keyframe.shape, one.dtype) == (first.shape, first.dtype)
        and (one.kind == "generic" or len(one) == 1)
        for one in planes
    )
    if not is_stack:
        return series
    return [_Stack(sorted((page for one in planes for page in one), key=lambda page: page.offset))]


class _Stack:
    """Pages that tifffile counts as several series, with as much of a series as is used here."""

    name, kind, dataoffset, is_multifile = "", "stack", None, False

    def __init__(self, pages: list[Any]) -> None:
        self.pages, self.keyframe, self.levels = pages, pages[0].keyframe, [self]
        self.shape, self.axes = (len(pages), *self.keyframe.shape), "Q" + self.keyframe.axes
        self.dtype, self.size = self.keyframe.dtype, prod(self.shape)

    def asarray(self) -> Pixels:
        return np.stack([page.asarray() for page in self.pages])


def _files_of(series: Any) -> frozenset[Path]:
    """Its files, if the set has several."""
    names = {page.parent.filehandle.path for page in series if page and series.is_multifile}
    return frozenset(Path(name).resolve() for name in names)


def _places(series: Any) -> Iterator[tuple[Any, ...]]:
    """An index into the series for each stage position."""
    is_apart = [letter in _POSITIONS for letter in series.axes]
    for place in np.ndindex(*np.where(is_apart, series.shape, 1)):
        yield tuple(at if apart else slice(None) for at, apart in zip(place, is_apart, strict=True))


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile reads as much as there is of a file that was cut short. Here that is an error."""
    file, last = tiff.filehandle, tiff.pages[len(tiff.pages) - 1]
    file.seek(tiff.pages.next_page_offset or 0)
    following = struct.unpack(tiff.tiff.offsetformat, file.read(tiff.tiff.offsetsize))[0]
    ends = np.add(last.dataoffsets, last.databytecounts).tolist()
    if last.is_contiguous:  # some writers state too many bytes for the last strip
        ends = [last.dataoffsets[0] + last.nbytes]
    n_stated = (tiff.imagej_metadata or {}).get("images", 1)
    n_found = sum(one.size // prod(one.keyframe.shaped[2:]) for one in tiff.series)
    if max(ends, default=0) > file.size or (following and not tiff.is_lsm) or n_found < n_stated:
        raise ValueError("it is cut short")
    for page in (one.keyframe for one in tiff.series):
        if not page.is_contiguous and len(page.dataoffsets) < prod(page.chunked):
            raise ValueError("it has fewer strips or tiles than its size needs")


def _header(
    path: Path, number: int, series: Any, place: tuple[Any, ...], notes: TiffNotes, is_overlay: bool
) -> StoredImage:
    page, tiff = series.keyframe, notes.tiff
    letters = re.sub(f"[{_POSITIONS}]", "", series.axes.upper())
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    has_alpha = any(page.extrasamples[-1:]) or (is_rgb and page.samplesperpixel == 4)
    # Unasked, tifffile saves 3 or 4 slices as RGB or RGBA, and a fourth stain as alpha.
    is_guess = tiff.is_shaped and "axes" not in notes.general
    if is_guess and letters.endswith("SYX") and (has_alpha or is_overlay):
        letters, is_rgb, has_alpha = letters.replace("S", "Q"), False, False
    elif is_guess and _has_stains_last(series):
        letters = letters[:-3] + "YXC"
    elif has_alpha and (page.software == "tifffile.py" or not any(page.extrasamples)):
        has_alpha = is_alpha(_last_sample(path, number, series))
    is_rgb &= page.samplesperpixel - has_alpha == 3
    is_plain = letters in ("YX", "YXS", "SYX") and not tiff.is_imagej
    is_inverted = is_plain and page.photometric == PHOTOMETRIC.MINISWHITE
    to_convert = is_plain and _needs_converting(page) and not (is_inverted and is_overlay)
    is_inverted &= not is_overlay and series.dtype.kind == "u"
    white = (1 << page.bitspersample) - 1 if is_inverted else None
    orientation = page.tags.valueof("Orientation", 1) if is_plain else 1
    arrange = _Arrangement(letters, is_rgb, has_alpha, orientation, white)
    outline = np.broadcast_to(np.zeros((), series.dtype), series.shape)[place]
    shape = replace(arrange, white=None)(outline).data.shape
    axes = named_axes(arrange.letters(len(shape)), shape)
    calibration = notes.calibration(series, without_channels(axes))
    if orientation in (5, 6, 7, 8):
        spacing, origin = calibration.spacing[::-1], calibration.origin[::-1]
        calibration = replace(calibration, spacing=spacing, origin=origin)
    if to_convert:
        return replace(open_picture(path, is_overlay), calibration=calibration)
    if tiff.is_ome and any(one is None for one in series.pages):
        raise ValueError("some of its planes or of its other files are missing")
    dtype, is_one = series.dtype, all(isinstance(part, slice) for part in place)

    def levels() -> list[Any]:
        return [arrange(level[place]).data for level in _lazy_levels(path, number)]

    def decode() -> Decoded:
        if not is_one:
            return Decoded(np.asarray(levels()[0]))
        with tifffile.TiffFile(path) as file:
            own = _all_series(file)[number]
            return arrange(own.asarray().reshape(own.shape))

    return StoredImage(
        shape,
        dtype,
        axes,
        calibration,
        decode,
        levels,
        # Lazy levels drop alpha, and a black shape on a transparent ground with it.
        is_tiled=(page.is_tiled and not has_alpha) or len(series.levels) > 1,
        lossy=is_lossy_tiff(page),
        is_labels=bool(notes.general.get(LABELS)),
        channel_names=stain_names(notes.channel_names(series), axes, shape),
    )


def _has_stains_last(series: Any) -> bool:
    """Whether an array that was saved whole would otherwise be a volume a few pixels wide."""
    is_whole = series.kind == "shaped" and series.axes.endswith("QYX")
    return bool(is_whole and 1 < series.shape[-1] <= MAX_CHANNELS < min(series.shape[-3:-1]))


def _last_sample(path: Path, number: int, series: Any) -> Pixels:
    """That of the first page, or of its middle if it is large."""
    page = series.keyframe
    if max(page.imagelength, page.imagewidth) <= _SIDE_LOOKED_AT:
        return np.asarray(page.asarray().take(-1, page.axes.index("S")))
    level = _lazy_levels(path, number)[-1]
    middles = (
        slice(max(0, n - _SIDE_LOOKED_AT) // 2, (n + _SIDE_LOOKED_AT) // 2) for n in level.shape
    )
    parts = zip(series.axes, middles, strict=True)
    return np.asarray(level[tuple(part if a in "YX" else -(a == "S") for a, part in parts)])


def _lazy_levels(path: Path, number: int) -> list[Any]:
    """Each level of a series, with the axes that it is stored with."""
    from napari_hws.io.tiff_tiles import tiles_of  # zarr takes long to import

    def read_pages(offsets: list[int], box: Box) -> Pixels:
        with tifffile.TiffFile(path) as file:  # its list of pages would take long to read again
            planes = []
            for offset in offsets[box[0]]:
                file.filehandle.seek(offset)
                planes.append(tifffile.TiffPage(file, 0).asarray()[box[1:]])
            return np.stack(planes)

    with tifffile.TiffFile(path) as tiff:
        series, arrays = _all_series(tiff)[number], []
        if isinstance(series, _Stack):
            read = partial(read_pages, [page.offset for page in series.pages])
            return [lazy_array(path, read, series.shape, series.dtype, (1, *series.shape[1:]))]
        for level, one in enumerate(series.levels):
            if one.dataoffset is not None and not one.is_multifile:  # it has no strips to decode
                dtype = one.dtype.newbyteorder(tiff.byteorder)
                arrays.append(mapped_array(path, dtype, one.dataoffset, one.shape, one.axes))
            else:
                tiles = tiles_of(series, level)
                arrays.append(
                    lazy_array(path, tiles.__getitem__, one.shape, one.dtype, tiles.chunks)
                )
    return arrays


def _needs_converting(page: tifffile.TiffPage) -> bool:
    """Whether Pillow must turn the stored numbers into the picture: palette, CMYK or inverted."""
    if page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE):
        return page.bitspersample <= 8  # deeper ones are measurements with a lookup table
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and is_lossy_tiff(page)  # decoded as RGB
    return not is_jpeg and page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


@dataclass(frozen=True)
class _Arrangement:
    """Puts a pixel's samples last, sets alpha apart, and leaves at most one axis of channels."""

    stored: str  # the letters of the axes
    is_rgb: bool
    has_alpha: bool
    orientation: int
    white: int | None  # if that is stored as 0

    def __call__(self, pixels: Pixels) -> Decoded:
        pixels = pixels if self.white is None else self.white - pixels
        if "S" not in self.stored:
            return Decoded(upright(pixels, self.orientation))
        pixels = upright(np.moveaxis(pixels, self.stored.index("S"), -1), self.orientation)
        alpha = None
        if self.has_alpha:
            pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if "C" in self.stored:
            pixels = np.moveaxis(pixels, self.stored.replace("S", "").index("C"), -2)
            pixels = pixels.reshape(*pixels.shape[:-2], -1)
        return Decoded(pixels[..., 0] if pixels.shape[-1] == 1 else pixels, alpha)

    def letters(self, ndim: int) -> str:
        """The letters of the arranged array, which has `ndim` axes."""
        if "S" not in self.stored:
            return self.stored
        last = "S" if self.is_rgb and "C" not in self.stored else "C"
        return (re.sub("[CS]", "", self.stored) + last)[:ndim]
