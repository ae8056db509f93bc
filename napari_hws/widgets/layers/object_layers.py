"""Kept objects as a faint fill and an outline, with neighbours in different colours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from psygnal import Signal

from napari_hws.core.boxes import grown, overlap, relative, shape_of, union, whole
from napari_hws.core.grid import Box
from napari_hws.image.view import View
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject, near
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.layers.colours import KEPT_COLOURS, rgba
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene

FILL_OPACITY = 0.22
#: Numbers that differ by this much share an entry of the palette. One more is for the other sets.
_N_ENTRIES = 8191
_OTHER_SETS = "#d0d0d0"
#: Objects are neighbours if they come within this many pixels.
_GAP = 6
#: The outlines in a box of more pixels are traced in the background.
_DIRECT_PIXELS = 2**19


class ObjectLayers:
    """`fill` holds the objects' numbers, and `outlines` their edges in the plane in sight."""

    recoloured = Signal()

    def __init__(self, scene: Scene, above: Sequence[OwnLayer]) -> None:
        self._scene = scene
        self.outlines = OwnLayer(scene, above)
        self.fill = OwnLayer(scene, [self.outlines, *above])
        self._selected: frozenset[int] = frozenset()
        self._traced: tuple[Any, ...] = ()  # the array, axes and other sets that were outlined
        self._picture: tuple[Any, ...] = ()  # the picture that `_neighbours` belongs to
        self._in_fill: Any = None  # what a movie's fill was last made from
        self._box_to_trace: Box | None = None
        self._palette = np.zeros((_N_ENTRIES + 2, 4), np.float32)
        self._forget_colours()

    def show(self) -> None:
        """Show the annotation in sight, and add any layer that is missing."""
        scene, editor = self._scene, self._scene.editor
        objects, view = editor.drawings.objects, editor.shown
        picture = identity_of(editor.history), view.geometry
        if is_other := picture != self._picture:
            self._picture = picture
            self._forget_colours()
        self._show_fill()
        axes = set(scene.placement.seen_axes(scene.viewer.dims))
        if len(axes) != 2 and self._traced and not is_other:  # the 3D view shows no outlines
            axes = self._traced[1]
        others = [own for own in editor.contents.sets.values() if own]
        traced = objects, axes, others
        if self.outlines.layer is None or traced != self._traced:
            self._traced, self._box_to_trace = traced, None
            scene.jobs.cancel("outlines")
            options = {"name": "outlines", "opacity": 1, "colormap": self._colormap(None)}
            self.outlines.show(np.zeros(view.shape, np.uint16), **options)
            self._trace(whole(view.shape) if others else objects.written)
        self.recolour()

    def follow(self, box: Box) -> None:
        """Show what has changed within a box."""
        if isinstance(self.fill.array, np.ndarray):
            self.fill.redraw(box)
        self._trace(box)

    def close(self) -> None:
        self._scene.jobs.cancel("outlines")
        self.fill.close()
        self.outlines.close()
        self._traced, self._box_to_trace, self._in_fill = (), None, None

    def select(self, numbers: frozenset[int]) -> None:
        """Show the objects with these numbers in white."""
        self._selected = numbers
        self.recolour()

    def colour_of(self, kept: KeptObject) -> str:
        """The colour of an object's class, or else its own, as "#rrggbb"."""
        colours = {one.key: one.colour for one in self._scene.work.classes}
        return colours.get(kept.class_key) or KEPT_COLOURS[self._hues[_entry(kept.number)]]

    def recolour(self) -> None:
        palette, work = rgba(KEPT_COLOURS)[self._hues], self._scene.annotation
        if work is not None and work.classes:
            colours = {one.key: rgba([one.colour])[0] for one in work.classes}
            shown = (one for one in near(work.kept, work.editor.shown) if one.class_key in colours)
            for kept in shown:
                palette[_entry(kept.number)] = colours[kept.class_key]
        palette[[_entry(number) for number in self._selected]] = 1
        palette[0], palette[-1] = 0, rgba([_OTHER_SETS])[0]
        if not np.array_equal(palette, self._palette):
            self._palette = palette
            for own, end in (self.fill, -1), (self.outlines, None):
                if own.layer is not None:
                    own.layer.colormap = self._colormap(end)
            self.recoloured.emit()

    def _show_fill(self) -> None:
        """A movie's layer has every time point, so that other plugins and Save get them all.

        Each is drawn only when napari asks for it. That needs axes in the order of time and space.
        """
        editor, own = self._scene.editor, self._scene.placement.view
        is_movie = bool(own.time_point) and own.axes("time", "space") == (*range(len(own.roles)),)
        kept, array = editor.contents.objects, editor.drawings.objects.array
        before, self._in_fill = self._in_fill, (kept, editor.shown.geometry) if is_movie else None
        is_current = before == self._in_fill if is_movie else self.fill.array is array
        if self.fill.layer is not None and is_current:
            return
        data: Any = LazyLabels(editor.shown, kept, all_times=True) if is_movie else array
        options = {"name": "objects", "opacity": FILL_OPACITY, "colormap": self._colormap(-1)}
        self.fill.show(data, all_times=is_movie, **options)

    def _forget_colours(self) -> None:
        self._hues = np.arange(_N_ENTRIES + 2) % len(KEPT_COLOURS)
        self._neighbours: defaultdict[int, set[int]] = defaultdict(set)

    def _colormap(self, end: int | None) -> CyclicLabelColormap:
        return CyclicLabelColormap(colors=self._palette[:end])

    def _trace(self, box: Box | None) -> None:
        if (due := union(self._box_to_trace, box)) is None:
            return
        objects, axes, others = self._traced
        view, self._box_to_trace = self._scene.editor.shown, due
        work = partial(_outlines, objects.array, others, view, sorted(axes), due)
        if prod(shape_of(due)) > _DIRECT_PIXELS:
            self._scene.jobs.run("outlines", work, self._show_outlines, lasting=True)
        else:
            self._show_outlines(work())

    def _show_outlines(self, traced: tuple[Box, np.ndarray, np.ndarray]) -> None:
        (box, outlines, pairs), self._box_to_trace = traced, None
        self.outlines.array[box] = outlines
        self.outlines.redraw(box)
        self._recolour_neighbours(pairs.tolist())
        self.recolour()

    def _recolour_neighbours(self, pairs: Iterable[list[int]]) -> None:
        """If two neighbours share a colour, the later one gets the rarest colour around it."""
        hues, neighbours, pairs = self._hues, self._neighbours, list(pairs)
        for first, second in pairs:
            neighbours[first].add(second)
            neighbours[second].add(first)
        for first, second in pairs:
            if hues[first] == hues[second]:
                counts = np.bincount(hues[list(neighbours[second])], minlength=len(KEPT_COLOURS))
                hues[second] = (np.roll(counts, -second).argmin() + second) % len(counts)


