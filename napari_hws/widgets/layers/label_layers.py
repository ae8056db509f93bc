"""The `markers`, `result`, `outlines` and `objects` layers."""

from typing import Any

from napari_hws.core.grid import Box
from napari_hws.widgets.layers.hiding import OverlayHiding
from napari_hws.widgets.layers.hovering import Hovering
from napari_hws.widgets.layers.markers_layer import MarkersLayer
from napari_hws.widgets.layers.object_layers import ObjectLayers
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.selection import Selection
from napari_hws.widgets.tools.state import ToolState


class LabelLayers:
    """`show` adds all four layers. Without it, the first kept object adds `objects` and `outlines`.

    They are added early since napari takes 0.2 s for a layer, which a keep should not wait for.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, markers = scene, OwnLayer(scene, follows_time=True)
        self.result = OwnLayer(scene, [markers], follows_time=True)
        self.on_top = [markers, self.result]
        self.kept = ObjectLayers(scene, self.on_top)
        self.objects = self.kept.fill
        self.selection = Selection(scene)
        self.tools = ToolState(scene, markers, self.selection)
        self.markers = MarkersLayer(scene, markers, self.tools, self.kept.marker_colormap)
        self.hiding, self.hovering = OverlayHiding(scene), Hovering(scene, self.selection)
        self._shows_all = False
        self._looks_in_2d: dict[OwnLayer, tuple[str, Any]] = {}  # properties to restore for 2D
        scene.events.source_changed.connect(self._on_source)
        scene.events.result_changed.connect(self._on_result)
        scene.events.objects_changed.connect(self._on_objects)
        scene.events.edited.connect(self._on_edited)
        scene.view_turned.connect(self._on_turned)
        self.selection.changed.connect(self._on_selection)
        self.tools.layers_needed.connect(self.show)
        for signal in self.tools.layers_needed, self.tools.overlays_needed, scene.events.edited:
            signal.connect(self.hiding.show)
        self.kept.recoloured.connect(self.tools.changed)  # the brush's button shows its colour

    def show(self) -> None:
        """Add whichever of the layers is missing, now or as soon as there is an image."""
        self._shows_all = True
        self._on_source()

    def _on_selection(self) -> None:
        now = self._scene.annotation.view.time_point if self._scene.annotation else ()
        numbers = frozenset(key[-1] for key in self.selection.keys if key[:-1] == now)
        self.kept.select(numbers, hides_others=self.selection.hides_others)

    def _on_source(self) -> None:
        if self._scene.annotation is None:
            for one in (self.result, self.kept, self.markers):
                one.close()
            return
        if self._shows_all:
            self.markers.show()
            self._show_result()
        self._show_objects()
        self._show_crop()
        self._fit_looks()

    def _show_crop(self) -> None:
        """Draw a line around a crop, outside which the brush does nothing."""
        editor, layer = self._scene.editor, self.markers.layer
        is_cropped = editor.view.crop is not None and not editor.is_huge
        if layer is not None and layer.bounding_box.visible != is_cropped:
            layer.bounding_box.update(
                {"points": False, "line_color": "white", "visible": is_cropped}
            )

    def _show_result(self) -> bool:
        """Give the layer the array of the result. Returns False if it has that already."""
        array = self._scene.editor.results.labels.array
        if self.result.layer is not None and self.result.array is array:
            return False
        self.result.show(array, colormap=self.kept.marker_colormap, name="result", opacity=0.35)
        return True

    def _show_objects(self) -> bool:
        if is_shown := self._shows_all or bool(self._scene.work.kept):
            self.kept.show()
        else:
            self.kept.close()
        return is_shown

    def _on_result(self, box: Box) -> None:
        if self._shows_all and not self._show_result():
            self.result.redraw(box)
        self.kept.outlines.follow_painted(box)

    def _on_objects(self, box: Box) -> None:
        if self._show_objects():
            self.kept.follow(box)

    def _on_edited(self) -> None:
        if self._scene.annotation and self.objects.layer and self.kept.outlines.layer:
            self.kept.show()

    def _on_turned(self) -> None:
        self.hiding.show()  # or `_fit_looks` would take the hidden outlines for the user's choice
        self._on_edited()
        self._fit_looks()

    def _fit_looks(self) -> None:
        """Make the objects solid in the 3D view, and give them their look back in the 2D view."""
        solid = {
            self.objects: ("opacity", 1),
            self.result: ("opacity", 1),
            self.kept.outlines: ("visible", False),
        }
        for own, (name, value) in solid.items():
            if own.layer is None:
                self._looks_in_2d.pop(own, None)
            elif self._scene.viewer.dims.ndisplay == 2:
                if own in self._looks_in_2d:
                    setattr(own.layer, *self._looks_in_2d.pop(own))
            elif own not in self._looks_in_2d:
                self._looks_in_2d[own] = name, getattr(own.layer, name)
                setattr(own.layer, name, value)
