"""Write label images and saliency maps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.errors import InputError
from napari_hws.io import units
from napari_hws.io.atomic import atomic_write
from napari_hws.io.calibration import Calibration
from napari_hws.io.stored import Pixels

MAX_PNG_LABEL = 65535


def write_labels(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    origin: Sequence[float] | None = None,
    axes: str | None = None,
) -> None:
    """Write a label image, atomically, in the narrowest unsigned type that holds every label.

    Parameters
    ----------
    path
        A .tif file, which keeps the calibration as Fiji does, or a .png file for 2D.
    labels
        Whole numbers from 0.
    spacing, unit, origin
        The size of a pixel along each axis, its unit such as "µm", and the position of the first
        pixel in that unit.
    axes
        A letter for each axis. By default the last of TZYX, which is the file's order.

    Examples
    --------
    >>> hws.write_labels("cells.tif", [[0, 2], [3, 3]], spacing=(0.5, 0.5), unit="µm")
    """
    ids = np.asarray(labels)
    letters = axes or "ZYX".rjust(ids.ndim, "T")[-ids.ndim :]
    steps = tuple(map(float, np.ravel(1 if spacing is None else spacing)))
    starts = (0.0,) * ids.ndim if origin is None else tuple(map(float, origin))
    place = Calibration(steps * ids.ndim if len(steps) == 1 else steps, starts, units.symbol(unit))
    write_placed_labels(path, ids, letters, place)


def write_placed_labels(
    path: str | os.PathLike[str], labels: Pixels, axes: str, place: Calibration
) -> None:
    """As `write_labels`, with a whole calibration."""
    if labels.dtype.kind not in "biu" or not labels.size or labels.min() < 0:
        raise InputError(f"Cannot write {path}: labels must be whole numbers from 0.")
    highest = int(labels.max())
    if _is_png(path) and highest > MAX_PNG_LABEL:
        raise InputError(
            f"Cannot write {path}: PNG holds labels up to {MAX_PNG_LABEL:,}, and these reach "
            f"{highest:,}. Use .tif."
        )
    _write(path, labels.astype(np.min_scalar_type(highest), copy=False), axes, place)


def write_map(path: str | os.PathLike[str], values: Pixels, axes: str, place: Calibration) -> None:
    """As `write_placed_labels`, for a map such as saliency.

    TIFF holds the values as float32. PNG holds 16 bits, with the highest value as white, and
    rounds up so that no contour vanishes.
    """
    if _is_png(path):
        shares = np.maximum(values, 0, dtype=np.float64) / (float(values.max()) or 1)
        values = np.ceil(shares * MAX_PNG_LABEL).astype(np.uint16)
    else:
        values = values.astype(np.float32, copy=False)
    _write(path, values, axes, place)


def write_png(path: str | os.PathLike[str], pixels: Pixels) -> None:
    """Write a grey or RGB picture as PNG, atomically."""
    from PIL import Image

    with atomic_write(path) as file:
        Image.fromarray(pixels).save(file, "PNG")


def check_writable(path: str | os.PathLike[str], ndim: int) -> None:
    """Refuse a name that tells no format, or a format that cannot hold so many axes."""
    if Path(path).suffix.lower() not in (".tif", ".tiff", ".png"):
        raise InputError(f"Cannot write {path}: the name must end in .tif or .png.")
    if ndim < 2 or (_is_png(path) and ndim > 2):
        raise InputError(f"Cannot write {path}: PNG holds 2 axes and .tif 2 or more, not {ndim}.")


def _is_png(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".png"


def _write(path: str | os.PathLike[str], pixels: Pixels, axes: str, place: Calibration) -> None:
    from napari_hws.io.tiff import write_tiff

    ndim = pixels.ndim
    check_writable(path, ndim)
    if _is_png(path):
        write_png(path, pixels)
        return
    steps, starts = place.spacing, place.origin
    fits = len(axes) == len(steps) == len(starts) == ndim and set("YX") <= set(axes)
    if not (fits and np.isfinite(steps + starts).all() and min(steps) > 0):
        raise InputError(
            f"Cannot write {path}: each of its {ndim} axes needs a letter of TZYX, a positive "
            "spacing and an origin."
        )
    with atomic_write(path) as file:
        write_tiff(file, pixels, axes, place)
