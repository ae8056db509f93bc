"""Hides all that we draw over the image, and shows it again."""

from typing import Any
from weakref import WeakSet

from napari.layers import Image
from psygnal import Signal

from napari_hws.annotation.outcomes import Note
from napari_hws.widgets.compat.placement import is_ours
from napari_hws.widgets.scene.scene import Scene

_HIDDEN = Note("The overlays are hidden. H shows them again.")


class OverlayHiding:
    """Our Image layers stay, since they stand in for the image. A hidden overlay stays hidden."""

    changed = Signal()

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._hidden: WeakSet[Any] = WeakSet()

    @property
    def is_on(self) -> bool:
        return bool(self._hidden)

    def toggle(self) -> None:
        layers = self._scene.viewer.layers
        if any(one in layers and not one.visible for one in self._hidden):
            self.show()
            return
        overlays = (one for one in layers if is_ours(one) and not isinstance(one, Image))
        self._hidden = WeakSet(one for one in overlays if one.visible)
        for layer in self._hidden:
            layer.visible = False
        if self._hidden:
            self._scene.status.show(_HIDDEN)
            self.changed.emit()

    def show(self) -> None:
        """Show the layers that `toggle` has hidden, if any."""
        hidden, self._hidden = self._hidden, WeakSet()
        for layer in hidden:
            if layer in self._scene.viewer.layers:
                layer.visible = True
        if self._scene.status.outcome is _HIDDEN:
            self._scene.status.show(None)
        if hidden:
            self.changed.emit()
