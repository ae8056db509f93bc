"""Shows a comparison on the viewer's canvas, for as long as it is on."""

import gc
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer
from psygnal import Signal

from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compare import disagreement
from napari_hws.widgets.compare.captions import Captions
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.panel_layers import ObjectLayer, PanelLayers, PictureLayer
from napari_hws.widgets.compat.camera import fit_view, seen_size, staying_put
from napari_hws.widgets.compat.grid import BorrowedGrid, best_shape
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement, is_ours, redraw
from napari_hws.widgets.compat.pointer import on_click
from napari_hws.widgets.figures.backdrop import Backdrop
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import DIMMED, LINE_COLOUR, PALETTES, Colour, Palette
from napari_hws.widgets.scene.mat_files import is_attachment
from napari_hws.widgets.workspace.entries import Entry


class GridCanvas:
    """The grid starts with the image and the markers. `layers` are those of the panels after it.

    The map of disagreement, if there is one, comes last.
    """

    pointed = Signal(object)  # the panel under the pointer, or None

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._workspace = comparison, comparison.workspace
        self.layers: list[PanelLayers] = []
        self.captions = Captions(comparison)
        self._images: list[PictureLayer] = []
        self._markers: Layer | None = None
        self._grid: BorrowedGrid | None = None
        self._shape = (1, 1)  # rows and columns
        self._made_for: tuple[Any, ...] = ()  # the grid's shape and the displayed axes
        self._fitted: tuple[Any, Any] = None, np.nan  # the canvas's size and the camera, as fitted
        self._is_refresh_due = False
        self._pointed_index = 0
        self._first_work = self._last_work = identity_of(None)  # the annotations in the grid
        self._links = Links()
        self._on_press = on_click(lambda event: self._choose(self._index_at(event.viewbox)))
        comparison.changed.connect(self._on_change)
        comparison.workspace.tools.changed.connect(self._on_brush)
        comparison.objects_changed.connect(self._redraw_objects)

    def _index_at(self, viewbox: tuple[int, int] | None) -> int:
        """The index of the panel at a row and column of the grid. The image has 0."""
        return 0 if viewbox is None else viewbox[0] * self._shape[1] + viewbox[1]

    def _entry_in(self, index: int) -> Entry | None:
        panels = self._comparison.panels[: len(self.layers)]
        return panels[index - 1] if 0 < index <= len(panels) else None

    def _on_change(self) -> None:
        if self._comparison.is_on:
            self._hide_new_image()
            self._refresh_soon()
        elif self._grid is not None:
            self._leave(self._grid)

    def _hide_new_image(self) -> None:
        """A step through a folder shows the image's own layers. Hide those again."""
        before, self._last_work = self._last_work, identity_of(self._workspace.annotation)
        if self._grid is not None and before != self._last_work:
            self._grid.hide_again()

    def _on_brush(self) -> None:
        if self._comparison.is_on and self._markers is not self._workspace.labels.markers.layer:
            self._refresh_soon()
        for layers in self.layers:
            if layers.objects is not None:
                layers.objects.recolour(self._workspace.labels.kept.marker_palette)

    def _refresh_soon(self, _event: Any = None) -> None:
        # Layers must not come and go inside one of napari's events.
        if not self._is_refresh_due and not (self._grid is not None and self._grid.is_arranging):
            self._is_refresh_due = True
            self._workspace.jobs.next_turn(self._refresh)

    def _refresh(self) -> None:
        self._is_refresh_due = False
        comparison = self._comparison
        if not comparison.is_on:
            return
        if self._grid is not None and not self._grid.is_intact:
            comparison.stop()
            return
        with staying_put(self._workspace.viewer.dims):
            if comparison.backdrop is None:
                self._draw()
                return
            self._grid = self._grid or self._enter()
            self._fit_layers(self._workspace.placement, comparison.backdrop)
            self._draw()
            self._arrange(self._grid)
            self._name_layers()  # again, since a layer that has now gone may have had a name
            self.captions.show_for(len(self.layers))

    def _enter(self) -> BorrowedGrid:
        viewer = self._workspace.viewer
        layers, dims, grid = viewer.layers.events, viewer.dims.events, viewer.canvas.grid.events
        for event in (layers.removed, layers.reordered, grid, dims.order, dims.ndisplay):
            self._links.connect(event, self._refresh_soon)
        self._links.connect(viewer.canvas.events.size, self._refresh_soon)
        self._links.connect(layers.inserted, self._on_inserted)
        viewer.mouse_drag_callbacks.append(self._on_press)
        viewer.mouse_move_callbacks.append(self._on_move)
        self._first_work = self._last_work = identity_of(self._workspace.annotation)
        borrowed = BorrowedGrid(viewer)  # which notes the camera before the canvas shrinks
        self.captions.start(self._choose)
        return borrowed

    def _leave(self, grid: BorrowedGrid) -> None:
        viewer = self._workspace.viewer
        self._links.clear()
        viewer.mouse_drag_callbacks.remove(self._on_press)
        viewer.mouse_move_callbacks.remove(self._on_move)
        self.layers, self._images, self._grid, self._made_for = [], [], None, ()
        self.captions.stop()
        grid.give_back()
        if self._markers is not None:
            grid.put_back(self._markers)
            self._markers = None
        image = self._workspace.image
        if image in viewer.layers and self._first_work != identity_of(self._workspace.annotation):
            fit_view(viewer, image)  # the camera that the grid gave back was another image's
        self.pointed.emit(None)
        self._workspace.jobs.next_turn(gc.collect)  # napari's layers refer to themselves

    def _fit_layers(self, place: Placement, backdrop: Backdrop) -> None:
        """Give each panel, up to the last finished one, the layers that it needs."""
        comparison, dims = self._comparison, self._workspace.viewer.dims
        panels, is_over_image = comparison.panels, comparison.look.over_image
        self._markers = self._workspace.labels.markers.layer
        colours = self._colours()
        del self.layers[len(colours) :]
        is_next_ready = any(map(comparison.outcome, panels[len(self.layers) :]))
        if is_next_ready or len(panels) == len(self.layers) < len(colours):
            # napari is slow to add layers, so each turn adds those of one panel only.
            contours = ContourLayer(place, dims, colours[len(self.layers)])
            self.layers.append(PanelLayers(None, contours))
            self._refresh_soon()
        picture = partial(PictureLayer.reuse, place, backdrop)
        for layers, colour in zip(self.layers, colours, strict=False):
            if self._markers is None:
                layers.objects = None
            elif layers.objects is None:
                layers.objects = ObjectLayer(place, self._workspace.labels.kept.marker_palette)
            layers.picture = (
                picture(layers.picture, "image copy", DIMMED) if is_over_image else None
            )
            if layers.contours.colour != colour:
                layers.contours = ContourLayer(place, dims, colour)
            layers.contours.set_see_through(is_over_image)
        # Every panel must have the same number of layers, so the first may need a hidden spare.
        image, spare = [*self._images, None, None][:2]
        self._images = [picture(image, "Original", 1)]
        if is_over_image:
            self._images.append(picture(spare, "image copy", 1))
            if self._images[1].layer.visible:
                self._images[1].layer.visible = False

    def _colours(self) -> list[Colour | Palette | None]:
        """The colour of the contours in each panel. napari's 3D view takes only greys."""
        comparison = self._comparison
        own = LINE_COLOUR if comparison.look.over_image else PALETTES["colour"]
        colours: list[Colour | Palette | None] = [own for _ in comparison.panels]
        if comparison.has_disagreement_panel:
            colours.append(disagreement.PALETTE)
        return colours if self._workspace.viewer.dims.ndisplay == 2 else [None] * len(colours)

    def _draw(self) -> None:
        comparison, place = self._comparison, self._workspace.placement
        for layers, panel in zip(self.layers, comparison.panels, strict=False):
            if (built := comparison.built(panel)) is None:
                layers.contours.show(place)
            else:
                layers.contours.show(place, built.contours.steps, comparison.look.greys(built))
            layers.tree = built.tree if built else None
            if layers.objects is not None:
                objects = built and comparison.objects.get(built.tree)
                layers.objects.show(place, objects.shown if objects else None)
        for layers in self.layers[len(comparison.panels) :]:
            layers.contours.show(place, comparison.disagreement, disagreement.GREYS)
            layers.tree = None
            if layers.objects is not None:
                layers.objects.show(place, None)
        self._name_layers()

    def _name_layers(self) -> None:
        titles = [*(panel.title for panel in self._comparison.panels), "Disagreement"]
        for layers, title in zip(self.layers, titles, strict=False):
            layers.name_after(title)

    def _arrange(self, grid: BorrowedGrid) -> None:
        viewer, count = self._workspace.viewer, len(self._colours()) + 1
        first = [self._markers] if self._markers is not None else []
        first += [part.layer for part in self._images]
        image, dims = self._images[0].layer, viewer.dims
        # The canvas changes size as docks come and go, and as napari widens its layer controls.
        room, camera = viewer.canvas.size, viewer.scene.camera
        squeezed = self._fitted[0] != room and np.allclose(
            self._fitted[1], (*camera.center, camera.zoom)
        )
        size = seen_size(viewer, image).tolist()
        self._shape = best_shape(count, viewer.canvas.size, size, self.captions.gap)
        is_new = squeezed or self._made_for != (self._shape, dims.displayed)
        self._made_for = self._shape, dims.displayed
        grid.arrange(
            [first, *(layers.top_down for layers in self.layers)], self._shape, self.captions.gap
        )
        if is_new and not self._workspace.editor.is_huge:  # whose panels follow the view
            fit_view(viewer, image, margin=0.01)
            self._fitted = room, (*camera.center, camera.zoom)

    def _redraw_objects(self, tree: Hierarchy, box: Box) -> None:
        shown = self._comparison.objects[tree].shown
        for layers in self.layers:
            if layers.objects is not None and layers.tree is tree:
                layers.objects.show(self._workspace.placement, shown)
                redraw(layers.objects.layer, self._workspace.viewer.dims, box)

    def _on_inserted(self, event: Any) -> None:
        """Leave the grid to show a new layer, unless it is a hierarchy or a truth."""
        layer = event.value
        if is_ours(layer) or is_attachment(layer):
            self._refresh_soon()
        else:
            self._workspace.jobs.later(self._comparison.stop)

    def _on_move(self, _viewer: Any, event: Any) -> None:
        if (index := self._index_at(event.viewbox)) != self._pointed_index:
            self._pointed_index = index
            self.pointed.emit(self._entry_in(index))

    def _choose(self, index: int) -> None:
        """A click on a caption, or in a panel with no tool in hand, makes it the working one."""
        if panel := self._entry_in(index):
            with self._workspace.status.reporting():
                self._comparison.make_working(panel)
