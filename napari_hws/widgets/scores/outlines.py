"""The outlines of all ticked annotators at once, on the canvas."""

from functools import partial

import numpy as np
from qtpy.QtWidgets import QCheckBox

from napari_hws.evaluation.truth import GroundTruth
from napari_hws.widgets.compat.camera import staying_put
from napari_hws.widgets.compat.placement import discard
from napari_hws.widgets.compat.side_panel import keep_side_panel
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import steps_between

_COLOUR = (0.2, 0.75, 1.0)
_DIMMEST = 0.4  # the brightness of an outline that only one annotator of many drew


class TruthOutlines(QCheckBox):
    """While this box is ticked and its dock is in front, the layer `truth` shows the outlines."""

    def __init__(self, dock: Dock) -> None:
        super().__init__("Outlines")
        self._dock, self._workspace = dock, dock.workspace
        self._contours: ContourLayer | None = None
        self._votes: np.ndarray | None = None  # for each edge, how many annotators drew it
        self._is_in_front = True
        self.setToolTip(
            "Draw the true outlines in blue. The more annotators drew one, the brighter it is."
        )
        self.toggled.connect(dock.guarded(self._update))
        dock.listen(self._workspace.truth.changed, self._update)
        dock.listen(self._workspace.view_turned, self._draw)
        dock.listen(self._workspace.cut_layers.changed, self._draw_soon)

    def set_in_front(self, is_in_front: bool) -> None:
        self._is_in_front = is_in_front
        self._update()
        if not is_in_front:
            self._draw()

    def _update(self) -> None:
        truth, self._votes = self._workspace.truth.ready, None
        self._dock.cancel("outlines")
        if truth is not None and self.isChecked() and self._is_in_front:
            self._dock.run("outlines", partial(_votes, truth), self._take, "Drawing the truth")
        else:
            self._draw_soon()

    def _take(self, votes: np.ndarray) -> None:
        self._votes = votes
        self._draw()

    def _draw_soon(self) -> None:
        self._workspace.jobs.later(self._draw)  # layers must not come and go inside an event

    def _draw(self) -> None:
        viewer, truth = self._dock.viewer, self._workspace.truth.ready
        layers, active = viewer.layers, viewer.layers.selection.active
        with staying_put(viewer.dims):
            if self._votes is not None and truth is not None and viewer.dims.ndisplay == 2:
                self._show(self._votes, len(truth.regions))
            elif self._contours is not None:
                discard(layers, self._contours.layer)
                self._contours = None
                keep_side_panel(self._dock, has_layers=False)
        if active in layers:
            layers.selection.active = active

    def _show(self, votes: np.ndarray, n_annotators: int) -> None:
        viewer, place = self._dock.viewer, self._workspace.placement
        if self._contours is None or self._contours.layer not in viewer.layers:
            self._contours = ContourLayer(place, viewer.dims, _COLOUR)
            self._contours.layer.name = "truth"
            keep_side_panel(self._dock, has_layers=True)
            viewer.layers.append(self._contours.layer)
        layers, cut = viewer.layers, self._workspace.cut_layers.layer
        if cut is not None and layers.index(self._contours.layer) < layers.index(cut):
            layers.move(layers.index(self._contours.layer), len(layers))  # or the cut may hide it
        bright = np.linspace(1, _DIMMEST, n_annotators)[::-1]
        self._contours.show(place, votes, np.append(0, 255 * bright).astype(np.uint8))


def _votes(truth: GroundTruth) -> np.ndarray:
    votes = np.zeros((len(truth.shape), *truth.shape), np.min_scalar_type(len(truth.regions)))
    for regions in truth.regions:
        votes += steps_between(regions)
    return votes
