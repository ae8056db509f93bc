"""The outlines of all ticked annotators at once, on the canvas."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from psygnal import Signal
from qtpy.QtWidgets import QCheckBox

from napari_hws.evaluation.truth import GroundTruth
from napari_hws.widgets.compat.camera import staying_put
from napari_hws.widgets.compat.placement import discard
from napari_hws.widgets.compat.side_panel import keep_side_panel
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.figures.contour_layer import ContourLayer
from napari_hws.widgets.figures.drawing import steps_between
from napari_hws.widgets.scene.stacking import top_of
from napari_hws.widgets.workspace.workspace import Workspace

_COLOUR = (0.2, 0.75, 1.0)
_DIMMEST = 0.4  # the brightness of an outline that only one annotator of many drew
_JOB = "truth outlines"

_outlines: WeakValueDictionary[int, "_Outlines"] = WeakValueDictionary()  # by the workspace's id


class TruthOutlines(QCheckBox):
    """Shows the outlines while its dock is in sight. A window's boxes are all ticked alike."""

    def __init__(self, dock: Dock) -> None:
        super().__init__("True outlines")
        self._dock, workspace = dock, dock.workspace
        self._outlines = _outlines.setdefault(id(workspace), _Outlines(workspace))
        self.setToolTip(
            "Draw the true outlines in blue. The more annotators drew one, the brighter it is."
        )
        self.setChecked(self._outlines.is_ticked)
        self.toggled.connect(dock.guarded(lambda: self._outlines.tick(self.isChecked())))
        dock.listen(self._outlines.ticked, lambda is_ticked: self.setChecked(is_ticked))
        dock.listen(workspace.truth.changed, self._outlines.update)
        for signal in workspace.view_turned, workspace.cut_layers.changed:
            dock.listen(signal, self._outlines.draw_soon)
        self.set_in_front(True)

    def set_in_front(self, is_in_front: bool) -> None:
        self._outlines.show_for(self._dock, is_in_front)


class _Outlines:
    """The layer `truth` of one window. It stays from image to image, since adding one is slow."""

    ticked = Signal(bool)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.is_ticked = workspace, False
        self._docks: list[Dock] = []  # those in sight that have a box
        self._contours: ContourLayer | None = None
        self._added_by: Dock | None = None
        self._truth: GroundTruth | None = None  # the one that is drawn, or is about to be
        self._votes: np.ndarray | None = None  # for each edge, how many annotators drew it

    def tick(self, is_ticked: bool) -> None:
        self.is_ticked = is_ticked
        self.ticked.emit(is_ticked)
        self.update()

    def show_for(self, dock: Dock, is_in_sight: bool) -> None:
        others = [one for one in self._docks if one is not dock]
        self._docks = [*others, dock] if is_in_sight else others
        self.update()
        if not self._docks:  # no later job is delivered if this is the last dock
            self._remove()

    def update(self) -> None:
        truths, jobs = self._workspace.truth, self._workspace.jobs
        truth = truths.ready if self._is_wanted else None
        if truth is not self._truth:
            self._truth, self._votes = truth, None
            jobs.cancel(_JOB)
            if truth is not None:
                jobs.run(_JOB, partial(_votes, truth), self._take, "Drawing the truth")
        self.draw_soon()
        if self._is_wanted:
            truths.read_for(_JOB)
        else:
            truths.release(_JOB)

    def draw_soon(self) -> None:
        self._workspace.jobs.later(self._draw)  # layers must not come and go inside an event

    @property
    def _is_wanted(self) -> bool:
        return self.is_ticked and bool(self._docks)

    def _take(self, votes: np.ndarray) -> None:
        self._votes = votes
        self._draw()

    def _draw(self) -> None:
        viewer, truths = self._workspace.viewer, self._workspace.truth
        has_truth = truths.layers and not truths.problem
        if not (self._is_wanted and has_truth and viewer.dims.ndisplay == 2):
            self._remove()
            return
        if self._contours and self._contours.layer.ndim != self._workspace.placement.image.ndim:
            self._remove()
        if self._votes is not None and self._truth is not None:
            with _undisturbed(viewer):
                self._show(self._votes, len(self._truth.regions))
        elif self._contours is not None:
            self._contours.show(self._workspace.placement)

    def _remove(self) -> None:
        if self._contours is not None and self._added_by is not None:
            with _undisturbed(viewer := self._workspace.viewer):
                discard(viewer.layers, self._contours.layer)
            keep_side_panel(self._added_by, has_layers=False)
            self._contours = self._added_by = None

    def _show(self, votes: np.ndarray, n_annotators: int) -> None:
        viewer, place = self._workspace.viewer, self._workspace.placement
        if self._contours is None or self._contours.layer not in viewer.layers:
            self._contours = ContourLayer(place, viewer.dims, _COLOUR)
            self._contours.layer.name, self._added_by = "truth", self._added_by or self._docks[0]
            keep_side_panel(self._added_by, has_layers=True)
            viewer.layers.append(self._contours.layer)
        self._put_in_order(self._contours.layer)
        bright = np.linspace(1, _DIMMEST, n_annotators)[::-1]
        self._contours.show(place, votes, np.append(0, 255 * bright).astype(np.uint8))

    def _put_in_order(self, layer: Any) -> None:
        """Lie above the image and a filled cut. A cut's thin outlines show best on top of ours."""
        layers, cut = self._workspace.viewer.layers, self._workspace.cut_layers
        highest_below = top_of(self._workspace.image, layers)
        if cut.layer is not None and cut.style != "outlines":
            highest_below = max(highest_below, layers.index(cut.layer))
        if layers.index(layer) < highest_below:
            layers.move(layers.index(layer), len(layers))
        if cut.layer is not None and highest_below < layers.index(cut.layer) < layers.index(layer):
            layers.move(layers.index(layer), layers.index(cut.layer))


@contextmanager
def _undisturbed(viewer: Any) -> Iterator[None]:
    """Keep the sliders and the selected layer as they are while a layer comes or goes."""
    active = viewer.layers.selection.active
    with staying_put(viewer.dims):
        yield
    if active in viewer.layers:
        viewer.layers.selection.active = active


def _votes(truth: GroundTruth) -> np.ndarray:
    votes = np.zeros((len(truth.shape), *truth.shape), np.min_scalar_type(len(truth.regions)))
    for regions in truth.regions:
        votes += steps_between(regions)
    return votes
