"""The trails of a movie's tracks, in a Tracks layer."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Tracks as TracksLayer

from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import extents
from napari_hws.objects.tracks import Tracks
from napari_hws.widgets.compat.placement import Placement, discard
from napari_hws.widgets.compat.rasters import stain_axis
from napari_hws.widgets.scene.scene import Scene

_JOB = "trails"
_LOOKS: dict[str, Any] = {"tail_length": 10, "blending": "translucent", "colormap": "hsv"}


class Trails:
    """The layer is there while the present set has tracks.

    napari takes tracks only on a layer of three or four axes, the first of which is time.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, self._shown = scene, tuple[Any, ...]()
        self.layer: Any = None
        scene.events.edited.connect(self._review)
        scene.events.source_changed.connect(self._review)

    def _review(self) -> None:
        scene, work = self._scene, self._scene.annotation
        if work is None or not work.editor.contents.lineage.mothers:
            self._shown = ()
            scene.jobs.cancel(_JOB)
            self._remove()
            return
        contents, view = work.editor.contents, work.view.uncropped
        view = view.on_grid(view.full_shape)
        place = Placement(scene.image, Placement.on(scene.image, view).view, all_times=True)
        if (state := (contents.objects, contents.lineage, view.roles)) == self._shown:
            return
        self._shown = state
        if place.view.axes("time") == (0,) and len(place.view.roles) <= 4:
            axes = [axis for axis in range(len(view.roles)) if axis != stain_axis(scene.image)]
            scene.jobs.run(
                _JOB,
                partial(_points, contents, view, axes),
                partial(self._show, place),
                lasting=True,
            )
        else:
            self._remove()

    def _show(self, place: Placement, points: np.ndarray) -> None:
        layers = self._scene.viewer.layers
        if self.layer not in layers or self.layer.ndim != place.image.ndim or not len(points):
            self._remove()
        if self.layer is not None:
            place.own(self.layer)
            if not np.array_equal(self.layer.data, points):
                self.layer.data = points
        elif len(points):
            active, looks = layers.selection.active, _LOOKS | place.transform()
            self.layer = TracksLayer(points, name="tracks", **looks)
            place.own(self.layer)
            layers.append(self.layer)
            layers.selection.active = active

    def _remove(self) -> None:
        if self.layer is not None:
            discard(self._scene.viewer.layers, self.layer)
            self.layer = None


def _points(contents: Contents, view: View, axes: list[int]) -> np.ndarray:
    """Each object's number and the middle of its box. A daughter's trail begins at her mother.

    That spares napari's graph, which takes time in the square of the number of tracks.
    """
    tracks, numbers, objects = Tracks(contents, view), list[int](), []
    parents = tracks.parents
    for number in sorted(tracks.numbers):
        own = tracks.members(parents.get(number, 0))[-1:] + tracks.members(number)
        numbers += [number] * len(own)
        objects += own
    middles = extents(objects, view.full_shape).mean(axis=1)[:, axes] - 0.5
    return np.column_stack([numbers, middles.round(3)])
