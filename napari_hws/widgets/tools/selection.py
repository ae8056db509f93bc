"""The objects, kept or painted, that the user has selected, on the canvas or in the table."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.objects import edits
from napari_hws.objects.patches import KeptObject
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.scene.scene import Scene

#: An object's time point and number, which it keeps through any edit.
ObjectKey = tuple[int, ...]


class Selection:
    """The selected objects of the image and the set in sight."""

    changed = Signal()

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.keys: list[ObjectKey] = []
        self.hides_others = False  # whether, if any object is selected, the other kept ones go
        self.first_click: KeptObject | None = None  # of a tool that waits for a second one
        self._last_rank: tuple[float, ...] = ()  # `step` goes on from here
        self.owner: object = None  # the history and the set whose objects are in sight
        self._time_axes: tuple[int, ...] = ()
        self._time_point: tuple[int, ...] = ()
        scene.events.edited.connect(self._review)
        scene.events.source_changed.connect(self._review)

    @property
    def objects(self) -> list[KeptObject]:
        """The selected objects, in the order in which they were selected."""
        if not self.keys or self._scene.annotation is None:
            return []
        numbers = {key[-1] for key in self.keys}
        existing = {self.key_of(one): one for one in self._scene.work.kept if one.number in numbers}
        if not existing.keys() >= set(self.keys):
            existing |= {self.key_of(one): one for one in self._scene.editor.painted_objects}
        return [existing[key] for key in self.keys if key in existing]

    @property
    def unhidden_objects(self) -> Sequence[KeptObject]:
        """The kept and the painted objects, without those that `hides_others` hides."""
        editor = self._scene.editor
        if self.hides_others and self.keys:
            return list(dict.fromkeys((*self.objects, *editor.painted_objects)))
        return editor.every_object

    def key_of(self, kept: KeptObject) -> ObjectKey:
        return *map(kept.corner.__getitem__, self._time_axes), kept.number

    def select(self, objects: Iterable[KeptObject]) -> None:
        """Select these objects and no others."""
        before, objects = self.keys[-1:], list(objects)
        self.keys = list(dict.fromkeys(map(self.key_of, objects)))
        if objects and self.keys[-1:] != before:  # correcting an object does not lose the place
            self._last_rank = _rank(objects[-1])
        self.changed.emit()

    def hide_others(self, is_on: bool) -> None:
        if is_on != self.hides_others:
            self.hides_others = is_on
            self.changed.emit()

    def restart_review(self) -> None:
        """Let the next `step` go to the first object."""
        self._last_rank = ()

    def step(self, by: int) -> tuple[int, int]:
        """Select this time point's next object, or with -1 the previous one.

        Objects that were only found come first, from the most doubtful on.
        Returns its place among those objects, from 1, and their count.
        """
        work, last = self._scene.work, self._last_rank
        at_hand = (one for one in work.editor.every_object if one.is_at(work.view))
        objects = sorted(at_hand, key=_rank)
        if not objects:
            raise InputError("There is no object to go to.")
        indices = range(len(objects))[::by]
        is_beyond = operator.gt if by > 0 else operator.lt
        beyond = (n for n in indices if last and is_beyond(_rank(objects[n]), last))
        index = next(beyond, indices[0])
        self.select([objects[index]])
        self._last_rank = _rank(objects[index])
        return index + 1, len(objects)

    def object_at(self, position: Sequence[float], direction: Any = None) -> KeptObject | None:
        """The object at a point of the world. In the 3D view, the first on the line of sight."""
        editor = self._scene.editor
        if self._scene.viewer.dims.ndisplay == 3 and len(editor.shown.shape) == 3:
            pixel, view = self.pixel_in_sight(position, direction), editor.shown
        else:
            view = editor.view
            pixel = Placement.on(self._scene.image, view).pixel_at(position)
        pixels = pixel and edits.patch_at(view, pixel)
        return (
            next(iter(edits.objects_under(editor.every_object, pixels)), None) if pixels else None
        )

    def pixel_in_sight(self, position: Sequence[float], direction: Any) -> tuple[int, ...] | None:
        """The shown pixel at a point. In the 3D view, the first of a visible object."""
        scene, place = self._scene, self._scene.placement
        if direction is None or len(place.seen_axes(scene.viewer.dims)) < 3:
            return place.pixel_at(position)
        pixels = place.pixels_along(position, direction)
        kept = scene.editor.drawings.objects.array[tuple(pixels.T)]
        if self.hides_others and self.keys:
            kept *= np.isin(kept, [key[-1] for key in self.keys])
        hits = pixels[(kept | scene.editor.results.labels.array[tuple(pixels.T)]) > 0]
        return tuple(hits[0].tolist()) if len(hits) else None

    def _review(self) -> None:
        work = self._scene.annotation
        owner = work and (identity_of(work.editor.history), work.editor.contents.set_name)
        self._time_axes = work.view.axes("time") if work else ()
        if owner != self.owner:
            self.owner, self._last_rank, self.keys = owner, (), []
        before, self._time_point = self._time_point, work.view.time_point if work else ()
        if all(key[:-1] == before for key in self.keys):
            # The selection goes along in time, or a key would act on an object out of sight.
            self.keys = [(*self._time_point, key[-1]) for key in self.keys]
        self.select(self.objects)


def _rank(one: KeptObject) -> tuple[float, ...]:
    """An object's place in the order of review."""
    return -(one.doubt or 0) if one.is_as_found else 1, one.number
