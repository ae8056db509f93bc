"""Shows the gradient or the saliency map under the brush, alone or blended with the image."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.slabs import slabs
from napari_hws.widgets.compat.camera import staying_put
from napari_hws.widgets.compat.placement import discard
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, row
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import PALETTES, Palette
from napari_hws.widgets.figures.maps import ContourMap
from napari_hws.widgets.scene.stacking import top_of

#: The steps of each edge, and the grey of each step. See `ContourLayer.show`.
Contours = tuple[np.ndarray, np.ndarray]

#: The gradient is white from this quantile of its weights on, judged from so many of them.
_WHITE, _N_SAMPLED = 0.995, 100_000


def _gradient(tree: Hierarchy) -> Contours:
    values = tree.weights.values[: len(tree.shape)]
    some = values.reshape(-1)[:: values.size // _N_SAMPLED | 1]
    some = some[some < np.inf] if (some < np.inf).any() else np.zeros(1, np.float32)
    low, high = some.min(), np.quantile(some, _WHITE)
    high = high if high > low else some.max()  # as in a drawing with few lines
    steps = np.empty(values.shape, np.uint8)
    for rows in slabs(tree.shape):
        shares = (values[:, rows] - np.float64(low)) / (float(high) - float(low) or 1)
        steps[:, rows] = 255 * np.where(shares < np.inf, shares, 0).clip(0, 1)
    return steps, np.round(255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)


def _saliency(tree: Hierarchy) -> Contours:
    contours = ContourMap.of(tree)
    return contours.steps, contours.brightness("rank", None)


_KINDS: dict[str, Callable[[Hierarchy], Contours]] = {"Gradient": _gradient, "Saliency": _saliency}
#: Even the greys are RGB: the controls of a grey layer would widen napari's side panel.
_PALETTES = {
    "Gradient": Palette(np.outer(np.arange(256), (1, 1, 1))),
    "Saliency": PALETTES["colour"],
}
_IMAGE = "Image"


class Underlay:
    """A list and a slider, and the layer just above the image that they control."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self._layer: ContourLayer | None = None
        self._tree: Hierarchy | None = None
        self._image: object = None  # the layer that ours lies on
        self._is_drawing = False
        self.kind = Choice("Under the brush", "What lies under the brush. Shift+H steps on.")
        self.kind.offer({name: f"Show {name.lower()}" for name in (_IMAGE, *_KINDS)}, _IMAGE)
        self.kind.native.setFixedWidth(140)
        self.kind.changed.connect(dock.guarded(self._update))
        self.blend = QSlider(Qt.Orientation.Horizontal)
        self.blend.setRange(0, 100)
        self.blend.setValue(100)
        self.blend.setToolTip("Blend it with the image.")
        self.blend.setFixedWidth(56)
        self.blend.valueChanged.connect(self._on_blend)
        self.native = row(self.kind.native, self.blend)
        for event in dock.viewer.dims.events.order, dock.viewer.dims.events.ndisplay:
            dock.listen(event, lambda _: dock.workspace.jobs.later(self._update))
        dock.listen(dock.workspace.jobs.changed, self._on_jobs)
        self._update()

    def show_next(self) -> None:
        names = self.kind.choices
        self.kind.value = names[(names.index(self.kind.value) + 1) % len(names)]

    def show_for(self, tree: Hierarchy | None) -> None:
        """Without a tree the layer is only hidden, since the next frame or build will need it."""
        if self._dock.workspace.image is not self._image:
            self.remove()
        if tree is not self._tree:
            self._tree = tree
            self._update()

    def _update(self) -> None:
        dock, name, self._is_drawing = self._dock, self.kind.value, False
        self.blend.setEnabled(name != _IMAGE)
        dock.cancel("underlay")
        if name == _IMAGE:
            self.remove()
        elif self._tree is not None:
            dock.run("underlay", partial(_KINDS[name], self._tree), self._show, "Drawing the map")
            self._is_drawing = True
        elif self._layer is not None:
            self._layer.layer.visible = False

    def _on_jobs(self) -> None:
        if self._is_drawing and not self._dock.is_running("underlay"):  # it was cancelled
            self._dock.workspace.jobs.later(self._give_up)

    def _give_up(self) -> None:
        is_wanted = self._is_drawing and self._dock.workspace.hierarchy is self._tree
        if is_wanted and not self._dock.is_running("underlay"):
            self.kind.value = _IMAGE

    def remove(self) -> None:
        if self._layer is not None:
            self._change_layers(partial(discard, self._dock.viewer.layers, self._layer.layer))
            self._layer = self._image = None

    def _show(self, contours: Contours) -> None:
        viewer, place = self._dock.viewer, self._dock.workspace.placement
        palette = _PALETTES[self.kind.value] if viewer.dims.ndisplay == 2 else None
        is_there = self._layer is not None and self._layer.layer in viewer.layers
        if self._layer is None or not is_there or self._layer.colour is not palette:
            self.remove()
            self._layer, self._image = ContourLayer(place, viewer.dims, palette), place.image
            self._layer.layer.blending = "translucent_no_depth"  # or in 3D it covers the objects
            self._change_layers(partial(viewer.layers.append, self._layer.layer))
            viewer.layers.move(len(viewer.layers) - 1, top_of(place.image, viewer.layers) + 1)
        self._layer.show(place, *contours)
        self._layer.layer.name, self._layer.layer.visible = self.kind.value.lower(), True
        self._is_drawing = False
        self._on_blend()

    def _change_layers(self, change: Callable[[], object]) -> None:
        """The selected layer stays selected, so that the brush stays in hand."""
        layers, active = self._dock.viewer.layers, self._dock.viewer.layers.selection.active
        with staying_put(self._dock.viewer.dims):
            change()
        if active in layers:
            layers.selection.active = active

    def _on_blend(self) -> None:
        if self._layer is not None:
            self._layer.layer.opacity = self.blend.value() / 100
