"""Steps through a folder. One image is open, the next is prepared, and leaving one saves it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Image, Labels
from psygnal import Signal

from napari_hws.annotation.folder import Folder, Prepared
from napari_hws.annotation.outcomes import describe
from napari_hws.annotation.visit import Visit
from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled
from napari_hws.storage.folder_record import FolderRecord
from napari_hws.storage.work import Work
from napari_hws.widgets.compat.placement import is_ours
from napari_hws.widgets.compat.rasters import LayerData, parts_of
from napari_hws.widgets.scene.image_layers import image_layers
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.reopening import Reopening

_SAVING, _READING = "save the folder's image", "read an image of the folder"
_LISTING, _ARRIVING = "list the folder", "record the open image"


@dataclass
class _Reading:
    """An image that is being read in the background. At the end it has `found` or `trouble`."""

    index: int
    made_with: tuple[Any, ...]  # the settings and pixel sizes that it is prepared with
    found: tuple[Prepared, list[LayerData]] | None = None
    trouble: str = ""


class FolderWork:
    """The open folder of a window, and the jobs that take the user from image to image."""

    changed = Signal()

    def __init__(self, scene: Scene, reopening: Reopening) -> None:
        self._scene, self._reopening = scene, reopening
        self.folder: Folder | None = None
        self.visit: Visit | None = None  # it is of the former folder until the first image opens
        self.troubles: dict[int, str] = {}  # why images cannot be opened, by their indices
        self.skipped: list[int] = []  # those that were passed on the way to the open image
        self._wanted: int | None = None  # the index of the image that the user waits for
        self._direction = 1
        self._reading: _Reading | None = None
        self._added_layers: list[Any] = []  # those that came with the open image's saved work
        self._after_saving: list[Callable[[], object]] = []
        reopening.fit_to_folder = self._fitted
        scene.events.hierarchy_ready.connect(self._read_ahead)

    @property
    def index(self) -> int | None:
        """The index of the image that is open, or that is about to be."""
        return self._open_index if self._wanted is None else self._wanted

    @property
    def is_lost(self) -> bool:
        """Whether the open image's folder has been renamed or removed."""
        return self.visit is not None and self.visit.folder.is_gone

    @property
    def in_sight(self) -> Visit | None:
        """The visit, unless the user has turned to an image that is not the folder's open one."""
        return self.visit if self.visit and self.visit.work is self._scene.annotation else None

    def open(self, path: Path, work_folder: Path | None = None) -> None:
        """Go on where the user stopped in a folder. The open image is saved first."""
        settings = self._scene.first_settings

        def read() -> Folder:
            folder = Folder(path, work_folder, settings)
            if self.visit is not None:
                self.visit.go_on_in(folder)
            return folder

        def take(folder: Folder) -> None:
            self._scene.jobs.cancel(_READING)
            self.folder, self.troubles, self._reading = folder, {}, None
            if self.is_lost:
                self.visit = None  # its image stays open as any other, with all its work
            self.go(folder.first)

        self._leave(partial(self._scene.jobs.run, _LISTING, read, take, "Opening", lasting=True))

    def close(self) -> None:
        """Save, and leave the image open as any other."""

        def forget() -> None:
            self._scene.jobs.cancel(_READING)
            self.folder = self.visit = self._wanted = self._reading = None
            self.changed.emit()

        self._leave(forget)

    def step(self, by: int) -> None:
        if self.folder is None or self.index is None:
            raise InputError("Open a folder first.")
        # A key that is held down stops at the last image.
        if self._wanted is None or 0 <= self.index + by < len(self.folder.images):
            self.go(self.index + by, by)

    def go(self, index: int, direction: int = 1) -> None:
        """Save, and open an image. If it cannot be read, go on in that direction."""
        self._wanted, self._direction, self.skipped = index, direction, []
        self.save(self._show_wanted)

    def mark(self, *, is_done: bool) -> None:
        """Save the open image, and say whether it is done."""
        if self.visit is not None:
            self.visit.new_mark = is_done
            self.save()

    def finish_image(self) -> None:
        """Mark the image in sight done, and go on to the next."""
        index = self._open_index
        if index is None or self.in_sight is None:
            raise InputError("Only an image of an open folder can be marked done.")
        self.mark(is_done=True)
        self.go(index + 1)

    def save(self, on_done: Callable[[], object] | None = None, *, always: bool = False) -> None:
        """Save the open image's work and the folder's record, and then call `on_done`.

        Work that has not changed is written only with `always`. After a failure nothing is called.
        """
        if (visit := self.visit) is None:
            if on_done is not None:
                on_done()
            return
        write, contents = visit.saver(always=always), visit.work.editor.contents
        self._after_saving += [on_done] if on_done else []  # this job replaces any earlier one
        successes: list[None] = []

        def finish() -> None:
            waiting, self._after_saving = self._after_saving if successes else [], []
            visit.new_mark, self._wanted = None, self._wanted if successes else None
            visit.work.editor.events.file_changed.emit()
            self.changed.emit()
            for call in dict.fromkeys(waiting):
                if visit.work.editor.contents is contents:
                    call()
                else:  # the user painted on meanwhile
                    self.save(call)

        self._scene.jobs.run(_SAVING, write, successes.append, lasting=True, then=finish)

    def stop(self) -> None:
        """Save at once, since the window or the last dock is closing."""
        for key in _READING, _SAVING:
            self._scene.jobs.cancel(key)
        self._reading, self._wanted, self._after_saving = None, None, []
        with self._scene.status.reporting():  # after a failure the recovery copy stays
            if (visit := self.visit) is not None:
                write, visit.new_mark = visit.saver(), None
                write()
                visit.work.editor.events.file_changed.emit()

    @property
    def _open_index(self) -> int | None:
        images = self.folder.images if self.folder else []
        return images.index(self.visit.image) if self.visit and self.visit.image in images else None

    @property
    def _record(self) -> FolderRecord:
        """The folder's record, with the changes in the open image that are yet to be saved."""
        assert self.folder is not None
        visit, record = self.visit, self.folder.record
        return visit.changes()(record) if visit and visit.folder is self.folder else record

    def _fitted(self, work: Work) -> Work:
        return self.in_sight.fitted(work) if self.in_sight else work

    def _leave(self, on_done: Callable[[], object]) -> None:
        """Save first, unless the folder has gone: the user must be able to open another."""
        if self.is_lost:
            on_done()
        else:
            self.save(on_done)

    def _show_wanted(self) -> None:
        """Take the next step towards the wanted image: read it, skip it, or show it."""
        if self.folder is None or (index := self._wanted) is None:
            return
        count, reading = len(self.folder.images), self._reading
        is_outdated = reading and reading.found and not reading.found[0].is_current
        untried = [place for place in range(count) if place not in self.troubles]
        if index == self._open_index and self.in_sight:
            self._wanted = None  # reading it again would drop its history
        elif index == count and self._open_index is None and untried:  # the last files are bad
            self._wanted = untried[-1]
            self._show_wanted()
        elif not 0 <= index < count:
            self._wanted, end = None, "last" if index > 0 else "first"
            text = f"There is no image beyond the {end}{' that opens' if self.skipped else ''}."
            self._scene.status.say(f"{text} {len(self.folder.done)} of {count} are done.")
        elif reading is None or reading.index != index or is_outdated:
            self._read(index, build=False)
        elif reading.trouble:
            self.troubles[index], self._reading = reading.trouble, None
            self.skipped.append(index)
            self._wanted = index + self._direction
            self._show_wanted()
        elif reading.found is None:
            self._scene.status.say(f"Preparing {self.folder.images[index].path.name}...")
        else:
            self._wanted = self._reading = None
            self.troubles.pop(index, None)
            self._show(self.folder, *reading.found)
        self.changed.emit()

    def _read(self, index: int, *, build: bool) -> None:
        assert self.folder is not None
        folder, record, scene = self.folder, self._record, self._scene
        leaving = [scene.image, *self._added_layers]
        staying = [one for one in scene.user_layers(Image | Labels) if one not in leaving]
        at_hand = list(map(scene.raster_of, staying))
        reading = self._reading = _Reading(index, (record.recipe, record.pixel_sizes))

        def read() -> None:
            try:
                prepared = folder.prepare(folder.images[index], record, at_hand, build=build)
                reading.found = prepared, image_layers(prepared.as_in_file)
            except Cancelled:
                raise
            except Exception as error:  # no file may stop the user from going on
                reading.trouble = describe(error)

        def take(_: None) -> None:
            if self._wanted == index:
                self.save(self._show_wanted)  # the user may have made changes while waiting

        scene.jobs.run(_READING, read, take, "" if build else "Opening", lasting=True)

    def _read_ahead(self) -> None:
        """Prepare the next image, unless that has been done with the present settings."""
        index, reading = self._open_index, self._reading
        if index is None or self._wanted is not None or not self.in_sight:
            return
        index, record = index + self._direction, self._record
        wanted = index, (record.recipe, record.pixel_sizes)
        is_read = reading is not None and (reading.index, reading.made_with) == wanted
        if self.folder and 0 <= index < len(self.folder.images) and not is_read:
            self._read(index, build=True)

    def _show(self, folder: Folder, prepared: Prepared, layers: list[LayerData]) -> None:
        scene, before = self._scene, self.visit
        old = scene.layer_of(before.work.editor.source.image) if before else None

        def load(saved: Work) -> None:
            scene.events.unblock()
            scene.editor.builds.prepared = prepared.picture
            scene.editor.load(saved, prepared.saved_as)

        with scene.events.blocked():  # or the docks and layers would follow each change twice
            scene.replace_image(old, prepared.as_in_file.image, layers)
            for layer in self._added_layers if before else ():
                if layer in scene.viewer.layers:
                    scene.viewer.layers.remove(layer)
            known = list(scene.viewer.layers)
            self._reopening.put_on_image(prepared.work(folder.record), prepared.missing, load)
        added = [one for one in scene.viewer.layers if not (one in known or is_ours(one))]
        self._added_layers = [one for one in added if one not in parts_of(scene.image, added)]
        work = scene.work
        visit = self.visit = Visit(folder, prepared, work)
        if prepared.replaced is not None:
            self._reopening.ask(prepared.path, *prepared.replaced)
        elif prepared.saved is None and (labels := folder.labels.get(prepared.image.name)):
            scene.status.say("")
            work.import_labels(labels)
        # This comes last, or another tool's labels would all get the class that was last picked.
        if before is not None and not work.editor.contents.strokes:  # these keep their own class
            work.editor.class_key = before.work.editor.class_key
        work.editor.events.settings_changed.emit()
        scene.jobs.run(_ARRIVING, visit.record_arrival, lasting=True, then=self.changed.emit)
