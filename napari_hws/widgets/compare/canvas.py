"""Shows a comparison on the viewer's canvas, for as long as it is on."""

import gc
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compare.backdrop import Backdrop
from napari_hws.widgets.compare.cells import Cell
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.grid import BorrowedGrid, best_shape, staying_put
from napari_hws.widgets.compare.panels import (
    DIMMED,
    ContourLayer,
    ObjectLayer,
    PictureLayer,
    show_title,
)
from napari_hws.widgets.layers.mat_files import hierarchy_in
from napari_hws.widgets.layers.placement import is_ours
from napari_hws.widgets.layers.sight import fit_view, seen_size
from napari_hws.widgets.state.links import Links
from napari_hws.widgets.state.source import Source

_CLICK = 4  # a press that moves by more pixels of the screen than this is a drag


@dataclass(eq=False)
class Panel:
    """One cell's layers, from the top down. Those that no cell needs are None."""

    objects: ObjectLayer | None
    contours: ContourLayer
    picture: PictureLayer | None = None

    @property
    def layers(self) -> list[Layer]:
        return [part.layer for part in (self.objects, self.contours, self.picture) if part]


def seen_axes(source: Source, dims: Any) -> tuple[int, ...]:
    """The axes of the picture that are displayed, in the viewer's order."""
    space = [axis + dims.ndim - len(source.roles) for axis in source.axes("space")]
    return tuple(space.index(axis) for axis in dims.displayed if axis in space)


