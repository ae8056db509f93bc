"""Keeps a copy of an annotation's unsaved work, and offers the copies that others left."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.outcomes import describe
from napari_hws.storage.autosave import RecoveryFile, UnsavedWork, autosaver, find_unsaved
from napari_hws.storage.work import Work

_NOTED = ("edited", "settings_changed", "source_changed", "file_changed")


class Recovery:
    """An annotation's recovery copies. The window starts it, and a script may."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.file: RecoveryFile | None = None  # where the present work's copy goes
        self._is_open: Callable[[], bool] | None = None
        self._answered: set[Any] = set()
        self.found: list[UnsavedWork] = []  # copies of other work on this image, newest first
        for name in _NOTED:
            editor.events[name].connect(self._note, max_args=0)
        editor.events.about_to_load.connect(self.leave)
        editor.events.loaded.connect(self._renew)

    def start(self, is_open: Callable[[], bool] | None = None) -> None:
        """From now on, copy unsaved work in the background. Earlier copies come into `found`.

        No other window may delete the copy while `is_open()`, or else while the annotation exists.
        """
        own = weakref.ref(self)
        self._is_open = is_open or (lambda: own() is not None)
        self._renew()

    def _renew(self) -> None:
        """Have a file for the present work, if recovery was started, and look for other copies."""
        editor = self._editor
        if self._is_open is not None:
            self.file = self.file or RecoveryFile(partial(_warn, editor.jobs), self._is_open)
            self._note()
            find = partial(find_unsaved, editor.source.image, self.file)
            editor.jobs.run(("unsaved", id(self)), find, self._take, lasting=True)

    def leave(self) -> None:
        """Leave the copy of any unsaved work for a later annotation of this image to find."""
        self._editor.jobs.cancel(("unsaved", id(self)))
        if self.file is not None:
            self._note()
            self.file.is_open, self.file = bool, None

    def restore(self, copy: UnsavedWork, work: Work | None = None) -> None:
        """Go on with one of `found`, in a new history. Present unsaved work becomes a copy too.

        `work` is the copy's work, if `Work.on` has been called on it.
        """
        editor, work = self._editor, work or copy.work.on(self._editor.source.image)[0]
        saved_as = work.saved_as or editor.file.saved_as
        if editor.file.saved_as and work.saved_as != editor.file.saved_as:
            saved_as = editor.file.saved_as[0], ""  # the copy was not begun from that file
        editor.load(work, saved_as)
        editor.file.contents = None
        if self.file is not None and isinstance(copy.place, Path) and not copy.is_in_use:
            self.file.take_over(copy.place)
        self.discard(copy)

    def discard(self, copy: UnsavedWork) -> None:
        """Delete one of `found`. A copy that an open window still needs is only left unlisted."""
        copy.discard()
        self._answered.add(copy.place)
        self._take(self.found)

    def _take(self, found: list[UnsavedWork]) -> None:
        self.found = [copy for copy in found if copy.place not in self._answered]
        self._editor.events.file_changed.emit()

    def _note(self) -> None:
        editor, file = self._editor, self.file
        if file is not None and not editor.file.holds(editor.contents):
            gather, saved_as = editor.snapshot(), editor.file.saved_as
            autosaver.note(file, lambda: replace(gather(), saved_as=saved_as))
        elif file is not None:
            autosaver.note(file, lambda: None)


def _warn(jobs: Jobs, error: Exception) -> None:
    text = f"Unsaved work is not safe from a crash, so save it. {describe(error)}"
    jobs.later(partial(jobs.status.warn, text))
