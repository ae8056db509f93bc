"""Each panel's answer to the user's markers, by Algorithm 1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from psygnal import Signal

from napari_hws.core import memory
from napari_hws.core.boxes import union, whole
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.image.view import TimePoint
from napari_hws.segmentation.stages import start_live
from napari_hws.widgets.workspace.workspace import Workspace

_JOB = "compare objects"
_BYTES = 16  # for each pixel, in one panel


class PanelObjects:
    """One hierarchy's objects. `shown` holds them, with the strokes on top."""

    def __init__(self, live: LiveSegmentation, markers: np.ndarray) -> None:
        self.live = live
        live.update(markers)
        self.shown = np.where(markers > 0, markers, live.labels)

    def follow(self, markers: np.ndarray, box: Box | None) -> Box | None:
        """Take in the edits within `box`, or anywhere. Returns a box around all that changed."""
        edited = box or whole(markers.shape)
        changed = self.live.update(markers, box)
        if not np.can_cast(markers.dtype, self.shown.dtype):
            self.shown = self.shown.astype(markers.dtype)
        for part in filter(None, (edited, changed)):
            self.shown[part] = np.where(markers[part] > 0, markers[part], self.live.labels[part])
        return union(changed, edited)


class PanelResults:
    """Keeps the objects of several hierarchies in step with the markers, once there are any."""

    replaced = Signal()  # a hierarchy got or lost its objects
    changed = Signal(object, object)  # the hierarchy, and a box around what changed

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._trees: list[Hierarchy] = []
        self._ready: dict[Hierarchy, PanelObjects] = {}
        self._border = workspace.settings.frame

    def of(self, tree: Hierarchy) -> PanelObjects | None:
        return self._ready.get(tree)

    def keep(self, trees: list[Hierarchy]) -> None:
        """Follow these hierarchies and no others."""
        border = self._workspace.settings.frame
        if (trees, border) != (self._trees, self._border):
            kept = trees if border == self._border else []
            self._trees, self._border = trees, border
            self._restart(kept)

    def follow(self, time_point: TimePoint, box: Box) -> None:
        if time_point != self._workspace.work.view.time_point:
            return
        for tree, objects in self._ready.items():
            self.changed.emit(tree, objects.follow(self._workspace.work.results.shown_markers, box))
        if not self._workspace.jobs.is_running(_JOB):
            self._prepare(box)

    def _restart(self, kept: list[Hierarchy]) -> None:
        self._workspace.jobs.cancel(_JOB)
        self._ready = {tree: objects for tree, objects in self._ready.items() if tree in kept}
        self.replaced.emit()
        self._prepare(())

    def _prepare(self, painted: Box) -> None:
        """Make the missing objects in the background, if there is a marker within `painted`."""
        picture = self._workspace.picture
        settings = replace(self._workspace.settings, method="algorithm1")
        missing = [tree for tree in dict.fromkeys(self._trees) if tree not in self._ready]
        if picture is None or not missing:
            return
        markers = self._workspace.work.results.shown_markers
        if not markers[painted].any():
            return

        def work() -> Iterator[PanelObjects]:
            for tree in missing:
                memory.check_room(tree.shape, _BYTES * markers.size)
                yield PanelObjects(start_live(tree, picture, settings), markers.copy())

        def take(objects: PanelObjects) -> None:
            # The brush has moved on meanwhile.
            objects.follow(self._workspace.work.results.shown_markers, None)
            self._ready[objects.live.tree] = objects
            self.replaced.emit()

        self._workspace.jobs.run(_JOB, work, take, "Finding each panel's object")
