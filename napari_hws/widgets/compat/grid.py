"""Borrows a viewer's grid, and gives the viewer back as it was."""

import math
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QPoint, QRect

from napari_hws.widgets.compat.camera import staying_put
from napari_hws.widgets.compat.flag import Flag
from napari_hws.widgets.compat.links import Links

_GAP_COLOUR = "#262626"  # shows where one black panel ends and the next begins
_NARROWEST = 0.6  # a panel is this wide for its height, or its title would not fit


class BorrowedGrid:
    """Shows groups of layers as the panels of napari's grid, and hides all other layers.

    napari counts layers off into panels whether they are hidden or not. So the groups go to the
    top of the list, and a negative stride counts from there. The layers that are added for the
    grid get no row in the window's layer list.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = weakref.proxy(viewer)
        grid, camera = viewer.canvas.grid, viewer.scene.camera
        self._grid = {
            name: getattr(grid, name) for name in ("enabled", "stride", "shape", "spacing")
        }
        self._camera = {name: getattr(camera, name) for name in ("center", "zoom", "angles")}
        self._background = viewer.canvas.background_color_override
        if not viewer.canvas.background_color[:3].any():
            viewer.canvas.background_color_override = _GAP_COLOUR
        self._view = viewer.dims.displayed
        self._order = list(viewer.layers)
        self._added: list[Layer] = []
        self._hidden: list[Layer] = []
        self._links = Links()
        self.is_arranging = Flag()

    @property
    def is_intact(self) -> bool:
        """Whether the grid is still on, with every layer that was added to it."""
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        return not self._added or (grid.enabled and all(one in layers for one in self._added))

    def arrange(self, groups: Sequence[Sequence[Layer]], shape: tuple[int, int], gap: int) -> None:
        """Show these groups, all of one size and each from its top layer down, `gap` apart."""
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        wanted = [layer for group in groups for layer in group]
        settings = {"stride": -len(groups[0]), "shape": shape, "spacing": gap, "enabled": True}
        others = [one for one in layers if one not in wanted and one not in self._added]
        to_hide = [one for one in others if one.visible and one not in self._hidden]
        leaving = [one for one in self._added if one not in wanted]
        in_place = list(layers)[::-1][: len(wanted)] == wanted and not leaving
        if in_place and not to_hide and all(getattr(grid, k) == v for k, v in settings.items()):
            return
        # A pause in drawing ends with a full collection of garbage, too slow for each panel.
        only_adds = grid.enabled and grid.stride == settings["stride"] and not leaving
        with self._arranging(), nullcontext() if only_adds else layers.batched_update():
            for layer in to_hide:
                layer.visible = False
                self._links.connect(layer.events.visible, self._on_visible)
            self._hidden += to_hide
            self._remove(leaving)
            for depth, layer in enumerate(wanted):
                if layer not in layers:
                    self._add(layer)
                now, place = layers.index(layer), len(layers) - 1 - depth
                if now != place:
                    layers.move(now, place + (now < place))
            for name, value in settings.items():
                setattr(grid, name, value)
        _hide_rows(self._viewer, self._added)

    def hide_again(self) -> None:
        with self._arranging():
            for layer in self._hidden:
                layer.visible = False

    def give_back(self) -> None:
        viewer, layers = self._viewer, self._viewer.layers
        self._links.clear()
        with staying_put(viewer.dims), self._arranging(), layers.batched_update():
            self._remove(list(self._added))
            for name, value in self._grid.items():
                setattr(viewer.canvas.grid, name, value)
            viewer.canvas.background_color_override = self._background
            for layer in self._hidden:
                layer.visible = True
        _hide_rows(viewer, [])
        if viewer.dims.displayed == self._view:
            for name, value in self._camera.items():
                setattr(viewer.scene.camera, name, value)
        elif layers:
            viewer.fit_to_view()

    def put_back(self, layer: Layer) -> None:
        """Return a layer of the user's that was part of a group to its place in the list."""
        layers = self._viewer.layers
        if layer in self._order and layer in layers:
            above = [one for one in self._order[self._order.index(layer) + 1 :] if one in layers]
            if above:
                with self._arranging():
                    layers.move(layers.index(layer), min(map(layers.index, above)))

    def _on_visible(self, event: Any) -> None:
        """Do not show a layer again if something else has hidden it too, such as a new image."""
        if not (self.is_arranging or event.source.visible) and event.source in self._hidden:
            self._hidden.remove(event.source)

    def _add(self, layer: Layer) -> None:
        """Add a layer silently. napari would select it, which would end a stroke under way."""
        layers = self._viewer.layers
        active = layers.selection.active
        self._added.append(layer)
        with nullcontext() if active is None else layers.selection.events.blocker_all():
            layers.append(layer)
            layers.selection.active = active

    def _remove(self, leaving: list[Layer]) -> None:
        for layer in leaving:
            self._added.remove(layer)
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    @contextmanager
    def _arranging(self) -> Iterator[None]:
        """Mark a block that changes the layer list, and restore the user's selection after it."""
        layers = self._viewer.layers
        selected = list(layers.selection)
        with self.is_arranging:
            yield
            selected = [layer for layer in selected if layer in layers]
            if selected and set(selected) != set(layers.selection):
                layers.selection.clear()
                layers.selection.update(selected)


class GridRoom:
    """Where the panels of a window's grid lie within `parent`, the widget around the canvas."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._canvas = viewer, viewer.window._qt_viewer.canvas.native
        self.parent = self._canvas.parentWidget()
        self._margins = self.parent.layout().contentsMargins()

    def keep_free_above(self, height: int) -> None:
        """Shrink the canvas at once, so that the first row of panels has a gap above it too."""
        layout, old = self.parent.layout(), self._margins
        layout.setContentsMargins(old.left(), old.top() + height, old.right(), old.bottom())
        layout.activate()

    def panel_boxes(self, count: int) -> list[QRect]:
        canvas = self._viewer.canvas
        size, shape = np.array(canvas.viewbox_size(self._viewer.layers)), canvas.grid.shape
        pitch = size + (np.array(canvas.size) - size * shape) / np.maximum(np.subtract(shape, 1), 1)
        corners = (np.round(pitch * divmod(index, shape[1])).astype(int) for index in range(count))
        first = QRect(self._canvas.x(), self._canvas.y(), round(size[1]), round(size[0]))
        return [first.translated(x, y) for y, x in corners]

    def offset_from_middle(self, point: Sequence[float]) -> QPoint:
        """How far a point of the world lies from the middle of each panel, in the 2D view."""
        camera, shown = self._viewer.scene.camera, list(self._viewer.dims.displayed)
        signs = [1 if way in ("down", "right") else -1 for way in camera.orientation2d]
        y, x = (np.array(point)[shown] - camera.center[-2:]) * camera.zoom * signs
        return QPoint(round(x), round(y))


def _hide_rows(viewer: Any, hidden: list[Layer]) -> None:
    """Have napari's layer list show all layers but these. Its first row is the last layer."""
    if hasattr(viewer, "window"):
        rows = viewer.window._qt_viewer.layers
        for row, layer in enumerate(reversed(viewer.layers)):
            rows.setRowHidden(row, layer in hidden)


def best_shape(
    count: int, room: Sequence[float], panel: Sequence[float], gap: int = 0
) -> tuple[int, int]:
    """The rows and columns that show `count` panels largest. Sizes are a height and a width."""
    height, width = panel[0], max(panel[1], _NARROWEST * panel[0])
    shapes = [(math.ceil(count / columns), columns) for columns in range(1, count + 1)]
    return max(shapes, key=lambda s: min((np.add(room, gap) / s - gap) / (height, width)))
