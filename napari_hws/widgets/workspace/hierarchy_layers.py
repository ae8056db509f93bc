"""Hierarchies that are held by layers: those of `ucm2` files, and those that a script adds."""

import re
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from napari.layers import Image, Layer

from napari_hws.annotation.annotation import Annotation
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.layers.cut_layers import CutLayers
from napari_hws.widgets.scene.mat_files import hierarchy_in, is_named_after
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.attachments import Attachments


class HierarchyLayers:
    """A hierarchy becomes the working one when it is opened, or when its image is.

    Its contours are hidden while another hierarchy is in use or a cut is on the canvas.
    """

    def __init__(self, scene: Scene, attachments: Attachments, cut_layers: CutLayers) -> None:
        self._scene, self._attachments, self._cut_layers = scene, attachments, cut_layers
        self._time_points: WeakKeyDictionary[Layer, tuple[int, ...]] = WeakKeyDictionary()
        self._seen_layers: WeakSet[Layer] = WeakSet()
        self._seen_trees: WeakSet[Hierarchy] = WeakSet()
        self._seen_annotations: WeakSet[Annotation] = WeakSet()
        self._hidden_by_us: WeakSet[Layer] = WeakSet()
        self._in_the_way: WeakSet[Layer] = WeakSet()
        scene.layers_changed.connect(self._on_layers)
        grid_events = scene.viewer.canvas.grid.events
        for signal in (scene.events.hierarchy_ready, cut_layers.changed, grid_events.enabled):
            signal.connect(self._review_soon)

    def offered(self) -> list[Layer]:
        """The layers that hold a hierarchy of the image in sight, at its present time point."""
        layers = self._of_image_shape(self._attachments.available(Image))
        now = self._scene.work.view.time_point if layers else ()
        return [one for one in layers if self._time_points.setdefault(one, now) in ((), now)]

    def has_held(self, tree: Hierarchy) -> bool:
        """Whether a hierarchy came from a layer, which may have been deleted since."""
        return tree in self._seen_trees

    def add(self, contours: LayerData, *, replace: bool = False) -> Image:
        """Put what `contours_of` gives in a hidden layer, and work with its hierarchy.

        With `replace`, it takes the place of the image's hierarchy of the same name.
        """
        scene, layers = self._scene, self._scene.viewer.layers
        (strength, options, kind), view = contours, scene.work.view.uncropped
        name = options["name"]
        if view.level:
            raise InputError(f"Choose the finest level of the pyramid before you add {name}.")
        if strength.shape != view.shape:
            raise InputError(f"{name} has shape {strength.shape}, but the image has {view.shape}.")
        layer = Placement.on(scene.image, view).layer(kind, strength, visible=False, **options)
        numbered = rf"{re.escape(name)}( \[\d+\])?"  # napari numbers a name that is taken
        for old in self.offered() if replace else ():
            if re.fullmatch(numbered, old.name) and old is not scene.image:
                layers.remove(old)
        active = layers.selection.active
        layers.append(layer)
        layers.selection.active = active or layer
        return layer

    def _of_image_shape(self, layers: list[Any]) -> list[Layer]:
        work = self._scene.annotation
        if work is None or work.view.level:
            return []
        shape = work.view.uncropped.shape
        return [one for one in layers if (tree := hierarchy_in(one)) and tree.shape == shape]

    def _on_layers(self) -> None:
        if (work := self._scene.annotation) is None:
            return
        image, offered = self._scene.image, self.offered()
        is_new_image = work not in self._seen_annotations and work.editor.file.path is None
        wanted = [
            layer
            for layer in offered
            if layer not in self._seen_layers
            or (is_new_image and (layer is image or is_named_after(layer, image)))
        ]
        self._seen_annotations.add(work)
        self._seen_layers.update(offered)
        self._seen_trees.update(map(hierarchy_in, offered))
        if wanted:
            work.use_hierarchy(hierarchy_in(wanted[-1]), wanted[-1].name)
        self._review_soon()

    def _review_soon(self, _event: Any = None) -> None:
        self._scene.jobs.later(self._review)

    def _review(self) -> None:
        """Leave a hierarchy whose layer has gone, and show the contours of the working one only."""
        scene, work = self._scene, self._scene.annotation
        if work is None:
            return
        tree = in_use.tree if (in_use := work.editor.builds.in_use) else None
        working = next((one for one in self.offered() if hierarchy_in(one) is tree), None)
        if tree is not None and working is None and self.has_held(tree):
            work.change(hierarchy=work.settings.hierarchy)
        if not scene.viewer.canvas.grid.enabled:  # in a grid, no layer lies over another
            self._show_only(working if self._cut_layers.layer is None else None)

    def _show_only(self, wanted: Layer | None) -> None:
        """Hide a layer only when it first gets in the way, so that the user can show it again."""
        scene, before = self._scene, self._in_the_way
        fitting = self._of_image_shape(scene.user_layers(Image))
        self._in_the_way = WeakSet(set(fitting) - {wanted, scene.image})
        for layer in self._in_the_way - before:
            if layer.visible:
                layer.visible = False
                self._hidden_by_us.add(layer)
        for layer in self._hidden_by_us & WeakSet(filter(None, (wanted, scene.image))):
            layer.visible = True
            self._hidden_by_us.remove(layer)
