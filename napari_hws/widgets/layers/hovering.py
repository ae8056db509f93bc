"""Names the object under the pointer, in a corner of the canvas."""

from typing import Any

from napari_hws.annotation.editor import Editor
from napari_hws.objects.edits import default_name
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.pointer import write_in_corner
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.selection import Selection


class Hovering:
    """Follows the pointer between `start` and `stop`, whichever layer is selected."""

    def __init__(self, scene: Scene, selection: Selection) -> None:
        self._scene, self._selection, self._links = scene, selection, Links()
        self._named: tuple[int, int] | None = None  # a kept object's number, and a marker

    def start(self) -> None:
        viewer, events = self._scene.viewer, self._scene.events
        viewer.mouse_move_callbacks.append(self._on_move)
        for signal in viewer.events.mouse_over_canvas, viewer.dims.events.point:
            self._links.connect(signal, self._clear)
        for signal in events.edited, events.source_changed:
            self._links.connect(signal, self._clear)

    def stop(self) -> None:
        self._links.clear()
        if self._scene.viewer is not None:
            self._scene.viewer.mouse_move_callbacks.remove(self._on_move)

    def _on_move(self, viewer: Any, event: Any) -> None:
        if event.is_dragging or not self._scene.is_in_step():
            return
        editor = self._scene.editor
        if (pixel := self._selection.pixel_in_sight(event.position, event.view_direction)) is None:
            self._clear()
            return
        numbers = int(editor.drawings.objects.array[pixel]), int(editor.results.labels.array[pixel])
        if numbers != self._named:
            self._named = numbers
            write_in_corner(viewer, _describe(editor, *numbers))

    def _clear(self, _event: Any = None) -> None:
        if self._named is not None:
            self._named = None
            write_in_corner(self._scene.viewer, "")


def _describe(editor: Editor, kept_number: int, marker: int) -> str:
    """The number, the name and the class of a kept object, or else of a painted one."""
    contents, view = editor.contents, editor.view
    if kept_number:
        same = (one for one in contents.objects if one.number == kept_number and one.is_at(view))
        name, number, key = next((one.name, one.number, one.class_key) for one in same)
    elif marker:
        new = default_name(marker), marker, editor.class_key
        name, number, key = contents.reopened.get((marker, view.time_point), new)
    else:
        return ""
    parts = [f"Object {number}"]
    parts += [] if name == default_name(number) else [name]
    parts += [f"class {one.name}" for one in contents.classes if one.key == key]
    return " · ".join(parts if kept_number else [*parts, "not kept yet"])
