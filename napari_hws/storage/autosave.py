"""Copies of unsaved work, written in the background, that outlive a crash or a closed window."""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread
from time import perf_counter, time
from weakref import WeakSet

import psutil
from platformdirs import user_state_path

from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.storage.work import SUFFIX, Work
from napari_hws.storage.work_file import read_work, write_work

FOLDER_VARIABLE = "NAPARI_HWS_UNSAVED"
#: Seconds from a change to its copy. A copy that is slow to write is made less often.
SHORTEST_DELAY, LONGEST_DELAY = 0.5, 5.0


def recovery_folder() -> Path:
    chosen = os.environ.get(FOLDER_VARIABLE)
    return Path(chosen) if chosen else user_state_path("napari-hws", False) / "unsaved"


class RecoveryFile:
    """One annotation's copy. Its name holds the image's keys and the process that wrote it."""

    def __init__(
        self, on_error: Callable[[Exception], object], is_open: Callable[[], bool]
    ) -> None:
        self.path: Path | None = None
        self.is_open, self.on_error = is_open, on_error
        self._folder, self._first_keys = recovery_folder(), list[str]()
        self._owner = f"{os.getpid()}.{psutil.Process().create_time():.0f}.{secrets.token_hex(6)}"
        autosaver.files.add(self)

    def take_over(self, copy: Path) -> None:
        """Go on with a copy whose annotation is gone."""
        with suppress(OSError):  # another window has dealt with it
            keys = copy.stem.split("-")[:-1]
            self.path, self._first_keys = copy.rename(self._named(keys)), keys[:2]

    def write(self, work: Work | None) -> None:
        """Write the copy. None removes it."""
        path = None
        if work is not None:
            # The first keys still lead here after the pixels have been edited.
            keys = work.source.image.fingerprint.keys
            self._first_keys = self._first_keys or keys
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_work(path := self._named(self._first_keys + keys), work, with_images=False)
        earlier, self.path = self.path, path
        if earlier is not None and earlier != path:
            earlier.unlink(missing_ok=True)

    def _named(self, keys: list[str]) -> Path:
        return self._folder / ("-".join([*dict.fromkeys(keys), self._owner]) + SUFFIX)


@dataclass(frozen=True, eq=False)
class UnsavedWork:
    """A copy that was found for an image."""

    work: Work
    time: float
    place: Path | RecoveryFile  # a RecoveryFile if the copy could not be written
    is_exact: bool  # whether the pixels are those that it was made on

    @property
    def is_in_use(self) -> bool:
        """Whether the annotation that wrote it may still be open."""
        if isinstance(self.place, RecoveryFile):
            return self.place.is_open()
        owner = re.search(r"-(\d+)\.(\d+)\.\w+$", self.place.stem)
        if owner is None or int(owner[1]) == os.getpid():
            return any(file.path == self.place and file.is_open() for file in list(autosaver.files))
        with suppress(psutil.Error):
            return abs(psutil.Process(int(owner[1])).create_time() - int(owner[2])) < 2
        return False

    def discard(self) -> None:
        """Delete the copy, unless an open annotation still needs it."""
        if self.is_in_use:
            return
        if isinstance(self.place, RecoveryFile):
            autosaver.note(self.place, lambda: None)
        else:
            self.place.unlink(missing_ok=True)


def find_unsaved(image: Raster, own: RecoveryFile | None) -> list[UnsavedWork]:
    """The copies of work on an image, newest first. The image is hashed only if any exist."""
    autosaver.wait()
    unwritten = {file: held for file, held in dict(autosaver.unwritten).items() if file is not own}
    paths = [one for one in recovery_folder().glob(f"*{SUFFIX}") if not own or one != own.path]
    keys = set(image.fingerprint.keys if paths or unwritten else ())
    found: list[tuple[Work, float, Path | RecoveryFile]] = [
        (work, when, file)
        for file, (work, when) in unwritten.items()
        if keys & set(work.source.image.fingerprint.keys)
    ]
    for path in paths:
        if keys & set(path.stem.split("-")):
            with suppress(InputError, OSError):  # it has just gone, or is from a later release
                found.append((read_work(path), path.stat().st_mtime, path))
    copies = [
        UnsavedWork(work, when, place, work.is_made_on(image))
        for work, when, place in found
        if work.source.view.full_shape == image.shapes[0]
    ]
    # Channels of one file share a key, and each has work of its own.
    copies = [copy for copy in copies if copy.is_exact or not copy.is_in_use]
    return sorted(copies, key=lambda copy: -copy.time)


class Autosaver:
    """The thread that writes the copies. It ends when all is written, and Python waits for it."""

    def __init__(self) -> None:
        self.files: WeakSet[RecoveryFile] = WeakSet()
        self.unwritten: dict[RecoveryFile, tuple[Work, float]] = {}  # with the time of the failure
        self._waiting: dict[RecoveryFile, Callable[[], Work | None]] = {}
        self._lock, self._hurry = Lock(), Event()
        self._thread: Thread | None = None
        self._delay = SHORTEST_DELAY

    def note(self, file: RecoveryFile, gather: Callable[[], Work | None]) -> None:
        """Have the background thread call `gather` soon, and write the work that it returns."""
        with self._lock:
            self._waiting[file] = gather
            if self._thread is None:
                self._hurry.clear()
                self._thread = Thread(target=self._work, name="napari-hws autosave", daemon=False)
                self._thread.start()

    def wait(self) -> None:
        """Block until all that was noted is written, or has failed."""
        while (thread := self._thread) is not None:
            self._hurry.set()
            with self._lock:  # `note` holds the lock until the thread has started
                pass
            thread.join()

    def at_risk(self) -> list[Work]:
        """Try the failed copies once more, and return the work that still has none. This blocks."""
        self.wait()
        for file, (work, _) in dict(self.unwritten).items():
            self._write(file, lambda work=work: work)  # type: ignore[misc]
        return [work for work, _ in self.unwritten.values()]

    def _work(self) -> None:
        while True:
            self._hurry.wait(self._delay)
            with self._lock:
                waiting, self._waiting = self._waiting, {}
            start = perf_counter()
            while waiting:
                self._write(*waiting.popitem())
            self._delay = min(max(SHORTEST_DELAY, 10 * (perf_counter() - start)), LONGEST_DELAY)
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return

    def _write(self, file: RecoveryFile, gather: Callable[[], Work | None]) -> None:
        work = None
        try:
            work = gather()
            self.unwritten.pop(file, None)
            file.write(work)
        except Exception as error:
            if work is not None:
                self.unwritten[file] = work, time()
            file.on_error(error)


autosaver = Autosaver()
