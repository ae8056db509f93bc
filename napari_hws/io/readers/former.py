"""The pixels of a file as earlier releases read them, so that their saved work still opens."""

from collections.abc import Iterator
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.io.readers.images import list_series
from napari_hws.io.stored import Pixels


def former_readings(
    path: Path, shape: tuple[int, ...], *, lazy: bool
) -> Iterator[tuple[list[Any], str]]:
    """Each image of this shape that the file may have given: its levels and its axes of space."""
    with suppress(InputError):
        for stored in (series.open() for series in list_series(path)):  # their order may differ
            for one in filter(None, (stored.former, stored)):
                if one.levels and one.shape in (shape, (*shape, 3)):
                    levels, space = one.levels(), "".join(a for a in one.axes if a in "ZYX")
                    yield levels if lazy else [np.asarray(levels[0])], space
    yield from () if lazy else (([pixels], "") for pixels in _plain_readings(path, shape))


def _plain_readings(path: Path, shape: tuple[int, ...]) -> Iterator[Pixels]:
    """Version 0.1.0 took some files as their library gives them, such as four stains as RGB."""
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
