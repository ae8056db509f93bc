"""Write TIFF as Fiji does."""

import json
import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_hws.core.boxes import shape_of, whole
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import spans
from napari_hws.io.atomic import atomic_write
from napari_hws.io.calibration import Calibration
from napari_hws.io.readers.tiff_metadata import DIRECTIONS, LABELS
from napari_hws.io.stored import Pixels
from napari_hws.io.writers.arranged import Arranged

_LARGEST_PLANE, _TILE = 2**28, 512


def write_tiff(path: Path, pixels: Pixels, calibration: Calibration, is_labels: bool) -> None:
    """Write one channel as Fiji does: spacing, unit, and the origin counted in pixels."""
    axes, calibration = calibration.axes, calibration.in_handy_unit()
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
    suits_fiji = len(set(axes)) == len(axes)  # Fiji has one axis of time
    letters = "".join(sorted(axes, key="TZYX".index)) if suits_fiji else axes
    arranged = Arranged(pixels, axes, letters)
    is_read = isinstance(pixels, np.ndarray)
    options: Any = {"data": arranged[whole(arranged.shape)]} if is_read else _in_pieces(arranged)
    if suits_fiji:  # tifffile's own ImageJ mode refuses 32-bit integers, which Fiji reads
        options["description"] = tifffile.imagej_description(arranged.shape, letters, **metadata)
    with atomic_write(path) as file:
        tifffile.imwrite(
            file,
            **options,
            photometric="minisblack",
            compression="zlib",
            resolution=(1 / steps["X"], 1 / steps["Y"]),
            resolutionunit="none",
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
            box = (*(slice(n, n + 1) for n in at), y, x)
            shape = (rows if is_tiled else y.stop - y.start, columns)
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
