"""Write labels as OME-Zarr: into an image, where other viewers look for them, or by themselves."""

import json
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import locket
import numpy as np
import zarr

from napari_hws.core.boxes import covering, picked, tiled, whole
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.io import units
from napari_hws.io.atomic import atomic_folder, atomic_write
from napari_hws.io.calibration import Calibration
from napari_hws.io.faults import reading, writing
from napari_hws.io.file_names import LOCK, is_inside_zarr, is_zarr
from napari_hws.io.readers.ome_zarr import (
    DIRECTIONS,
    axis_letters,
    finest_placement,
    ome_metadata,
    open_node,
)
from napari_hws.io.stored import Pixels
from napari_hws.io.writers.arranged import Arranged

#: The Zarr format that goes with each version of OME-Zarr.
FORMATS = {"0.4": 2, "0.5": 3}
#: Levels are halved until no side is longer than this. It is the side of a chunk too.
_COARSEST = 512
#: So many chunks along each axis are held at once.
_CHUNKS_AT_ONCE = 3
_METADATA_FILES = (".zgroup", ".zarray", ".zattrs", "zarr.json")
_TYPES = {"T": "time", "C": "channel", **dict.fromkeys("ZYX", "space")}

#: Labels with all the axes to write, their metadata, and the shape of each level.
_Layout = tuple[Arranged, dict[str, Any], list[tuple[int, ...]]]


def write_zarr_labels(
    path: Path, labels: Pixels, calibration: Calibration, version: str | None
) -> None:
    """Write a label image whole or not at all. Only another label image is ever replaced."""
    if version not in (None, *FORMATS):
        raise InputError(f'The version of OME-Zarr is "0.4" or "0.5", not {version!r}.')
    if len(set(calibration.axes)) < labels.ndim:
        raise InputError(f"Cannot write {path}: OME-Zarr holds one axis of time. Use .tif.")
    with reading(path):
        if path.exists() and not (is_zarr(path) and "image-label" in ome_metadata(open_node(path))):
            raise InputError(f"Cannot write {path}: it exists, and is not a label image.")
        image = open_node(path.parent.parent) if is_inside_zarr(path) else None
        if image is None:
            finest, multiscale, shapes = _laid_out_alone(labels, calibration)
        else:
            finest, multiscale, shapes = _laid_out_on(image, labels, calibration, path)
    zarr_format: Any = FORMATS[version or "0.4"] if image is None else image.metadata.zarr_format
    source = {} if image is None else {"source": {"image": "../../"}}
    with writing(path):
        if image is not None:
            zarr.open_group(path.parent, mode="a", zarr_format=zarr_format)
        with atomic_folder(path) as folder:
            metadata = {"multiscales": [{"name": path.stem, **multiscale}], "image-label": source}
            _write_group(folder, zarr_format, metadata, finest, shapes)
            if image is None and calibration.directions is not None:
                zarr.open_group(folder, mode="r+").attrs[DIRECTIONS] = calibration.directions
        if image is not None:
            _list_in(path.parent, path.name, zarr_format)


def _scales(calibration: Calibration) -> dict[str, tuple[float, float, str | None]]:
    """The step, the start and the unit along each axis."""
    axes = zip(calibration.axes, calibration.spacing, calibration.origin, strict=True)
    scales = {letter: (step, start, calibration.unit) for letter, step, start in axes}
    return scales | {"T": (calibration.interval or 1.0, 0.0, calibration.time_unit)}


def _laid_out_alone(pixels: Pixels, calibration: Calibration) -> _Layout:
    """The layout of labels in a store of their own, with levels halved down to one chunk."""
    letters = "".join(sorted(calibration.axes, key="TZYX".index))
    labels, factors = Arranged(pixels, calibration.axes, letters), [np.ones(len(letters))]
    while max(labels.shape[-2:] / factors[-1][-2:]) > _COARSEST:
        factors.append(factors[-1] * [1 + (letter in "YX") for letter in letters])
    return _pyramid(labels, letters, _scales(calibration), factors)


def _laid_out_on(image: Any, pixels: Pixels, calibration: Calibration, path: Path) -> _Layout:
    """The layout of labels inside an image, with its axes, its levels and its own scale.

    The image's scale is used even if the user typed another pixel size.
    """
    theirs = ome_metadata(image)["multiscales"][0]
    axes, letters = calibration.axes, axis_letters(theirs)
    full = np.array([image[dataset["path"]].shape for dataset in theirs["datasets"]])
    full[:, [letter not in "TZYX" for letter in letters]] = 1
    long = {letter for letter, length in zip(letters, full[0], strict=True) if length > 1}
    if len(own := set(axes) & set("TZ")) == len(its := long & set("TZ")) == 1:
        # The image's slices may have been taken as time points, or the reverse.
        axes = axes.replace(own.pop(), its.pop())
    lengths = dict(zip(axes, pixels.shape, strict=True))
    shape = np.array([lengths.get(letter, 1) for letter in letters])
    is_whole, has_unit = (shape == full[0]).all(), any("unit" in one for one in theirs["axes"])
    is_placed = is_whole or calibration.on_image or calibration.unit or not has_unit
    if shape.prod() != pixels.size or (shape > full[0]).any() or not is_placed:
        raise InputError(
            f"Cannot write {path}: the labels have shape {pixels.shape}, and do not fit an "
            f"image of shape {tuple(full[0].tolist())}."
        )
    labels = Arranged(pixels, axes, letters)
    if is_whole:
        datasets = [{**one, "path": str(n)} for n, one in enumerate(theirs["datasets"])]
        kept = {k: theirs[k] for k in ("axes", "coordinateTransformations") if theirs.get(k)}
        return labels, kept | {"datasets": datasets}, list(map(tuple, full.tolist()))
    scales = _scales(replace(calibration, axes=axes))
    if part := calibration.on_image:
        for at, (scale, start) in enumerate(zip(*finest_placement(theirs), strict=True)):
            axis = axes.find(letters[at])
            step, first = (part.spacing[axis], part.origin[axis]) if axis >= 0 else (1, 0)
            unit = theirs["axes"][at].get("unit")
            scales[letters[at]] = scale * step, start + scale * first, unit
    return _pyramid(labels, letters, scales, list(full[0] / full))