def _entry(numbers: Any) -> Any:
    """The rows of the palette for objects' numbers."""
    return (numbers - 1) % _N_ENTRIES + 1


def _outlines(
    labels: np.ndarray, others: list[tuple[KeptObject, ...]], view: View, axes: list[int], box: Box
) -> tuple[Box, np.ndarray, np.ndarray]:
    """Trace a box again. Returns a box, the outlines in it, and the pairs of neighbours."""
    inner, outer = grown(box, 1, labels.shape), grown(box, 1 + _GAP, labels.shape)
    part, outlines = labels[outer], np.zeros(shape_of(outer), np.uint16)
    for objects in others:
        drawn = np.zeros(part.shape, np.uint32)
        for kept in near(objects, view, outer):
            for at, own, mask in kept.pieces(view):
                if at == view.time_point and (shared := overlap(own, outer)):
                    drawn[relative(shared, outer)][mask[relative(shared, own)]] = kept.number
        outlines[_edges(drawn, axes)] = _N_ENTRIES + 1
    where = _edges(part, axes)
    outlines[where] = own = _entry(part[where].astype(np.int64))
    keys = []
    for axis in axes:
        for step in 1, _GAP, -_GAP:
            moved = (where[axis] + step).clip(0, part.shape[axis] - 1)
            beside = part[(*where[:axis], moved, *where[axis + 1 :])].astype(np.int64)
            pairs = np.sort([own, _entry(beside)], axis=0)[
                :, (beside > 0) & (_entry(beside) != own)
            ]
            keys.append(pairs[0] << 16 | pairs[1])
    pairs = np.column_stack(np.divmod(np.unique(np.concatenate(keys)), 1 << 16))
    return inner, outlines[relative(inner, outer)], pairs


def _edges(labels: np.ndarray, axes: list[int]) -> tuple[np.ndarray, ...]:
    """The pixels of objects that have another label beside them."""
    is_edge = np.zeros(labels.shape, bool)
    for axis in axes:
        before, after = ((slice(None),) * axis + (part,) for part in np.s_[:-1, 1:])
        differs = labels[before] != labels[after]
        is_edge[before] |= differs
        is_edge[after] |= differs
    return np.nonzero(is_edge & (labels > 0))
