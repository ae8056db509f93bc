"""PNG, JPEG, BMP and the like, decoded by Pillow."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from napari_hws.core.errors import InputError
from napari_hws.core.threads import spans
from napari_hws.io.calibration import Calibration
from napari_hws.io.stored import Decoded, Pixels, StoredImage, upright

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")
#: A palette with so many greys, and no more other colours than this, is that of a grey image.
_MANY_GREYS, _FEW_COLOURS = 128, 32
_STRIP_PIXELS = 2**17

_GREY_TYPES = {"1": "u1", "L": "u1", "LA": "u1", "I": "i4", "F": "f4", "I;16": "u2", "I;16B": "u2"}


def open_picture(path: Path, is_overlay: bool) -> StoredImage:
    """Read the header of a file that holds one 2D picture."""
    with Image.open(path, formats=FORMATS) as picture:
        lossy = picture.format in ("JPEG", "MPO")
        if not lossy and getattr(picture, "n_frames", 1) > 1:
            raise InputError(f"{path} is an animation. Save its frames as a TIFF stack.")
        if picture.format == "WEBP":
            lossy = is_lossy_webp(path.read_bytes())
        deep, read_deep = _deep_colours(path, picture)
        # Pillow turns a TIFF by itself. For a PNG, getexif would decode every pixel.
        has_exif = picture.format != "TIFF" and "exif" in picture.info
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
        size = picture.size if orientation in (5, 6, 7, 8) else picture.size[::-1]
        greys = None if is_overlay or picture.mode != "P" else _grey_table(picture.getpalette())
        mode = deep or (picture.mode if greys is None else "L")
    is_grey = mode in _GREY_TYPES
    dtype = np.dtype("u2" if deep else _GREY_TYPES.get(mode, "u1"))

    def decode() -> Decoded:
        pixels, indices = (read_deep(), None) if deep else _load(path)
        if greys is not None:
            pixels = np.dstack([greys[indices], pixels[..., 3:]])
        pixels = np.atleast_3d(upright(pixels, orientation))
        return Decoded(
            np.require(pixels[..., 0] if is_grey else pixels[..., :3], dtype, ["C", "W"]),
            pixels[..., -1] if pixels.shape[-1] in (2, 4) else None,
            None if indices is None else upright(indices, orientation),
        )

    shape, axes = (size, "YX") if is_grey else ((*size, 3), "YXS")
    return StoredImage(shape, dtype, axes, Calibration((1.0, 1.0), (0.0, 0.0)), decode, lossy=lossy)


def is_lossy_webp(content: bytes) -> bool:
    """Whether the first chunk of pixels is in the lossy format."""
    found = re.search(b"VP8[ L]", content)
    return found is None or found[0] == b"VP8 "


def _deep_colours(path: Path, picture: Any) -> tuple[str | None, Callable[[], Pixels]]:
    """The mode of a file with several 16-bit channels, which Pillow cuts to 8, and its decoder."""
    if picture.format == "PPM" and picture.mode == "RGB" and picture.tile[0].codec_name == "ppm":
        tile, shape = picture.tile[0], (picture.height, picture.width, 3)
        mode = "RGB" if tile.args[-1] > 255 else None
        return mode, lambda: np.array(np.memmap(path, ">u2", "r", tile.offset, shape))
    with path.open("rb") as file:
        bits, colour_type = file.read(26)[24:] if picture.format == "PNG" else (8, 0)
    mode = {2: "RGB", 4: "LA", 6: "RGBA"}.get(colour_type) if bits == 16 else None
    return mode, lambda: imagecodecs.png_decode(path.read_bytes())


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
    """Pillow copies what it hands over three times, which is quick only for a strip."""
    picture.load()  # it may turn a TIFF
    width, height = picture.size
    corner = np.asarray(picture.crop((0, 0, 1, 1)).convert(mode))
    pixels = np.empty((height, width, *corner.shape[2:]), corner.dtype)
    for rows in spans(height, max(1, _STRIP_PIXELS // width)):
        strip = picture.crop((0, rows.start, width, rows.stop))
        pixels[rows] = strip if strip.mode == mode else strip.convert(mode)
    return pixels
