"""Read OME-Zarr 0.4 and 0.5, through zarr."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.io.calibration import directions_in
from napari_hws.io.readers.lazy import lazy_array
from napari_hws.io.stored import Series, StoredImage, colour_of, guessed_axes

#: The attribute in which our label images hold `Calibration.directions`.
DIRECTIONS = "napari-hws directions"
_LETTERS = {"time": "T", "channel": "C"}
#: Channels of 8 bits with these colours are a colour picture, unless they are named as stains.
_RGB = (255, 0, 0), (0, 255, 0), (0, 0, 255)
_COLOUR_NAME = re.compile(r"[rgb]|red|green|blue|(channel)?[\W\d]*", re.IGNORECASE)


def open_node(path: Path) -> Any:
    """The group or array at a path, for reading."""
    return zarr.open(zarr.storage.LocalStore(path.absolute(), read_only=True), mode="r")


def ome_metadata(node: Any) -> dict[str, Any]:
    """A group's metadata, which 0.5 keeps under a key of its own."""
    return dict(node.attrs.get("ome", node.attrs))


def zarr_series(path: Path) -> list[Series]:
    """A store's images: its only one, a plate's or a well's fields, or bioformats2raw's series."""
    if isinstance(node := open_node(path), zarr.Array):
        return [Series(path.stem, partial(_open_array, path, node))]

    def open_at(inner: str) -> StoredImage:
        if inner and inner not in node:
            raise InputError(
                f"Cannot read {path / inner}: {path.name} lists it, but it is missing."
            )
        return _open_image(path, node[inner] if inner else node)

    return [Series(at or path.stem, partial(open_at, at)) for at in _image_paths(path, node)]


def image_folders(path: Path) -> list[Path]:
    """The folder of each of `zarr_series`, in which its labels lie. A bare array has none."""
    node = open_node(path)
    return [] if isinstance(node, zarr.Array) else [path / at for at in _image_paths(path, node)]


def finest_array(path: Path, series: int | None) -> Path:
    """The folder that holds the pixels of one of `zarr_series`, at full resolution."""
    for folder in image_folders(path)[series or 0 :][:1]:
        return folder / str(
            ome_metadata(open_node(folder))["multiscales"][0]["datasets"][0]["path"]
        )
    return path


def label_images(path: Path, series: int | None = None) -> list[Path]:
    """The label images that an OME-Zarr image lists."""
    for folder in image_folders(path)[series or 0 :][:1]:
        if (labels := open_node(folder).get("labels")) is not None:
            names = ome_metadata(labels).get("labels", [])
            return [folder / "labels" / name for name in names if name in labels]
    return []


