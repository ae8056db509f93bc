"""PNG, JPEG, BMP and the like, decoded by Pillow."""

import re
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from napari_hws.core.errors import InputError
from napari_hws.core.threads import spans
from napari_hws.io.calibration import Calibration
from napari_hws.io.readers.lossy import is_lossy_webp
from napari_hws.io.stored import Decoded, Pixels, StoredImage, upright

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")
#: A palette counts as grey if it has at least so many greys, and at most so many other colours.
_MANY_GREYS, _FEW_COLOURS = 128, 32
_STRIP_PIXELS = 2**17

_GREY_TYPES = {"1": "u1", "L": "u1", "LA": "u1", "I": "i4", "F": "f4", "I;16": "u2", "I;16B": "u2"}


class _Decoder(NamedTuple):
    mode: str  # as Pillow names it
    dtype: str
    read: Callable[[], Pixels]


def open_picture(path: Path, is_overlay: bool) -> StoredImage:
    """Read the header of a file that holds one 2D picture."""
    with Image.open(path, formats=FORMATS) as picture:
        lossy = picture.format in ("JPEG", "MPO")
        if not lossy and getattr(picture, "n_frames", 1) > 1:
            raise InputError(f"{path} is an animation. Save its frames as a TIFF stack.")
        if picture.format == "WEBP":
            lossy = is_lossy_webp(path.read_bytes())
        own = _own_decoder(path, picture)
        # Pillow turns a TIFF by itself. For a PNG, getexif would decode every pixel.
        has_exif = picture.format != "TIFF" and "exif" in picture.info
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
        size = picture.size if orientation in (5, 6, 7, 8) else picture.size[::-1]
        greys = None if is_overlay or picture.mode != "P" else _grey_table(picture.getpalette())
        mode = own.mode if own else picture.mode if greys is None else "L"
    is_grey = mode in _GREY_TYPES
    dtype = np.dtype(own.dtype if own else _GREY_TYPES.get(mode, "u1"))

    def decode() -> Decoded:
        pixels, indices = (own.read(), None) if own else _load(path)
        if greys is not None:
            pixels = np.dstack([greys[indices], pixels[..., 3:]])
        pixels = np.atleast_3d(upright(pixels, orientation))
        return Decoded(
            np.require(pixels[..., 0] if is_grey else pixels[..., :3], dtype, ["C", "W"]),
            pixels[..., -1] if pixels.shape[-1] in (2, 4) else None,
            None if indices is None else upright(indices, orientation),
        )

    shape, axes = (size, "YX") if is_grey else ((*size, 3), "YXS")
    return StoredImage(shape, dtype, axes, Calibration.of("YX", {}), decode, lossy=lossy)


def _own_decoder(path: Path, picture: Any) -> _Decoder | None:
    """Our own decoder if Pillow would change the file's values, and otherwise None."""
    if picture.format == "PPM":
        return _netpbm_decoder(path, picture)
    if picture.format != "PNG":
        return None
    with path.open("rb") as file:
        bits, colour_type = file.read(26)[24:]
    mode = {2: "RGB", 4: "LA", 6: "RGBA"}.get(colour_type)
    if bits != 16 or mode is None:  # Pillow cuts 16 bits to 8 only where there are several channels
        return None
    return _Decoder(mode, "u2", lambda: imagecodecs.png_decode(path.read_bytes()))


def _netpbm_decoder(path: Path, picture: Any) -> _Decoder | None:
    """A decoder that keeps the values of a PGM or PPM file.

    Pillow stretches them to the stated maximum, which suits only colours of 8 bits.
    """
    codec, _, offset, arguments = picture.tile[0]
    if codec == "raw" or picture.mode not in ("L", "I", "RGB"):
        return None
    is_deep, is_colour = arguments[-1] > 255, picture.mode == "RGB"
    if is_colour and not is_deep:
        return None
    shape, dtype = (picture.height, picture.width, 3 if is_colour else 1), "u2" if is_deep else "u1"

    def read() -> Pixels:
        if codec != "ppm_plain":
            return np.fromfile(path, f">{dtype}", prod(shape), offset=offset).reshape(shape)
        numbers = re.sub(rb"#[^\r\n]*", b"", path.read_bytes()[offset:]).split()[: prod(shape)]
        return np.array(list(map(int, numbers)), dtype).reshape(shape)

    return _Decoder("RGB" if is_colour else "L", dtype, read)


def _grey_table(palette: list[int] | None) -> Pixels | None:
    """The grey of each entry, if the palette is a grey scale in which a few entries are marked.

    Electron microscopes colour some entries for their annotations or for saturated pixels.
    """
    colours = np.reshape(palette or [], (-1, 3))
    is_grey = (colours == colours[:, :1]).all(axis=1)
    greys = colours[is_grey, 0]
    if len(set(greys)) < _MANY_GREYS or np.count_nonzero(~is_grey) > _FEW_COLOURS:
        return None
    return np.interp(range(256), np.flatnonzero(is_grey), greys).round().astype(np.uint8)


def _load(path: Path) -> tuple[Pixels, Pixels | None]:
    """Grey or RGB pixels with any alpha last, and the indices if there is a palette."""
    # Given a name, Pillow maps a plain TIFF from the disk, and scrambles one that is turned.
    with path.open("rb") as file, Image.open(file, formats=FORMATS) as picture:
        indices = np.asarray(picture) if picture.mode == "P" else None
        if picture.mode in _GREY_TYPES:
            mode = "L" if picture.mode == "1" else picture.mode
        else:
            mode = "RGBA" if picture.has_transparency_data else "RGB"
        return _array_of(picture, mode), indices


def _array_of(picture: Image.Image, mode: str) -> Pixels:
    """A picture's pixels, taken a strip at a time, since Pillow copies them three times."""
    picture.load()  # it may turn a TIFF
    width, height = picture.size
    corner = np.asarray(picture.crop((0, 0, 1, 1)).convert(mode))
    pixels = np.empty((height, width, *corner.shape[2:]), corner.dtype)
    for rows in spans(height, max(1, _STRIP_PIXELS // width)):
        strip = picture.crop((0, rows.start, width, rows.stop))
        pixels[rows] = strip if strip.mode == mode else strip.convert(mode)
    return pixels
