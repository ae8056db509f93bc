"""Learns from the work in a window, and keeps track of the model in use."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from psygnal import Signal

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.files import gather_objects
from napari_hws.annotation.keeping import approve
from napari_hws.annotation.outcomes import Learned
from napari_hws.annotation.visit import Visit
from napari_hws.batch.learning import ImageWork, SavedWork, latest_first, learn_from
from napari_hws.segmentation.learning.model import Model, model_of
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.storage.work_file import work_in
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace import preferences
from napari_hws.widgets.workspace.folder_work import FolderWork

#: A learned model, the name of its file, or None for the built-in one.
Choice = Model | str | None

_JOB, _AFTER_EACH = "learn", "learning/after_each_image"
#: The window offers this many of the models that it has used.
_N_LISTED = 5


class Learning:
    """A model belongs to one set: of the open folder, or else of the image that taught it."""

    changed = Signal()

    def __init__(self, scene: Scene, folder: FolderWork) -> None:
        self._scene, self._folder = scene, folder
        self.used: list[Model | str] = []  # the learned models that this window has used
        self._replaced: dict[Choice, Choice] = {}  # for each, the one that was in use before it
        self._is_due = False  # whether an image was marked done during the last learning
        folder.marked_done.connect(self._on_done)
        # Strokes keep their model until they are gone, and an image until it is in sight.
        self._waiting: WeakKeyDictionary[Editor, tuple[str, Choice]] = WeakKeyDictionary()
        self._last_visit: Visit | None = None
        folder.changed.connect(self._on_arrival)
        for signal in scene.events.edited, scene.events.source_changed:
            signal.connect(self._catch_up)

    @property
    def model(self) -> Choice:
        """The model for the image in sight."""
        work, own = self._scene.annotation, self._scene.settings.model
        return own if work is None else self._model_of(work.editor, work.editor.contents.set_name)

    @property
    def recipe(self) -> SetRecipe:
        """The present set's recipe with that model, for which strokes may still wait."""
        return replace(self._scene.editor.recipe, model=self.model)

    @property
    def earlier(self) -> Choice:
        """The model that `go_back` leads to."""
        return self._replaced.get(self.model)

    @property
    def is_running(self) -> bool:
        return self._scene.jobs.is_running(_JOB)

    @property
    def after_each_image(self) -> bool:
        """Whether marking an image done starts to learn."""
        return preferences.recall(_AFTER_EACH) == "yes"

    def set_after_each_image(self, is_on: bool) -> None:
        preferences.remember(_AFTER_EACH, "yes" if is_on else "no")

    def learn(self, *, is_done: bool = False) -> None:
        """Learn from the image in sight, and from the rest of its folder.

        `is_done` says that the image has been checked all over, even if it has no such mark.
        """
        editor, visit = self._scene.editor, self._folder.in_sight
        if is_done:
            approve(editor)
        gather, is_done = gather_objects(editor), is_done or bool(visit and visit.is_done)
        self._start(editor, visit, lambda: ImageWork(gather(), is_done))

    def use(self, model: Choice) -> None:
        """Go on with another model. A file that holds none is refused."""
        model_of(model)
        editor = self._scene.editor
        self._use(model, editor, self._folder.in_sight, editor.contents.set_name)
        self._give(despite_strokes=True)

    def go_back(self) -> None:
        earlier, known = self.earlier, dict(self._replaced)
        self.use(earlier)
        self._replaced = known

    def _start(
        self, editor: Editor, visit: Visit | None, in_sight: Callable[[], ImageWork] | None
    ) -> None:
        set_name = editor.contents.set_name
        earlier = visit.model_of(set_name) if visit else self.model

        def work() -> tuple[Model, dict[Path, str]]:
            files = set(work_in(visit.folder.work_folder)) if visit else set()
            saved = SavedWork(latest_first(files - {visit.path} if in_sight and visit else files))
            works = chain([in_sight()] if in_sight else [], saved)
            return learn_from(works, set_name, earlier), saved.troubles

        def take(result: tuple[Model, dict[Path, str]]) -> None:
            model, troubles = result
            if model.is_better:
                self._take(model, editor, visit, set_name)
            left_out = [path.name for path in troubles]
            is_here = model_of(self.model) == model if model.is_better else True
            self._scene.status.show(Learned(model, left_out, is_here))

        self._is_due = False
        self._scene.jobs.run(_JOB, work, take, "Learning", for_any_picture=True, then=self._go_on)

    def _take(self, model: Model, editor: Editor, visit: Visit | None, set_name: str) -> None:
        """Give a new model to the folder or the image that taught it, wherever the user is now."""
        now = self._folder.visit
        if visit and now and now.folder.work_folder == visit.folder.work_folder:
            self._use(model, now.work.editor, now, set_name)
            return
        if visit is not None:
            name = str(model.save_in(visit.folder.work_folder))
            visit.folder.update(lambda record: record.with_model(set_name, name))
        self._use(model, editor, None, set_name)

    def _use(self, model: Choice, editor: Editor, visit: Visit | None, set_name: str) -> None:
        before = self._model_of(editor, set_name)
        if visit is not None:
            learned = model_of(model)
            model = None if learned is None else str(learned.save_in(visit.folder.work_folder))
            visit.new_models[set_name] = model
            self._folder.save()
        if model != before:
            self._replaced[model] = before
        if model is not None and model not in self.used:
            self.used = [*self.used, model][-_N_LISTED:]
        if set_name == editor.contents.set_name:
            self._waiting[editor] = set_name, model
            self._give()
        else:
            editor.remember(set_name, model=model)
        self.changed.emit()

    def _model_of(self, editor: Editor, set_name: str) -> Choice:
        name, waiting = self._waiting.get(editor, ("", None))
        return waiting if name == set_name else editor.recipes.get(set_name, editor.recipe).model

    def _on_arrival(self) -> None:
        """Work that was saved with strokes opens with the model of those."""
        visit, last, self._last_visit = self._folder.visit, self._last_visit, self._folder.visit
        if visit and visit is not last:
            name = visit.work.editor.contents.set_name
            if (model := visit.model_of(name)) != visit.work.settings.model:
                self._waiting[visit.work.editor] = name, model
                self.changed.emit()

    def _catch_up(self) -> None:
        if self._waiting:
            self._scene.jobs.later(self._give)

    def _give(self, *, despite_strokes: bool = False) -> None:
        editor = self._scene.annotation and self._scene.editor
        if editor and editor in self._waiting and (despite_strokes or not editor.contents.strokes):
            set_name, model = self._waiting.pop(editor)
            editor.remember(set_name, model=model)

    def _on_done(self) -> None:
        self._is_due = self.after_each_image
        if not self.is_running:
            self._go_on()

    def _go_on(self) -> None:
        if self._is_due and (visit := self._folder.visit):
            self._start(visit.work.editor, visit, None)
