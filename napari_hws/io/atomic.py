"""Write a file or a folder whole or not at all."""

import os
import platform
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from time import time
from typing import BinaryIO

import psutil

from napari_hws.io.faults import writing

#: A partial file that has not been written to for this many seconds was left by a killed program.
ABANDONED_AFTER = 600
#: The same for another machine's partial folder. Long empty stretches of labels write nothing.
FOLDER_ABANDONED_AFTER = 24 * 3600
_PARTIAL = ".napari-hws-{}.partial"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended well.

    After an error, a kill or a full disk, an earlier file of that name is as it was.
    Missing folders are made. A failure to write becomes an InputError that names the file.
    """
    target = Path(path).resolve()
    partial = target.parent / _PARTIAL.format(secrets.token_hex(8))
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "x+b", opener=_open_unnamed) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if not partial.exists():
                    _give_name(file, partial)
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """The path of a folder to make, which takes the place of `target` once the block ends well.

    It lies in a hidden partial folder. The next call clears away any that a killed program left.
    """
    machine = f"{zlib.crc32(platform.node().encode()):08x}"
    partial = target.parent / _PARTIAL.format(f"{machine}-{os.getpid()}-{secrets.token_hex(4)}")
    for left in target.parent.glob(_PARTIAL.format("*")):
        with suppress(OSError):
            if left.is_dir() and _is_abandoned(left, machine):
                _clear_away(left)
    (partial / "replaced").mkdir(parents=True)
    try:
        yield partial / "new"
        if target.exists():
            target.rename(partial / "replaced" / target.name)
        (partial / "new").rename(target)
    finally:
        _clear_away(partial)


def _is_abandoned(partial: Path, machine: str) -> bool:
    """Whether the process that wrote a partial folder is gone. Another machine's goes by age."""
    if writer := re.search(rf"-{machine}-(\d+)-", partial.name):
        return not psutil.pid_exists(int(writer[1]))
    ages = (time() - path.stat().st_mtime for path in chain([partial], partial.rglob("*")))
    return all(age > FOLDER_ABANDONED_AFTER for age in ages)


def _clear_away(partial: Path) -> None:
    """Delete a partial folder. What it set aside is put back, unless something took its place."""
    for earlier in partial.glob("replaced/*"):
        if not (partial.parent / earlier.name).exists():
            earlier.rename(partial.parent / earlier.name)
    shutil.rmtree(partial)


def _open_unnamed(path: str, flags: int) -> int:
    """Open a file that has no name yet, as Linux allows, so that a kill leaves nothing behind.

    On other systems the file gets its name, and any that a killed program left are removed.
    """
    folder = Path(path).parent
    with suppress(AttributeError, OSError):
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    for left in folder.glob(_PARTIAL.format("*")):
        with suppress(OSError):
            if time() - left.stat().st_mtime > ABANDONED_AFTER:
                left.unlink()
    return os.open(path, flags, 0o666)


def _give_name(file: BinaryIO, path: Path) -> None:
    """Link an unnamed file to a path, or copy it there if the disk allows no links."""
    try:  # `src_dir_fd` makes Python call linkat, which follows the link to the open file
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        with path.open("xb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
            copy.flush()
            os.fsync(copy.fileno())
