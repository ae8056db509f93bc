"""Decides which image each ground truth and each hierarchy layer belongs to."""

import weakref
from collections.abc import Hashable
from weakref import WeakKeyDictionary, WeakSet

from napari.layers import Image, Layer

from napari_hws.widgets.scene.mat_files import hierarchy_in, is_attachment, is_named_after
from napari_hws.widgets.scene.scene import Scene


class Attachments:
    """The layer of a truth or hierarchy file belongs to the image that has the file's name.

    Until such an image is open, it belongs to the image that it was opened on. Any other Labels
    layer belongs to no image, unless it is ticked as the truth of one.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._owners: WeakKeyDictionary[Layer, Hashable] = WeakKeyDictionary()
        self._matched_by_name: WeakSet[Layer] = WeakSet()

    def available(self, kind: type[Layer]) -> list[Layer]:
        """The user's layers of a class that belong to the image in sight, or are free to."""
        scene = self._scene
        if scene.annotation is None:
            return []
        for layer in scene.user_layers():
            if is_attachment(layer) and layer not in self._matched_by_name:
                self._find_owner(layer)
        image = self._key(scene.image)
        return [
            layer
            for layer in scene.user_layers(kind)
            if layer is scene.image
            or self._owners.get(layer, None if is_attachment(layer) else image) == image
        ]

    def attach(self, layer: Layer) -> None:
        """Give a layer to the image in sight, unless it has the name of another image."""
        if layer not in self._matched_by_name:
            self._owners[layer] = self._key(self._scene.image)

    def detach(self, layer: Layer) -> None:
        """Free a plain Labels layer for any image. The layer of a file stays with its image."""
        if not is_attachment(layer):
            self._owners.pop(layer, None)

    def _find_owner(self, layer: Layer) -> None:
        scene, layers = self._scene, self._scene.viewer.layers
        images = [one for one in scene.user_layers(Image) if one is not scene.image]
        images = [one for one in images if hierarchy_in(one) is None]
        images += [scene.image] if scene.image in layers else []  # the last one is preferred
        if named := [image for image in images if is_named_after(layer, image)]:
            self._owners[layer] = self._key(named[-1])
            self._matched_by_name.add(layer)
        elif below := [one for one in images if layers.index(one) < layers.index(layer)]:
            self._owners.setdefault(layer, self._key(below[-1]))

    def _key(self, image: Image) -> Hashable:
        """An image of a file is known by that file, since a folder reads it anew on each visit."""
        raster = self._scene.raster_of(image)
        return (raster.path, raster.series) if raster.path else weakref.ref(raster)
