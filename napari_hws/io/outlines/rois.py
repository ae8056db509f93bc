"""Objects as ImageJ ROIs, through roifile."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.io.atomic import atomic_write
from napari_hws.io.outlines.shapes import Canvas, Identity, Region, Shape

#: ImageJ holds an ROI's coordinates in 16 bits.
LARGEST_COORDINATE = 60_000
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite ROI's path. 2 and 3 are curves
#: A curve is drawn through so many points.
_N_POINTS = 128
#: The property of an ROI that holds what ImageJ has no field for, as JSON.
_NOTES = "napari-hws: "


class _Name(str):
    """roifile takes `len` for the length in UTF-16, and so would cut a name with an emoji short."""

    def __len__(self) -> int:
        return len(self.encode("utf-16-be")) // 2


def write_rois(path: Path, regions: Iterable[Region], canvas: Canvas) -> None:
    """A ZIP file with an ROI for each object, and in a volume for each of its slices."""
    taken = set[str]()
    with atomic_write(path) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for region in regions:
            for z, mask in region.slices():
                checkpoint()
                roi = _roi(region, mask)
                _place(roi, z, region.frame, canvas)
                # The ROI Manager shows the name of the entry.
                name = re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", roi.name[:100])
                name += "".join(
                    f" {a}{n + 1}" for a, n in (("t", region.frame), ("z", z)) if n is not None
                )
                while name.casefold() in taken:
                    name += f"-{len(taken) + 1}"
                taken.add(name.casefold())
                archive.writestr(f"{name}.roi", roi.tobytes())


def roi_shapes(path: Path, canvas: Canvas) -> list[Shape]:
    """The shapes of one ROI, or of a ZIP file of them."""
    from roifile import ImagejRoi

    if path.suffix.lower() == ".roi":
        rois = [ImagejRoi.frombytes(path.read_bytes())]
    else:
        with ZipFile(path) as archive:  # macOS adds a hidden file beside each
            names = (one for one in archive.namelist() if not Path(one).name.startswith("._"))
            rois = [ImagejRoi.frombytes(archive.read(one)) for one in names if one.endswith(".roi")]
    places = [_place_of(roi, canvas) for roi in rois]
    # People draw ROIs anywhere in a long movie, and use them on its projection. So does ImageJ.
    is_beyond = ((z or 0) >= canvas.n_slices or (t or 0) >= canvas.n_frames for z, t in places)
    is_plane = canvas.n_slices == canvas.n_frames == 1
    if (is_plane or all(is_beyond)) and not any(_NOTES in roi.props for roi in rois):
        places = [(None, None)] * len(rois)
    return [_shape(roi, canvas, *place) for roi, place in zip(rois, places, strict=True)]


def _roi(region: Region, mask: np.ndarray) -> Any:
    from roifile import ROI_TYPE, ImagejRoi

    rings, own = region.rings(mask), region.identity
    if (corners := np.concatenate(rings)).max() > LARGEST_COORDINATE:
        raise InputError(f"ImageJ's ROIs reach only {LARGEST_COORDINATE:,} pixels. Export labels.")
    title = f"{own.set_name}: {own.name}" if own.set_name else own.name
    notes = json.dumps(own.notes | {"class": own.class_name})
    roi = ImagejRoi(name=_Name(title.encode(errors="replace").decode()), group=region.class_number)
    roi.props = f"{_NOTES}{notes}\n"
    roi.left, roi.top = corners.min(0).tolist()
    roi.right, roi.bottom = corners.max(0).tolist()
    if len(rings) == 1 and len(corners) < 2**15:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(corners)
        roi.integer_coordinates = (corners - (roi.left, roi.top)).astype(np.int32)
    else:
        roi.roitype = ROI_TYPE.RECT
        roi.multi_coordinates = np.concatenate(list(map(_path, rings)))
        roi.shape_roi_size = len(roi.multi_coordinates)
    if own.colour:
        roi.stroke_color = b"\xff" + bytes.fromhex(own.colour[1:])
    return roi


def _path(ring: np.ndarray) -> np.ndarray:
    steps = np.column_stack([[_MOVE, *[_LINE] * (len(ring) - 1)], ring])
    return np.append(steps, _CLOSE).astype(np.float32)


def _place(roi: Any, z: int | None, frame: int | None, canvas: Canvas) -> None:
    """ImageJ has a position for each axis in a hyperstack, and a single one in any other stack."""
    z, frame = (0 if at is None else at + 1 for at in (z, frame))
    if sum(count > 1 for count in (canvas.n_frames, canvas.n_slices, canvas.n_channels)) > 1:
        roi.z_position, roi.t_position = z, frame
    else:
        roi.position = max(z, frame)


def _place_of(roi: Any, canvas: Canvas) -> tuple[int | None, int | None]:
    """An ROI's slice and frame, from 0, as far as it states them."""
    z, frame = (at - 1 if at else None for at in (roi.z_position, roi.t_position))
    if z is None and frame is None and roi.position:
        frame, z = divmod((roi.position - 1) // canvas.n_channels, canvas.n_slices)
    elif canvas.n_slices == 1 and frame is None:  # ImageJ takes the frames of a stack for slices
        z, frame = None, z
    elif canvas.n_frames == 1 and z is None:
        z, frame = frame, None
    return z, frame


def _shape(roi: Any, canvas: Canvas, z: int | None, frame: int | None) -> Shape:
    checkpoint()
    own = re.search(f"^{_NOTES}(.*)", roi.props, re.MULTILINE)
    notes = json.loads(own[1]) if own else {}
    class_name = notes.get("class") or (f"group {roi.group}" if roi.group else "")
    colour = f"#{roi.stroke_color[1:].hex()}" if roi.stroke_color else None
    # A name that was changed in ImageJ counts.
    name = roi.name.removeprefix(f"{notes['set']}: ") if "set" in notes else roi.name
    identity = Identity.stated(notes, name, class_name, colour)
    return Shape(canvas.filled([_rings(roi)]), identity, z, frame)


def _rings(roi: Any) -> list[Any]:
    """The outlines of an ROI, as x and y. Lines, points and text have none."""
    from roifile import ROI_OPTIONS
    from scipy.interpolate import CubicSpline  # it takes long to import

    kind, corners = roi.roitype.name, np.array([[roi.left, roi.top], [roi.right, roi.bottom]])
    if roi.multi_coordinates is not None:
        return _rings_of_path(roi.multi_coordinates)
    if kind in ("OVAL", "RECT") and roi.subtype.name not in ("TEXT", "IMAGE"):
        sides = np.ptp(corners, axis=0)
        radii = (sides if kind == "OVAL" else sides.clip(max=roi.rounded_rect_arc_size)) / 2
        angles = (np.arange(4 * _N_POINTS) + 0.5) * np.pi / 2 / _N_POINTS
        ways = np.column_stack([np.cos(angles), np.sin(angles)])
        return [corners.mean(axis=0) + np.sign(ways) * (sides / 2 - radii) + ways * radii]
    if kind not in ("POLYGON", "FREEHAND", "TRACED"):
        return []
    ring = roi.coordinates()
    if roi.options & ROI_OPTIONS.SPLINE_FIT:  # the file holds only the points that it runs through
        ring = np.vstack([ring, ring[:1]])
        along = np.cumsum([0, *np.hypot(*np.diff(ring, axis=0).T).clip(1e-3) ** 0.5])
        curve = CubicSpline(along, ring, bc_type="periodic")
        ring = curve(np.linspace(0, along[-1], _N_POINTS * len(ring) // 8))
    return [ring]


def _rings_of_path(path: np.ndarray) -> list[Any]:
    """Each step of a path is a code and as many points, or one to move to."""
    from scipy.interpolate import BPoly  # it takes long to import

    numbers, rings, at = path.tolist(), list[list[Any]](), 0
    while at < len(numbers):
        step = int(numbers[at])
        count = (1, 1, 2, 3, 0)[step]
        points = [numbers[at + 2 * n + 1 : at + 2 * n + 3] for n in range(count)]
        if count > 1:
            curve = BPoly(np.array([rings[-1][-1], *points])[:, None], [0, 1])
            points = curve(np.linspace(0, 1, _N_POINTS)).tolist()
        rings += [[]] * (step == _MOVE)
        rings[-1] += points
        at += 1 + 2 * count
    return rings
