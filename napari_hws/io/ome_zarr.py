"""Read OME-Zarr 0.4 and 0.5, through zarr."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_hws.core.errors import InputError
from napari_hws.io.lazy import lazy_array
from napari_hws.io.stored import Series, StoredImage
from napari_hws.io.vendors import guessed_axes

_LETTERS = {"time": "T", "channel": "C"}


def open_node(path: Path) -> Any:
    """The group or array at a path, for reading."""
    return zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")


def ome_notes(node: Any) -> dict[str, Any]:
    """A group's metadata, which 0.5 keeps under a key of its own."""
    return dict(node.attrs.get("ome", node.attrs))


def zarr_series(path: Path) -> list[Series]:
    """One image, each field of a plate or a well, or the series that bioformats2raw wrote."""
    notes = ome_notes(node := open_node(path))
    if isinstance(node, zarr.Array):
        return [Series(path.stem, partial(_open_array, path, node))]
    if "multiscales" in notes:
        return [Series(path.stem, partial(_open_image, path, node))]
    if "bioformats2raw.layout" in notes and "plate" not in notes:
        places = sorted(filter(str.isdecimal, node.group_keys()), key=int)
    elif "plate" in notes or "well" in notes:
        wells = [well["path"] for well in notes["plate"]["wells"]] if "plate" in notes else [""]
        places = [
            f"{well}/{field['path']}".lstrip("/")
            for well in wells
            for field in ome_notes(node[well] if well else node)["well"]["images"]
        ]
    else:
        raise InputError(f"{path} is a Zarr group, but no OME-Zarr image. Open one of its arrays.")
    return [Series(at, partial(lambda at: _open_image(path, node[at]), at)) for at in places]


def label_images(path: Path) -> list[Path]:
    """The label images that an OME-Zarr image lists."""
    notes = ome_notes(group := open_node(path))
    labels = group.get("labels") if "multiscales" in notes else None
    names = ome_notes(labels).get("labels", []) if labels is not None else []
    return [path / "labels" / name for name in names if name in labels]  # type: ignore[operator]


def axis_letters(multiscale: dict[str, Any]) -> str:
    """A letter for each axis. Those of space are Z, Y and X in their order, as 0.4 lays down."""
    axes = multiscale["axes"]
    if not all(isinstance(axis, dict) for axis in axes):
        raise ValueError("it is OME-Zarr of a version before 0.4")
    named = {"t": "time", "c": "channel", **dict.fromkeys("zyx", "space")}
    kinds = [axis.get("type") or named.get(axis["name"].lower(), "") for axis in axes]
    space = iter("ZYX"[-kinds.count("space") :])
    return "".join(next(space) if kind == "space" else _LETTERS.get(kind, "Q") for kind in kinds)


def _open_image(path: Path, group: Any) -> StoredImage:
    notes = ome_notes(group)
    multiscale = notes["multiscales"][0]
    letters, datasets = axis_letters(multiscale), multiscale["datasets"]
    scale, start = np.ones(len(letters)), np.zeros(len(letters))
    for owner in (datasets[0], multiscale):
        for step in owner.get("coordinateTransformations") or ():
            factors = step.get("scale", 1)
            scale, start = scale * factors, start * factors + step.get("translation", 0)
    axes = list(zip(letters, scale.tolist(), start.tolist(), multiscale["axes"], strict=True))
    return StoredImage.of_levels(
        [_lazy(path, group[dataset["path"]]) for dataset in datasets],
        letters,
        # A scale of 1 with no unit is what writers put where they know none.
        {a: (size, axis.get("unit")) for a, size, _, axis in axes if size != 1 or "unit" in axis},
        {letter: first / size for letter, size, first, _ in axes if letter in "ZYX"},
        [channel.get("label") for channel in notes.get("omero", {}).get("channels", ())],
        is_tiled=True,
        is_labels="image-label" in notes,
    )


def _open_array(path: Path, array: Any) -> StoredImage:
    if array.ndim < 2:
        raise InputError(f"{path} is no image: its shape is {array.shape}.")
    return StoredImage.of_levels([_lazy(path, array)], guessed_axes(array.shape), {}, is_tiled=True)


def _lazy(path: Path, array: Any) -> Any:
    codecs = (*array.filters, *array.compressors, array.serializer)
    if array.dtype.kind not in "biuf" or "pickle" in repr(codecs).lower():
        raise InputError(f"{path} holds Python objects or text, and not an array of numbers.")
    return lazy_array(path, array.__getitem__, array.shape, array.dtype, array.chunks)
