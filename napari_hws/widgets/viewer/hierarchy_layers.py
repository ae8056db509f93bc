"""Hierarchies that were opened as layers, such as those in `ucm2` files."""

from typing import Any
from weakref import WeakSet

from napari.layers import Image, Layer

from napari_hws.widgets.viewer.mat_files import hierarchy_in, is_named_after
from napari_hws.widgets.viewer.scene import Scene


class HierarchyLayers:
    """A hierarchy becomes the working one when it is opened, or when its image is."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._seen: WeakSet[Any] = WeakSet()  # layers, their hierarchies, and annotations
        scene.layers_changed.connect(self._on_layers)

    def offered(self) -> list[Image]:
        """The open layers that hold a hierarchy of the image in sight."""
        work = self._scene.annotation
        if work is None or work.view.level:
            return []
        shape = tuple(work.view.full_shape[axis] for axis in work.view.axes("space"))
        held = ((layer, hierarchy_in(layer)) for layer in self._scene.user_layers(Image))
        return [layer for layer, tree in held if tree is not None and tree.shape == shape]

    @property
    def in_use(self) -> Image | None:
        """The layer whose hierarchy is the working one."""
        imported = self._scene.annotation and self._scene.annotation.builds.in_use
        trees = ((layer, hierarchy_in(layer)) for layer in self.offered())
        return next((layer for layer, tree in trees if imported and tree is imported.tree), None)

    def use(self, layer: Layer) -> None:
        self._scene.work.use_hierarchy(hierarchy_in(layer), layer.name)

    def _on_layers(self) -> None:
        work, image = self._scene.annotation, self._scene.image
        is_fresh = work is not None and work not in self._seen and work.file.path is None
        wanted = [
            layer
            for layer in self.offered()
            if layer not in self._seen
            or (is_fresh and (layer is image or is_named_after(layer, image)))
        ]
        images, imported = self._scene.user_layers(Image), work.builds.imported if work else None
        trees = list(map(hierarchy_in, images))
        self._seen.update(filter(None, (work, *images, *trees)))
        if wanted:
            self.use(wanted[-1])
        elif work and imported and imported.tree in self._seen and imported.tree not in trees:
            work.change(hierarchy=work.settings.hierarchy)  # its layer was deleted
