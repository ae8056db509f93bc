"""Objects as ImageJ ROIs, through roifile. Their outlines run along the edges of the pixels."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.io.atomic import atomic_write

#: ImageJ holds an ROI's coordinates in 16 bits.
LARGEST_COORDINATE = 60_000
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite ROI's path


class Roi(NamedTuple):
    """An object at one time point, at any resolution."""

    edges: list[np.ndarray]  # for each axis, where the mask's pixels start and end in the image
    mask: Bools
    frame: int | None
    number: int
    name: str
    class_number: int  # 0 is none
    colour: str | None


class _Name(str):
    """roifile takes `len` for the length in UTF-16, and so would cut a name with an emoji short."""

    def __len__(self) -> int:
        return len(self.encode("utf-16-be")) // 2


def write_rois(path: Path, regions: Iterable[Roi]) -> None:
    """A ZIP file with an ROI for each object, and in a volume for each of its slices."""
    with atomic_write(path) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for index, roi in enumerate((roi for one in regions for roi in _rois(one)), 1):
            checkpoint()
            archive.writestr(f"{index:05}.roi", roi.tobytes())


def outlines(mask: Bools) -> list[np.ndarray]:
    """The corners, as x and y, of each closed outline of a plane. Holes have their own."""
    from skimage.measure import find_contours

    rings = []
    for contour in find_contours(np.pad(mask, 1), 0.5):
        # Its points are the middles of the pixels' edges, and it cuts each corner.
        here, then = contour[:-1], contour[1:]
        corners = np.where(here % 1 != 0, here, then)[(here != then).all(axis=1)]
        rings.append((corners - 0.5).astype(np.int32)[:, ::-1])
    return rings


def _rois(region: Roi) -> Iterator[Any]:
    from roifile import ROI_TYPE, ImagejRoi

    *slices, rows, columns = region.edges
    if max(rows[-1], columns[-1]) > LARGEST_COORDINATE:
        raise InputError(f"ImageJ's ROIs reach only {LARGEST_COORDINATE:,} pixels. Export labels.")
    planes = region.mask.reshape(-1, *region.mask.shape[-2:])
    for z, index in enumerate(np.arange(len(planes)).repeat(np.diff(slices[0]) if slices else 1)):
        rings = [
            np.column_stack([columns[r[:, 0]], rows[r[:, 1]]]) for r in outlines(planes[index])
        ]
        if not rings:
            continue
        corners = np.concatenate(rings)
        roi = ImagejRoi(
            name=_Name(region.name.encode(errors="replace").decode()), group=region.class_number
        )
        roi.left, roi.top = corners.min(0).tolist()
        roi.right, roi.bottom = corners.max(0).tolist()
        if len(rings) == 1 and len(corners) < 2**15:
            roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(corners)
            roi.integer_coordinates = (corners - (roi.left, roi.top)).astype(np.int32)
        else:
            roi.roitype = ROI_TYPE.RECT
            roi.multi_coordinates = np.concatenate(list(map(_path, rings)))
            roi.shape_roi_size = len(roi.multi_coordinates)
        if region.colour:
            roi.stroke_color = b"\xff" + bytes.fromhex(region.colour[1:])
        roi.z_position = int(slices[0][0]) + z + 1 if slices else 0
        roi.t_position = 0 if region.frame is None else region.frame + 1
        roi.position = 0 if roi.z_position and roi.t_position else roi.z_position + roi.t_position
        yield roi


def _path(ring: np.ndarray) -> np.ndarray:
    steps = np.column_stack([[_MOVE, *[_LINE] * (len(ring) - 1)], ring])
    return np.append(steps, _CLOSE).astype(np.float32)
