"""The one list of an image's ground truths, and the ticked ones kept ready to score against."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal

from napari_hws.annotation.annotation import Annotation
from napari_hws.core.errors import InputError
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.image.picture import Picture
from napari_hws.image.raster import Raster
from napari_hws.image.view import View
from napari_hws.io.datasets import UNDECIDED
from napari_hws.widgets.compat.label_events import LayerEdits
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.scene.mat_files import truth_file_of
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.attachments import Attachments

_JOB = "truth"


def has_grabcut_labels(values: np.ndarray) -> bool:
    """Whether these sorted labels are those of a GrabCut truth with undecided pixels."""
    return bool(values.tolist() == [0, UNDECIDED, 255])


@dataclass(frozen=True, eq=False)
class HeldTruth:
    """A data set's truth, which is listed as if it were a layer.

    A BSDS image has up to nine, and adding or refilling that many layers takes most of a second.
    """

    name: str
    raster: Raster
    unique_id: UUID = field(default_factory=uuid4)


class TruthList:
    """`offered` are the layers that can be the truth of the image in sight. `layers` are ticked.

    The ticked layers are read only while a dock wants them. `ready` is None until they are read.
    `problem` says why they cannot serve, and `is_grabcut` that their undecided pixels are ignored
    although the user named none.
    """

    changed = Signal()  # `ready`, `problem`, `is_grabcut` or the ignored labels
    layers_changed = Signal()  # `offered` or `layers`, or their names

    def __init__(self, scene: Scene, attachments: Attachments) -> None:
        self._scene, self._attachments = scene, attachments
        self.offered: list[Layer | HeldTruth] = []
        self.layers: list[Layer | HeldTruth] = []
        self.ready: GroundTruth | None = None
        self.problem, self.is_grabcut = "", False
        self._readers: set[Hashable] = set()
        self._edit_links = Links()
        self._seen: WeakSet[Layer] = WeakSet()
        self._held: WeakKeyDictionary[Annotation, list[HeldTruth]] = WeakKeyDictionary()
        scene.layers_changed.connect(self._refresh)
        scene.events.source_changed.connect(self._on_source)
        scene.events.picture_ready.connect(self._start_over)
        scene.events.hierarchy_ready.connect(self.resume)

    @property
    def held(self) -> list[HeldTruth]:
        """The truths of the image in sight that are in no layer."""
        work = self._scene.annotation
        return [] if work is None else self._held.get(work, [])

    def hold(self, rasters: Iterable[Raster]) -> None:
        """Offer these for the image in sight, from when work on it is next loaded."""
        self._held[self._scene.work] = [HeldTruth(raster.name, raster) for raster in rasters]

    def raster_of(self, truth: Layer | HeldTruth) -> Raster:
        return truth.raster if isinstance(truth, HeldTruth) else self._scene.raster_of(truth)

    def read_for(self, reader: Hashable) -> None:
        """Keep `ready` up to date until this reader is released."""
        is_first = not self._readers
        self._readers.add(reader)
        if is_first:
            self._start_over()

    def release(self, reader: Hashable) -> None:
        was_last = self._readers == {reader}
        self._readers.discard(reader)
        if was_last:
            self._start_over()

    def tick(self, layers: list[Layer | HeldTruth]) -> None:
        """Make these layers, and no others, the ground truth of the image in sight."""
        for layer in self._in_viewer:
            self._attachments.detach(layer)
        self._scene.editor.truths = tuple(map(self.raster_of, layers))
        self._refresh()

    def ignore(self, labels: list[int]) -> None:
        """Let these labels count nowhere."""
        self._scene.editor.ignore = tuple(labels)
        self._start_over()

    def resume(self) -> None:
        """Read the ground truth if a cancel stopped that."""
        if self.ready is None and not self._scene.jobs.is_running(_JOB):
            self._read()

    @property
    def _in_viewer(self) -> list[Layer]:
        return [one for one in self.layers if not isinstance(one, HeldTruth)]

    def _on_source(self) -> None:
        self._refresh()
        self._start_over()

    def _refresh(self) -> None:
        before = self.layers, bool(self.offered)
        self.offered, self.layers = self._listed() if self._scene.annotation else ([], [])
        self.layers_changed.emit()
        if before != (self.layers, bool(self.offered)):
            self._start_over()

    def _listed(self) -> tuple[list[Layer | HeldTruth], list[Layer | HeldTruth]]:
        """The offered layers and the ticked ones. The image's newest truth file ticks itself."""
        scene, editor = self._scene, self._scene.editor
        ticked = [one for one in map(scene.layer_of, editor.truths or ()) if one is not None]
        for layer in ticked:
            self._attachments.attach(layer)
        offered = self._attachments.available(Labels)
        if any(layer not in offered for layer in ticked):  # their own image was opened since
            editor.truths, ticked = None, []
        files = [truth_file_of(layer) for layer in offered if truth_file_of(layer) is not None]
        newest = [layer for layer in offered if truth_file_of(layer) in files[-1:]]
        is_new = editor.truths is None or not any(layer in self._seen for layer in newest)
        if newest and is_new and not any(layer in ticked for layer in newest):
            editor.truths, ticked = tuple(map(scene.raster_of, newest)), newest
        self._seen.update(offered)
        held = [one for one in self.held if one.raster in (editor.truths or ())]
        return [*self.held, *offered], [*held, *(layer for layer in offered if layer in ticked)]

    def _start_over(self) -> None:
        self._edit_links.clear()
        for layer in self._in_viewer if self._readers else ():
            LayerEdits(layer, self._scene.viewer.dims, self._edit_links, self._read)
        self._take((None, False))
        self._read()

    def _read(self, _box: Any = None) -> None:
        """Read the ticked layers. An edit that changed nothing leaves `ready` the same object."""
        scene = self._scene
        scene.jobs.cancel(_JOB)
        if self._readers and self.layers and scene.picture is not None:
            truths, editor = list(map(self.raster_of, self.layers)), scene.editor
            read = partial(
                _truth_of, editor.shown, scene.picture, truths, editor.ignore, self.ready
            )
            scene.jobs.run(_JOB, read, self._take_if_new, "Reading the truth")

    def _take_if_new(self, outcome: tuple[GroundTruth | str, bool]) -> None:
        if outcome[0] is not self.ready or outcome[1] != self.is_grabcut:
            self._take(outcome)

    def _take(self, outcome: tuple[GroundTruth | str | None, bool]) -> None:
        truth, self.is_grabcut = outcome
        self.ready = truth if isinstance(truth, GroundTruth) else None
        self.problem = truth if isinstance(truth, str) else ""
        self.changed.emit()


def _truth_of(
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
