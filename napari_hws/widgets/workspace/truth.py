"""Which layers are the ground truth of the image in sight, kept ready to score against."""

from collections.abc import Hashable
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.image.picture import Picture
from napari_hws.image.raster import Raster
from napari_hws.image.view import View
from napari_hws.io.datasets import UNDECIDED
from napari_hws.widgets.compat.label_events import LayerEdits
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.scene.mat_files import is_named_after, is_of_another_image, truth_file_of
from napari_hws.widgets.scene.scene import Scene

_JOB = "ground truth"
_GRABCUT_LABELS = [0, UNDECIDED, 255]


def likely_truths(scene: Scene) -> list[Any]:
    """The layers of the ground-truth file with the image's name, or of the last one after it.

    Other Labels layers are never guessed at: they may as well be the user's own results.
    """
    if scene.annotation is None:
        return []
    image, layers = scene.placement.image, scene.viewer.layers
    truths = [layer for layer in scene.user_layers(Labels) if truth_file_of(layer) is not None]
    truths = [layer for layer in truths if not is_of_another_image(layer, image)]
    likely = [layer for layer in truths if is_named_after(layer, image)]
    if not likely and image in layers:
        likely = [layer for layer in truths if layers.index(layer) > layers.index(image)]
    return [layer for layer in likely if truth_file_of(layer) == truth_file_of(likely[-1])]


def has_grabcut_labels(values: np.ndarray) -> bool:
    """Whether these sorted labels are those of a GrabCut truth with undecided pixels."""
    return bool(values.tolist() == _GRABCUT_LABELS)


class ChosenTruth:
    """Follows the ticked layers for as long as a dock wants them.

    `ready` is None while there is no ground truth, or while it is being read. `problem` says why
    the layers cannot serve, and `is_grabcut` that their undecided pixels are ignored unasked.
    """

    changed = Signal()  # `ready`, `problem` or `is_grabcut`
    layers_changed = Signal()  # `offered` or `layers`, or their names

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.offered: list[Labels] = []
        self.layers: list[Labels] = []
        self.ready: GroundTruth | None = None
        self.problem, self.is_grabcut = "", False
        self._watchers: set[Hashable] = set()
        self._links, self._edits = Links(), Links()
        self._seen: WeakSet[Layer] | None = None

    def read_for(self, watcher: Hashable) -> None:
        is_first = not self._watchers
        self._watchers.add(watcher)
        if is_first:
            scene = self._scene
            if self._seen is None:
                self._seen = WeakSet(scene.user_layers(Labels))
            self._links.connect(scene.layers_changed, self._refresh)
            self._links.connect(scene.events.source_changed, partial(self._refresh, anew=True))
            self._links.connect(scene.events.picture_ready, self._start_over)
            self._links.connect(scene.events.hierarchy_ready, self.resume)
            self._refresh(anew=True)

    def release(self, watcher: Hashable) -> None:
        self._watchers.discard(watcher)
        if not self._watchers:
            self._links.clear()
            self._edits.clear()
            self._scene.jobs.cancel(_JOB)
            self.offered, self.layers, self.ready = [], [], None

    def tick(self, layers: list[Labels]) -> None:
        """Make these layers the ground truth of the image in sight."""
        self._scene.work.truths = tuple(map(self._scene.raster_of, layers))
        self._refresh()

    def ignore(self, labels: list[int]) -> None:
        """Let these labels count nowhere."""
        self._scene.work.ignore = tuple(labels)
        self._start_over()

    def resume(self) -> None:
        """Read the ground truth if a cancel stopped that."""
        if self.ready is None and not self._scene.jobs.is_running(_JOB):
            self._review()

    def _start_over(self) -> None:
        self._take((None, False))
        self._review()

    def _review(self, _box: Any = None) -> None:
        """Read the layers. napari reports edits that change nothing, and these cost no more."""
        scene = self._scene
        scene.jobs.cancel(_JOB)
        if self.layers and scene.picture is not None:
            truths, work = list(map(scene.raster_of, self.layers)), scene.work
            read = partial(_read, work.shown, scene.picture, truths, work.ignore, self.ready)
            scene.jobs.run(_JOB, read, self._take_if_new, "Reading the ground truth")

    def _take_if_new(self, outcome: tuple[GroundTruth | str, bool]) -> None:
        if outcome[0] is not self.ready or outcome[1] != self.is_grabcut:
            self._take(outcome)

    def _take(self, outcome: tuple[GroundTruth | str | None, bool]) -> None:
        truth, self.is_grabcut = outcome
        self.ready = truth if isinstance(truth, GroundTruth) else None
        self.problem = truth if isinstance(truth, str) else ""
        self.changed.emit()

    def _chosen(self) -> list[Labels]:
        """What the user ticked for this image, unless a ground-truth file was opened since."""
        scene, work, likely = self._scene, self._scene.annotation, likely_truths(self._scene)
        if work is None:
            return []
        chosen = list(map(scene.layer_of, work.truths or ()))
        is_new = work.truths is None or not any(one in (self._seen or ()) for one in likely)
        if likely and is_new and not any(one in chosen for one in likely):
            work.truths, chosen = tuple(map(scene.raster_of, likely)), likely
        return [layer for layer in self.offered if layer in chosen]

    def _refresh(self, *, anew: bool = False) -> None:
        scene, had_none = self._scene, not self.offered
        self.offered = scene.user_layers(Labels) if scene.annotation else []
        before, self.layers = self.layers, self._chosen()
        self._seen = WeakSet(self.offered)
        self.layers_changed.emit()
        if anew or before != self.layers or had_none != (not self.offered):
            self._edits.clear()
            for layer in self.layers:
                LayerEdits(layer, scene.viewer.dims, self._edits, self._review)
            self._start_over()


def _read(
    view: View,
    picture: Picture,
    rasters: list[Raster],
    ignore: tuple[int, ...],
    last: GroundTruth | None,
) -> tuple[GroundTruth | str, bool]:
    """The ground truth or why there is none, and whether it was taken for one of GrabCut's."""
    try:
        # A copy, because the user may paint on the layer meanwhile.
        truths = [raster.read(view)[..., 0].copy() for raster in rasters]
        new = GroundTruth(truths, picture.shape, ignore or None, picture.mask)
        is_grabcut = not ignore and all(map(has_grabcut_labels, new.values))
        if is_grabcut:
            new = GroundTruth(truths, picture.shape, UNDECIDED, picture.mask)
    except InputError as error:
        return str(error), False
    is_same = last is not None and all(
        map(np.array_equal, new.regions + new.values, last.regions + last.values)
    )
    return last if last and is_same else new, is_grabcut
