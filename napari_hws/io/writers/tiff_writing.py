"""Write TIFF as Fiji does."""

import json
import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import product
from math import prod
from typing import Any, BinaryIO

import numpy as np
import tifffile

from napari_hws.core.boxes import shape_of, whole
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import spans
from napari_hws.io.calibration import Calibration
from napari_hws.io.readers.tiff_metadata import DIRECTIONS, LABELS
from napari_hws.io.stored import Pixels
from napari_hws.io.writers.arranged import Arranged, in_fiji_order

_LARGEST_PLANE, _TILE = 2**28, 512


def write_tiff(
    file: BinaryIO, pixels: Pixels, axes: str, calibration: Calibration, is_labels: bool
) -> None:
    """Write one channel as Fiji does: spacing, unit, and the origin counted in pixels."""
    calibration = calibration.in_handy_unit(axes)
    steps = dict(zip(axes, calibration.spacing, strict=True))
    metadata: dict[str, Any] = {"spacing": steps["Z"]} if "Z" in steps else {}
    if calibration.unit or set(calibration.spacing) != {1}:
        metadata["unit"] = _for_imagej(calibration.unit or "unit")
    for axis, start in zip(axes, calibration.origin, strict=True):
        if start and axis in "ZYX":
            metadata[f"{axis.lower()}origin"] = -start / steps[axis]
    if calibration.interval and "T" in axes:
        metadata["finterval"] = calibration.interval
        metadata["tunit"] = _for_imagej(calibration.time_unit or "frame")
    if calibration.directions is not None:
        metadata[DIRECTIONS] = json.dumps(calibration.directions)
    if is_labels:
        metadata[LABELS] = True
    for_fiji = in_fiji_order(axes)
    suits_fiji, letters = for_fiji is not None, for_fiji or axes
    arranged, axes = Arranged(pixels, axes, letters), letters
    is_read = isinstance(pixels, np.ndarray)
    # tifffile's own ImageJ mode refuses 32-bit integers, which Fiji reads.
    tifffile.imwrite(
        file,
        **({"data": arranged[whole(arranged.shape)]} if is_read else _in_pieces(arranged)),
        photometric="minisblack",
        compression="zlib",
        resolution=(1 / steps["X"], 1 / steps["Y"]),
        resolutionunit="none",
        description=tifffile.imagej_description(arranged.shape, axes, **metadata)
        if suits_fiji
        else None,
        metadata=None if suits_fiji else {"axes": axes, **metadata},
    )


def _in_pieces(pixels: Arranged) -> dict[str, Any]:
    """Options for tifffile that write a strip at a time, or tiles if Fiji could not open it."""
    *others, height, width = pixels.shape
    is_tiled = height * width > _LARGEST_PLANE
    rows, columns = (_TILE, _TILE) if is_tiled else (min(height, 1 + _TILE**2 // width), width)
    blank = cache(lambda size: zlib.compress(bytes(size * pixels.dtype.itemsize)))

    def pieces() -> Iterator[bytes]:
        for at, y, x in product(np.ndindex(*others), spans(height, rows), spans(width, columns)):
            checkpoint()
            box, shape = (
                (*(slice(n, n + 1) for n in at), y, x),
                (rows if is_tiled else y.stop - y.start, columns),
            )
            if pixels.touches(box):
                piece = np.zeros(shape, pixels.dtype)
                piece[whole(shape_of((y, x)))] = pixels[box]
                yield zlib.compress(piece.data)
            else:
                yield blank(prod(shape))

    layout: Any = {"tile": (rows, columns), "bigtiff": True} if is_tiled else {"rowsperstrip": rows}
    return {"data": pieces(), "shape": pixels.shape, "dtype": pixels.dtype, **layout}


def _for_imagej(unit: str) -> str:
    name = {"µm": "micron", "in": "inch", "s": "sec"}.get(unit, unit)
    return re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04X}", name)
