"""The width of napari's brush on the `markers` layer."""

import numpy as np

from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene

#: The first brush is this many times narrower than a typical object, or else than the image.
_BRUSHES_ACROSS_OBJECT, _BRUSHES_ACROSS_IMAGE = 7, 60
#: A thin brush is about this many pixels of the screen wide.
_THIN = 3


class BrushSize:
    """Fits the brush to the objects until the user sizes it, and thins it for tools that point."""

    def __init__(self, scene: Scene, markers: OwnLayer) -> None:
        self._scene, self._markers = scene, markers
        self._fitted = 0
        self._before_thin: int | None = None
        scene.events.hierarchy_ready.connect(self.fit)

    def start_on_layer(self) -> None:
        self._fitted, self._before_thin = self._markers.layer.brush_size, None

    def fit(self) -> None:
        layer, scene = self._markers.layer, self._scene
        if layer is None or scene.annotation is None or self._before_thin is not None:
            return
        editor, resolved = scene.editor, scene.resolved
        if editor.shown.grid != editor.view.grid:  # the objects may be too small to see
            size = float(_THIN)
        elif resolved is not None and resolved.diameter:
            size = resolved.diameter / min(editor.source.spacing) / _BRUSHES_ACROSS_OBJECT
        else:
            size = max(editor.shown.shape[-2:]) / _BRUSHES_ACROSS_IMAGE
        if layer.brush_size == self._fitted and not editor.is_dragging:
            layer.brush_size = self._fitted = max(2, round(size))

    def set_thin(self, is_thin: bool) -> None:
        """Make the brush thin at the present zoom, or give it its earlier width back."""
        layer, scene = self._markers.layer, self._scene
        if layer is not None and self._before_thin is not None:
            layer.brush_size = self._before_thin
        self._before_thin = None
        if layer is not None and is_thin:
            zoom = scene.viewer.scene.camera.zoom * scene.placement.spacing.min()
            self._before_thin = layer.brush_size
            layer.brush_size = int(np.clip(_THIN / zoom, 1, max(1, layer.brush_size)))
