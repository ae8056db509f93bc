"""Recognise an image by its content, wherever it has been moved."""

import hashlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

#: Pixels are hashed only if they are in memory and take no more bytes than this.
MAX_HASHED = 2**30
_BLOCK, _N_BLOCKS = 2**20, 64
_ABOUT_LABELS = ("labels", "zarr.json", ".zmetadata", ".zattrs", ".zgroup")


@dataclass(frozen=True)
class Fingerprint:
    """SHA-256 digests of an image's pixels and of its file. Either may be unknown."""

    name: str
    shape: tuple[int, ...]
    pixels: str | None = None
    file: str | None = None
    #: A Zarr folder's digest as 0.1.0 took it, with the labels and metadata that `file` omits.
    whole_folder: str | None = None

    @classmethod
    def of(
        cls,
        name: str,
        shape: tuple[int, ...],
        data: Any,
        path: Path | None,
        series: int | None = None,
    ) -> Self:
        """Of a lazy array, no pixel is read. `shape` leaves out the colours of RGB."""
        in_memory = isinstance(data, np.ndarray) and data.nbytes <= MAX_HASHED
        has_colours = len(data.shape) > len(shape)
        pixels = _of_pixels(data[..., :3] if has_colours else data) if in_memory else None
        if path is None:
            return cls(name, shape, pixels)
        whole = digest_of_file(path, series, ()) if path.is_dir() else None
        return cls(name, shape, pixels, digest_of_file(path, series), whole)

    @property
    def keys(self) -> list[str]:
        """Words that are fit for a file name, from the surest to the least sure."""
        digests = [
            digest
            for digest in dict.fromkeys((self.pixels, self.file, self.whole_folder))
            if digest
        ]
        by_name = hashlib.sha256(ascii((self.name, self.shape)).encode()).hexdigest()
        return [digest[:24] for digest in digests or [by_name]]

    def matches(self, other: "Fingerprint") -> bool:
        """Go by the pixels if both know them, else by the files, else by the names."""
        if self.shape != other.shape:
            return False
        if self.pixels and other.pixels:
            return self.pixels == other.pixels
        if self.file and other.file:
            return self.file in (other.file, other.whole_folder) or self.whole_folder == other.file
        return self.name == other.name


def _of_pixels(data: np.ndarray) -> str:
    digest = hashlib.sha256()
    for part in np.array_split(data, 1 + data.nbytes // (16 * _BLOCK)):
        digest.update(np.ascontiguousarray(part, data.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def digest_of_file(
    path: Path, series: int | None, left_out: Collection[str] = _ABOUT_LABELS
) -> str | None:
    """SHA-256 of at most 64 MiB of a file or folder, or None if it cannot be read."""
    digest = hashlib.sha256(b"" if series is None else b"%d" % series)
    try:
        for file, start in islice(_blocks(path, left_out), _N_BLOCKS):
            with file.open("rb") as stream:
                stream.seek(start)
                digest.update(stream.read(_BLOCK))
    except OSError:  # it has gone since it was opened, or was never a file
        return None
    return digest.hexdigest()


def _blocks(path: Path, left_out: Collection[str]) -> Iterator[tuple[Path, int]]:
    """Evenly spaced offsets in a file, or the start of each file in a folder such as zarr's."""
    if not path.is_dir():
        size = path.stat().st_size
        yield from ((path, start) for start in range(0, size, max(_BLOCK, -(-size // _N_BLOCKS))))
        return
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(set(folders).difference(left_out))
        for name in sorted(set(names).difference(left_out, [".DS_Store"])):
            yield Path(folder, name), 0
