"""TIFF, with the axes and calibration of ImageJ and OME, through tifffile."""

import logging
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_hws.io.readers.lossy import is_lossy_tiff
from napari_hws.io.readers.pictures import open_picture
from napari_hws.io.readers.tiff_listing import all_series, check_whole, files_of, without_extras
from napari_hws.io.readers.tiff_metadata import LABELS, TiffMetadata
from napari_hws.io.readers.transparency import flattened, is_alpha
from napari_hws.io.stored import (
    MAX_CHANNELS,
    Decoded,
    Pixels,
    Series,
    StoredImage,
    is_plain_stack,
    named_axes,
    positions_in,
    stain_names,
    upright,
    without_channels,
)

#: tifffile's letters for stage positions and for the tiles of a mosaic.
_POSITIONS = "RM"
#: Only the middle of a page that is wider or higher shows whether its fourth sample is alpha.
_SIDE_LOOKED_AT = 4096

# tifffile logs what it finds odd, which Python would print. `check_whole` finds what matters.
tifffile.logger().addHandler(logging.NullHandler())


def tiff_series(path: Path, is_overlay: bool) -> list[Series]:
    """The images in a TIFF file, less its thumbnails. See `list_series`."""
    with tifffile.TiffFile(path) as tiff:
        every, metadata = all_series(tiff), TiffMetadata(tiff)
        check_whole(tiff)
        # The other series of an SVS file are its thumbnail, its label and a photograph of it.
        numbers = [0] if tiff.is_svs else without_extras(every)
        # Each file of a set describes all its images, but holds only some.
        files = {n: files_of(every[n]) if tiff.is_ome else frozenset() for n in numbers}
        held = [n for n in numbers if not files[n] or path.resolve() in files[n]]
        numbers = held or numbers
        largest, found = max((every[n].size for n in numbers), default=0), []
        for number in numbers:
            series, is_minor = every[number], 2 * every[number].size <= largest
            if is_minor and not tiff.is_ome:
                continue
            name = series.name if tiff.is_ome and series.name else f"Series {number + 1}"
            positions = list(positions_in(series.axes, series.shape, _POSITIONS))
            for count, position in enumerate(positions, 1):
                stored = _header(path, number, series, position, metadata, is_overlay)
                title = name if len(positions) == 1 else f"Position {count}"
                title = f"{name}, {title}" if len(positions) > 1 and len(numbers) > 1 else title
                key = (files[number], number, count) if files[number] else None
                found.append(Series(title, partial(replace, stored), is_minor, key))
    return found


def _header(
    path: Path,
    number: int,
    series: Any,
    position: tuple[Any, ...],
    metadata: TiffMetadata,
    is_overlay: bool,
) -> StoredImage:
    page, tiff = series.keyframe, metadata.tiff
    letters = re.sub(f"[{_POSITIONS}]", "", series.axes.upper())
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    has_alpha = any(page.extrasamples[-1:]) or (is_rgb and page.samplesperpixel == 4)
    # Unasked, tifffile saves 3 or 4 slices as RGB or RGBA, and a fourth stain as alpha.
    is_guess = tiff.is_shaped and "axes" not in metadata.general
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
    stand_in = np.broadcast_to(np.zeros((), series.dtype), series.shape)[position]
    shape = replace(arrange, white=None)(stand_in).data.shape
    axes = named_axes(own_letters := arrange.letters(len(shape)), shape)
    calibration = metadata.calibration(series, without_channels(axes))
    if orientation in (5, 6, 7, 8):
        spacing, origin = calibration.spacing[::-1], calibration.origin[::-1]
        calibration = replace(calibration, spacing=spacing, origin=origin)
    if to_convert:
        return replace(open_picture(path, is_overlay), calibration=calibration)
    if tiff.is_ome and any(one is None for one in series.pages):
        raise ValueError("some of its planes or of its other files are missing")
    dtype, has_one_position = series.dtype, all(isinstance(part, slice) for part in position)

    def bare_levels() -> list[Any]:
        return [arrange(level[position]).data for level in _lazy_levels(path, number)]

    def levels() -> list[Any]:
        if is_overlay or not has_alpha:
            return bare_levels()
        every = [level[position] for level in _lazy_levels(path, number)]
        sample = arrange(np.asarray(_middle(every[-1], letters)))
        return [flattened(arrange(level), axes, sample).data for level in every]

    def decode() -> Decoded:
        if not has_one_position:
            return Decoded(np.asarray(levels()[0]))
        with tifffile.TiffFile(path) as file:
            own = all_series(file)[number]
            return arrange(own.asarray().reshape(own.shape))

    stored = StoredImage(
        shape,
        dtype,
        axes,
        calibration,
        decode,
        levels,
        # Only a sample of a lazy image's alpha is looked at, so it is read whole if it can be.
        is_tiled=(page.is_tiled and not has_alpha) or len(series.levels) > 1,
        lossy=is_lossy_tiff(page),
        is_labels=bool(metadata.general.get(LABELS)),
        is_plain_stack=is_plain_stack(own_letters, axes),
        channel_names=stain_names(metadata.channel_names(series), axes, shape),
    )
    return replace(stored, former=replace(stored, levels=bare_levels)) if has_alpha else stored


def _has_stains_last(series: Any) -> bool:
    """Whether an array that was saved whole would otherwise be a volume a few pixels wide."""
    is_whole = series.kind == "shaped" and series.axes.endswith("QYX")
    return bool(is_whole and 1 < series.shape[-1] <= MAX_CHANNELS < min(series.shape[-3:-1]))


def _last_sample(path: Path, number: int, series: Any) -> Pixels:
    """The last sample of each pixel of the first page, or of its middle if it is large."""
    page = series.keyframe
    if max(page.imagelength, page.imagewidth) <= _SIDE_LOOKED_AT:
        return np.asarray(page.asarray().take(-1, page.axes.index("S")))
    middle = _middle(_lazy_levels(path, number)[-1], series.axes)
    return np.asarray(np.moveaxis(middle, series.axes.index("S"), 0)[-1])


def _middle(level: Any, letters: str) -> Any:
    """The middle of a lazy array's first plane, with all its samples."""
    starts = (max(0, length - _SIDE_LOOKED_AT) // 2 for length in level.shape)
    parts = zip(letters, starts, strict=True)
    return level[tuple(slice(n, n + _SIDE_LOOKED_AT) if a in "YXS" else slice(1) for a, n in parts)]


def _lazy_levels(path: Path, number: int) -> list[Any]:
    from napari_hws.io.readers.tiff_levels import lazy_levels  # zarr takes long to import

    return lazy_levels(path, number)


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
    white: int | None  # the value of white, if the file stores white as 0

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
