"""The `markers`, `result` and `objects` layers."""

from collections.abc import Sequence
from typing import Any

from napari_hws.annotation.label_array import LabelArray
from napari_hws.annotation.patches import KeptObject
from napari_hws.core.grid import Box
from napari_hws.pipeline.view import TimePoint
from napari_hws.widgets.viewer.colours import kept_colormap, marker_colormap
from napari_hws.widgets.viewer.markers_layer import MarkersLayer
from napari_hws.widgets.viewer.own_layer import OwnLayer
from napari_hws.widgets.viewer.scene import Scene


class LabelLayers:
    """There are none until `show`, but for `objects` once one is kept.

    napari takes a fifth of a second to add a layer, which the first keep should not wait for.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, markers = scene, OwnLayer(scene)
        self.result = OwnLayer(scene, [markers])
        self.on_top = [markers, self.result]
        self.objects = OwnLayer(scene, self.on_top)
        self.markers = MarkersLayer(scene, markers)
        self._is_wanted = False
        self._highlighted: frozenset[int] = frozenset()
        scene.events.source_changed.connect(self._on_source)
        scene.events.result_changed.connect(self._on_result)
        scene.events.objects_changed.connect(self._on_objects)

    def show(self) -> None:
        """Add whichever of the layers is missing, now or as soon as there is an image."""
        self._is_wanted = True
        self._on_source()

    def object_at(self, position: Sequence[float]) -> KeptObject | None:
        """The kept object at a point of the world."""
        work = self._scene.annotation
        pixel = self._scene.placement.pixel_at(position) if self._scene.is_workable else None
        if work is None or pixel is None:
            return None
        number = work.results.objects.array[work.view.time_point][pixel]
        return next(
            (one for one in work.kept if one.number == number and one.is_at(work.view)), None
        )

    def highlight(self, numbers: frozenset[int]) -> None:
        """Show the objects with these numbers in white."""
        if numbers != self._highlighted:
            self._highlighted = numbers
            if self.objects.layer is not None:
                self.objects.layer.colormap = kept_colormap(numbers)

    def _on_source(self) -> None:
        if not self._scene.is_workable:
            for one in (self.result, self.objects, self.markers):
                one.close()
            return
        if self._is_wanted:
            self.markers.show()
            self._show_result()
        self._show_objects()

    def _show_result(self) -> bool:
        labels, colormap = self._scene.work.results.labels, marker_colormap
        return _show(self.result, labels, colormap, name="result", opacity=0.45)

    def _show_objects(self) -> bool:
        if not (self._is_wanted or self._scene.work.kept):
            self.objects.close()
            return True
        labels, colormap = (
            self._scene.work.results.objects,
            lambda: kept_colormap(self._highlighted),
        )
        return _show(self.objects, labels, colormap, name="objects", opacity=0.8)

    def _on_result(self, _time_point: TimePoint, box: Box) -> None:
        if self._is_wanted and not self._show_result():
            self.result.redraw(box)

    def _on_objects(self, _time_point: TimePoint, box: Box) -> None:
        if not self._show_objects():
            self.objects.redraw(box)


def _show(own: OwnLayer, labels: LabelArray, colormap: Any, **options: Any) -> bool:
    """Have a layer show an array, and say whether it did not already."""
    if own.layer is not None and own.array is labels.array:
        return False
    own.show(labels.array, all_times=True, colormap=colormap(), **options)
    return True
