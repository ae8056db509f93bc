"""Hierarchies that are held by layers: those of `ucm2` files, and those that a script adds."""

from typing import Any
from weakref import WeakSet

from napari.layers import Image, Layer

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.layers.cut_layers import CutLayers
from napari_hws.widgets.scene.mat_files import (
    contours_of,
    hierarchy_in,
    is_named_after,
    is_of_another_image,
)
from napari_hws.widgets.scene.scene import Scene


class HierarchyLayers:
    """A hierarchy becomes the working one when it is opened, or when its image is.

    Its contours are hidden while another hierarchy is in use or a cut is on the canvas.
    """

    def __init__(self, scene: Scene, cut_layers: CutLayers) -> None:
        self._scene, self._cut_layers = scene, cut_layers
        self._seen: WeakSet[Any] = WeakSet()  # layers, their hierarchies, and annotations
        self._put_away: WeakSet[Layer] = WeakSet()  # hidden by us, and not by the user
        self._in_the_way: WeakSet[Layer] = WeakSet()
        scene.layers_changed.connect(self._on_layers)
        grid_events = scene.viewer.canvas.grid.events
        for signal in (scene.events.hierarchy_ready, cut_layers.changed, grid_events.enabled):
            signal.connect(self._review_soon)

    def offered(self) -> list[Image]:
        """The open layers that hold a hierarchy of the image in sight."""
        return [one for one in self._fitting() if not is_of_another_image(one, self._scene.image)]

    def _fitting(self) -> list[Image]:
        """The open layers that hold a hierarchy of its shape."""
        work = self._scene.annotation
        if work is None or work.view.level:
            return []
        shape = work.view.uncropped.shape
        held = ((layer, hierarchy_in(layer)) for layer in self._scene.user_layers(Image))
        return [layer for layer, tree in held if tree is not None and tree.shape == shape]

    def add(self, tree: Hierarchy, name: str) -> Image:
        """Hold a hierarchy in a hidden layer, in place of one of that name, and work with it."""
        scene, layers = self._scene, self._scene.viewer.layers
        scene.jobs.deliver()  # a script may have added the image just now
        view = scene.work.view.uncropped
        if view.level:
            raise InputError(f"Choose the finest level of the pyramid before you add {name}.")
        if tree.shape != view.shape:
            raise InputError(f"{name} has shape {tree.shape}, but the image has {view.shape}.")
        strength, options, kind = contours_of(tree, name, scene.image_name)
        layer = Placement.on(scene.image, view).layer(kind, strength, visible=False, **options)
        for old in self._fitting():
            if old.name == name and old is not scene.image:
                layers.remove(old)
        active = layers.selection.active
        layers.append(layer)
        layers.selection.active = active or layer
        scene.jobs.deliver()
        return layer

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
        self._review_soon()

    def _review_soon(self, _event: Any = None) -> None:
        self._scene.jobs.later(self._review_visibility)

    def _review_visibility(self) -> None:
        """Act only on a change, so that the user can show a layer all the same."""
        if self._scene.viewer.canvas.grid.enabled:  # nothing lies over anything there
            return
        wanted = self.in_use if self._cut_layers.layer is None else None
        before = self._in_the_way
        self._in_the_way = WeakSet(set(self._fitting()) - {wanted, self._scene.image})
        for layer in self._in_the_way - before:
            if layer.visible:
                layer.visible = False
                self._put_away.add(layer)
        for layer in self._put_away & WeakSet(filter(None, (wanted, self._scene.image))):
            layer.visible = True
            self._put_away.remove(layer)
