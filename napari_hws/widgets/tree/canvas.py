"""Keeps the overlay of the Tree dock in step with the camera, the view and the pointer."""

from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.figures.plane import plane_in_view
from napari_hws.widgets.tree.chain import SHOWN_COLOUR, Chain
from napari_hws.widgets.tree.lenses import Lens
from napari_hws.widgets.tree.overlay import Overlay
from napari_hws.widgets.tree.sample import Drawing, Sample, outlines
from napari_hws.widgets.workspace.workspace import Workspace

#: While the camera moves, the overlay is drawn anew this often.
_RESAMPLE_MS = 80
#: On a larger canvas, a dot is more than one pixel of the screen.
_MAX_DOTS = 1000


class CanvasView:
    """Draws a lens, and over it a chain or a region. The 3D view and Compare's grid get neither."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.overlay = workspace, Overlay(workspace)
        self.sample: Sample | None = None
        self._lens: Lens | None = None
        self._pointed: Chain | Region | None = None
        self._drawn: object = None  # what the overlay has of `_pointed`
        self._has_hidden_result = False
        self._timer = QTimer(self.overlay, singleShot=True)
        self._timer.timeout.connect(self.resample)

    def watch(self, links: Links) -> None:
        viewer = self._workspace.viewer
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for event in camera.center, camera.zoom, camera.orientation, viewer.canvas.events.size:
            links.connect(event, self._on_camera)
        links.connect(self._workspace.labels.hiding.changed, self.resample)
        moved = self._workspace.events.edited  # as when the image gets another pixel size
        links.connect(moved, self._on_camera)
        for event in dims.point, dims.order, dims.ndisplay, viewer.canvas.grid.events:
            links.connect(event, self._on_slice)

    def show_lens(self, lens: Lens | None) -> None:
        is_new = lens is None or self._lens is None or lens.explorer is not self._lens.explorer
        before, self._lens = self._lens, lens
        if is_new:
            self._pointed = None
            self.resample()
        elif lens and before and self.sample is not None and not lens.draws_as(before):
            self.overlay.draw("lens", lens.draw(self.sample))
        self._review_result()

    def give_result_back(self) -> None:
        """Show the live object again, if a lens has hidden it."""
        result = self._workspace.labels.result.layer
        if self._has_hidden_result and result is not None:
            result.visible = True
        self._has_hidden_result = False

    def show_pointed(self, pointed: Chain | Region | None) -> None:
        self._pointed, sample = pointed, self.sample
        is_faint = self._lens is not None and self._lens.is_faint
        drawn = (pointed, pointed.step, is_faint) if isinstance(pointed, Chain) else pointed
        if sample is None or drawn == self._drawn:
            return
        self._drawn, drawing = drawn, None
        if isinstance(pointed, Chain):
            drawing = pointed.draw(sample, is_faint=is_faint and not pointed.is_climbed)
        elif pointed is not None:
            inside = sample.spread(np.array([pointed]), 1)
            codes = np.maximum(inside, 2 * outlines(inside, is_thick=True))
            drawing = Drawing(codes, [(SHOWN_COLOUR, 0.3), (SHOWN_COLOUR, 1)])
        self.overlay.draw("pointed", drawing)

    def resample(self) -> None:
        self._timer.stop()
        self.sample, self._drawn = self._take_sample(), None
        self.overlay.lay_on(self.sample)
        if self._lens is not None and self.sample is not None:
            self.overlay.draw("lens", self._lens.draw(self.sample))
            self.show_pointed(self._pointed)
        self._review_result()

    def _review_result(self) -> None:
        """Hide the live object while a lens takes its place."""
        labels, viewer = self._workspace.labels, self._workspace.viewer
        if labels.hiding.is_on or viewer.canvas.grid.enabled:
            return  # both hide layers too, and show them again when they end
        if self._lens is None or not self._lens.hides_result or viewer.dims.ndisplay == 3:
            self.give_result_back()
        elif not self._has_hidden_result and (result := labels.result.layer) and result.visible:
            result.visible, self._has_hidden_result = False, True

    def _take_sample(self) -> Sample | None:
        workspace, viewer = self._workspace, self._workspace.viewer
        is_flat = viewer.dims.ndisplay == 2 and not viewer.canvas.grid.enabled
        is_wanted = is_flat and not workspace.labels.hiding.is_on
        if self._lens is None or not is_wanted or not workspace.is_in_step():
            return None
        zoom = viewer.scene.camera.zoom
        try:
            plane = plane_in_view(
                workspace, zoomed=True, side=lambda size: min(size * zoom, _MAX_DOTS)
            )
        except InputError:  # no plane of the picture is in view
            return None
        return Sample(self._lens.explorer, plane)

    def _on_camera(self, _event: Any = None) -> None:
        if self._lens is not None:
            self.overlay.update()
            if not self._timer.isActive():
                self._timer.start(_RESAMPLE_MS)

    def _on_slice(self, _event: Any) -> None:
        if self._lens is not None:
            self.sample = None
            self.overlay.lay_on(None)
            self._timer.start(0)
