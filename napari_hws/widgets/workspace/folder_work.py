"""Steps through a folder. One image is open, the next is prepared, and leaving one saves it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from napari.layers import Image, Labels
from psygnal import Signal

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.folder import Carried, Folder, Prepared
from napari_hws.annotation.status import describe
from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled
from napari_hws.image.source import Source
from napari_hws.segmentation.recipe import Recipe
from napari_hws.storage.work import Work
from napari_hws.widgets.compat.placement import is_ours
from napari_hws.widgets.compat.rasters import LayerData, parts_of
from napari_hws.widgets.scene.image_layers import image_layers
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.reopening import Reopening

_LEAVING, _READING = "leave the image", "read an image of the folder"
_LISTING, _ARRIVING = "list the folder", "record the open image"

#: An image with its layers, or why it cannot be read.
_Read = tuple[Prepared, list[LayerData]] | str


class _Visit(NamedTuple):
    """The image that is open."""

    position: int  # in the list, or -1 if it is of the last folder
    path: Path  # of its saved work
    work: Annotation
    as_in_file: Source
    first_state: tuple[Any, ...]
    more_layers: list[Any]  # those that came with its saved work


class FolderWork:
    """`troubles` says, by their places in the list, why images were skipped."""

    changed = Signal()

    def __init__(self, scene: Scene, reopening: Reopening) -> None:
        self._scene, self._reopening = scene, reopening
        self.folder: Folder | None = None
        self.troubles: dict[int, str] = {}
        self.skipped: list[int] = []  # on the way to the present image
        self._visit: _Visit | None = None
        self._wanted: int | None = None  # the image that the user waits for
        self._step = 1  # the direction in which they go
        self._ahead: tuple[int, Recipe, _Read | None] | None = None  # None while it is being read
        self._is_unticked = False  # whether the user said that this image is not done
        self._after_saving: list[Callable[[], object]] = []
        self._writing = Lock()  # closing the window does not wait for a save that is under way
        scene.events.hierarchy_ready.connect(self._look_ahead)

    @property
    def index(self) -> int | None:
        """The place in the list of the image that is open, or that is about to be."""
        return self._visit.position if self._wanted is None and self._visit else self._wanted

    @property
    def is_done(self) -> bool:
        return self.folder is not None and self._name in self.folder.done

    def path_of(self, work: Annotation) -> Path | None:
        """Where work is saved, if it is that of the folder's image."""
        return self._visit.path if self._visit and self._visit.work is work else None

    def open(self, path: Path, work_folder: Path | None = None) -> None:
        """Go on where the user stopped in a folder, once any present one is saved."""

        def take(folder: Folder) -> None:
            if not folder.carried.is_recalled:
                folder.carried = Carried(Recipe(self._scene.first_settings))
            self._scene.jobs.cancel(_READING)
            self.folder, self.troubles, self._ahead, self._step = folder, {}, None, 1
            if (visit := self._visit) is not None:  # it may be the same folder
                paths = list(map(folder.work_path, folder.images))
                place = paths.index(visit.path) if visit.path in paths else -1
                self._visit = visit._replace(position=place)
            self._wanted, self.skipped = folder.first, []
            self._fetch()

        read = partial(Folder, path, work_folder)
        self.save(partial(self._scene.jobs.run, _LISTING, read, take, "Opening", lasting=True))

    def close(self) -> None:
        """Save, and leave the image open as any other."""

        def forget() -> None:
            self._scene.jobs.cancel(_READING)
            self.folder = self._visit = self._wanted = self._ahead = None
            self.changed.emit()

        self.save(forget)

    def step(self, by: int) -> None:
        if self.folder is None or self.index is None:
            raise InputError("Open a folder first.")
        # A key that is held down stops at the last image.
        if self._wanted is None or 0 <= self.index + by < len(self.folder.images):
            self.go(self.index + by, by)

    def go(self, index: int, step: int = 1) -> None:
        """Save, and open an image. If it is bad, go on by `step`."""
        assert self.folder is not None
        visit, self._wanted, self._step, self.skipped = self._visit, index, step, []
        if visit and self._name and visit.work.contents and not self._is_unticked:
            self.folder.done.add(self._name)
        self.save(self._fetch)

    def set_done(self, is_done: bool) -> None:
        """An image that is done is exported, also if it has no objects."""
        if self.folder is not None and self._name:
            (self.folder.done.add if is_done else self.folder.done.discard)(self._name)
            self._is_unticked = not is_done
            self.save(bool)

    def save(self, then: Callable[[], object]) -> None:
        """Save the image's work and the folder's progress, and call `then` if that went well."""
        if (write := self._writer()) is None or self._visit is None:
            then()
            return
        work, contents = self._visit.work, self._visit.work.contents
        self._after_saving.append(then)  # this save takes the place of any that is under way

        def attempt() -> Exception | None:
            try:
                write()
            except InputError as error:
                return error
            return None

        def done(error: Exception | None) -> None:
            work.events.file_changed.emit()
            waiting, self._after_saving = self._after_saving, []
            if error is not None:
                self._wanted = None
                self.changed.emit()
                raise error
            self.changed.emit()
            for call in dict.fromkeys(waiting):
                if work.contents is contents:
                    call()
                else:  # the user went on meanwhile
                    self.save(call)

        self._scene.jobs.run(_LEAVING, attempt, done, lasting=True)

    def stop(self) -> None:
        """Save at once, since the window or the last dock is closing."""
        for key in _READING, _LEAVING:
            self._scene.jobs.cancel(key)
        self._ahead, self._wanted, self._after_saving = None, None, []
        with self._scene.status.reporting():  # then the recovery copy stays
            if self._visit is not None and (write := self._writer()):
                write()
                self._visit.work.events.file_changed.emit()

    @property
    def _name(self) -> str:
        folder, visit = self.folder, self._visit
        return (
            folder.images[visit.position].name if folder and visit and visit.position >= 0 else ""
        )

    def _writer(self) -> Callable[[], None] | None:
        """What any thread calls to save the present state."""
        folder, visit = self.folder, self._visit
        if folder is None or visit is None:
            return None
        work, path = visit.work, visit.path
        work.end_drag()
        folder.carried, folder.present = self._carried(), self._name or folder.present
        is_safe = work.file.holds(work.contents)
        is_elsewhere = work.file.path not in (None, path.resolve())  # after Save as
        is_due = not is_safe or is_elsewhere
        is_due |= _state(work) != visit.first_state if work.file.path else self.is_done
        # Labels that were imported and then undone or deleted must not come back.
        has_history = bool(work.history.past or work.history.future)
        is_due |= not work.file.path and self._name in folder.labels and has_history
        gather, is_listed = work.snapshot(), bool(self._name)
        if is_listed:
            folder.note_progress()

        def write() -> None:
            with self._writing:
                is_refused = is_due and not work.file.write(path, gather(), overwrite=False)
                if is_refused and not (is_safe and is_elsewhere):
                    raise InputError(
                        f"Not saved: {path.name} holds other work. Choose what to do in Paint."
                    )
                if is_listed:
                    folder.write_progress()

        return write

    def _carried(self) -> Carried:
        assert self.folder is not None
        visit, carried = self._visit, self.folder.carried
        return carried.after(visit.work, visit.as_in_file) if visit and self._name else carried

    def _fetch(self) -> None:
        """Show the wanted image as soon as it is read."""
        if self.folder is None or (index := self._wanted) is None:
            return
        count, ahead, visit = len(self.folder.images), self._ahead, self._visit
        untried = [place for place in range(count) if place not in self.troubles]
        if (
            visit
            and visit.position == index
            and self._name
            and visit.work is self._scene.annotation
        ):
            self._wanted = None  # reading it again would drop its history, and any edit meanwhile
        elif index == count and not self._name and untried:  # the folder's last files are bad
            self._wanted = untried[-1]
            self._fetch()
        elif not 0 <= index < count:
            self._wanted, end = None, "last" if index > 0 else "first"
            n_done = sum(image.name in self.folder.done for image in self.folder.images)
            text = f"There is no image beyond the {end}{' that opens' * bool(self.skipped)}."
            self._scene.status.say(f"{text} {n_done} of {count} are done.")
        elif ahead is None or ahead[0] != index:
            self._read(index, build=False)
        elif ahead[2] is None:
            self._scene.status.say(f"Preparing {self.folder.images[index].path.name}...")
        elif isinstance(ahead[2], str):
            self.troubles[index], self._wanted, self._ahead = ahead[2], index + self._step, None
            self.skipped.append(index)
            self._fetch()
        else:
            self._wanted = self._ahead = None
            self._show(index, *ahead[2])
        self.changed.emit()

    def _read(self, index: int, *, build: bool) -> None:
        assert self.folder is not None
        folder, carried, scene = self.folder, self._carried(), self._scene
        leaving = [scene.image, *(self._visit.more_layers if self._visit else ())]
        staying = [one for one in scene.user_layers(Image | Labels) if one not in leaving]
        at_hand = list(map(scene.raster_of, staying))

        def read() -> _Read:
            try:
                prepared = folder.prepare(folder.images[index], carried, at_hand, build=build)
                return prepared, image_layers(prepared.as_in_file)
            except Cancelled:
                raise
            except Exception as error:  # no file may stop the user from going on
                return describe(error)

        def take(found: _Read) -> None:
            self._ahead = index, carried.recipe, found
            if self._wanted == index:
                is_unsaved = self._scene.jobs.is_running(_LEAVING) or self._has_changes()
                self.save(self._fetch) if is_unsaved else self._fetch()

        self._ahead = index, carried.recipe, None
        self._scene.jobs.run(_READING, read, take, "" if build else "Opening", lasting=True)

    def _has_changes(self) -> bool:
        visit = self._visit
        return visit is not None and not visit.work.file.holds(visit.work.contents)

    def _look_ahead(self) -> None:
        folder, visit = self.folder, self._visit
        if folder and visit and self._wanted is None and visit.work is self._scene.annotation:
            index = visit.position + self._step
            wanted = index, self._carried().recipe
            is_known = self._ahead is not None and self._ahead[:2] == wanted
            if 0 <= index < len(folder.images) and not is_known:
                self._read(index, build=True)

    def _show(self, index: int, prepared: Prepared, layers: list[LayerData]) -> None:
        assert self.folder is not None
        scene, folder, before = self._scene, self.folder, self._visit
        old = scene.layer_of(before.work.source.image) if before else None

        def load(saved: Work) -> None:
            scene.events.unblock()
            scene.work.builds.prepared = prepared.picture
            scene.work.load(saved, prepared.saved_as)

        with scene.events.blocked():  # or the docks and layers would follow each change twice
            scene.replace_image(old, prepared.as_in_file.image, layers)
            for layer in before.more_layers if before else ():
                if layer in scene.viewer.layers:
                    scene.viewer.layers.remove(layer)
            known = list(scene.viewer.layers)
            self._reopening.put_on_image(prepared.work(folder.carried), prepared.missing, load)
        image, work = folder.images[index], scene.work
        more = [one for one in scene.viewer.layers if not (one in known or is_ours(one))]
        more = [one for one in more if one not in parts_of(scene.image, more)]
        path = folder.work_path(image)
        self._visit = _Visit(index, path, work, prepared.as_in_file, _state(work), more)
        self._is_unticked = False
        self.troubles.pop(index, None)
        if prepared.foreign is not None:
            self._reopening.ask(path, *prepared.foreign)
        elif prepared.saved_as is None and image.name in folder.labels:
            scene.status.say("")
            work.builds.keeps_message = True  # such as that the labels do not fit
            work.import_labels(folder.labels[image.name])
        # Only now, or another tool's labels would all get the class that was last picked.
        work.class_key = before.work.class_key if before else ""
        work.events.settings_changed.emit()
        self._record_arrival(folder)

    def _record_arrival(self, folder: Folder) -> None:
        """After a crash, the folder then opens on the image that has work to restore."""
        folder.present = self._name
        folder.note_progress()

        def write() -> None:
            with self._writing, suppress(InputError):  # saving will meet it too, and say so
                folder.write_progress()

        self._scene.jobs.run(_ARRIVING, write, bool, lasting=True)


def _state(work: Annotation) -> tuple[Any, ...]:
    return work.settings, work.view, work.source.spacing, work.source.unit
