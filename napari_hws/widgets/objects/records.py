"""Between the window's state and a `Work`, the content of a saved file."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels

from napari_hws.core.errors import InputError
from napari_hws.core.kept import Strokes
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.unsaved import Draft
from napari_hws.io.work import ImageReference, View, Work
from napari_hws.pipeline import Settings
from napari_hws.widgets.layers.placement import face_space
from napari_hws.widgets.objects.history import Shelf
from napari_hws.widgets.objects.places import go_to, middle_of
from napari_hws.widgets.state.source import Source, shape_of

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class Record:
    """What is known about the work on one image layer. It does not keep the layer alive."""

    def __init__(self, layer: Image) -> None:
        self.file: Path | None = None
        self.saved: Work | None = None  # what that file holds
        self.draft = Draft()
        self.offers: list[tuple[Path, Work]] | None = None  # None until they were looked for
        self._data: Any = None
        self.follow(layer)

    def follow(self, layer: Image) -> None:
        """Notice if the layer has been given other pixels."""
        data = layer.data[0] if layer.multiscale else layer.data
        if data is self._data:
            return
        if self._data is not None and self._data.shape != data.shape:
            self.file, self.saved, self.draft, self.offers = None, None, Draft(), None
        path = layer.metadata.get("path") or layer.source.path
        self.image_path = Path(path).absolute() if isinstance(path, str | Path) else None
        name = layer.name if self.image_path is None else self.image_path.name
        self._data = data
        #: Slow the first time, so call it in a worker.
        self.fingerprint = cache(
            partial(Fingerprint.of, name, shape_of(layer), data, self.image_path)
        )


def gatherer(model: "Model", record: Record, strokes: Callable[[], Strokes]) -> Callable[[], Work]:
    """Note the current image's state. The function returned does the slow part, on any thread."""
    source = model.source
    assert source is not None
    layer, shelf, settings = source.layer, model.objects.history.shelf, model.settings
    fingerprint, path = record.fingerprint, str(record.image_path) if record.image_path else None
    calibration = (
        tuple(map(float, layer.scale)),
        tuple(map(float, layer.translate)),
        tuple(map(str, layer.units)),
    )
    view = View(
        source.roles,
        source.level,
        source.crop and tuple((int(start), int(stop)) for start, stop in source.crop),
        source.frame,
        source.channels,
        tuple(other.name for other in source.more_channels),
        source.mask and source.mask.name,
        source.boundaries and source.boundaries.name,
    )

    def gather() -> Work:
        image, painted = ImageReference(fingerprint(), *calibration, path), strokes()
        # The layer may have had larger data before, and the eraser may be at work just now.
        real = (painted.points < image.fingerprint.shape).all(axis=1) & (painted.values > 0)
        return Work(
            image, view, settings.to_dict(), painted.where(real), shelf.objects, shelf.reopened
        )

    return gather


def restore_view(model: "Model", layer: Image, work: Work) -> list[str]:
    """Work on a layer as `work` was made. Returns the other layers that it needs and lacks."""
    _calibrate(layer, work.image)
    source, missing = _source(model, layer, work.view)
    face_space(model.viewer, source)
    point = np.zeros(layer.ndim)
    if work.objects:
        point = middle_of(work.objects[-1], source)
    point[list(source.axes("time"))] = work.view.frame
    axes = source.axes("time") + source.axes("space") * bool(work.objects)
    go_to(model.viewer, source, point, axes)
    if source.at(model.viewer.dims.point) != model.source:
        model.set_source(source)
    model.change_settings(**Settings.from_dict(work.settings).to_dict())
    model.painting.start()
    return missing


def restore_objects(model: "Model", work: Work, title: str) -> None:
    """Replace the current image's strokes and objects, as one step of undo."""
    assert model.source is not None
    erased = model.painting.strokes(model.source.layer)
    model.objects.do(title, Shelf(work.objects, work.reopened), erased, work.strokes)
    model.objects.take_brush()


def _calibrate(layer: Image, image: ImageReference) -> None:
    """Give back a calibration that was set by hand, or that another reader has left out."""
    if set(image.scale) != {1} or any(image.translate):
        for name in ("scale", "translate"):
            if tuple(getattr(layer, name)) != getattr(image, name):
                setattr(layer, name, getattr(image, name))
    if set(image.units) != {"pixel"} and tuple(map(str, layer.units)) != image.units:
        try:
            layer.units = image.units
        except ValueError as error:
            raise InputError(f"The saved units {image.units} are not known.") from error


def _source(model: "Model", layer: Image, view: View) -> tuple[Source, list[str]]:
    """The source that a view describes. Other layers are found by name, if they are open."""
    level = min(view.level, len(layer.level_shapes) - 1)
    source, missing = Source(layer, view.roles, level, view.crop), []
    if view.channels and max(view.channels) < source.n_own_channels:
        source = replace(source, channels=view.channels)
    images = {one.name: one for one in model.user_layers(Image)}
    masks = {one.name: one for one in model.user_layers(Image | Labels)}
    wanted = [("more_channels", "channel", name, images) for name in view.more_channels]
    wanted += [("mask", "mask", view.mask, masks)] if view.mask else []
    wanted += [("boundaries", "boundary map", view.boundaries, images)] if view.boundaries else []
    for field, what, name, layers in wanted:
        try:
            found = layers[name]
            value: Any = (*source.more_channels, found) if field == "more_channels" else found
            with_it = replace(source, **{field: value})
            with_it.check()
            source = with_it
        except (KeyError, InputError):
            missing.append(f'the {what} "{name}"')
    return source, missing
