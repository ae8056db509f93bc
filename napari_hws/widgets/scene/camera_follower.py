"""Keeps the shown part of a huge picture under the camera."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from napari_hws.core.boxes import absolute
from napari_hws.widgets.compat.camera import box_in_sight, staying_put
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement

#: The shown part moves once the camera has rested for this many seconds.
_REST_SECONDS = 0.15


class CameraFollower:
    """Tells the annotation what is in view, once the camera rests and no stroke is under way."""

    def __init__(self, scene: Any) -> None:
        self._scene = weakref.proxy(scene)
        self._deadline: float | None = None
        self._is_held = False

    def start(self, links: Links) -> None:
        viewer, self._deadline = self._scene.viewer, None
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for event in (camera.center, camera.zoom, dims.order, viewer.canvas.events.size):
            links.connect(event, self._follow_soon)
        for event in (dims.point, dims.ndisplay, viewer.canvas.grid.events):
            links.connect(event, self._follow_soon)
        for signal in (self._scene.events.source_changed, self._scene.events.edited):
            links.connect(signal, self._follow_soon)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the layers as they are, while the mouse is down on one."""
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
        self._follow_soon()

    def follow(self) -> None:
        scene, viewer = self._scene, self._scene.viewer
        if (work := scene.annotation) is None or not work.editor.is_huge or self._is_held:
            return
        if scene.image not in viewer.layers:
            return
        place = Placement.on(scene.image, work.view)
        box, axes = box_in_sight(viewer, place), place.seen_axes(viewer.dims)
        if axes and all(part.start < part.stop for part in box):
            pixel = (
                work.editor.source.spacing[axes[-1]]
                / place.spacing[axes[-1]]
                / viewer.scene.camera.zoom
            )
            with staying_put(viewer.dims):
                work.editor.look_at(absolute(box, work.view.space_window), axes, pixel)

    def _follow_soon(self, _event: Any = None) -> None:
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
