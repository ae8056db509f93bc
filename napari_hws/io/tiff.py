"""TIFF, with the axes and calibration of ImageJ and OME, through tifffile."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_hws.core.errors import InputError
from napari_hws.io.pictures import open_picture
from napari_hws.io.stored import CHANNEL_AXES, Calibration, Decoded, Pixels, StoredImage, upright

_MICRONS = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
#: Bare resolution tags that give larger pixels than this, in µm, are a size for printing.
_LARGEST_PIXEL = 10.0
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
        to_convert = is_plain and _needs_converting(page)
        is_inverted = is_plain and page.photometric == PHOTOMETRIC.MINISWHITE
        white = (1 << page.bitspersample) - 1 if is_inverted and series.dtype.kind == "u" else None
        orientation = page.tags.valueof("Orientation", 1) if is_plain else 1
        arrange = _Arrangement(letters, is_rgb, has_alpha, orientation)
        outline = arrange(np.broadcast_to(np.zeros((), series.dtype), shape)).data
        axes = _named(arrange.letters(outline.ndim), outline.shape)
        calibration = _calibration(tiff, page, "".join(a for a in axes if a not in CHANNEL_AXES))
        lossy = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
    if orientation in (5, 6, 7, 8):
        calibration = Calibration(
            calibration.spacing[::-1], calibration.origin[::-1], calibration.unit
        )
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
    steps = dict(zip(axes, calibration.spacing, strict=True))
    notes: dict[str, Any] = {"spacing": steps["Z"]} if "Z" in steps else {}
    if calibration.unit or set(calibration.spacing) != {1}:
        unit = {"µm": "micron", None: "unit"}.get(calibration.unit, calibration.unit) or ""
        notes["unit"] = re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04X}", unit)
    for axis, start in zip(axes, calibration.origin, strict=True):
        if start and axis in "ZYX":
            notes[f"{axis.lower()}origin"] = -start / steps[axis]
    # tifffile's own ImageJ mode refuses 32-bit integers, which Fiji reads.
    suits_fiji = axes in ("YX", "ZYX", "TYX", "TZYX")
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


def _calibration(tiff: tifffile.TiffFile, page: tifffile.TiffPage, axes: str) -> Calibration:
    notes: Mapping[str, Any] = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    if tiff.is_ome:
        sizes = _ome_sizes(tiff.ome_metadata or "")
    elif tiff.is_imagej or "unit" in notes or "spacing" in notes:
        sizes = _imagej_sizes(page, notes)
    else:
        sizes = _tag_sizes(page)
    unit = sizes.get("X", (1, None))[1]

    def step(axis: str) -> float:
        size, its_unit = sizes.get(axis, (1, unit))
        if not isinstance(size, int | float) or not 0 < size < np.inf:
            return 1.0
        known = unit in _MICRONS and its_unit in _MICRONS
        return size * (_MICRONS[str(its_unit)] / _MICRONS[str(unit)] if known else 1.0)

    spacing = tuple(map(step, axes))
    origin = tuple(0.0 - float(notes.get(f"{a.lower()}origin", 0)) * step(a) for a in axes)
    return Calibration(spacing, origin, unit)


_Sizes = dict[str, tuple[float, str | None]]


def _ome_sizes(xml: str) -> _Sizes:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    given = {} if pixels is None else pixels.attrib
    return {
        axis: (float(given[name]), _unit(given.get(f"{name}Unit", "µm")))
        for axis in "ZYX"
        if (name := f"PhysicalSize{axis}") in given
    }


def _imagej_sizes(page: tifffile.TiffPage, notes: Mapping[str, Any]) -> _Sizes:
    width, height = (1 / count if count else 1 for count in page.resolution)
    unit = notes.get("unit")
    return {
        "X": (width, _unit(unit)),
        "Y": (height, _unit(notes.get("yunit", unit))),
        "Z": (notes.get("spacing", 1), _unit(notes.get("zunit", unit))),
    }


def _tag_sizes(page: tifffile.TiffPage) -> _Sizes:
    """Sizes from the resolution tags. They say nothing of depth: voxels count as cubes."""
    if page.resolutionunit == tifffile.RESUNIT.NONE:
        return {}
    across, down = page.get_resolution(tifffile.RESUNIT.MICROMETER)
    if min(across, down) * _LARGEST_PIXEL < 1:
        return {}
    return {"X": (1 / across, "µm"), "Y": (1 / down, "µm"), "Z": (1 / across, "µm")}


def _unit(name: object) -> str | None:
    """One spelling for each unit. ImageJ writes µ as an escape."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), str(name or ""))
    if text.lower() in ("um", "\N{GREEK SMALL LETTER MU}m", "micron", "microns", "micrometer"):
        return "µm"
    return None if text.lower() in ("", "pixel", "pixels", "unit") else text
