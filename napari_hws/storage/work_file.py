"""Reads and writes saved work, and notices when another program has written to its file."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.io.atomic import atomic_write
from napari_hws.objects.history import Contents
from napari_hws.storage.work import SUFFIX, Header, Work


def read_work(path: str | os.PathLike[str]) -> Work:
    """Read saved work without its image. `Annotation.open` goes on with it instead.

    Parameters
    ----------
    path : str or path
        A ``.hws`` file of any earlier version. Any fault is an InputError that names it.

    Returns
    -------
    Work
        With ``labels()``, ``markers()``, ``objects``, ``settings`` and ``image.scale``.

    Examples
    --------
    >>> import napari_hws as hws
    >>> hws.Annotation([[0, 1], [1, 1]], spacing=0.5).save("tiny.hws")
    >>> hws.read_work("tiny.hws").image.scale
    (0.5, 0.5)
    """
    return read_with_digest(Path(path))[0]


def read_with_digest(path: Path) -> tuple[Work, str]:
    from napari_hws.storage import unpacking  # it takes long to import

    try:
        with path.open("rb") as file:
            return unpacking.unpack(file, path.resolve().parent), _digest(file)
    except InputError as error:
        raise InputError(f"Cannot open {path}: {error}") from error
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from error


def work_in(folder: Path) -> list[Path]:
    """The files of saved work in a folder, by name."""
    return sorted(folder.glob(f"[!.]*{SUFFIX}"))


def read_header(path: Path) -> Header | None:
    """The header of saved work, or None if the file cannot be read. `read_work` says why."""
    from napari_hws.storage import unpacking

    with suppress(InputError, OSError), path.open("rb") as file:
        return unpacking.unpack_header(file, path.resolve().parent)
    return None


def write_work(path: Path, work: Work, *, with_images: bool = True) -> str:
    """Save, atomically. Returns the file's digest."""
    from napari_hws.storage import packing

    with atomic_write(path) as file:
        packing.pack(file, work, path.resolve().parent, with_images=with_images)
        return _digest(file)


class WorkFile:
    """Where an annotation was last saved, and what was saved. `write` may run on any thread."""

    def __init__(self, saved_as: tuple[str, str] | None, contents: Contents | None) -> None:
        self.saved_as, self.contents = saved_as, contents  # a path with its digest
        self.conflict: Path | None = None  # the file that the last save did not replace
        self.refusal = ""  # why the last save wrote nothing
        self._digests = dict([saved_as] if saved_as else [])

    @property
    def path(self) -> Path | None:
        return Path(self.saved_as[0]) if self.saved_as else None

    def holds(self, contents: Contents) -> bool:
        """Whether nothing would be lost if these contents were dropped."""
        return contents is self.contents or not (contents or self.contents)

    def write(self, path: Path, work: Work, *, overwrite: bool) -> bool:
        """Save, and return True. Otherwise `refusal` says why nothing was written.

        A file that was not read or written here is replaced only with `overwrite`. A new folder
        is made, but not one that held this work or its image and has since been renamed or removed.
        """
        key, self.conflict = str(path.resolve()), None
        for known in filter(None, (*self._digests, work.source.image.path)):
            folder = Path(known).parent.resolve()
            if folder in Path(key).parents and not folder.exists():
                self.refusal = f"the folder {folder} is no longer there."
                return False
        if not overwrite and path.is_file():
            with path.open("rb") as file:
                if _digest(file) != self._digests.get(key):
                    self.conflict = path
                    self.refusal = f"{path.name} holds other work, which saving would replace."
                    return False
        self._digests[key] = digest = write_work(path, work)
        self.saved_as, self.contents, self.refusal = (key, digest), work.contents, ""
        return True

    def moved(self, old: Path, new: Path) -> None:
        """Note that a file has another name now, or lies in another folder."""
        if digest := self._digests.pop(str(old.resolve()), None):
            self._digests[key := str(new.resolve())] = digest
            if self.path == old.resolve():
                self.saved_as = key, digest


def _digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()
