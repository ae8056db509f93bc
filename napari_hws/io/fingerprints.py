"""Recognise an image by its content, wherever it has been moved."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hws.io.file_names import LOCK, images_in, is_zarr

#: Pixels are hashed only if they are in memory and take no more bytes than this.
MAX_HASHED = 2**30
#: A digest of a file reads at most this many blocks of this many bytes.
_N_BLOCKS, _BLOCK = 64, 2**20
#: A digest of a folder shares those bytes among at most this many files.
_N_FILES = 1024
#: These entries of a Zarr folder change when labels are written into it.
_NOT_PIXELS = ("labels", "zarr.json", ".zmetadata", ".zattrs", ".zgroup", LOCK)
#: The end of a chunk's path, unlike that of a file which a desktop has left beside the chunks.
_CHUNK = re.compile(r"[/\\](c|\d+)(\.\d+)*$")


@dataclass(frozen=True)
class Fingerprint:
    """SHA-256 digests of an image's pixels and of its file. Any of them may be unknown.

    docs/file-format.md says how each is taken. A folder has three, since saved work holds the
    one that its release knew: `whole_folder` for 0.1.0, `file` for 0.2.0, and now `chunks`.
    """

    name: str
    shape: tuple[int, ...]
    pixels: str | None = None
    file: str | None = None
    whole_folder: str | None = None
    chunks: str | None = None

    @classmethod
    def of(
        cls,
        name: str,
        shape: tuple[int, ...],
        data: Any,
        path: Path | None,
        series: int | None = None,
    ) -> Self:
        """Take the digests. No pixel of a lazy array is read. `shape` leaves out RGB's axis."""
        in_memory = isinstance(data, np.ndarray) and data.nbytes <= MAX_HASHED
        has_colours = len(data.shape) > len(shape)
        pixels = _of_pixels(data[..., :3] if has_colours else data) if in_memory else None
        if path is None:
            return cls(name, shape, pixels)
        if not path.is_dir():
            return cls(name, shape, pixels, _digest(_blocks_of_file(path), series))
        file, whole = (_digest(_first_files(path, out), series) for out in (_NOT_PIXELS, ()))
        return cls(name, shape, pixels, file, whole, _digest(_chunks(path, series), None))

    @property
    def keys(self) -> list[str]:
        """Words that are fit for a file name, and that two fingerprints share if they may match."""
        digests = list(filter(None, dict.fromkeys((self.pixels, self.file, self.whole_folder))))
        by_name = hashlib.sha256(ascii((self.name, self.shape)).encode()).hexdigest()
        return [digest[:24] for digest in digests or [by_name]]

    def matches(self, other: "Fingerprint") -> bool:
        """Whether two images are the same, by the surest digest that both know, or by name."""
        if self.shape != other.shape:
            return False
        if self.pixels and other.pixels:
            return self.pixels == other.pixels
        if self.chunks and other.chunks:
            return self.chunks == other.chunks
        if self.file and other.file:
            return self.file in (other.file, other.whole_folder) or self.whole_folder == other.file
        return self.name == other.name


@dataclass(frozen=True)
class FileStamp:
    """The state of one file of an image, which shows in microseconds that nothing has changed."""

    file: Path
    state: tuple[int, ...] | None  # None if the file is missing

    @classmethod
    def of(cls, path: Path) -> Self:
        """The stamp of an image's file. One file with pixels stands for a whole folder."""
        file = next(_any_pixel_files(path), path) if path.is_dir() else path
        return cls(file, _state(file))

    @property
    def is_current(self) -> bool:
        return _state(self.file) == self.state


def _state(file: Path) -> tuple[int, ...] | None:
    with suppress(OSError, ValueError):
        found = file.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _any_pixel_files(folder: Path) -> Iterator[Path]:
    """The files below a folder that may hold pixels, in any order, without listing all first."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(".") and entry.name not in _NOT_PIXELS:
                path = Path(entry)
                yield from _any_pixel_files(path) if entry.is_dir() else [path]


def _of_pixels(data: np.ndarray) -> str:
    digest = hashlib.sha256()
    for part in np.array_split(data, 1 + data.nbytes // (16 * _BLOCK)):
        digest.update(np.ascontiguousarray(part, data.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def _digest(blocks: Iterable[bytes], series: int | None) -> str | None:
    """The SHA-256 of a series' number and some blocks, or None if they cannot be read."""
    digest = hashlib.sha256(b"" if series is None else b"%d" % series)
    try:
        for block in blocks:
            digest.update(block)
    except (OSError, ValueError, LookupError):  # the image has gone or changed since it was opened
        return None
    return digest.hexdigest()


def _read(file: Path, start: int, length: int) -> bytes:
    with file.open("rb") as stream:
        stream.seek(start)
        return stream.read(length)


def _blocks_of_file(file: Path) -> Iterator[bytes]:
    size = file.stat().st_size
    for start in range(0, size, max(_BLOCK, -(-size // _N_BLOCKS))):
        yield _read(file, start, _BLOCK)


def _first_files(folder: Path, left_out: Collection[str]) -> Iterator[bytes]:
    for file in islice(_files_below(folder, left_out), _N_BLOCKS):
        yield _read(Path(file), 0, _BLOCK)


def _chunks(path: Path, series: int | None) -> Iterator[bytes]:
    """The sizes and the middles of files that are spread over all of an image's pixels.

    The first files alone would not do, since two slides often have the same blank margin.
    """
    files: list[Any]
    if is_zarr(path):
        from napari_hws.io.readers.ome_zarr import finest_array  # it takes long to import

        folder = finest_array(path, series)
        files = list(filter(_CHUNK.search, _files_below(folder, _NOT_PIXELS)))
        yield "\n".join(file[len(str(folder)) :] for file in files).replace(os.sep, "/").encode()
    else:
        files = images_in(path)
    chosen = files[:: 1 + len(files) // _N_FILES]
    for file in map(Path, chosen):
        size, length = file.stat().st_size, _N_BLOCKS * _BLOCK // len(chosen)
        yield b"%d" % size + _read(file, max(0, size - length) // 2, length)


def _files_below(top: Path, left_out: Collection[str]) -> Iterator[str]:
    """Files by name, with a folder's own before those of its subfolders."""
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(set(folders).difference(left_out))
        for name in sorted(set(names).difference(left_out, [".DS_Store"])):
            yield folder + os.sep + name
