"""The `objects` layer, which shows the kept objects."""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_hws.core.grid import Box
from napari_hws.core.kept import KeptObject, label_type
from napari_hws.widgets.layers.colours import kept_colormap
from napari_hws.widgets.layers.placement import (
    Placement,
    discard,
    follow_image,
    redraw,
    set_data,
    shows,
)
from napari_hws.widgets.objects.places import cells_of, is_in_frame, on_canvas
from napari_hws.widgets.state.boxes import union, whole
from napari_hws.widgets.state.source import Source
from napari_hws.widgets.state.strokes import blank

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class ObjectsLayer:
    """Draws objects on the source's grid. The layer is only a view: deleting it loses nothing.

    `labels` has the time axes first, and is None until the image has an object.
    """

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.labels: np.ndarray | None = None
        self._layer: Any = None
        self._grid: tuple[Any, ...] | None = None
        self._drawn: Sequence[KeptObject] = ()
        self._highlighted: frozenset[int] = frozenset()

    @property
    def layer(self) -> Any:
        """The layer, or None while it is not in the viewer."""
        return self._layer if self._layer in self._model.viewer.layers else None

    def show(self, objects: Sequence[KeptObject]) -> None:
        """Show these objects, and take their pixels out of the painted result."""
        source = None if self._model.refusal else self._model.source
        grid, dtype = None if source is None else source.grid, label_type(objects)
        if grid != self._grid or (self.labels is not None and dtype > self.labels.dtype):
            self._grid, self.labels, self._drawn = grid, None, ()
        if source is None or (self.labels is None and not objects):
            self._remove()
            return
        is_new = self.labels is None
        if self.labels is None:
            self.labels = blank(source.canvas.shape, dtype)
        box = self._draw(source, objects, self.labels)
        if is_new or self.layer is None or not shows(self._layer, self.labels):
            self._place(source, self.labels)
            box = whole(source.shape)
        elif box is not None:
            redraw(self._layer, self._model.viewer.dims, box)
        if box is not None:
            self._model.painting.review_result(box)

    def at(self, position: Sequence[float]) -> KeptObject | None:
        """The object at a point of the world."""
        source = self._model.source
        if source is None or self.labels is None:
            return None
        point = np.array([source.layer.world_to_data(position)])
        if not on_canvas(point, source)[0]:
            return None
        number = self.labels[tuple(cells_of(point, source)[0])]
        named = (kept for kept in self._drawn if kept.number == number)
        return next((kept for kept in named if is_in_frame(kept, source)), None)

    def highlight(self, numbers: frozenset[int]) -> None:
        """Show the objects with these numbers in white."""
        if numbers != self._highlighted:
            self._highlighted = numbers
            if self.layer is not None:
                self._layer.colormap = kept_colormap(numbers)

    def _draw(self, source: Source, objects: Sequence[KeptObject], labels: Any) -> Box | None:
        """Bring `labels` up to date, and return a box around the changes on the space axes."""
        canvas, before, now = source.canvas, set(self._drawn), set(objects)
        gone = [kept for kept in self._drawn if kept not in now]
        come = [kept for kept in objects if kept not in before]
        self._drawn = objects
        for kept in gone:
            if placed := canvas.place(kept):
                labels[placed[0]][placed[1]] = 0
        # Objects made on another pyramid level may share a pixel of this one.
        mixed = gone and any(kept.grid != canvas.grid for kept in before)
        canvas.draw(objects if mixed else come, labels)
        boxes = [
            placed[0][len(source.frame) :] for placed in map(canvas.place, gone + come) if placed
        ]
        return reduce(union, boxes, None)

    def _place(self, source: Source, labels: np.ndarray) -> None:
        placement, layers = Placement(source, all_frames=True), self._model.viewer.layers
        layer = self.layer
        if layer is not None and layer.ndim == len(source.roles):
            placement.own(layer)
            set_data(layer, labels)
            follow_image(layer, source.layer)
            if source.layer in list(layers)[layers.index(layer) :]:  # covered by it
                layers.move(layers.index(layer), layers.index(source.layer) + 1)
            return
        self._remove()
        colormap = kept_colormap(self._highlighted)
        self._layer = placement.layer(
            "labels", labels, name="objects", opacity=0.8, colormap=colormap
        )
        self._layer.editable = False
        placement.own(self._layer)
        self._model.painting.layers.insert_below_markers(self._layer)

    def _remove(self) -> None:
        if self._layer is not None:
            discard(self._model.viewer.layers, self._layer)
        self._layer = None
