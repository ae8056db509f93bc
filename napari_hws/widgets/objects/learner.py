"""The button that learns from the user's objects, and the line about the model in use."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QMenu, QSizePolicy

from napari_hws.core.errors import InputError
from napari_hws.segmentation.learning.model import SUFFIX, model_of
from napari_hws.widgets.controls.buttons import literal, menu_button, narrow
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.files import ask_for_file
from napari_hws.widgets.controls.forms import ShortLabel, row
from napari_hws.widgets.workspace.learning import Choice

_KINDS = f"napari-hws model (*{SUFFIX})"


class Learner:
    """`buttons` stand beside Find all objects. `line` shows while a learned model is in use."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._learning = dock, dock.workspace.learning
        self.learn = dock.button(
            "Learn",
            "Teach the network what you have made, corrected and deleted here, and on the other "
            "images of the folder. It takes seconds, and no kept object changes.",
            self._learning.learn,
        )
        more = narrow(menu_button("", "More ways to learn, and the choice of model.", self._offer))
        self.buttons = row(self.learn, more)
        self.buttons.layout().setSpacing(1)  # type: ignore[union-attr]
        self.score = ShortLabel()
        self.back = dock.button("Go back", "Use the model from before.", self._go_back)
        self.back.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.line = row(self.score, self.back)
        self._shown: Choice = ""
        events = dock.workspace.events
        signals = self._learning.changed, events.settings_changed, events.source_changed
        dock.keep_current(self._refresh, *signals)

    def _offer(self, menu: QMenu) -> None:
        learning, guarded = self._learning, self._dock.guarded
        if self._dock.workspace.folder.in_sight:
            each = menu.addAction("Learn after each done image")
            each.setToolTip("It runs in the background, while you go on with the next image.")
            each.setCheckable(True)
            each.setChecked(learning.after_each_image)
            each.toggled.connect(learning.set_after_each_image)
        whole = menu.addAction(
            "Learn, with this image as done", guarded(partial(learning.learn, is_done=True))
        )
        whole.setToolTip("Every object here is right and none is missing, so all of it teaches.")
        menu.addSeparator()
        for model in dict.fromkeys([None, *learning.used, learning.model]):
            choice = menu.addAction(literal(_describe(model)), guarded(partial(self._use, model)))
            choice.setCheckable(True)
            choice.setChecked(model == learning.model)
        menu.addSeparator()
        menu.addAction("Open a model...", guarded(self._open))
        menu.addAction("Save the model as...", guarded(self._save)).setEnabled(bool(learning.model))

    def _use(self, model: Choice) -> None:
        self._learning.use(model)
        self._say_which()

    def _go_back(self) -> None:
        self._learning.go_back()
        self._say_which()

    def _say_which(self) -> None:
        self._dock.workspace.status.say(f"In use now: {_describe(self._learning.model)}.")

    def _open(self) -> None:
        if name := QFileDialog.getOpenFileName(self._dock, "Open a model", "", _KINDS)[0]:
            self._use(name)

    def _save(self) -> None:
        model = model_of(self._learning.model)
        if model is not None and (path := ask_for_file(self._dock, SUFFIX, _KINDS)):
            model.save(path)
            self._dock.workspace.status.say(f"Saved the model as {path.name}.")

    def _refresh(self) -> None:
        model = self._learning.model
        self.line.setVisible(model is not None)
        if model != self._shown:  # a file is read to describe it
            self._shown = model
            self.score.show_text(_describe(model))


def _describe(choice: Choice) -> str:
    try:
        model = model_of(choice)
    except InputError:
        return f"Cannot read {Path(str(choice)).name}"
    if model is None or model.is_built_in:
        return "Built-in model"
    return f"Learned model: {model.score_before:.2f} \N{RIGHTWARDS ARROW} {model.score_after:.2f}"
