"""Keeps the shown part of a huge picture under the camera."""

import weakref
from time import monotonic
from typing import Any

from napari_hws.core.boxes import absolute
from napari_hws.widgets.compat.camera import box_in_sight, staying_put
from napari_hws.widgets.compat.flag import Flag
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement

#: The shown part moves once the camera has rested for this many seconds.
_REST_SECONDS = 0.15


class CameraFollower:
    """Tells the annotation what is in view, once the camera rests and no stroke is under way."""

    def __init__(self, scene: Any) -> None:
        self._scene = weakref.proxy(scene)
        self._deadline: float | None = None
        self.is_held = Flag()  # the layers stay as they are while the mouse is down on one

    def start(self, links: Links) -> None:
        viewer, self._deadline = self._scene.viewer, None
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        ours = self._scene.events.source_changed, self._scene.events.edited
        canvas = viewer.canvas.events.size, viewer.canvas.grid.events
        sliders = dims.order, dims.point, dims.ndisplay
        for event in (camera.center, camera.zoom, *sliders, *canvas, *ours):
            links.connect(event, self.follow_soon)

    def follow(self) -> None:
        scene, viewer = self._scene, self._scene.viewer
        if (work := scene.annotation) is None or not work.editor.is_huge or self.is_held:
            return
        if scene.image not in viewer.layers:
            return
        place = Placement.on(scene.image, work.view)
        box, axes = box_in_sight(viewer, place), place.seen_axes(viewer.dims)
        if axes and all(part.start < part.stop for part in box):
            spacing = work.editor.source.spacing[axes[-1]] / place.spacing[axes[-1]]
            pixel = spacing / viewer.scene.camera.zoom
            with staying_put(viewer.dims):
                work.editor.look_at(absolute(box, work.view.space_window), axes, pixel)

    def follow_soon(self, _event: Any = None) -> None:
        work = self._scene.annotation
        if work is not None and work.editor.is_huge:
            if self._deadline is None:
                self._scene.jobs.next_turn(self._wait)
            self._deadline = monotonic() + _REST_SECONDS

    def _wait(self) -> None:
        if self._deadline is not None and monotonic() < self._deadline:
            self._scene.jobs.next_turn(self._wait)
        elif self._deadline is not None:
            self._deadline = None
            self.follow()
