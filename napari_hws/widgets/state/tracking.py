"""Keeps a model's source in step with the viewer's layers and sliders."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_hws.core.errors import InputError
from napari_hws.widgets.layers.calibration import calibrate
from napari_hws.widgets.layers.placement import TRANSFORM_EVENTS, follow_image, is_ours
from napari_hws.widgets.state.links import Links
from napari_hws.widgets.state.source import Source, shape_of

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class Tracking:
    """Chooses an image when one is needed, and rereads the picture when it has changed."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._viewer_links, self._layer_links = Links(), Links()
        self._seen: WeakSet[Layer] = WeakSet()
        self._choices: WeakKeyDictionary[Layer, dict[str, Any]] = WeakKeyDictionary()
        self._state: tuple[Any, ...] = ()

    def start(self) -> None:
        viewer, source = self._model.viewer, self._model.source
        for event in ("inserted", "removed", "renamed"):
            self._viewer_links.connect(getattr(viewer.layers.events, event), self._on_layers)
        self._viewer_links.connect(viewer.dims.events.point, self._on_slider)
        # Catch up with what happened while no dock was open.
        with self._model.status.reporting():
            self._review_layers()
            if source is not None and self._model.source is source:
                self._on_transform()
                self._on_slider()
                self._review_mask()
                self.watch(self._model.source)

    def stop(self) -> None:
        self._viewer_links.clear()
        self._layer_links.clear()

    def source_for(self, layer: Image) -> Source:
        """A layer with the axis roles, level, crop and channels last chosen for it."""
        choices = dict(self._choices.get(layer, {}))
        if choices.pop("full_shape", None) == shape_of(layer):
            return Source(layer, **choices)
        return Source.of(layer)

    def watch(self, source: Source | None) -> None:
        """Follow the layers that `source` reads, and no others."""
        self._layer_links.clear()
        self._state = _state_of(source)
        if source is None:
            return
        kept = ("full_shape", "roles", "level", "crop", "channels")
        self._choices[source.layer] = {name: getattr(source, name) for name in kept}
        for event in TRANSFORM_EVENTS:
            self._layer_links.connect(getattr(source.layer.events, event), self._on_transform)
        for layer in source.layers:
            self._layer_links.connect(layer.events.data, self._on_data)
        if isinstance(source.mask, Labels):
            self._layer_links.connect(source.mask.events.paint, self._review_mask)
            self._layer_links.connect(source.mask.events.set_data, self._review_mask)

    def _on_layers(self, event: Any) -> None:
        # Adding or removing layers inside napari's own event would upset its loop over them.
        if event.type == "renamed" or not is_ours(event.value):
            self._model.jobs.later(self._review_layers)

    def _review_layers(self) -> None:
        model = self._model
        layers, images = model.user_layers(), model.user_layers(Image)
        unseen = [layer for layer in layers if layer not in self._seen]
        new = [layer for layer in unseen if layer in images]
        self._seen = WeakSet(layers)
        if calibrate(unseen, layers):
            model.viewer.reset_view()
        source = model.source
        try:
            if source is None or source.layer not in images:
                active = model.viewer.layers.selection.active
                if images or source is not None:
                    model.set_source(None)
                    model.choose_image(active if active in images else ([None, *images])[-1])
            elif new and not self._is_companion(new[-1], source):
                model.choose_image(new[-1])
            elif any(layer not in model.viewer.layers for layer in source.layers):
                model.set_source(_keeping(source, list(model.viewer.layers)))
        finally:
            model.layers_changed.emit()

    def _is_companion(self, layer: Image, source: Source) -> bool:
        """Whether a new layer is more likely a channel, mask or map than the next image."""
        if layer.rgb:
            return False
        return shape_of(layer) in (source.full_shape, source.shape)

    def _on_slider(self, _event: Any = None) -> None:
        source = self._model.source
        if source is not None and source.frame:
            self._model.jobs.later(self._review_frame)

    def _review_frame(self) -> None:
        model, source = self._model, self._model.source
        if source is not None and source.at(model.viewer.dims.point) != source:
            model.set_source(source)

    def _on_transform(self, _event: Any = None) -> None:
        source = self._model.source
        if source is None:
            return
        if _state_of(source) != self._state:
            self._on_data()
        elif source.layer.ndim == len(source.roles):
            for layer in self._model.viewer.layers:
                follow_image(layer, source.layer)

    def _on_data(self, _event: Any = None) -> None:
        self._model.jobs.later(self._reread)

    def _reread(self) -> None:
        model, source = self._model, self._model.source
        if source is None:
            return
        model.painting.frames.outdate()
        if self._choices[source.layer]["full_shape"] != source.full_shape:
            source = Source.of(source.layer)
        try:
            model.set_source(source)
        except InputError:  # another layer no longer fits the image
            model.set_source(_keeping(source, []))

    def _review_mask(self, _event: Any = None) -> None:
        """Reread if the mask was edited. napari sends the same event for undo as for a redraw."""
        model, source, picture = self._model, self._model.source, self._model.picture
        if source is None or source.mask is None:
            return
        if picture is None:
            self._on_data()
            return

        def is_same() -> bool:
            return np.array_equal(np.asarray(source.read().mask), np.asarray(picture.mask))

        model.jobs.run("mask", is_same, lambda same: None if same else self._reread())


def _state_of(source: Source | None) -> tuple[Any, ...]:
    """What a picture depends on besides the source's own fields."""
    if source is None:
        return ()
    return (*np.abs(source.layer.scale), *(id(layer.data) for layer in source.layers))


def _keeping(source: Source, layers: list[Layer]) -> Source:
    """`source` without the further channels, mask and boundary map that are not in `layers`."""
    return replace(
        source,
        more_channels=tuple(layer for layer in source.more_channels if layer in layers),
        mask=source.mask if source.mask in layers else None,
        boundaries=source.boundaries if source.boundaries in layers else None,
    )