def _pyramid(labels: Arranged, letters: str, scales: dict[str, Any], factors: list[Any]) -> _Layout:
    steps, starts, names = zip(*(scales.get(a, (1.0, 0.0, None)) for a in letters), strict=True)
    axes = [
        {"name": letter.lower(), "type": _TYPES.get(letter, "channel")}
        | ({"unit": units.full_name(name)} if name else {})
        for letter, name in zip(letters, names, strict=True)
    ]
    datasets = []
    for n, factor in enumerate(factors):
        scale = {"type": "scale", "scale": (factor * steps).tolist()}
        shift = {"type": "translation", "translation": ((factor - 1) / 2 * steps + starts).tolist()}
        datasets.append({"path": str(n), "coordinateTransformations": [scale, shift]})
    shapes = [tuple(np.ceil(labels.shape / factor).astype(int).tolist()) for factor in factors]
    return labels, {"axes": axes, "datasets": datasets}, shapes


def _write_group(
    path: Path,
    zarr_format: Any,
    metadata: dict[str, Any],
    labels: Arranged,
    shapes: list[tuple[int, ...]],
) -> None:
    axes = metadata["multiscales"][0]["axes"]
    if zarr_format == FORMATS["0.4"]:
        metadata["multiscales"][0]["version"] = metadata["image-label"]["version"] = "0.4"
        options: Any = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
    else:
        options = {"dimension_names": [axis["name"] for axis in axes]}
    group = zarr.create_group(
        path, zarr_format=zarr_format, attributes=_versioned(metadata, zarr_format)
    )
    n_space = sum(axis.get("type") == "space" for axis in axes)
    sides = [*(1,) * (len(labels.shape) - n_space), *(8,) * (n_space - 2), _COARSEST, _COARSEST]
    finer: Any = labels
    for level, shape in enumerate(shapes):
        chunks = tuple(map(min, sides, shape))
        array = group.create_array(
            str(level), shape=shape, dtype=labels.dtype, chunks=chunks, **options
        )
        _fill(array, finer, labels)
        finer = array


def _fill(array: Any, finer: Any, finest: Arranged) -> None:
    """Write a level from the one before it, a few chunks at a time, and none that holds only 0."""
    sides = [side * (_CHUNKS_AT_ONCE if side > 1 else 1) for side in array.chunks]
    for box in tiled(whole(array.shape), sides):
        checkpoint()
        if finest.touches(covering(box, array.shape, finest.shape)):
            array[box] = picked(finer.__getitem__, box, array.shape, finer.shape)


def _list_in(folder: Path, name: str, zarr_format: int) -> None:
    """Add a label image to the list of an image's labels, where other readers look for it."""
    group = zarr.open_group(folder, mode="r+", use_consolidated=False)
    names = list(dict.fromkeys([*ome_metadata(group).get("labels", ()), name]))
    group.attrs.update(_versioned(ome_metadata(group) | {"labels": names}, zarr_format))
    for root in takewhile(is_zarr, folder.absolute().parents):
        _add_to_summary(root, folder.absolute(), name)


def _add_to_summary(root: Path, folder: Path, name: str) -> None:
    """Add a label image to a group's consolidated metadata, if it has any. Readers trust that.

    zarr's own call would read every group of a plate again for each field.
    """
    is_old = not (root / "zarr.json").exists()
    file = root / (".zmetadata" if is_old else "zarr.json")
    if not file.exists() or not (is_old or _json(file).get("consolidated_metadata")):
        return
    with locket.lock_file(str(root / LOCK)):  # other processes may be labelling other fields
        summary = _json(file)
        entries = (summary if is_old else summary["consolidated_metadata"])["metadata"]
        own = (folder / name).relative_to(root).as_posix()
        for key in [key for key in entries if key.startswith(f"{own}/")]:
            del entries[key]
        for node in folder, folder / name, *(folder / name).iterdir():
            for path in filter(Path.is_file, (node / one for one in _METADATA_FILES)):
                entries[(path if is_old else node).relative_to(root).as_posix()] = _json(path)
        with atomic_write(file) as stream:
            stream.write(json.dumps(summary).encode())


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _versioned(metadata: dict[str, Any], zarr_format: int) -> dict[str, Any]:
    return metadata if zarr_format == FORMATS["0.4"] else {"ome": {**metadata, "version": "0.5"}}
