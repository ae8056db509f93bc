"""Copies of unsaved work, written in the background, that outlive a crash or a closed window."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Event, Lock, Thread
from time import perf_counter
from typing import Self

from platformdirs import user_state_path

from napari_hws.core.progress import Cancelled
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.work import SUFFIX, Work, write_work

FOLDER_VARIABLE = "NAPARI_HWS_UNSAVED"
#: Seconds from a change to its copy. A copy that is slow to write is made less often.
SHORTEST_DELAY, LONGEST_DELAY = 0.5, 5.0


class Draft:
    """One window's copy of its work on one image. No other window writes to that file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path

    @classmethod
    def taking_over(cls, copy: Path) -> Self:
        """Go on with an earlier copy. It gets a new name, since its window may still be open."""
        try:
            return cls(copy.rename(copy.with_name(_fresh_name(copy.stem.split("-")[:-1]))))
        except FileNotFoundError:
            return cls()


def _fresh_name(keys: list[str]) -> str:
    return "-".join([*keys, secrets.token_hex(6)]) + SUFFIX


class Unsaved:
    """The folder of copies, and the thread that writes them.

    The thread ends when all is written, and Python waits for that before it exits.
    """

    def __init__(self, on_error: Callable[[Exception], object]) -> None:
        chosen = os.environ.get(FOLDER_VARIABLE)
        self.folder = Path(chosen) if chosen else user_state_path("napari-hws", False) / "unsaved"
        self._on_error = on_error
        self._waiting: dict[Draft, Callable[[], Work | None]] = {}
        self._lock, self._hurry = Lock(), Event()
        self._thread: Thread | None = None
        self._delay = SHORTEST_DELAY

    def note(self, draft: Draft, gather: Callable[[], Work | None]) -> None:
        """Soon, and off this thread, write what `gather` gives.

        None removes the copy, and raising Cancelled leaves it as it is.
        """
        with self._lock:
            self._waiting[draft] = gather
            if self._thread is None:
                self._thread = Thread(target=self._work, name="napari-hws autosave", daemon=False)
                self._thread.start()

    def wait(self) -> None:
        """Block until all is written. For scripts and tests: docks never wait."""
        self._hurry.set()
        while (thread := self._thread) is not None:
            thread.join()
        self._hurry.clear()

    def find(self, fingerprint: Callable[[], Fingerprint]) -> list[Path]:
        """The copies that belong to an image, newest first. It is hashed only if there are any."""
        copies = list(self.folder.glob(f"*{SUFFIX}"))
        keys = fingerprint().keys if copies else []
        found = [path for path in copies if any(key in path.name for key in keys)]
        return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)

    def _work(self) -> None:
        while True:
            self._hurry.wait(self._delay)
            with self._lock:
                waiting, self._waiting = self._waiting, {}
            start = perf_counter()
            while waiting:
                try:
                    self._write(*waiting.popitem())
                except Cancelled:
                    pass
                except Exception as error:
                    self._on_error(error)
            self._delay = min(max(SHORTEST_DELAY, 10 * (perf_counter() - start)), LONGEST_DELAY)
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return

    def _write(self, draft: Draft, gather: Callable[[], Work | None]) -> None:
        work = gather()
        if work is not None:
            keys = work.image.fingerprint.keys
            if draft.path is None or keys[0] not in draft.path.name:
                draft.path = self.folder / _fresh_name(keys)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_work(draft.path, work)
        elif draft.path is not None:
            draft.path.unlink(missing_ok=True)
