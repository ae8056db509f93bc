"""Shows a comparison on the viewer's canvas, for as long as it is on."""

import gc
from dataclasses import dataclass
from itertools import chain
from textwrap import wrap
from typing import Any

from napari.layers import Layer
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compare.cells import Cell
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.panels import (
    ObjectLayer,
    PictureLayer,
    show_title,
)
from napari_hws.widgets.compat.camera import fit_view, seen_size, staying_put
from napari_hws.widgets.compat.grid import BorrowedGrid, best_shape
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement, is_ours
from napari_hws.widgets.compat.pointer import on_click
from napari_hws.widgets.figures.backdrop import Backdrop
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import DIMMED, LINE_COLOUR
from napari_hws.widgets.scene.mat_files import hierarchy_in, truth_file_of

_LETTER_WIDTH, _TITLE_MARGINS = 8.6, 20  # in pixels of the screen


@dataclass(eq=False)
class CellLayers:
    """One cell's layers, from the top down. Those that no cell needs are None."""

    objects: ObjectLayer | None
    contours: ContourLayer
    picture: PictureLayer | None = None

    @property
    def layers(self) -> list[Layer]:
        return [part.layer for part in (self.objects, self.contours, self.picture) if part]


class GridCanvas:
    """The first cell holds the image and the markers. Cell i + 1 is `panels[i]`."""

    pointed = Signal(object)  # the cell under the pointer, or None

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._workspace = comparison, comparison.workspace
        self.panels: list[CellLayers] = []
        self._images: list[PictureLayer] = []
        self._markers: Layer | None = None
        self._grid: BorrowedGrid | None = None
        self._shape = (1, 1)  # rows and columns
        self._made_for: tuple[Any, ...] = ()  # the number of cells and the displayed axes
        self._room = (0, 0), 0  # the size of the canvas and the number of panels, when last seen
        self._is_due = False
        self._entered_with = self._last_work = identity_of(None)  # of annotations
        self._links, self._on_press = Links(), on_click(self._on_click)
        comparison.changed.connect(self._on_change)
        comparison.workspace.labels.brush.changed.connect(self._on_brush)
        comparison.look_changed.connect(self._refresh_soon)
        comparison.objects.replaced.connect(self._refresh_soon)
        comparison.scores.changed.connect(self._refresh_soon)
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
            self._hide_new_image()
            self._refresh_soon()
        elif self._grid is not None:
            self._leave(self._grid)

    def _hide_new_image(self) -> None:
        """A step through a folder shows the image's own layers, which have no cell."""
        before, self._last_work = self._last_work, identity_of(self._workspace.annotation)
        if self._grid is not None and before != self._last_work:
            self._grid.hide_again()

    def _on_brush(self) -> None:
        if self._comparison.is_on and self._markers is not self._workspace.labels.markers.layer:
            self._refresh_soon()

    def _refresh_soon(self, _event: Any = None) -> None:
        # Layers must not come and go inside one of napari's events.
        if not self._is_due and not (self._grid is not None and self._grid.is_arranging):
            self._is_due = True
            self._workspace.jobs.next_turn(self._refresh)

    def _refresh(self) -> None:
        self._is_due = False
        comparison = self._comparison
        if not comparison.is_on:
            return
        place = self._workspace.placement
        if self._grid is not None and not self._grid.is_intact:
            comparison.stop()
        elif comparison.backdrop is not None:
            self._grid = self._grid or self._enter()
            with staying_put(self._workspace.viewer.dims):
                self._fit_panels(place, comparison.backdrop)
                self._draw()
                self._arrange(self._grid)
                self._name()  # again: a name may have been another panel's until now
        else:
            with staying_put(self._workspace.viewer.dims):
                self._draw()

    def _enter(self) -> BorrowedGrid:
        viewer = self._workspace.viewer
        for event in (viewer.layers.events.removed, viewer.layers.events.reordered):
            self._links.connect(event, self._refresh_soon)
        self._links.connect(viewer.canvas.grid.events, self._refresh_soon)
        self._links.connect(viewer.layers.events.inserted, self._on_inserted)
        for event in (viewer.dims.events.order, viewer.dims.events.ndisplay):
            self._links.connect(event, self._refresh_soon)
        self._links.connect(viewer.canvas.events.size, self._on_resize)
        viewer.mouse_drag_callbacks.append(self._on_press)
        viewer.mouse_move_callbacks.append(self._on_move)
        self._entered_with = self._last_work = identity_of(self._workspace.annotation)
        return BorrowedGrid(viewer)

    def _leave(self, grid: BorrowedGrid) -> None:
        viewer = self._workspace.viewer
        self._links.clear()
        viewer.mouse_drag_callbacks.remove(self._on_press)
        viewer.mouse_move_callbacks.remove(self._on_move)
        self.panels, self._images, self._grid, self._made_for = [], [], None, ()
        grid.give_back()
        if self._markers is not None:
            grid.put_back(self._markers)
            self._markers = None
        image = self._workspace.image
        if image in viewer.layers and self._entered_with != identity_of(self._workspace.annotation):
            fit_view(viewer, image)  # the camera that the grid gave back was another image's
        self.pointed.emit(None)
        self._workspace.jobs.next_turn(gc.collect)  # napari's layers refer to themselves

    def _fit_panels(self, place: Placement, backdrop: Backdrop) -> None:
        """Have a panel for each cell up to the last finished one, with the layers that it needs."""
        comparison, over = self._comparison, self._comparison.look.over_image
        self._markers = self._workspace.labels.markers.layer
        done = [i + 1 for i, cell in enumerate(comparison.cells) if comparison.outcome(cell)]
        del self.panels[len(comparison.cells) :]
        colour = LINE_COLOUR if over and self._workspace.viewer.dims.ndisplay == 2 else None

        def contours() -> ContourLayer:
            made = ContourLayer(place, self._axes(place), colour)
            show_title(made.layer)
            return made

        if len(self.panels) < max(done, default=0):
            # napari is slow to add layers, so one panel comes at a time.
            self.panels.append(CellLayers(None, contours()))
            self._refresh_soon()

        def picture(old: PictureLayer | None, name: str, brightness: float) -> PictureLayer:
            if old is None or not old.can_show(backdrop):
                return PictureLayer(place, backdrop, name, brightness)
            old.show(place, backdrop)
            return old

        for panel in self.panels:
            panel.objects = None if self._markers is None else panel.objects or ObjectLayer(place)
            panel.picture = picture(panel.picture, "image copy", DIMMED) if over else None
            if panel.contours.colour != colour:
                panel.contours = contours()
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
        comparison, place = self._comparison, self._workspace.placement
        for panel, cell in zip(self.panels, comparison.cells, strict=False):
            built, axes = comparison.built(cell), self._axes(place)
            if built is None:
                panel.contours.clear(place, axes)
            else:
                panel.contours.show(place, axes, built.contours.steps, built.greys(comparison.look))
            if panel.objects is not None:
                objects = built and comparison.objects.of(built.tree)
                panel.objects.show(place, objects.shown if objects else None)
        self._name()

    def _on_resize(self, _event: Any) -> None:
        self._workspace.jobs.later(self._name)  # titles wrap at the width of a cell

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
        name = cell.title + " (working)" * comparison.is_working(cell)
        viewer = self._workspace.viewer
        letters = (viewer.canvas.size[1] / self._shape[1] - _TITLE_MARGINS) / _LETTER_WIDTH
        lines = (
            wrap(text, max(int(letters), 12), break_on_hyphens=False)
            for text in (name, comparison.details(cell))
        )
        title = "\n".join(chain.from_iterable(lines))
        # A hierarchy's name is often a layer's too, and napari would number ours.
        return title + " " * any(title == layer.name for layer in self._workspace.user_layers())

    def _arrange(self, grid: BorrowedGrid) -> None:
        viewer, count = self._workspace.viewer, len(self._comparison.cells) + 1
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
        if is_new and not self._workspace.work.builds.is_huge:  # whose cells follow the view
            fit_view(viewer, image, margin=0.01)

    def _axes(self, place: Placement) -> tuple[int, ...]:
        return tuple(sorted(place.seen_axes(self._workspace.viewer.dims)))

    def _redraw_objects(self, tree: Hierarchy, box: Box) -> None:
        place, objects = self._workspace.placement, self._comparison.objects.of(tree)
        assert objects is not None
        for panel, cell in zip(self.panels, self._comparison.cells, strict=False):
            built = self._comparison.built(cell)
            if panel.objects is not None and built is not None and built.tree is tree:
                panel.objects.show(place, objects.shown)
                panel.objects.redraw(self._workspace.viewer.dims, box)

    def _on_inserted(self, event: Any) -> None:
        """Users want to see a layer that they add, unless it is a hierarchy or a truth."""
        layer = event.value
        if is_ours(layer) or hierarchy_in(layer) is not None or truth_file_of(layer) is not None:
            self._refresh_soon()
        else:
            self._workspace.jobs.later(self._comparison.stop)

    def _on_move(self, _viewer: Any, event: Any) -> None:
        self.pointed.emit(self.cell_at(event.viewbox))

    def _on_click(self, event: Any) -> None:
        """A click, with no tool in hand, makes the cell the working one."""
        if cell := self.cell_at(event.viewbox):
            with self._workspace.status.reporting():
                self._comparison.make_working(cell)
