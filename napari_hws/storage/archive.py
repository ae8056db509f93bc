"""A ZIP archive of JSON and NumPy arrays, checked before anything is unpacked."""

import json
from dataclasses import fields
from math import prod
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.lib import format as npy

from napari_hws.core import memory
from napari_hws.core.errors import InputError

CONTENTS = "work.json"
#: Reading JSON takes up to this many bytes of memory for each of its own.
_JSON_GROWTH = 50
#: So many bytes always fit. Asking for the free memory takes longer than reading a small file.
_ALWAYS_FREE = 2**24


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(f"it is damaged ({fault}).")


def write_archive(file: BinaryIO, contents: Any, arrays: dict[str, np.ndarray]) -> None:
    text = json.dumps(contents, separators=(",", ":"), default=_fields_of)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(CONTENTS, text)
        for name, array in arrays.items():
            little = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, little, (1, 0), allow_pickle=False)


def _fields_of(value: Any) -> dict[str, Any]:
    """A dataclass as JSON takes it. `dataclasses.asdict` would copy all that it holds."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


class Archive:
    """Reads each array at most once, so that a small file cannot fill the memory."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._taken = archive, set[str]()
        self.added: dict[str, np.ndarray] = {}  # the arrays that a migration has made
        text_size = archive.getinfo(CONTENTS).file_size
        size = sum(member.file_size for member in archive.infolist()) + _JSON_GROWTH * text_size
        if size > _ALWAYS_FREE and size > (free := memory.free_memory()):
            raise InputError(
                f"it would unpack to {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB of memory "
                "is free."
            )
        # zipfile puts no bound on what other methods unpack at once.
        methods = {member.compress_type for member in archive.infolist()}
        require(methods <= {ZIP_STORED, ZIP_DEFLATED}, "it is not compressed with Deflate")
        with archive.open(CONTENTS) as member:
            self.contents = json.loads(member.read(text_size))

    def array(self, name: str, dtype: str | None = None) -> np.ndarray:
        """A writable array of this type, or of any type of real number."""
        if name in self.added:
            return self.added[name]
        require(name not in self._taken, f"{name} is used twice")
        self._taken.add(name)
        with self._archive.open(name) as member:
            npy.read_magic(member)
            shape, by_columns, its_dtype = npy.read_array_header_1_0(member)
            size = prod(shape) * its_dtype.itemsize
            is_whole = member.tell() + size == self._archive.getinfo(name).file_size
            is_right = its_dtype == dtype if dtype else its_dtype.kind in "biuf"
            require(is_right and is_whole, f"{name} is not the array that it should be")
            values = np.frombuffer(member.read(size), its_dtype)
        return values.reshape(shape, order="F" if by_columns else "C").copy()
