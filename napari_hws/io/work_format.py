"""The layout of a saved file: a ZIP archive of JSON and NumPy arrays. See docs/file-format.md.

Files of every earlier version must stay readable. A change that an older release would misread
needs a new VERSION and a new file in tests/io/saved.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from math import prod
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import psutil
from numpy.lib import format as npy
from pydantic import Field, TypeAdapter, ValidationError

from napari_hws.core.errors import InputError
from napari_hws.core.kept import KeptObject, Strokes
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, LAST_OBJECT
from napari_hws.io.work import ImageReference, View, Work

FORMAT, VERSION = "napari-hws work", 1
CONTENTS = "work.json"
LARGEST_CONTENTS = 2**26

_Number = Annotated[int, Field(ge=FIRST_OBJECT, le=LAST_OBJECT)]


@dataclass
class _Object:
    number: _Number
    name: str
    grid: tuple[int, ...]
    corner: tuple[int, ...]
    mask: str  # the names of arrays in the archive
    markers: str


@dataclass
class _Contents:
    image: ImageReference
    view: View
    settings: dict[str, Any]
    markers: str
    objects: list[_Object]
    reopened: dict[_Number, str]


def pack(file: BinaryIO, work: Work, folder: Path) -> None:
    """Write `work` into a file that will lie in `folder`."""
    tables = {work.strokes: "markers.npy"}
    masks, objects = {}, []
    for index, kept in enumerate(work.objects):
        table = tables.setdefault(kept.markers, f"objects/{index}-markers.npy")
        masks[mask := f"objects/{index}-mask.npy"] = kept.mask
        objects.append(_Object(kept.number, kept.name, kept.grid, kept.corner, mask, table))
    image = replace(work.image, relative_path=_relative(work.image.absolute_path, folder))
    contents = _Contents(
        image, work.view, dict(work.settings), "markers.npy", objects, dict(work.reopened)
    )
    text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(contents)}, indent=1)
    rows = {
        name: np.column_stack([one.points, one.values]).astype("<i4")
        for one, name in tables.items()
    }
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(CONTENTS, text)
        for name, array in (rows | masks).items():
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def unpack(file: BinaryIO) -> Work:
    """Read and check a whole file. The InputError that refuses it does not name it."""
    try:
        with ZipFile(file) as archive:
            _check_size(archive)
            return _work(archive, _contents(archive))
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"it is damaged ({place}: {first['msg']}).") from error
    except Exception as error:  # zipfile, zlib, json and NumPy each have errors of their own
        raise InputError("it is cut short, damaged, or not work saved by napari-hws.") from error


def _relative(path: str | None, folder: Path) -> str | None:
    if path is not None:
        with suppress(ValueError):  # on another drive
            return Path(os.path.relpath(Path(path).resolve(), folder)).as_posix()
    return None


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(f"it is damaged ({fault}).")


def _check_size(archive: ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"it would unpack to {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB of memory is free."
        )
    size = archive.getinfo(CONTENTS).file_size
    if size > LARGEST_CONTENTS:
        raise InputError(f"its {CONTENTS} would unpack to {size / 1e6:,.0f} MB, which is too much.")
    # zipfile puts no bound on what other methods unpack at once.
    methods = {member.compress_type for member in archive.infolist()}
    _require(methods <= {ZIP_STORED, ZIP_DEFLATED}, "it is not compressed with Deflate")


def _contents(archive: ZipFile) -> _Contents:
    with archive.open(CONTENTS) as member:
        values = json.loads(member.read(LARGEST_CONTENTS))
    _require(values["format"] == FORMAT and values["version"] >= 1, "it names no known format")
    if values["version"] > VERSION:
        raise InputError(
            f"it has format version {values['version']}, and this napari-hws reads up to "
            f"{VERSION}. Update napari-hws to open it."
        )
    contents = TypeAdapter(_Contents).validate_python(values)
    _check_axes(contents.image, contents.view)
    return contents


def _check_axes(image: ImageReference, view: View) -> None:
    shape = image.fingerprint.shape
    crop = view.crop or [(0, size) for size in shape]
    lists = (image.scale, image.translate, image.units, view.roles, crop)
    _require({len(one) for one in lists} == {len(shape)}, "the numbers of axes differ")
    _require(view.roles.count("space") in (2, 3) and min(shape) > 0, "the image has no such shape")
    _require(np.isfinite(image.scale + image.translate).all() and all(image.scale), "bad scale")
    _require(len(view.frame) == view.roles.count("time"), "the frame does not fit the axes")
    counts = [view.level, *view.frame, *(view.channels or ()), *np.ravel(crop)]
    _require(min(counts) >= 0, "a level, frame, channel or crop is negative")


def _work(archive: ZipFile, contents: _Contents) -> Work:
    shape = contents.image.fingerprint.shape
    names = {contents.markers, *(entry.markers for entry in contents.objects)}
    tables = {name: _strokes(archive, name, shape) for name in names}
    masks = {entry.mask for entry in contents.objects}
    _require(len(masks) == len(contents.objects), "two objects have the same mask")
    objects = []
    for entry in contents.objects:
        room = np.subtract(entry.grid, entry.corner)
        fits = min(entry.corner) >= 0 and np.less_equal(entry.grid, shape).all()
        _require(fits and len(entry.grid) == len(entry.corner) == len(shape), "bad corner or grid")
        mask = _array(archive, entry.mask, "|b1", tuple(room))
        _require(mask.any(), f"object {entry.number} has no pixel")
        markers = tables[entry.markers]
        objects.append(
            KeptObject(entry.number, entry.name, entry.grid, entry.corner, mask, markers)
        )
    return Work(
        contents.image,
        contents.view,
        contents.settings,
        tables[contents.markers],
        tuple(objects),
        contents.reopened,
    )


def _strokes(archive: ZipFile, name: str, shape: tuple[int, ...]) -> Strokes:
    rows = _array(archive, name, "<i4", (prod(shape), len(shape) + 1))
    points, values = rows[:, :-1], rows[:, -1]
    inside = points.shape[1] == len(shape) and ((points >= 0) & (points < shape)).all()
    _require(inside and (values >= BACKGROUND).all(), f"{name} holds impossible markers")
    return Strokes(points, values.astype(np.min_scalar_type(values.max(initial=2**16 - 1))))


def _array(archive: ZipFile, name: str, dtype: str, largest: tuple[int, ...]) -> np.ndarray:
    """Read an array, once its header has shown that it is of the right type and fits."""
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, by_columns, its_dtype = npy.read_array_header_1_0(member)
        size = prod(shape) * its_dtype.itemsize
        whole = member.tell() + size == archive.getinfo(name).file_size
        _require(its_dtype == dtype and whole, f"{name} is not the array that it should be")
        fits = len(shape) == len(largest) and np.less_equal(shape, largest).all()
        _require(fits, f"{name} does not fit the image")
        values = np.frombuffer(member.read(size), dtype)
    return values.reshape(shape, order="F" if by_columns else "C")
