"""The open image of a folder: what saving it writes, and what it changes for the whole folder."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from threading import Lock
from typing import Any

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.folder import Folder, Prepared
from napari_hws.core.errors import InputError
from napari_hws.image.transform import Transform
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.storage.folder_record import FolderRecord, PixelSize, TypedSize
from napari_hws.storage.work import Work


class Visit:
    """The user's stay on one image. It begins once `work` has loaded `prepared.work(...)`."""

    def __init__(self, folder: Folder, prepared: Prepared, work: Annotation) -> None:
        self.folder, self.work, self._editor = folder, work, work.editor
        self.image, self.path = prepared.image, prepared.path
        self.new_mark: bool | None = None  # whether the image is done, if that is yet to be saved
        self.new_models: dict[str, str | None] = {}  # by set, those that are yet to be saved
        self._prepared = replace(prepared, saved=None, replaced=None, picture=None)
        self._saved_state = _state(work.editor)
        self._first_transform = work.editor.source.transform
        self._recorded = self._first_transform, work.classes, tuple(work.sets)  # at the last save
        self._recipes = list(work.editor.recipes.values())  # likewise
        self._corrects_size: bool | None = None  # the answer to the question of `former_size`
        self._writing = Lock()  # closing the window does not wait for a save that is under way

    @property
    def is_done(self) -> bool:
        return self.image in self.folder.done if self.new_mark is None else self.new_mark

    def model_of(self, set_name: str) -> str | None:
        """The folder's model for a set, as it is to be."""
        return self.changes()(self.folder.record).model_of(set_name)

    @property
    def former_size(self) -> PixelSize | None:
        """The typed size that the user has typed over, until `correct_size` is called.

        Only the user knows whether it was a mistake, or right for the images saved with it.
        """
        first, others = self._size(self._first_transform), (self._stated_size, self._size())
        return first if first not in others and self._corrects_size is None else None

    def correct_size(self, *, everywhere: bool) -> None:
        """Say whether the images that were saved with the `former_size` get the new one too."""
        self._corrects_size = everywhere

    def changes(self) -> Callable[[FolderRecord], FolderRecord]:
        """A function that makes in any record the changes made here since the last save."""
        work, (transform, classes, sets) = self.work, self._recorded
        new_classes, new_sets, view = work.classes, tuple(work.sets), work.view
        roles = {} if view.roles == self._prepared.as_in_file.view.roles else {"roles": view.roles}
        known, models = self.folder.record.with_sets(sets, new_sets), dict(self.new_models)
        # A look at earlier work must not bring back the recipes that it was made with.
        recipes = {
            name: known.recipe.of_set(name)
            if _is_alike(old, new) and name in self.folder.record.sets
            else new
            for (name, new), old in zip(
                self._editor.recipes.items(), chain(self._recipes, repeat(None)), strict=False
            )
        }
        recipe = Recipe(work.settings, roles).with_sets(recipes, new_sets[0])
        has_new_recipe = known.with_recipe(recipe).recipe != known.recipe
        stated, recorded, size = self._stated_size, self._size(transform), self._size()
        corrected = (self._size(self._first_transform),) if self._corrects_size else ()

        def change(record: FolderRecord) -> FolderRecord:
            record = record.with_classes(classes, new_classes).with_sets(sets, new_sets)
            if size != recorded or corrected:
                record = record.with_size(TypedSize(stated, size, corrected))
            record = record.with_recipe(recipe) if has_new_recipe else record
            for name, model in models.items():
                record = record.with_model(name, model)
            return record

        return change

    def fitted(self, other: Work) -> Work:
        """Other work that is about to be loaded, such as a recovery copy, with the folder's facts.

        Otherwise its older classes and sets would count as changes that the user has made.
        """
        record = self.folder.record
        fitted = self._prepared.work(self.changes()(record), other)
        self._recorded = self._recorded[0], record.classes, record.sets
        return fitted

    def saver(self, *, always: bool = False) -> Callable[[], None]:
        """Note the present state. The function returned saves it, on any thread.

        The work is written if that is needed, or `always`. Then the folder's record is updated.
        """
        editor, folder, mark = self._editor, self.folder, self.new_mark
        editor.end_drag()
        state = _state(editor)
        is_elsewhere = editor.file.path not in (None, self.path.resolve())  # after Save as
        is_needed = always or not editor.file.holds(editor.contents)
        if editor.file.path:
            is_needed |= state != self._saved_state and not is_elsewhere
        elif self.image.name in folder.labels:  # labels that were imported and undone stay away
            is_needed |= bool(editor.history.past or editor.history.future)
        gather, change = editor.snapshot(), self.changes()
        recorded = editor.source.transform, self.work.classes, tuple(self.work.sets)
        models, recipes = dict(self.new_models), list(editor.recipes.values())

        def change_all(record: FolderRecord) -> FolderRecord:
            record = self._arrived(change(record))
            return record if mark is None else record.with_mark(self.path.stem, is_done=mark)

        def save() -> None:
            with self._writing:
                if folder.is_gone:
                    raise InputError(f"Not saved: {folder.work_folder} is no longer there.")
                self._move_to(folder.pairing.path_now(self.path, editor.source.image))
                has_file = editor.file.path and self.path.exists()
                if is_needed or is_elsewhere or (mark and not has_file):
                    is_written = editor.file.write(self.path, gather(), overwrite=False)
                    if not is_written and (is_needed or mark):
                        raise InputError(f"Not saved: {editor.file.refusal} Choose what to do.")
                folder.update(change_all)
                self._recorded, self._recipes, self._saved_state = recorded, recipes, state
                self.new_models = dict(self.new_models.items() - models.items())
                if self._corrects_size:  # the record has the correction now
                    self._corrects_size = False

        return save

    def record_arrival(self) -> None:
        """After a crash, the folder then opens on this image, which may have work to restore."""
        with self._writing:
            self.folder.update(self._arrived)

    def go_on_in(self, folder: Folder) -> None:
        """Take a newly opened folder as the image's own if it is that, even under a new name."""
        if (folder.path, folder.work_folder) != (self.folder.path, self.folder.work_folder):
            key, own = (self.image.path.name, self.image.series), self._editor.source.image
            same = [one for one in folder.images if (one.path.name, one.series) == key]
            if not (self.folder.is_gone and same):
                return
            prepared = folder.prepare(same[0], folder.record, build=False)
            if not own.fingerprint.matches(prepared.as_in_file.image.fingerprint):
                return
            self._move_to(prepared.path)
        self.folder = folder

    def _move_to(self, path: Path) -> None:
        self._editor.file.moved(self.path, path)
        self.path = path

    def _arrived(self, record: FolderRecord) -> FolderRecord:
        if not self.path.exists():  # the mark of deleted work must not pass to new work
            record = record.with_mark(self.path.stem, is_done=False)
        return replace(record, present=self.image.name)

    @property
    def _stated_size(self) -> PixelSize:
        return self._size(self._prepared.as_in_file.transform)

    def _size(self, transform: Transform | None = None) -> PixelSize:
        return PixelSize.of(self._editor.source, transform)


def _is_alike(old: SetRecipe | None, new: SetRecipe) -> bool:
    return old is not None and replace(old, model=None) == replace(new, model=None)


def _state(editor: Editor) -> tuple[Any, ...]:
    """What saved work holds besides its contents."""
    painted_class = editor.class_key if editor.contents.strokes else ""
    source = editor.source
    return editor.settings, editor.recipes, source.view, source.spacing, source.unit, painted_class