class Canvas:
    """The first cell holds the image and the markers. Cell i + 1 is `panels[i]`."""

    pointed = Signal(object)  # the cell under the pointer, or None

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._model = comparison, comparison.model
        self.panels: list[Panel] = []
        self._images: list[PictureLayer] = []
        self._markers: Layer | None = None
        self._grid: BorrowedGrid | None = None
        self._shape = (1, 1)  # rows and columns
        self._made_for: tuple[Any, ...] = ()  # the number of cells and the displayed axes
        self._room = (0, 0), 0  # the size of the canvas and the number of panels, when last seen
        self._is_due = False
        self._links = Links()
        comparison.changed.connect(self._on_change)
        comparison.look_changed.connect(self._refresh_soon)
        comparison.objects.replaced.connect(self._refresh_soon)
        comparison.objects.changed.connect(self._redraw_objects)

    def cell_at(self, viewbox: tuple[int, int] | None) -> Cell | None:
        """The cell at a row and column of the grid."""
        if viewbox is None:
            return None
        index = viewbox[0] * self._shape[1] + viewbox[1] - 1
        cells = self._comparison.cells[: len(self.panels)]
        return cells[index] if 0 <= index < len(cells) else None

    def _on_change(self) -> None:
        if self._comparison.is_on:
            self._refresh_soon()
        elif self._grid is not None:
            self._leave(self._grid)

    def _refresh_soon(self, _event: Any = None) -> None:
        # Layers must not come and go inside one of napari's events.
        if not self._is_due and not (self._grid is not None and self._grid.is_arranging):
            self._is_due = True
            self._model.jobs.next_turn(self._refresh)

    def _refresh(self) -> None:
        self._is_due = False
        comparison, source = self._comparison, self._model.source
        if not comparison.is_on or source is None:
            return
        if self._grid is not None and not self._grid.is_intact:
            comparison.stop()
        elif comparison.backdrop is not None:
            self._grid = self._grid or self._enter()
            with staying_put(self._model.viewer.dims):
                self._fit_panels(source, comparison.backdrop)
                self._draw()
                self._arrange(self._grid)
                self._name()  # again: a name may have been another panel's until now
        else:
            with staying_put(self._model.viewer.dims):
                self._draw()

    def _enter(self) -> BorrowedGrid:
        viewer = self._model.viewer
        for event in (viewer.layers.events.removed, viewer.layers.events.reordered):
            self._links.connect(event, self._refresh_soon)
        self._links.connect(viewer.canvas.grid.events, self._refresh_soon)
        self._links.connect(viewer.layers.events.inserted, self._on_inserted)
        for event in (viewer.dims.events.order, viewer.dims.events.ndisplay):
            self._links.connect(event, self._refresh_soon)
        viewer.mouse_drag_callbacks.append(self._on_press)
        viewer.mouse_move_callbacks.append(self._on_move)
        return BorrowedGrid(viewer)

    def _leave(self, grid: BorrowedGrid) -> None:
        viewer = self._model.viewer
        self._links.clear()
        viewer.mouse_drag_callbacks.remove(self._on_press)
        viewer.mouse_move_callbacks.remove(self._on_move)
        self.panels, self._images, self._grid, self._made_for = [], [], None, ()
        grid.give_back()
        if self._markers is not None:
            grid.put_back(self._markers)
            self._markers = None
        self.pointed.emit(None)
        self._model.jobs.next_turn(gc.collect)  # napari's layers refer to themselves

    def _fit_panels(self, source: Source, backdrop: Backdrop) -> None:
        """Have a panel for each cell up to the last finished one, with the layers that it needs."""
        comparison, over = self._comparison, self._comparison.look.over_image
        self._markers = self._model.painting.layers.markers
        done = [i + 1 for i, cell in enumerate(comparison.cells) if comparison.outcome(cell)]
        del self.panels[len(comparison.cells) :]
        if len(self.panels) < max(done, default=0):
            # napari is slow to add layers, so one panel comes at a time.
            self.panels.append(Panel(None, ContourLayer(source, self._axes(source))))
            self._refresh_soon()

        def picture(old: PictureLayer | None, name: str, brightness: float) -> PictureLayer:
            if old is None or old.backdrop.is_rgb != backdrop.is_rgb:
                return PictureLayer(source, backdrop, name, brightness)
            old.show(source, backdrop)
            return old

        for panel in self.panels:
            panel.objects = None if self._markers is None else panel.objects or ObjectLayer(source)
            panel.picture = picture(panel.picture, "image copy", DIMMED) if over else None
            panel.contours.set_see_through(over)
        # All cells have as many layers. Where the others have two, this one has a hidden spare.
        image, spare = [*self._images, None, None][:2]
        self._images = [picture(image, "Original", 1)]
        show_title(self._images[0].layer)
        if over:
            self._images.append(picture(spare, "image copy", 1))
            if self._images[1].layer.visible:
                self._images[1].layer.visible = False

    def _draw(self) -> None:
        comparison, source = self._comparison, self._model.source
        assert source is not None
        for panel, cell in zip(self.panels, comparison.cells, strict=False):
            built, axes = comparison.built(cell), self._axes(source)
            if built is None:
                panel.contours.clear(source, axes)
            else:
                panel.contours.show(
                    source, axes, built.contours.steps, built.greys(comparison.look)
                )
            if panel.objects is not None:
                objects = built and comparison.objects.of(built.tree)
                panel.objects.show(source, objects.shown if objects else None)
        self._name()

    def _name(self) -> None:
        for panel, cell in zip(self.panels, self._comparison.cells, strict=False):
            panel.contours.layer.name = self._title(cell)
            for part, kind in ((panel.objects, "object"), (panel.picture, "image")):
                if part is not None:
                    part.layer.name = f"{cell.title} {kind}"

    def _title(self, cell: Cell) -> str:
        comparison = self._comparison
        if isinstance(comparison.outcome(cell), str):
            return f"{cell.title} (failed)"
        if comparison.is_working(cell):
            return f"{cell.title} (working)"
        # A file's name is often a layer's too, and napari would number ours.
        return cell.title if cell.tree is None else f"{cell.title} (imported)"

    def _arrange(self, grid: BorrowedGrid) -> None:
        viewer, count = self._model.viewer, len(self._comparison.cells) + 1
        first = [self._markers] if self._markers is not None else []
        first += [part.layer for part in self._images]
        image, dims = self._images[0].layer, viewer.dims
        # napari may widen its layer controls for a new panel, at the canvas's expense.
        before, self._room = self._room, (viewer.canvas.size, len(self.panels))
        squeezed = before[0] != self._room[0] and before[1] != self._room[1]
        is_new = squeezed or self._made_for != (count, dims.displayed)
        if is_new:
            self._made_for = count, dims.displayed
            self._shape = best_shape(count, viewer.canvas.size, seen_size(viewer, image).tolist())
        grid.arrange([first, *(panel.layers for panel in self.panels)], self._shape)
        if is_new:
            fit_view(viewer, image, margin=0.01)

    def _axes(self, source: Source) -> tuple[int, ...]:
        return tuple(sorted(seen_axes(source, self._model.viewer.dims)))

    def _redraw_objects(self, tree: Hierarchy, box: Box) -> None:
        source, objects = self._model.source, self._comparison.objects.of(tree)
        assert source is not None and objects is not None
        for panel, cell in zip(self.panels, self._comparison.cells, strict=False):
            built = self._comparison.built(cell)
            if panel.objects is not None and built is not None and built.tree is tree:
                panel.objects.show(source, objects.shown)
                panel.objects.redraw(self._model.viewer.dims, box)

    def _on_inserted(self, event: Any) -> None:
        """Users want to see a layer that they add. A hierarchy becomes a cell; ours are hidden."""
        if is_ours(event.value) or hierarchy_in(event.value) is not None:
            self._refresh_soon()
        else:
            self._model.jobs.later(self._comparison.stop)

    def _on_move(self, _viewer: Any, event: Any) -> None:
        self.pointed.emit(self.cell_at(event.viewbox))

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click, with no tool in hand, makes the cell the working one."""
        cell, start, active = self.cell_at(event.viewbox), event.pos, viewer.layers.selection.active
        if cell is None or event.button != 1 or (active is not None and active.mode != "pan_zoom"):
            return
        yield
        while event.type == "mouse_move":
            if np.abs(np.subtract(event.pos, start)).max() > _CLICK:
                return
            yield
        with self._model.status.reporting():
            self._comparison.make_working(cell)
