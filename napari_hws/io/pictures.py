"""PNG, JPEG, BMP and the like, decoded by Pillow."""

import re
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from napari_hws.core.errors import InputError
from napari_hws.io.calibration import Calibration
from napari_hws.io.stored import Decoded, Pixels, StoredImage, upright

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")

_GREY_TYPES = {"1": "u1", "L": "u1", "LA": "u1", "I": "i4", "F": "f4", "I;16": "u2", "I;16B": "u2"}


def open_picture(path: Path) -> StoredImage:
    """Read the header of a file that holds one 2D picture."""
    with Image.open(path, formats=FORMATS) as picture:
        lossy = picture.format in ("JPEG", "MPO")
        if not lossy and getattr(picture, "n_frames", 1) > 1:
            raise InputError(f"{path} is an animation. Save its frames as a TIFF stack.")
        if picture.format == "WEBP":
            lossy = is_lossy_webp(path.read_bytes())
        deep = _deep_png_mode(path) if picture.format == "PNG" else None
        mode = deep or picture.mode
        # Pillow turns a TIFF by itself. For a PNG, getexif would decode every pixel.
        has_exif = picture.format != "TIFF" and "exif" in picture.info
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
        size = picture.size if orientation in (5, 6, 7, 8) else picture.size[::-1]
    is_grey = mode in _GREY_TYPES
    dtype = np.dtype("u2" if deep else _GREY_TYPES.get(mode, "u1"))

    def decode(on_disk: bool) -> Decoded:
        pixels, indices = (imagecodecs.png_decode(path.read_bytes()), None) if deep else _load(path)
        pixels = np.atleast_3d(upright(pixels, orientation))
        return Decoded(
            np.array(pixels[..., 0] if is_grey else pixels[..., :3], dtype, order="C"),
            pixels[..., -1] if pixels.shape[-1] in (2, 4) else None,
            None if indices is None else upright(indices, orientation),
        )

    shape, axes = (size, "YX") if is_grey else ((*size, 3), "YXS")
    return StoredImage(shape, dtype, axes, Calibration((1.0, 1.0), (0.0, 0.0)), decode, lossy)


def is_lossy_webp(content: bytes) -> bool:
    """Whether the first chunk of pixels is in the lossy format."""
    found = re.search(b"VP8[ L]", content)
    return found is None or found[0] == b"VP8 "


def _deep_png_mode(path: Path) -> str | None:
    """The mode of a PNG with several 16-bit channels, which Pillow would cut to 8 bits."""
    with path.open("rb") as file:
        bits, colour_type = file.read(26)[24:]
    return {2: "RGB", 4: "LA", 6: "RGBA"}.get(colour_type) if bits == 16 else None


def _load(path: Path) -> tuple[Pixels, Pixels | None]:
    """Grey or RGB pixels with any alpha last, and the indices if there is a palette."""
    # Given a name, Pillow maps a plain TIFF from the disk, and scrambles one that is turned.
    with path.open("rb") as file, Image.open(file, formats=FORMATS) as picture:
        indices = np.asarray(picture) if picture.mode == "P" else None
        if picture.mode in _GREY_TYPES:
            mode = "L" if picture.mode == "1" else picture.mode
        else:
            mode = "RGBA" if picture.has_transparency_data else "RGB"
        return np.asarray(picture.convert(mode)), indices
