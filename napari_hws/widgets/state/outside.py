"""Hierarchies that were not built here, such as those in `ucm2` files."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from napari.layers import Image, Layer

from napari_hws.core.arrays import Bools
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.weights import EdgeWeights
from napari_hws.widgets.layers.mat_files import hierarchy_in, is_named_after

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class Outside:
    """Makes a newly opened hierarchy the working one, and fits it to the crop, mask and filter."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.tree: Hierarchy | None = None  # as it came, while `model.outside_name` is set
        self._layer: Layer | None = None
        self._image: Layer | None = None
        self._seen: WeakSet[Layer] = WeakSet()
        model.layers_changed.connect(self._on_layers)
        model.picture_ready.connect(self._on_picture)
        model.hierarchy_ready.connect(self._on_hierarchy)

    @property
    def layer(self) -> Layer | None:
        """The layer whose hierarchy is the working one, or None."""
        in_use = self._layer is not None and hierarchy_in(self._layer) is self.tree
        return self._layer if in_use and self._model.outside_name is not None else None

    def layers(self) -> list[Image]:
        """The open layers that hold a hierarchy of the chosen image."""
        source = self._model.source
        if source is None or source.level:
            return []
        shape = tuple(source.full_shape[axis] for axis in source.axes("space"))
        held = ((layer, hierarchy_in(layer)) for layer in self._model.user_layers(Image))
        return [layer for layer, tree in held if tree is not None and tree.shape == shape]

    def use(self, layer: Layer) -> None:
        """Make the hierarchy in one of `layers()` the working one."""
        self._layer = layer
        self._model.use_hierarchy(hierarchy_in(layer), layer.name, fit=True)

    def fitter(self, layer: Layer | None = None) -> Callable[[], Hierarchy]:
        """What a worker calls to get a layer's hierarchy, or the working one, for the picture."""
        model, tree = self._model, self.tree if layer is None else hierarchy_in(layer)
        assert tree is not None and model.source is not None
        box = None
        if tree.shape != model.source.shape:
            box = tuple(model.source.window[axis] for axis in model.source.axes("space"))
        mask = None if model.picture is None else model.picture.mask
        return partial(fitted, tree, box, mask, model.settings.min_area or 0)

    def _on_layers(self) -> None:
        model, source = self._model, self._model.source
        new = [layer for layer in self.layers() if layer not in self._seen]
        self._seen = WeakSet(model.user_layers(Image))
        if self._image not in model.viewer.layers:
            self._image = None
        if source is not None and source.layer in new:
            # Opened together with its image, a hierarchy must not take that image's place.
            images = [one for one in model.user_layers(Image) if is_named_after(source.layer, one)]
            if images:
                model.choose_image(images[-1])
        if new and new[-1] in self.layers():
            self._image = model.source and model.source.layer
            self.use(new[-1])
        elif self.layer is not None and self.layer not in model.viewer.layers:
            model.use_hierarchy(None)

    def _on_picture(self) -> None:
        assert self._model.source is not None
        before, self._image = self._image, self._model.source.layer
        offered: list[Any] = self.layers()
        if before is self._image:
            wanted = [layer for layer in offered if layer is self._layer]
        else:
            wanted = [one for one in offered if one is self._image] or [
                one for one in offered if is_named_after(one, self._image)
            ]
        if wanted:
            self.use(wanted[-1])

    def _on_hierarchy(self) -> None:
        self._layer = self.layer


def fitted(tree: Hierarchy, box: Box | None, mask: Bools | None, min_area: int) -> Hierarchy:
    """A hierarchy within a box and a mask, without regions below `min_area` pixels."""
    if box is None and mask is None and min_area < 2:
        return tree
    saliency = tree.saliency()
    values = saliency.values[(slice(None), *(box or ()))].copy()
    weights = EdgeWeights.adopt(values, saliency.offsets, mask)
    return build_hierarchy(weights, "qfz", min_area)
