"""TIFF, with the axes and calibration of ImageJ and OME, through tifffile."""

import json
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_hws.core.errors import InputError
from napari_hws.io.calibration import Calibration
from napari_hws.io.pictures import is_lossy_webp, open_picture
from napari_hws.io.stored import CHANNEL_AXES, Decoded, Pixels, StoredImage, upright
from napari_hws.io.tiff_sizes import DIRECTIONS, read_calibration

#: The compressions that change values, or may.
_LOSSY = ("JPEG", "OJPEG", "JPEG_LOSSY", "APERIO_JP2000_YCBC", "JPEG_2000_LOSSY", "JPEGXR_NDPI")
#: These change values unless they were told not to, which their headers say.
_WEBP, _JPEG_2000 = "WEBP", ("JPEG2000", "APERIO_JP2000_RGB")
#: An unnamed axis no longer than this may hold channels.
_MAX_CHANNELS = 8


def open_tiff(path: Path, is_overlay: bool = False) -> StoredImage:
    """Read the header of a TIFF file. See `open_image`."""
    with _opened(path) as tiff:
        parts = _main_series(tiff, path)
        series, page = parts[0], parts[0].keyframe
        shape, letters = series.shape, series.axes
        if len(parts) > 1:
            shape, letters = (len(parts), *shape), "Q" + letters
        is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        has_alpha = any(page.extrasamples) or (is_rgb and page.samplesperpixel > 3)
        if _is_stack_of_planes(tiff, letters) and (has_alpha or is_overlay):
            letters, is_rgb, has_alpha = letters.replace("S", "Q"), False, False
        is_plain = letters in ("YX", "YXS", "SYX") and not tiff.is_imagej
        is_inverted = is_plain and page.photometric == PHOTOMETRIC.MINISWHITE
        to_convert = is_plain and _needs_converting(page) and not (is_inverted and is_overlay)
        is_inverted &= not is_overlay
        white = (1 << page.bitspersample) - 1 if is_inverted and series.dtype.kind == "u" else None
        orientation = page.tags.valueof("Orientation", 1) if is_plain else 1
        arrange = _Arrangement(letters, is_rgb, has_alpha, orientation)
        outline = arrange(np.broadcast_to(np.zeros((), series.dtype), shape)).data
        axes = _named(arrange.letters(outline.ndim), outline.shape)
        calibration = read_calibration(tiff, series, re.sub(f"[{CHANNEL_AXES}]", "", axes))
        lossy = _is_lossy(page)
    if orientation in (5, 6, 7, 8):
        spacing, origin = calibration.spacing[::-1], calibration.origin[::-1]
        calibration = replace(calibration, spacing=spacing, origin=origin)
    if to_convert:
        return replace(open_picture(path), calibration=calibration)

    def decode(on_disk: bool) -> Decoded:
        with _opened(path) as tiff:
            out = "memmap" if on_disk else None
            arrays = [part.asarray(out=out) for part in _main_series(tiff, path)]
        pixels = (arrays[0] if len(arrays) == 1 else np.stack(arrays)).reshape(shape)
        return arrange(pixels if white is None else white - pixels)

    return StoredImage(outline.shape, outline.dtype, axes, calibration, decode, lossy)


def write_tiff(file: BinaryIO, pixels: Pixels, axes: str, calibration: Calibration) -> None:
    """Write one channel as Fiji does: spacing, unit, and the origin counted in pixels."""
    calibration = calibration.in_handy_unit(axes)
    steps = dict(zip(axes, calibration.spacing, strict=True))
    notes: dict[str, Any] = {"spacing": steps["Z"]} if "Z" in steps else {}
    if calibration.unit or set(calibration.spacing) != {1}:
        notes["unit"] = _for_imagej(calibration.unit or "unit")
    for axis, start in zip(axes, calibration.origin, strict=True):
        if start and axis in "ZYX":
            notes[f"{axis.lower()}origin"] = -start / steps[axis]
    if calibration.interval and "T" in axes:
        notes["finterval"] = calibration.interval
        notes["tunit"] = _for_imagej(calibration.time_unit or "frame")
    if calibration.directions is not None:
        notes[DIRECTIONS] = json.dumps(calibration.directions)
    if suits_fiji := len(set(axes)) == len(axes) and set(axes) <= set("TZYX"):
        order = sorted(axes, key="TZYX".index)
        pixels, axes = pixels.transpose(list(map(axes.index, order))), "".join(order)
    # tifffile's own ImageJ mode refuses 32-bit integers, which Fiji reads.
    tifffile.imwrite(
        file,
        pixels,
        photometric="minisblack",
        compression="zlib",
        resolution=(1 / steps["X"], 1 / steps["Y"]),
        resolutionunit="none",
        description=tifffile.imagej_description(pixels.shape, axes, **notes)
        if suits_fiji
        else None,
        metadata=None if suits_fiji else {"axes": axes, **notes},
    )


