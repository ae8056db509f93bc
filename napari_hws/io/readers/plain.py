"""A file's pixels as its library gives them, which is how version 0.1.0 read some files."""

from collections.abc import Iterator
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np

from napari_hws.io.stored import Pixels


def plain_readings(path: Path, shape: tuple[int, ...]) -> Iterator[Pixels]:
    """Each way to see the file as an image of this shape, grey or with a last axis of RGB."""
    for pixels in _decodings(path, 4 * prod(shape)):
        if pixels.shape == shape:
            yield pixels
        for axis in range(pixels.ndim):
            if (moved := np.moveaxis(pixels, axis, -1)).shape[:-1] == shape:
                yield moved[..., :3] if moved.shape[-1] >= 3 else moved[..., 0]
                yield moved[..., 0]


def _decodings(path: Path, largest: int) -> list[Pixels]:
    import tifffile  # they take long to import
    from PIL import Image, ImageOps

    from napari_hws.io.readers.pictures import FORMATS

    found: list[Pixels] = []
    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        found += [series.asarray() for series in tiff.series if series.size <= largest]
    with suppress(Exception), Image.open(path, formats=FORMATS) as picture:
        if prod(picture.size) <= largest:
            found.append(np.asarray(ImageOps.exif_transpose(picture).convert("RGB")))
    return found
