"""Each cell's answer to the user's markers."""

from collections.abc import Iterator

import numpy as np
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.pipeline import memory
from napari_hws.widgets.state.boxes import union, whole
from napari_hws.widgets.state.model import Model

_JOB = "compare objects"
_BYTES = 16  # for each pixel, in one cell


class CellObjects:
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


class Objects:
    """Keeps the objects of several hierarchies in step with the markers, once there are any."""

    replaced = Signal()  # a hierarchy got or lost its objects
    changed = Signal(object, object)  # the hierarchy, and a box around what changed

    def __init__(self, model: Model) -> None:
        self._model = model
        self._trees: list[Hierarchy] = []
        self._ready: dict[Hierarchy, CellObjects] = {}
        self._rules = model.settings.method, model.settings.frame

    def of(self, tree: Hierarchy) -> CellObjects | None:
        return self._ready.get(tree)

    def keep(self, trees: list[Hierarchy]) -> None:
        """Follow these hierarchies and no others."""
        rules = self._model.settings.method, self._model.settings.frame
        if (trees, rules) != (self._trees, self._rules):
            kept = trees if rules == self._rules else []
            self._trees, self._rules = trees, rules
            self._restart(kept)

    def reset(self) -> None:
        """Start again, on other markers."""
        self._restart([])

    def follow(self, box: Box) -> None:
        markers = self._model.painting.markers
        assert markers is not None
        for tree, objects in self._ready.items():
            self.changed.emit(tree, objects.follow(markers, box))
        if not self._model.jobs.is_running(_JOB):
            self._prepare(box)

    def _restart(self, kept: list[Hierarchy]) -> None:
        self._model.jobs.cancel(_JOB)
        self._ready = {tree: objects for tree, objects in self._ready.items() if tree in kept}
        self.replaced.emit()
        self._prepare(())

    def _prepare(self, painted: Box) -> None:
        """Make the missing objects in the background, if there is a marker within `painted`."""
        markers, picture = self._model.painting.markers, self._model.picture
        missing = [tree for tree in dict.fromkeys(self._trees) if tree not in self._ready]
        if markers is None or picture is None or not missing or not markers[painted].any():
            return
        method, frame = self._rules

        def work() -> Iterator[CellObjects]:
            for tree in missing:
                memory.check_room(tree.shape, _BYTES * markers.size)
                live = LiveSegmentation(tree, method, picture.without_alpha, frame)
                yield CellObjects(live, markers.copy())

        def take(objects: CellObjects) -> None:
            now = self._model.painting.markers  # the brush has moved on meanwhile
            assert now is not None
            objects.follow(now, None)
            self._ready[objects.live.tree] = objects
            self.replaced.emit()

        self._model.jobs.run(_JOB, work, take, "Finding each cell's object")