def _for_imagej(unit: str) -> str:
    name = {"µm": "micron", "in": "inch", "s": "sec"}.get(unit, unit)
    return re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04X}", name)


def _is_lossy(page: tifffile.TiffPage) -> bool:
    name = getattr(page.compression, "name", "")
    if name != _WEBP and name not in _JPEG_2000:
        return name in _LOSSY
    file = page.parent.filehandle
    file.seek(page.dataoffsets[0])
    start = file.read(1024)
    if name == _WEBP:
        return is_lossy_webp(start)
    style = start.find(b"\xff\x52")  # the COD segment, whose 14th byte names the wavelet
    return start[style + 13 : style + 14] != b"\x01"


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """The open file. tifffile only logs that pages are missing: here that is an error."""
    faults: list[str] = []
    reader = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        is_fault = record.levelno >= logging.ERROR or re.search("missing|failed to", message)
        if record.thread == reader and is_fault and "TiffTag" not in message:
            faults.append(re.sub(r"^<.*?> ", "", message))
        return record.thread != reader

    tifffile.logger().addFilter(note)
    try:
        with tifffile.TiffFile(path) as tiff:
            yield tiff
    finally:
        tifffile.logger().removeFilter(note)
    if faults:
        raise ValueError(faults[0])


def _main_series(tiff: tifffile.TiffFile, path: Path) -> list[tifffile.TiffPageSeries]:
    """The image without its thumbnails. A stack written page by page comes as many series."""
    if not tiff.series:
        raise ValueError("it holds no image")
    if tiff.is_svs:  # the others are its thumbnail, its label and a photograph of the glass
        return tiff.series[:1]
    largest = max(series.size for series in tiff.series)
    parts = [series for series in tiff.series if 2 * series.size > largest]
    are_planes = all(part.shape == parts[0].shape and len(part) == 1 for part in parts)
    if len(parts) > 1 and (tiff.is_ome or not are_planes):
        raise InputError(f"{path} holds {len(parts)} separate images. Save each in its own file.")
    return parts


def _is_stack_of_planes(tiff: tifffile.TiffFile, letters: str) -> bool:
    """Whether the colours may be slices: unasked, tifffile saves 3 or 4 slices as RGB or RGBA."""
    notes = tiff.shaped_metadata
    return letters.endswith("SYX") and notes is not None and "axes" not in notes[0]


def _needs_converting(page: tifffile.TiffPage) -> bool:
    """Whether Pillow must turn the stored numbers into the picture: palette, CMYK or inverted."""
    if page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE):
        return page.bitspersample <= 8  # deeper ones are measurements with a lookup table
    return page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


class _Arrangement:
    """Puts a pixel's samples last, sets alpha apart, and leaves at most one axis of channels."""

    def __init__(self, letters: str, is_rgb: bool, has_alpha: bool, orientation: int) -> None:
        self.stored, self.is_rgb, self.has_alpha = letters, is_rgb, has_alpha
        self.orientation = orientation

    def __call__(self, pixels: Pixels) -> Decoded:
        if "S" not in self.stored:
            return Decoded(upright(pixels, self.orientation))
        pixels = upright(np.moveaxis(pixels, self.stored.index("S"), -1), self.orientation)
        alpha = None
        if self.has_alpha:
            pixels, alpha = pixels[..., : 3 if self.is_rgb else -1], pixels[..., -1]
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


def _named(letters: str, shape: tuple[int, ...]) -> str:
    """Give the axes that the file does not name their likeliest letter, as the window does."""
    axes = list(letters)
    for axis in reversed(range(len(axes))):
        if axes[axis] in "TZYXCS":
            continue
        if "Z" not in axes and shape[axis] > 1:
            axes[axis] = "Z"
        elif axis and 1 < shape[axis] <= _MAX_CHANNELS and not set(axes) & set(CHANNEL_AXES):
            axes[axis] = "C"
        else:
            axes[axis] = "T"
    return "".join(axes)