def finest_placement(multiscale: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the translation of the first level, along each axis."""
    scale, start = np.ones(len(multiscale["axes"])), np.zeros(len(multiscale["axes"]))
    for owner in (multiscale["datasets"][0], multiscale):
        for step in owner.get("coordinateTransformations") or ():
            factors = step.get("scale", 1)
            scale, start = scale * factors, start * factors + step.get("translation", 0)
    return scale, start


def axis_letters(multiscale: dict[str, Any]) -> str:
    """A letter for each axis. Those of space that have other names are Z, Y and X in order."""
    axes = multiscale["axes"]
    named = {"t": "time", "c": "channel", **dict.fromkeys("zyx", "space")}
    kinds = [axis.get("type") or named.get(axis["name"].lower(), "") for axis in axes]
    names = [
        axis["name"].upper() for axis, kind in zip(axes, kinds, strict=True) if kind == "space"
    ]
    usual = "ZYX"[-len(names) :]
    space = iter(names if sorted(names) == sorted(usual) else usual)
    return "".join(next(space) if kind == "space" else _LETTERS.get(kind, "Q") for kind in kinds)


def _image_paths(path: Path, group: Any) -> list[str]:
    metadata = ome_metadata(group)
    if "multiscales" in metadata:
        return [""]
    if "bioformats2raw.layout" in metadata and "plate" not in metadata:
        listed = ome_metadata(group["OME"]).get("series") if "OME" in group else None
        return listed or sorted(filter(str.isdecimal, group.group_keys()), key=int)
    if "plate" not in metadata and "well" not in metadata:
        raise InputError(f"{path} is a Zarr group, but no OME-Zarr image. Open one of its arrays.")
    wells = [well["path"] for well in metadata["plate"]["wells"]] if "plate" in metadata else [""]
    present = {
        well: node for well in wells if (node := group.get(well) if well else group) is not None
    }
    fields = [
        f"{well}/{field['path']}".lstrip("/")
        for well, node in present.items()
        for field in ome_metadata(node)["well"]["images"]
    ]
    return fields + [well for well in wells if well not in present]  # each of these gets an error


def _open_image(path: Path, group: Any) -> StoredImage:
    metadata = ome_metadata(group)
    multiscale = metadata["multiscales"][0]
    if not all(isinstance(axis, dict) for axis in multiscale.get("axes", [None])):
        finest = path / group.path / multiscale["datasets"][0]["path"]
        raise InputError(
            f"Cannot read {path}: it is OME-Zarr of a version before 0.4. Convert it, for instance "
            f"with ngff-zarr, or open its array {finest}, which has no pixel size."
        )
    letters, (scale, start) = axis_letters(multiscale), finest_placement(multiscale)
    channels = metadata.get("omero", {}).get("channels", ())
    names = [one.get("label") for one in channels]
    colours = tuple(colour_of(one.get("color")) for one in channels)
    levels = [_lazy(path, group[dataset["path"]]) for dataset in multiscale["datasets"]]
    are_plain = all(_COLOUR_NAME.fullmatch(str(name or "")) for name in names)
    if colours == _RGB and are_plain and levels[0].dtype == np.uint8:
        letters = letters.replace("C", "S")
    sizes = {
        letter: (size, axis.get("unit"))
        for letter, size, axis in zip(letters, scale.tolist(), multiscale["axes"], strict=True)
    }
    # A scale of 1 with no unit is what writers put where they know none.
    known = {letter: size for letter, size in sizes.items() if size != (1, None)}
    if sizes["X"][1] is None:  # but where X has no unit either, 1 is a size like the others
        known |= {letter: sizes[letter] for letter in "ZYX" if letter in sizes}
    starts = zip(letters, start.tolist(), strict=True)
    stored = StoredImage.of_levels(
        levels,
        letters,
        known,
        {a: first / abs(sizes[a][0] or 1) for a, first in starts if a in "ZYX"},
        names,
        channel_colours=colours,
        is_tiled=True,
        is_labels="image-label" in metadata,
    )
    signs = [-1 if sizes.get(a, (1,))[0] < 0 else 1 for a in stored.axes if a in "ZYX"]
    matrix = np.diag(signs) if -1 in signs else group.attrs.get(DIRECTIONS)
    calibration = replace(stored.calibration, directions=directions_in(matrix, len(signs)))
    return replace(stored, calibration=calibration)


def _open_array(path: Path, array: Any) -> StoredImage:
    if array.ndim < 2:
        raise InputError(f"{path} is no image: its shape is {array.shape}.")
    return StoredImage.of_levels([_lazy(path, array)], guessed_axes(array.shape), {}, is_tiled=True)


def _lazy(path: Path, array: Any) -> Any:
    codecs = (*array.filters, *array.compressors, array.serializer)
    if array.dtype.kind not in "biuf" or "pickle" in repr(codecs).lower():
        raise InputError(f"{path} holds Python objects or text, and not an array of numbers.")
    absolute = path.absolute()

    def read(box: Box) -> Any:
        pixels = array[box]
        if not absolute.exists():  # zarr takes a missing chunk for an empty one
            raise InputError(f"Cannot read {path}: it has been moved, renamed or deleted.")
        return pixels

    return lazy_array(path, read, array.shape, array.dtype, array.chunks)
