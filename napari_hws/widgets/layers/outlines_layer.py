"""The `outlines` layer: the edges of kept and painted objects, traced only where they change."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from napari_hws.core.boxes import grown, overlap, relative, shape_of, size_of, union, whole
from napari_hws.core.grid import Box
from napari_hws.image.view import View
from napari_hws.objects.patches import KeptObject, near
from napari_hws.widgets.compat.label_events import hide_values
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.layers.colours import N_ROWS, row_of
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene

#: The label of the outlines of all other sets.
OTHER_SETS = N_ROWS + 1
#: Objects are neighbours if they come within this many pixels.
_GAP = 6
#: The outlines in a box of more pixels are traced in the background.
_DIRECT_PIXELS = 2**19


class _Traced(NamedTuple):
    box: Box
    rows: np.ndarray  # of the palette, for each pixel of the box; 0 off the outlines
    neighbours: list[list[int]]  # pairs of rows


class OutlinesLayer(OwnLayer):
    """Holds the palette's row of each object along its edge, in the planes that are displayed.

    A painted object changes with each move of the brush, so it is traced only in the slice in
    sight. Its line stays a pixel of the screen wide, however far the user zooms out.
    """

    neighbours_found = Signal(list)  # pairs of rows, with the one that should give way first

    def __init__(self, scene: Scene, above: Sequence[OwnLayer]) -> None:
        super().__init__(scene, above, follows_time=True)
        self._links = Links()
        self._forget()

    def _forget(self) -> None:
        self._links.clear()
        for kind in "kept", "painted":
            self._scene.jobs.cancel(("outlines", kind))
        # These three are what the outlines were traced from.
        self._objects: Any = None
        self._axes: list[int] = []
        self._others: list[tuple[KeptObject, ...]] = []
        self._of_kept: np.ndarray = np.empty(0)  # the array without the painted objects
        self._boxes_due: dict[str, Box] = {}
        self._sight: tuple[Box, int] | None = None

    def update(self, colormap: Callable[[], Any]) -> None:
        """Show the annotation in sight, and add the layer if it is missing."""
        scene, editor, before = self._scene, self._scene.editor, self.layer
        objects, shape = editor.drawings.objects, editor.shown.shape
        axes = sorted(scene.placement.seen_axes(scene.viewer.dims))
        if len(axes) != 2 and objects is self._objects:  # the 3D view shows no outlines
            axes = self._axes
        others = [own for own in editor.contents.sets.values() if own]
        traced = self._objects, self._axes, self._others
        if before is not None and (objects, axes, others) == traced:
            return
        self._forget()
        self._objects, self._axes, self._others = objects, axes, others
        self._of_kept = np.zeros(shape, np.uint16)
        self.show(np.zeros(shape, np.uint16), name="outlines", opacity=1, colormap=colormap)
        if self.layer is not before:
            hide_values(self.layer, lambda _: True)
        for event in scene.viewer.dims.events.point, scene.viewer.scene.camera.events.zoom:
            self._links.connect(event, self._on_camera)
        self.follow_kept(whole(shape) if others else objects.written)
        self.follow_painted(editor.results.labels.written)

    def follow_kept(self, box: Box | None) -> None:
        """Trace the kept objects again, after a change within a box."""
        if box := union(self._boxes_due.get("kept"), box):
            view, labels = self._scene.editor.shown, self._objects.array
            work = partial(_trace_kept, labels, self._others, view, self._axes, box)
            self._run("kept", box, work, self._show_kept)

    def follow_painted(self, box: Box | None) -> None:
        """Trace the painted objects again, after a change within a box."""
        if not self._is_current or (result := self._scene.editor.results.labels).written is None:
            return
        plane, width = self._sight = self._sight_now()
        box = union(self._boxes_due.get("painted"), box)
        if (box := box and overlap(grown(box, width + _GAP, plane), result.written)) is not None:
            arrays = result.array, self._objects.array
            work = partial(_trace_painted, *arrays, self._axes, width, box)
            self._run("painted", box, work, self._show_painted)

    def close(self) -> None:
        super().close()
        self._forget()

    @property
    def _is_current(self) -> bool:
        work = self._scene.annotation
        return work is not None and work.editor.drawings.objects is self._objects

    def _sight_now(self) -> tuple[Box, int]:
        """The slice in sight as a box of the picture, and the width of a line that shows there."""
        viewer, place = self._scene.viewer, self._scene.placement
        plane = whole(place.view.shape)
        if len(plane) > len(self._axes):
            pixel = place.indices_at(viewer.dims.point)[-len(plane) :].tolist()
            pixel = np.clip(pixel, 0, np.subtract(place.view.shape, 1)).tolist()
            across = (slice(at, at + 1) for at in pixel)
            plane = tuple(plane[n] if n in self._axes else one for n, one in enumerate(across))
        on_screen = viewer.scene.camera.zoom * min(place.spacing[self._axes], default=1)
        return plane, 2 ** int(np.clip(np.ceil(-np.log2(on_screen)), 0, 6))

    def _on_camera(self, _event: Any) -> None:
        scene = self._scene
        is_painted = self._is_current and scene.editor.results.labels.written
        if is_painted and scene.is_in_step() and (sight := self._sight_now()) != self._sight:
            self.follow_painted(sight[0])

    def _run(
        self, kind: str, box: Box, work: Callable[[], _Traced], show: Callable[[_Traced], None]
    ) -> None:
        def take(traced: _Traced) -> None:
            del self._boxes_due[kind]
            show(traced)
            self.redraw(traced.box)
            self.neighbours_found.emit(traced.neighbours)

        self._boxes_due[kind] = box
        if size_of(box) > _DIRECT_PIXELS:
            self._scene.jobs.run(("outlines", kind), work, take, lasting=True)
        else:
            self._scene.jobs.cancel(("outlines", kind))
            take(work())

    def _show_kept(self, traced: _Traced) -> None:
        self.array[traced.box] = self._of_kept[traced.box] = traced.rows
        self.follow_painted(traced.box)

    def _show_painted(self, traced: _Traced) -> None:
        self.array[traced.box] = self._of_kept[traced.box]
        np.copyto(self.array[traced.box], traced.rows, where=traced.rows > 0)


def _trace_kept(
    labels: np.ndarray, others: list[tuple[KeptObject, ...]], view: View, axes: list[int], box: Box
) -> _Traced:
    inner = grown(box, 1, labels.shape)
    rows = np.zeros(shape_of(inner), np.uint16)
    outer = grown(inner, 1, labels.shape)
    for objects in others:
        drawn = np.zeros(shape_of(outer), np.uint32)
        for kept in near(objects, view, outer):
            for at, own, mask in kept.pieces(view):
                if at == view.time_point and (shared := overlap(own, outer)):
                    drawn[relative(shared, outer)][mask[relative(shared, own)]] = kept.number
        rows[_edges(drawn, relative(inner, outer), axes, 1)] = OTHER_SETS
    return _trace(rows, inner, _edges(labels, inner, axes, 1), [labels])


def _trace_painted(
    result: np.ndarray, kept: np.ndarray, axes: list[int], width: int, box: Box
) -> _Traced:
    rows = np.zeros(shape_of(box), np.uint16)
    return _trace(rows, box, _edges(result, box, axes, width), [result, kept])


def _edges(labels: np.ndarray, box: Box, axes: list[int], width: int) -> tuple[np.ndarray, ...]:
    """The indices, within a box, of objects' pixels that have another label `width` pixels away."""
    outer = grown(box, [width * (axis in axes) for axis in range(labels.ndim)], labels.shape)
    part, is_edge = labels[outer], np.zeros(shape_of(outer), bool)
    for axis in axes:
        before, after = ((slice(None),) * axis + (end,) for end in np.s_[:-width, width:])
        differs = part[before] != part[after]
        is_edge[before] |= differs
        is_edge[after] |= differs
    is_edge = is_edge[relative(box, outer)] & (labels[box] > 0)
    return np.unravel_index(np.flatnonzero(is_edge), is_edge.shape)


def _trace(
    rows: np.ndarray, box: Box, edges: tuple[np.ndarray, ...], arrays: list[np.ndarray]
) -> _Traced:
    """Write the edges of the first array's objects into `rows`. Neighbours are of any array."""
    labels, pixels = arrays[0], [at + part.start for at, part in zip(edges, box, strict=True)]
    numbers = labels[tuple(pixels)]
    rows[edges] = own = row_of(numbers.astype(np.int64))
    keys = []
    for axis, size in enumerate(labels.shape):
        moved = (pixels[axis] + np.array([[1], [-1], [_GAP], [-_GAP]])).clip(0, size - 1)
        for array in arrays:
            beside = array[(*pixels[:axis], moved, *pixels[axis + 1 :])]
            steps, found = np.nonzero((beside != numbers) & (beside > 0))
            keys.append(own[found] << 16 | row_of(beside[steps, found].astype(np.int64)))
    pairs = np.column_stack(np.divmod(np.unique(np.concatenate(keys))[::-1], 1 << 16))
    return _Traced(box, rows, pairs[pairs[:, 0] != pairs[:, 1]].tolist())
