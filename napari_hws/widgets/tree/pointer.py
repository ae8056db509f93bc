"""The pixel under the pointer, its chain of regions, and the wheel that climbs that chain."""

from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, Qt

from napari_hws.core.words import short_number
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.tree.chain import Chain
from napari_hws.widgets.tree.explorer import Explorer
from napari_hws.widgets.tree.view import NOTCH
from napari_hws.widgets.workspace.workspace import Workspace

#: The pointer is on a contour within this many pixels of the screen.
_REACH = 3


class Pointer(QObject):
    """Install it as the canvas's event filter. It emits `changed` when it has something to show."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._explorer: Explorer | None = None
        self.pixel: tuple[int, ...] | None = None
        self.chain: Chain | None = None
        self._angle = 0  # how far the wheel has turned since the last step

    def use(self, explorer: Explorer | None) -> None:
        """Go on with another hierarchy or with other markers. The chain waits for a drag to end."""
        before, self.chain = self.chain, None
        if explorer is not self._explorer or explorer is None or self._workspace.editor.is_dragging:
            self.pixel = None
        self._explorer = explorer
        self._find_chain(before)

    def move_to(self, position: Any) -> None:
        """Point at a place in the world, or with None at nothing."""
        workspace, pixel = self._workspace, None
        if position is not None and self._explorer and workspace.viewer.dims.ndisplay == 2:
            pixel = workspace.placement.pixel_at(position)
        if pixel != self.pixel:
            self.pixel = pixel
            self._find_chain(self.chain)
            self.changed.emit()

    def climb(self, steps: int) -> None:
        if self.chain is not None:
            self.chain.climb(steps)
            self.changed.emit()

    def describe_contour(self) -> str:
        """The strongest contour between the pointer's pixel and those just beside it, if any."""
        if self._explorer is None or self.pixel is None or self.chain is None:
            return ""
        viewer, place, layout = (
            self._workspace.viewer,
            self._workspace.placement,
            self._explorer.layout,
        )
        reaches = np.zeros(len(self.pixel), int)
        axes = list(place.seen_axes(viewer.dims))
        reaches[axes] = np.ceil(_REACH / viewer.scene.camera.zoom / place.spacing[axes])
        box = (slice(max(at - n, 0), at + n + 1) for at, n in zip(self.pixel, reaches, strict=True))
        near = layout.tree.leaves[tuple(box)]
        level = layout.index.levels_between([(near[near > 0].min(), near.max())])[0]
        if not np.isfinite(level):
            return ""
        return (
            f"Contour: level {short_number(level)}, from {layout.counts(level) + 1:,} regions on."
        )

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        """The wheel climbs with Alt, and by itself while Take is in hand."""
        if event.type() != QEvent.Type.Wheel or self._workspace.pointed is None:
            return False
        keys, is_taking = Qt.KeyboardModifier, self._workspace.tools.current is Tool.TAKE_REGION
        if event.modifiers() not in (keys.AltModifier, keys.NoModifier)[: 1 + is_taking]:
            return False
        self._angle += event.angleDelta().y() or event.angleDelta().x()  # Alt swaps the two
        steps = int(self._angle / NOTCH)
        self._angle -= steps * NOTCH
        self.climb(steps)
        return True

    def _find_chain(self, before: Chain | None) -> None:
        explorer = self._explorer
        leaf = (
            0 if explorer is None or self.pixel is None else int(explorer.tree.leaves[self.pixel])
        )
        if explorer is None or not leaf:
            self.pixel = self.chain = None
        elif self.chain is None or self.chain.leaf != leaf:
            self.chain = Chain(explorer, leaf)
            self.chain.keep_step_of(before)
