"""Where the sliders were on each image. napari has one set of sliders for all."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.annotation.annotation import Annotation
from napari_hws.pipeline.view import View
from napari_hws.widgets.viewer.camera import face_space, set_point
from napari_hws.widgets.viewer.placement import Placement


class Viewpoints:
    """Images with the same axes and shape share their slice, so that they can be compared."""

    def __init__(self) -> None:
        self._points: WeakKeyDictionary[Annotation, np.ndarray] = WeakKeyDictionary()

    def note(self, viewer: Any, image: Any, work: Annotation) -> None:
        self._points[work] = image.world_to_data(viewer.dims.point)

    def go_to(self, viewer: Any, image: Any, work: Annotation, before: View | None) -> None:
        """Turn to an image's last slice and frame, or else to the middle of its first frame."""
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
