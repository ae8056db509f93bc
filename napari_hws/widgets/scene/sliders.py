"""Keeps the sliders those of the image in sight. napari has one set of sliders for all."""

import weakref
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.annotation.annotation import Annotation
from napari_hws.image.view import View
from napari_hws.widgets.compat.camera import (
    face_space,
    fit_sliders,
    hold_depth,
    set_point,
    slice_again,
)
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement

#: A slider that lies halfway between two slices moves by this share of a slice. Moving it right
#: onto the slice would trap it, where another layer gives it half steps.
_NUDGE = 0.001


class Sliders:
    """Gives the sliders the image's ranges and names, and remembers their place on each image."""

    def __init__(self, scene: Any) -> None:
        self._scene = weakref.proxy(scene)
        self._points: WeakKeyDictionary[Annotation, np.ndarray] = WeakKeyDictionary()

    def start(self, links: Links) -> None:
        viewer = self._scene.viewer
        links.connect(viewer.dims.events.point, self.follow_soon)
        for event in (viewer.dims.events.range, viewer.canvas.grid.events.enabled):
            links.connect(event, self._fit_ranges)
        links.connect(viewer.dims.events.axis_labels, self._name_axes)
        links.connect(viewer.dims.events.units, self._on_units)

    def review(self) -> None:
        """Bring the sliders up to date after the layers have changed."""
        self._fit_ranges()
        self._name_axes()
        self._on_moved()

    def go_to_image(self, before: View | None) -> None:
        """Turn to the image's last slice and frame, or else to the middle of its first frame.

        If the image before had the same axes and shape, the sliders stay, for comparing the two.
        """
        viewer, image, work = self._scene.viewer, self._scene.image, self._scene.work
        view, before = work.view, before or work.view
        place = Placement.on(image, view)
        face_space(viewer, place, afresh=before.roles != view.roles)
        if (before.roles, before.full_shape) == (view.roles, view.full_shape):
            return
        middle = view.to_full((*view.time_point, *np.floor_divide(view.shape, 2)))
        point = self._points.get(work)
        is_known = point is not None and len(point) == image.ndim
        set_point(viewer, image.data_to_world(point) if is_known else place.to_world(middle))
        place.go_to(viewer, middle, "time")
        hold_depth(viewer)

    def follow_soon(self, _event: Any = None) -> None:
        scene = self._scene
        if scene.annotation is not None and scene.viewer.dims.ndim > 2:
            scene.jobs.later(self._on_moved)

    def _on_moved(self) -> None:
        """Remember the sliders' place, and go to their time point.

        It waits while an image is being added: napari moves the sliders for that one first.
        """
        scene = self._scene
        if scene.is_in_step() and not scene.has_unreviewed_image():
            self._break_ties()
            self._points[scene.work] = scene.image.world_to_data(scene.viewer.dims.point)
            scene.review_time_point()

    def _break_ties(self) -> None:
        """Move a slider off the middle between two slices, where layers may round differently."""
        viewer, image = self._scene.viewer, self._scene.image
        point = np.array(image.world_to_data(viewer.dims.point))
        to_slice = point.round() - point
        is_tie = np.abs(to_slice) > 0.5 - _NUDGE / 10
        if is_tie.any():
            set_point(viewer, image.data_to_world(point + is_tie * np.sign(to_slice) * _NUDGE))

    def _fit_ranges(self, _event: Any = None) -> None:
        """Set the ranges at once, or a slider that only a hidden image needs would flash up."""
        fit_sliders(self._scene.viewer, self._scene.image)

    def _name_axes(self, _event: Any = None) -> None:
        """Call the sliders as the image calls its axes. napari may take another image's names."""
        viewer, image = self._scene.viewer, self._scene.image
        if image not in viewer.layers:
            return
        names = list(viewer.dims.axis_labels)
        for axis, own in enumerate(image.axis_labels, -image.ndim):
            given = (one.axis_labels[axis] for one in viewer.layers if one.ndim >= -axis)
            if names[axis] in given:  # any other name is one that the user has typed
                names[axis] = own
        viewer.dims.axis_labels = names

    def _on_units(self, _event: Any) -> None:
        self._scene.jobs.later(partial(slice_again, self._scene.viewer))
