"""Write label images and saliency maps."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.errors import InputError
from napari_hws.io import units
from napari_hws.io.atomic import atomic_write
from napari_hws.io.calibration import Calibration
from napari_hws.io.file_names import is_inside_zarr, is_zarr
from napari_hws.io.readers.images import FileName, open_image
from napari_hws.io.stored import Pixels

MAX_PNG_LABEL = 65535
#: Pillow opens no PNG file with more pixels than this.
LARGEST_PNG = 178_956_970
#: Lazy labels with more pixels than this are written in parts.
LARGEST_AT_ONCE = 2**24


def write_labels(
    path: FileName,
    labels: ArrayLike,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    origin: Sequence[float] | None = None,
    axes: str | None = None,
    *,
    version: str | None = None,
) -> None:
    """Write a label image, atomically, in the narrowest unsigned type that holds every label.

    Parameters
    ----------
    path
        A .tif file, which keeps the calibration as Fiji does, a .png file for 2D, or an OME-Zarr
        folder. If that is an image, the labels are added to it as ``labels/objects``. Give
        ``image.zarr/labels/NAME`` for another name.
    labels
        Whole numbers from 0.
    spacing, unit, origin
        The size of a pixel along each axis, its unit such as "µm", and the position of the first
        pixel in that unit.
    axes
        A letter for each axis. By default the last of TZYX, which is the file's order.
    version
        The version of a new OME-Zarr folder: "0.4", the default, or "0.5".

    Examples
    --------
    >>> hws.write_labels("cells.tif", [[0, 2], [3, 3]], spacing=(0.5, 0.5), unit="µm")
    """
    ids = np.asarray(labels)
    letters = axes or "ZYX".rjust(ids.ndim, "T")[-ids.ndim :]
    steps = tuple(map(float, np.ravel(1 if spacing is None else spacing)))
    starts = (0.0,) * ids.ndim if origin is None else tuple(map(float, origin))
    steps = steps * ids.ndim if len(steps) == 1 else steps
    write_placed_labels(path, ids, Calibration(letters, steps, starts, units.symbol(unit)), version)


def write_placed_labels(
    path: FileName, labels: Any, calibration: Calibration, version: str | None = None
) -> None:
    """As `write_labels`, with a whole calibration. Large lazy labels are written in parts.

    Lazy labels may have a method `touches(box)`, which is false where they hold only 0.
    """
    if _is_png(path) and labels.size > LARGEST_PNG:
        raise InputError(f"Cannot write {path}: it has too many pixels for PNG. Use .tif or .zarr.")
    if isinstance(labels, np.ndarray) or labels.size <= LARGEST_AT_ONCE or _is_png(path):
        labels = _narrowed(path, np.asarray(labels))
    path = label_target(Path(path))
    _write(path, labels, calibration, is_labels=True, version=version)


def _narrowed(path: FileName, labels: Pixels) -> Pixels:
    """The labels in the narrowest unsigned type, once they are known to suit the file."""
    if labels.dtype.kind not in "biu" or not labels.size or labels.min() < 0:
        raise InputError(f"Cannot write {path}: labels must be whole numbers from 0.")
    highest = int(labels.max())
    if _is_png(path) and highest > MAX_PNG_LABEL:
        raise InputError(
            f"Cannot write {path}: PNG holds labels up to {MAX_PNG_LABEL:,}, and these reach "
            f"{highest:,}. Use .tif."
        )
    return labels.astype(np.min_scalar_type(highest), copy=False)


def label_target(path: Path, series: int | None = None) -> Path:
    """Where labels are written for a path: inside it if it is an OME-Zarr image, else at it."""
    if not is_zarr(path) or is_inside_zarr(path) or open_image(path, series=0).is_labels:
        return path
    from napari_hws.io.readers.ome_zarr import image_folders  # it takes long to import

    if not (folders := image_folders(path)):
        raise InputError(f"Cannot write {path}: a bare Zarr array takes no labels. Use a new name.")
    if len(folders) > 1 and series not in range(len(folders)):
        raise InputError(
            f"Cannot write {path}: it holds {len(folders)} images. Name one, such as {folders[0]}."
        )
    return folders[(series or 0) if len(folders) > 1 else 0] / "labels" / "objects"


def zarr_version(image: Path | None) -> str | None:
    """The version of OME-Zarr for an image's labels: the image's own, if it has one."""
    return "0.5" if image is not None and (image / "zarr.json").is_file() else None


def write_map(path: Path, values: Pixels, calibration: Calibration) -> None:
    """As `write_placed_labels`, for a map such as saliency.

    TIFF holds the values as float32. PNG holds 16 bits, with the highest value as white, and
    rounds up so that no contour vanishes.
    """
    if _is_png(path):
        shares = np.maximum(values, 0, dtype=np.float64) / (float(values.max()) or 1)
        values = np.ceil(shares * MAX_PNG_LABEL).astype(np.uint16)
    else:
        values = values.astype(np.float32, copy=False)
    _write(path, values, calibration, is_labels=False)


def write_png(path: FileName, pixels: Pixels) -> None:
    """Write a grey or RGB picture as PNG, atomically."""
    from PIL import Image

    with atomic_write(path) as file:
        Image.fromarray(pixels).save(file, "PNG")


def check_writable(path: FileName, ndim: int, is_labels: bool) -> None:
    """Refuse a name that tells no format, or a format that cannot hold so many axes."""
    is_known = Path(path).suffix.lower() in (".tif", ".tiff", ".png")
    if not is_known and not (is_labels and is_zarr_name(Path(path))):
        endings = ".tif, .zarr or .png" if is_labels else ".tif or .png"
        raise InputError(f"Cannot write {path}: the name must end in {endings}.")
    if ndim < 2 or (_is_png(path) and ndim > 2):
        raise InputError(f"Cannot write {path}: PNG holds 2 axes and .tif 2 or more, not {ndim}.")


def _is_png(path: FileName) -> bool:
    return Path(path).suffix.lower() == ".png" and not is_inside_zarr(Path(path))


def is_zarr_name(path: Path) -> bool:
    """Whether labels of this name are written as OME-Zarr."""
    return is_inside_zarr(path) or path.suffix.lower() == ".zarr"


def _write(
    path: Path, pixels: Any, calibration: Calibration, is_labels: bool, version: str | None = None
) -> None:
    """Write the format that the name tells. Its library takes long to import, so it waits."""
    check_writable(path, pixels.ndim, is_labels)
    if _is_png(path):
        write_png(path, pixels)
        return
    axes, steps, starts = calibration.axes, calibration.spacing, calibration.origin
    fits = len(axes) == len(steps) == len(starts) == pixels.ndim
    has_letters = set("YX") <= set(axes) <= set("TZYX")
    if not (fits and has_letters and np.isfinite(steps + starts).all() and min(steps) > 0):
        raise InputError(
            f"Cannot write {path}: each of its {pixels.ndim} axes needs a letter of TZYX, a "
            "positive spacing and an origin."
        )
    if is_zarr_name(path):
        from napari_hws.io.writers.zarr_labels import write_zarr_labels

        write_zarr_labels(path, pixels, calibration, version)
    else:
        from napari_hws.io.writers.tiff_writing import write_tiff

        write_tiff(path, pixels, calibration, is_labels)
