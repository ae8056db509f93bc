"""A layer of ours. The user may rename, hide, convert or delete it, and nothing is lost."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels

from napari_hws.core.grid import Box
from napari_hws.widgets.compat.placement import await_refill, discard, redraw, replace_data
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.scene.stacking import top_of


class OwnLayer:
    """Shows an array on the picture, in a layer that stays below the layers in `above`.

    With `follows_time`, its owner shows another array in it for each time point.
    """

    def __init__(
        self, scene: Scene, above: Sequence["OwnLayer"] = (), *, follows_time: bool = False
    ) -> None:
        self._scene, self._above, self._follows_time = scene, above, follows_time
        self._layer: Any = None
        self.data: Any = None  # the layer's view of `array`, which has the image's axes
        self.array = np.empty(0)

    @property
    def layer(self) -> Any:
        """The layer, or None while it is not in the viewer."""
        return self._layer if self._layer in self._scene.viewer.layers else None

    def show(
        self,
        array: np.ndarray,
        kind: str = "labels",
        *,
        all_times: bool = False,
        offset: float = 0,
        editable: bool = False,
        **options: Any,
    ) -> None:
        """Show another array. `options` count only if the layer has to be made.

        The `colormap` may be a function that makes one, which spares that work otherwise.
        """
        scene, layers = self._scene, self._scene.viewer.layers
        placement, layer = replace(scene.placement, all_times=all_times, offset=offset), self.layer
        if layer is not None and layer.ndim == scene.placement.image.ndim:
            self.data = None
            placement.refill(layer, array)
            if top_of(placement.image, layers) > layers.index(layer):  # the image covers it
                layers.move(layers.index(layer), self._top())
        else:
            self._remove()
            if callable(options.get("colormap")):
                options["colormap"] = options["colormap"]()
            self._layer = layer = placement.layer(kind, array, **options)
            placement.own(layer)
            if self._follows_time:
                await_refill(layer, lambda: scene.is_on and scene.is_in_step())
            active = layers.selection.active
            top = self._top()
            has_slices = scene.viewer.dims.ndim > 2
            if top < len(layers) and (has_slices or getattr(layers[-1], "multiscale", False)):
                # An insertion redraws the layers above before Qt knows their rows, and Qt warns.
                layers.append(layer)
                layers.move(len(layers) - 1, top)
            else:
                layers.insert(top, layer)
            layers.selection.active = active or layer
            if isinstance(layer, Labels):
                # napari's undo keys call these.
                layer.undo, layer.redo = scene.undo, scene.redo
            if not editable:
                layer.events.data.connect(self._on_data)
        if isinstance(layer, Labels) and layer.editable != editable:
            layer.editable = editable
        self.array, self.data = array, layer.data

    def redraw(self, box: Box) -> None:
        """Show what was written into the array, within a box of the picture."""
        if self.layer is not None:
            redraw(self._layer, self._scene.viewer.dims, box)

    def close(self) -> None:
        self._remove()

    def _remove(self) -> None:
        layers = self._scene.viewer.layers
        active = layers.selection.active
        if self._layer is not None:
            discard(layers, self._layer)
        if active in layers:
            layers.selection.active = active
        self._layer, self.data, self.array = None, None, np.empty(0)

    def _top(self) -> int:
        """The place in the list just below the layers that stay above, and above the image."""
        layers = self._scene.viewer.layers
        places = [layers.index(one.layer) for one in self._above if one.layer is not None]
        image = top_of(self._scene.image, layers)
        return min((place for place in places if place > image), default=len(layers))

    def _on_data(self, _event: Any) -> None:
        """Undo napari's Convert data type. Its copy can be edited, but is never exported."""
        if self.data is not None:
            self._scene.jobs.later(self._put_back)

    def _put_back(self) -> None:
        if self.layer is not None and self._layer.data is not self.data:
            replace_data(self._layer, self.data)
            self._layer.editable = False
