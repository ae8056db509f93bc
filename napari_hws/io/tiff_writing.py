"""Write TIFF as Fiji does."""

import json
import re
from typing import Any, BinaryIO

import tifffile

from napari_hws.io.calibration import Calibration
from napari_hws.io.stored import Pixels
from napari_hws.io.tiff_notes import DIRECTIONS, LABELS


def write_tiff(
    file: BinaryIO, pixels: Pixels, axes: str, calibration: Calibration, is_labels: bool
) -> None:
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
    if is_labels:
        notes[LABELS] = True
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
