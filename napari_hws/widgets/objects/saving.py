"""Save the work, keep a copy of what is unsaved, and offer that copy when the image is back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from time import localtime, strftime
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from napari.layers import Image
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.unsaved import Draft, Unsaved
from napari_hws.io.work import Work, read_work, write_work
from napari_hws.widgets.objects.records import Record, gatherer, restore_objects, restore_view

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


@dataclass(frozen=True)
class Notice:
    """A message that stays until it is answered, with a button for each answer."""

    text: str
    answers: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    wants_image: bool = False


class Saving:
    """Follows the current image's work, and has a copy written soon after each change."""

    changed = Signal()  # the file in use, or the offer

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._records: WeakKeyDictionary[Image, Record] = WeakKeyDictionary()
        self.unsaved = Unsaved(lambda error: model.jobs.later(partial(self._warn, error)))
        model.objects.changed.connect(self._note)
        model.painting.markers_changed.connect(self._note)
        model.settings_changed.connect(self._note)
        model.source_changed.connect(self._look_for_copies)
        model.source_changed.connect(self._note)

    def record_of(self, layer: Image) -> Record:
        if layer not in self._records:
            self._records[layer] = Record(layer)
        self._records[layer].follow(layer)
        return self._records[layer]

    @property
    def record(self) -> Record | None:
        """That of the current image."""
        source = self._model.source
        return None if source is None else self.record_of(source.layer)

    def save(self, path: Path) -> None:
        model, record = self._model, self.record
        if model.source is None or record is None:
            raise InputError("There is nothing to save. Open an image first.")
        self.check_target(path)
        strokes = model.painting.strokes(model.source.layer)
        gather = gatherer(model, record, lambda: strokes)

        def write() -> Work:
            write_work(path, work := gather())
            return work

        def done(work: Work) -> None:
            record.file, record.saved = path, work
            self._note()
            model.status.say(f"Saved {path.name}: {summary(work)}.")
            self.changed.emit()

        model.jobs.run(("save", path), write, done, "Saving", lasting=True)

    def check_target(self, path: Path) -> None:
        """Refuse to write over the file of an open image."""
        for layer in self._model.user_layers(Image):
            image = self.record_of(layer).image_path
            if image is not None and image.exists() and path.exists() and path.samefile(image):
                raise InputError(f"{path.name} is the image itself. Choose another name.")

    def put(
        self, layer: Image, work: Work, title: str, draft: Draft, file: Path | None = None
    ) -> list[str]:
        """Put work on a layer, and return what could not be restored.

        The copy of any unsaved work that this replaces stays, to be offered the next time.
        """
        model, record = self._model, self.record_of(layer)
        missing = restore_view(model, layer, work)
        self._note(at_once=True)
        record.draft = draft
        if file is not None:
            record.file, record.saved = file, work
        restore_objects(model, work, title)
        self.changed.emit()
        return missing

    @property
    def offer(self) -> Notice | None:
        """The newest copy that an earlier window left of its work on this image."""
        record = self.record
        if record is None or not record.offers:
            return None
        path, work = record.offers[0]
        when = ""
        with suppress(OSError):  # another window has dealt with it
            when = strftime(" from %d %b, %H:%M", localtime(path.stat().st_mtime))
        return Notice(
            f"This image has unsaved work{when}: {summary(work)}.",
            {"Restore": partial(self._restore, record), "Discard": partial(self._discard, record)},
        )

    def _restore(self, record: Record) -> None:
        assert record.offers and self._model.source is not None
        path, work = record.offers[0]
        layer, draft = self._model.source.layer, Draft.taking_over(path)
        missing = self.put(layer, work, "restore unsaved work", draft)
        del record.offers[0]
        self._model.status.say(f"Restored {summary(work)}. {not_restored(missing)}")
        self.changed.emit()

    def _discard(self, record: Record) -> None:
        assert record.offers
        record.offers.pop(0)[0].unlink(missing_ok=True)
        self.changed.emit()

    def _note(self, *_box: object, at_once: bool = False) -> None:
        """Have the copy brought up to date. Only `at_once` reads the strokes on this thread."""
        model, record = self._model, self.record
        if model.source is None or record is None:
            return
        history, shelf = model.objects.history, model.objects.history.shelf
        read = cache(model.painting.stroke_reader(model.source.layer))
        gather, saved = gatherer(model, record, read), record.saved
        if at_once:
            read()

        def unsaved_work() -> Work | None:
            work = gather() if shelf.objects or len(read().values) else None
            if not at_once and history.shelf is not shelf:
                raise Cancelled  # strokes moved into or out of an object: a newer note follows
            return None if work is None or _same(work, saved) else work

        self.unsaved.note(record.draft, unsaved_work)

    def _look_for_copies(self) -> None:
        record = self.record
        if record is not None and record.offers is None:
            record.offers = []
            in_use = {other.draft for other in self._records.values()}
            find = partial(self._read_copies, record.fingerprint)

            def take(found: list[tuple[Path, Work]]) -> None:
                own = {draft.path for draft in in_use | {record.draft}}
                record.offers = [copy for copy in found if copy[0] not in own]
                self.changed.emit()

            self._model.jobs.run(("copies", id(record)), find, take, lasting=True)
        self.changed.emit()

    def _read_copies(self, fingerprint: Callable[[], Fingerprint]) -> list[tuple[Path, Work]]:
        found = []
        for path in self.unsaved.find(fingerprint):
            try:
                work = read_work(path)
            except InputError as error:
                self._model.jobs.later(partial(self._model.status.report, error))
                continue
            if work.image.fingerprint.matches(fingerprint()):
                found.append((path, work))
        return found

    def _warn(self, error: Exception) -> None:
        self._model.status.report(error)
        text = self._model.status.text
        self._model.status.warn(f"Unsaved work is not safe from a crash, so save it. {text}")


def _same(work: Work, saved: Work | None) -> bool:
    return (
        saved is not None and saved.objects == work.objects and saved.strokes.equals(work.strokes)
    )


def summary(work: Work) -> str:
    n_objects = len(work.objects)
    parts = [f"{n_objects:,} kept object{'s' * (n_objects != 1)}"] * bool(n_objects)
    return " and ".join(parts + ["strokes"] * bool(len(work.strokes.values))) or "the settings"


def not_restored(missing: list[str]) -> str:
    if not missing:
        return ""
    return f"It also used {' and '.join(missing)}: open and choose that again to paint as before."
