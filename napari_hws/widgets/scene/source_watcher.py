"""Tells the annotation when the layers of its image move, get other pixels, or go."""

import weakref
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_hws.image.raster import Raster
from napari_hws.widgets.compat import rasters
from napari_hws.widgets.compat.label_events import LayerEdits
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import follow_image


class SourceWatcher:
    """Watches the image in sight, and the layers in use as its channels, mask or boundary map."""

    def __init__(self, scene: Any) -> None:
        self._scene, self._links = weakref.proxy(scene), Links()

    def start(self) -> None:
        """Watch the layers that are in use now, and no others."""
        scene, links = self._scene, self._links
        links.clear()
        if not scene.is_on:
            return
        for part in rasters.parts_of(scene.image, scene.viewer.layers):
            for event in rasters.TRANSFORM_EVENTS:
                links.connect(getattr(part.events, event), self._on_transform)
        for layer in filter(self.is_in_use, scene.viewer.layers):
            links.connect(layer.events.data, self._on_data)
            is_in_memory = isinstance(scene.raster_of(layer).levels[0], np.ndarray)
            # Reading a lazy image again after every redraw would cost too much.
            if is_in_memory or isinstance(layer, Labels):
                LayerEdits(layer, scene.viewer.dims, links, self.check_pixels)

    def stop(self) -> None:
        self._links.clear()

    def is_in_use(self, layer: Layer) -> bool:
        return self._scene.last_raster_of(layer) in self._scene.editor.source.rasters

    def update_source(self, *edited: Raster) -> None:
        """Give the annotation the image's transform, and drop arrays whose layers have gone.

        `edited` are the rasters whose pixels have changed.
        """
        scene = self._scene

        def if_open(raster: Raster) -> Raster | None:
            layer = scene.layer_of(raster)
            return raster if layer is not None and scene.raster_of(layer) is raster else None

        if not scene.is_in_step():
            return
        editor, transform = scene.editor, rasters.transform_of(scene.image)
        source = replace(editor.source.with_rasters(if_open), transform=transform)
        if source.boundaries is not editor.source.boundaries:
            scene.work.change(boundaries=None)
        editor.configure(source, editor.settings, editor.builds.imported)
        if edited := tuple(raster for raster in edited if raster in source.rasters):
            editor.reread(*edited)
        for layer in scene.viewer.layers:
            follow_image(layer, scene.image)

    def move_along(self, moved: Layer) -> None:
        """One layer of the image has moved. Move its other layers, and ours, to the same place."""
        scene = self._scene
        for part in rasters.parts_of(moved, scene.viewer.layers):
            rasters.set_transform(part, rasters.own_transform(moved))
        scene.jobs.later(lambda: scene.is_on and scene.share_units(scene.image))
        with scene.status.reporting():
            self.update_source()
        scene.sliders.follow_soon()

    def check_pixels(self, _box: Any = None) -> None:
        """Look for changed pixels. napari sends the same event for an edit as for a redraw."""
        if self._scene.is_in_step():
            self._scene.editor.check_pixels(self.update_source)

    def _on_transform(self, event: Any) -> None:
        self.move_along(event.source)

    def _on_data(self, event: Any) -> None:
        scene = self._scene
        edited = scene.last_raster_of(event.source)
        scene.jobs.later(scene.review_layers)
        scene.jobs.later(lambda: self.update_source(*filter(None, [edited])))
