"""Steps through a folder. One image is open, the next is prepared, and leaving one saves it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Image, Labels
from psygnal import Signal

from napari_hws.annotation.folder import Folder, Prepared
from napari_hws.annotation.keeping import approve
from napari_hws.annotation.visit import Visit
from napari_hws.core.errors import InputError
from napari_hws.storage.folder_record import FolderRecord
from napari_hws.storage.work import Work
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.scene.image_layers import image_layers
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.reopening import Reopening
from napari_hws.widgets.workspace.stepping import Stepper

_SAVING, _LISTING, _ARRIVING = "save the folder's image", "list the folder", "record the open image"

_Found = tuple[Prepared, list[LayerData]]


class FolderWork(Stepper[_Found]):
    """The open folder of a window."""

    marked_done = Signal()  # once an image's work and its mark are saved

    def __init__(self, scene: Scene, reopening: Reopening) -> None:
        super().__init__(scene, reopening)
        self.folder: Folder | None = None
        self.visit: Visit | None = None  # it is of the former folder until the first image opens
        self._after_saving: list[Callable[[], object]] = []
        reopening.fit_to_folder = self._fitted

    @property
    def count(self) -> int:
        return len(self.folder.images) if self.folder else 0

    @property
    def is_lost(self) -> bool:
        """Whether the open image's folder has been renamed or removed."""
        return self.visit is not None and self.visit.folder.is_gone

    @property
    def in_sight(self) -> Visit | None:
        """The visit, unless the user has turned to an image that is not the folder's open one."""
        return self.visit if self.visit and self.visit.work is self._scene.annotation else None

    @property
    def root(self) -> Path:
        assert self.folder is not None
        return self.folder.path

    def name_of(self, index: int) -> str:
        assert self.folder is not None
        return self.folder.images[index].name

    def open(self, path: Path, work_folder: Path | None = None) -> None:
        """Go on where the user stopped in a folder. The open image is saved first."""
        settings = self._scene.first_settings

        def read() -> Folder:
            folder = Folder(path, work_folder, settings)
            if self.visit is not None:
                self.visit.go_on_in(folder)
            return folder

        def take(folder: Folder) -> None:
            self.stop_reading()
            self.folder, self.troubles = folder, {}
            if self.is_lost:
                self.visit = None  # its image stays open as any other, with all its work
            self.go(folder.first)

        self._leave(partial(self._scene.jobs.run, _LISTING, read, take, "Opening", lasting=True))

    def close(self) -> None:
        """Save, and leave the image open as any other."""

        def forget() -> None:
            self.stop_reading()
            self.folder = self.visit = None
            self.changed.emit()

        self._leave(forget)

    def mark(self, *, is_done: bool) -> None:
        """Save the open image, and say whether it is done."""
        if self.visit is not None:
            if is_done:
                approve(self.visit.work.editor)
            self.visit.new_mark = is_done
            self.save(self.marked_done.emit if is_done else None)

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
        self.stop_reading()
        self._scene.jobs.cancel(_SAVING)
        self._after_saving = []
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

    @property
    def _made_with(self) -> object:
        record = self._record
        return record.recipe, record.pixel_sizes

    def _before_leaving(self, on_done: Callable[[], object]) -> None:
        self.save(on_done)

    def _at_the_end(self, text: str) -> None:
        assert self.folder is not None
        super()._at_the_end(f"{text} {len(self.folder.done)} of {self.count} are done.")

    def _is_current(self, found: _Found) -> bool:
        return found[0].is_current

    def _reader(self, index: int, *, build: bool) -> Callable[[], _Found]:
        assert self.folder is not None
        folder, record, scene = self.folder, self._record, self._scene
        leaving = [scene.image, *self._added_layers]
        staying = [one for one in scene.user_layers(Image | Labels) if one not in leaving]
        at_hand = list(map(scene.raster_of, staying))

        def read() -> _Found:
            prepared = folder.prepare(folder.images[index], record, at_hand, build=build)
            return prepared, image_layers(prepared.as_in_file)

        return read

    def _show(self, found: _Found) -> None:
        assert self.folder is not None
        scene, folder, before, (prepared, layers) = self._scene, self.folder, self.visit, found

        def load(saved: Work) -> None:
            scene.editor.load(saved, prepared.saved_as)

        old, saved = (
            before.work.editor.source.image if before else None,
            prepared.work(folder.record),
        )
        self._replace_image(old, layers, saved, prepared.missing, prepared.picture, load)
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
