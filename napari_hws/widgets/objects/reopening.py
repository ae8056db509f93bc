"""Open saved work: find its image, or say what has become of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Image, Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.unsaved import Draft
from napari_hws.io.work import Work, read_work
from napari_hws.pipeline import Settings
from napari_hws.widgets.layers import opening
from napari_hws.widgets.layers.sight import show_alone
from napari_hws.widgets.objects.saving import Notice, not_restored, summary
from napari_hws.widgets.state.source import shape_of

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model

_JOB = "open work"


def read_checked(path: Path) -> Work:
    """As `read_work`, and the settings are known to be usable."""
    work = read_work(path)
    try:
        Settings.from_dict(work.settings)
    except InputError as error:
        raise InputError(f"Cannot open {path}: {error}") from error
    return work


@dataclass
class _Waiting:
    """Work that has no image yet, and why."""

    path: Path
    work: Work
    trouble: str = ""


class Reopening:
    """Looks among the open layers, then where the file says, and then asks the user.

    Work is never put on another image than its own unless the user says so.
    """

    changed = Signal()  # the notice

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._waiting: _Waiting | None = None
        self._news: str | None = None
        model.layers_changed.connect(self._on_layers)

    def open(self, path: Path) -> None:
        self._run(partial(read_checked, path), partial(self.take, path))

    def take(self, path: Path, work: Work) -> None:
        """Go on with work that has been read from `path`."""
        waiting = self._waiting = _Waiting(path.absolute(), work)
        self._tell(None)
        self._among_layers(waiting, partial(self._among_files, waiting, work.image.places(path)))

    def point_to(self, image: Path) -> None:
        """Try the file that the user has chosen."""
        if self._waiting is not None:
            self._among_files(self._waiting, [image])

    @property
    def notice(self) -> Notice | None:
        waiting, source = self._waiting, self._model.source
        if waiting is None or not waiting.trouble:
            return None if self._news is None else Notice(self._news, {"OK": self._give_up})
        answers: dict[str, Callable[[], object]] = {}
        if source is not None and source.full_shape == waiting.work.image.fingerprint.shape:
            answers["Use this one"] = partial(self._put, waiting, source.layer)
        return Notice(waiting.trouble, answers | {"Cancel": self._give_up}, wants_image=True)

    def _run(self, work: Callable[[], Any], on_result: Callable[[Any], object]) -> None:
        self._model.jobs.run(_JOB, work, on_result, "Opening the work", lasting=True)

    def _on_layers(self) -> None:
        waiting = self._waiting
        if waiting is not None and waiting.trouble and not self._model.jobs.is_running(_JOB):
            self._among_layers(waiting, self.changed.emit)

    def _among_layers(self, waiting: _Waiting, otherwise: Callable[[], object]) -> None:
        wanted, model = waiting.work.image.fingerprint, self._model
        layers = [one for one in model.user_layers(Image) if shape_of(one) == wanted.shape]
        layers.sort(key=lambda one: model.source is None or one is not model.source.layer)
        prints = {layer: model.saving.record_of(layer).fingerprint for layer in layers}
        self._run(
            lambda: next((layer for layer in layers if prints[layer]().matches(wanted)), None),
            lambda layer: (
                self._put(waiting, layer) if layer in model.viewer.layers else otherwise()
            ),
        )

    def _among_files(self, waiting: _Waiting, places: list[Path]) -> None:
        def take(found: tuple[list[opening.LayerData], str]) -> None:
            images, waiting.trouble = found
            layer = self._model.viewer.add_layer(Layer.create(*images[0])) if images else None
            if not waiting.trouble:
                # After the model has seen the new layer, which it may choose in its own way.
                self._model.jobs.later(partial(self._put, waiting, layer))
            elif layer is not None:
                self._model.choose_image(layer)
            self.changed.emit()

        self._run(partial(_search, waiting, places), take)

    def _put(self, waiting: _Waiting, layer: Image) -> None:
        model, path, work = self._model, waiting.path, waiting.work
        try:
            missing = model.saving.put(layer, work, f"open {path.name}", Draft(), path)
        except InputError as error:
            raise InputError(f"Cannot open {path}: {error}") from error
        show_alone(model.viewer, layer)
        self._waiting, now = None, model.saving.record_of(layer).image_path
        before = work.image.absolute_path
        moved = before and now and now.resolve() != Path(before).resolve()
        news = f"The image has moved from {before} to {now}. " if moved else ""
        self._tell(news + not_restored(missing) or None)
        model.status.say(f"Opened {path.name}: {summary(work)}.")

    def _give_up(self) -> None:
        self._model.jobs.cancel(_JOB)
        self._waiting = None
        self._tell(None)

    def _tell(self, news: str | None) -> None:
        self._news = news
        self.changed.emit()


def _search(waiting: _Waiting, places: list[Path]) -> tuple[list[opening.LayerData], str]:
    """The image, or else a changed one of its shape, and what is wrong if anything is."""
    wanted, saved = waiting.work.image.fingerprint, waiting.path.name
    troubles: list[tuple[list[opening.LayerData], str]] = []
    for place in filter(Path.exists, places):
        try:
            [(data, options, _)] = images = opening.image_file(place)
        except InputError as error:
            troubles.append(([], f"{error} Open it in napari, and {saved} is put on it."))
            continue
        finest = data[0] if isinstance(data, list) else data
        shape = tuple(finest.shape[:-1] if options.get("rgb") else finest.shape)
        if Fingerprint.of(place.name, shape, finest, place).matches(wanted):
            return images, ""
        changed = f"{place} is not the image that {saved} was made on"
        if shape == wanted.shape:
            troubles.append((images, f"{changed}: its pixels differ."))
        else:
            troubles.append(([], f"{changed}: its shape is {shape}, not {wanted.shape}."))
    where = f", which is no longer at {places[0]}" if places else ""
    missing = f'{saved} belongs to the image "{wanted.name}"{where}. Find it, or open it in napari.'
    return troubles[0] if troubles else ([], missing)
