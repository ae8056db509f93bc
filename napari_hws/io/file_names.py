"""What a path says of an image before it is opened."""

import re
from pathlib import Path
from typing import Any

from napari_hws.core.errors import InputError

#: The microscope makers' formats that are read.
VENDORS = {".czi": "Zeiss CZI", ".nd2": "Nikon ND2", ".lif": "Leica LIF"}
VENDORS |= dict.fromkeys((".mrc", ".mrcs", ".rec"), "MRC")
#: These formats are not read. Their files are still listed, so that each gets an error.
UNREAD = dict.fromkeys((".h5", ".hdf5"), "HDF5") | {".ims": "Imaris", ".dv": "DeltaVision"}
UNREAD |= dict.fromkeys((".oib", ".oif", ".oir", ".vsi"), "Olympus")
UNREAD |= dict.fromkeys((".dm3", ".dm4"), "Gatan")
#: Nor are these, but they are left to other plugins and are not listed.
_MEDICAL = dict.fromkeys((".nii", ".nii.gz"), "NIfTI") | {".dcm": "DICOM", ".nrrd": "NRRD"}
#: The files of other programs that hold outlines, and no pixels.
OUTLINES = (".roi", ".zip", ".json", ".geojson")
#: The file by which processes take turns to change what a folder says of itself.
LOCK = ".napari-hws.lock"
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
#: How the names of image files end, for picking them out of a folder.
SUFFIXES = (
    *_PICTURES,
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"),
    *(".zarr", ".npy", *VENDORS, *UNREAD),
)


def refusal(path: Path, start: bytes) -> str | None:
    """Why a file that begins with these bytes is not read as an image, and the way out."""
    name = path.name.lower()
    if name.endswith(OUTLINES):
        return "it is no image. If it holds outlines, open their image and then use Import."
    kinds = (kind for ending, kind in (UNREAD | _MEDICAL).items() if name.endswith(ending))
    kind = next(kinds, "DICOM" if start[128:] == b"DICM" and ".tif" not in name else None)
    way_out = "Save it as TIFF or OME-Zarr, for instance with Fiji."
    return kind and f"napari-hws does not open {kind} files. {way_out}"


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in (".zgroup", ".zarray", "zarr.json"))


def is_inside_zarr(path: Path) -> bool:
    """Whether a path is where an OME-Zarr image keeps a label image."""
    return path.parent.name == "labels" and is_zarr(path.parent.parent)


def is_folder(path: Path) -> bool:
    """Whether a path is a plain folder. A Zarr folder counts as a file."""
    return path.is_dir() and not is_zarr(path)


def is_single_picture(path: Path) -> bool:
    """Whether the name alone shows that a file has no second series."""
    return path.suffix.lower() in _PICTURES


def images_in(folder: Path) -> list[Path]:
    """The image files in a folder, with numbers in their names in order: 9 before 10."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    images = [path for path in found if not path.name.startswith(".") and not is_folder(path)]
    if not images:
        raise InputError(f"There is no image in {folder}.")
    return sorted(images, key=lambda path: (_natural_key(path.name), path.name))


def stem_of(path: Path) -> str:
    """A file's name without its ending, such as ".png" or ".ome.tif"."""
    return path.absolute().name if is_folder(path) else path.stem.removesuffix(".ome")


def _natural_key(name: str) -> list[Any]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
