"""Kept objects as a faint fill, the outlines of all objects, and the colours of these layers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject, near
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.layers.colours import ObjectColours, rgba, row_of
from napari_hws.widgets.layers.outlines_layer import OTHER_SETS, OutlinesLayer
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene

FILL_OPACITY = 0.22
_OTHER_SETS_COLOUR = "#d0d0d0"


class ObjectLayers:
    """`fill` holds the kept objects' numbers, and `outlines` the edges of kept and painted ones.

    `painting` are the layers of the strokes and of their result. They lie above these two, and
    give each number the same colour, so that an object keeps its colour when it is kept.
    """

    recoloured = Signal()

    def __init__(self, scene: Scene, painting: Sequence[OwnLayer]) -> None:
        self._scene, self._painting = scene, painting
        self.outlines = OutlinesLayer(scene, painting)
        self.fill = OwnLayer(scene, [self.outlines, *painting])
        self.colours = ObjectColours()
        self._selected: frozenset[int] = frozenset()
        self._hides_others = False
        self._picture: tuple[Any, ...] = ()  # the picture that `colours` belongs to
        self._in_fill: Any = None  # what a movie's fill was last made from
        self._palette, self.marker_palette = np.empty(0), self.colours.marker_palette()
        self.outlines.neighbours_found.connect(self._on_neighbours)

    def show(self) -> None:
        """Show the annotation in sight, and add any layer that is missing."""
        editor = self._scene.editor
        picture = identity_of(editor.history), editor.shown.geometry
        if picture != self._picture:
            self._picture, self.colours = picture, ObjectColours()
        self.recolour()
        self._show_fill()
        self.outlines.update(partial(CyclicLabelColormap, colors=self._palette))

    def follow(self, box: Box) -> None:
        """Show what has changed within a box."""
        if isinstance(self.fill.array, np.ndarray):
            self.fill.redraw(box)
        self.outlines.follow_kept(box)

    def close(self) -> None:
        self.fill.close()
        self.outlines.close()
        self._in_fill = None

    def select(self, numbers: frozenset[int], *, hides_others: bool) -> None:
        """Show the objects with these numbers in white, or without the other kept ones."""
        self._selected, self._hides_others = numbers, hides_others
        self.recolour()

    def colour_of(self, kept: KeptObject) -> str:
        """The colour of an object's class, or else its own, as "#rrggbb"."""
        colours = {one.key: one.colour for one in self._scene.work.classes}
        return colours.get(kept.class_key) or self.colours.of(kept.number)

    def recolour(self) -> None:
        """Give each layer its palette, if that has changed. napari takes long over a new one."""
        palette, for_markers = self._kept_palette(), self.colours.marker_palette()
        changed = []
        if not np.array_equal(palette, self._palette):
            changed += [(self.fill, palette[:OTHER_SETS]), (self.outlines, palette)]
        if not np.array_equal(for_markers, self.marker_palette):
            changed += [(own, for_markers) for own in self._painting]
        self._palette, self.marker_palette = palette, for_markers
        for own, colours in changed:
            if own.layer is not None:
                own.layer.colormap = CyclicLabelColormap(colors=colours)
        if changed:
            self.recoloured.emit()

    def marker_colormap(self) -> CyclicLabelColormap:
        """The colormap for a new layer of strokes or of their result."""
        return CyclicLabelColormap(colors=self.marker_palette)

    def _kept_palette(self) -> np.ndarray:
        palette = np.concatenate([self.colours.palette(), rgba([_OTHER_SETS_COLOUR])])
        work, is_alone = self._scene.annotation, self._hides_others and self._selected
        if work is not None and (work.classes or is_alone):
            colours = {one.key: rgba([one.colour])[0] for one in work.classes}
            for kept in near(work.kept, work.editor.shown):
                if is_alone and kept.number not in self._selected:
                    palette[row_of(kept.number)] = 0
                elif kept.class_key in colours:
                    palette[row_of(kept.number)] = colours[kept.class_key]
        if is_alone:
            palette[OTHER_SETS] = 0
        else:
            palette[[row_of(number) for number in self._selected]] = 1
        return palette

    def _on_neighbours(self, pairs: list[list[int]]) -> None:
        if self.colours.separate(pairs):
            self.recolour()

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
        colormap = partial(CyclicLabelColormap, colors=self._palette[:OTHER_SETS])
        self.fill.show(
            data, all_times=is_movie, name="objects", opacity=FILL_OPACITY, colormap=colormap
        )
