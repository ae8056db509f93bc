"""Finds all objects in an annotation's picture, as one edit that can be adjusted."""

import weakref
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.keeping import painted
from napari_hws.annotation.outcomes import Found
from napari_hws.core.boxes import overlap, split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, near
from napari_hws.segmentation.detection import Detection, Selection

#: A found object is left out if kept objects cover more than this share of it.
SAME_OBJECT = 0.3

_COMMAND = "The command napari-hws detect finds those of a whole image of any size."


class Search:
    """Runs Find all objects. The network runs once for each picture and diameter."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._detections: weakref.WeakKeyDictionary[Picture, Detection] = (
            weakref.WeakKeyDictionary()
        )
        self._last: tuple[Contents, View] | None = None  # what the last search left, and where
        self._sights: list[Box] = []  # the boxes of a huge picture that it was asked for

    @property
    def is_last_edit(self) -> bool:
        editor = self._editor
        return self._last == (editor.contents, editor.shown) and bool(editor.history.past)

    def run(self, selection: Selection) -> None:
        """Keep those objects that are not kept or painted. A search just before is replaced."""
        editor = self._editor
        editor.end_drag()
        builds, diameter = editor.builds, editor.settings.diameter
        source = builds.shown if editor.jobs.in_background else editor.source
        picture = builds.picture if source.view.geometry == editor.shown.geometry else None
        if source.view.grid != editor.view.grid:
            raise InputError(f"Zoom in to find the objects in view. {_COMMAND}")
        parts, shown = builds.parts, editor.shown
        basis, kept = editor.contents, self._before().objects
        taken, sights = [*kept, *painted(editor)], list(self._sights) if self.is_last_edit else []
        if source.view.geometry != editor.view.geometry and builds.in_sight is not None:
            sights.append(builds.in_sight)

        def find() -> list[KeptObject]:
            read = picture or _read(source)
            detection = self._detections.get(read)
            if detection is None or detection.diameter != diameter:
                detection = self._detections[read] = Detection(read, diameter)
            found, view = (
                _not_yet_kept(detection.labels(selection), taken, source.view),
                source.view,
            )
            return [one for one in found if is_wanted(view.of_space(one.box))]

        def is_wanted(box: Box) -> bool:
            is_seen = not sights or any(overlap(box, sight) for sight in sights)
            return is_seen and not parts.cuts_off(source.view, box)

        def take(found: list[KeptObject]) -> None:
            editor.end_drag()
            if editor.contents is not basis:  # the user went on meanwhile
                self.run(selection)
                return
            before, is_again = self._before(), self.is_last_edit
            numbered = zip(found, edits.free_numbers(before, None), strict=False)
            found = [
                replace(one, number=n, name=edits.default_name(n), class_key=editor.class_key)
                for one, n in numbered
            ]
            if found or is_again:
                contents = before.changed(objects=(*kept, *found))
                self._last, self._sights = (contents, shown), sights
                editor.edit("find all objects", lambda _: contents, amend=is_again)
            is_in_view = source.view.geometry != editor.view.geometry
            editor.status.show(Found(len(found), bool(taken), is_in_view))

        editor.jobs.run("search", find, take, "Finding objects")

    def _before(self) -> Contents:
        history = self._editor.history
        return history.past[-1].before if self.is_last_edit else history.contents


def _read(source: Source) -> Picture:
    try:
        source.check_fits()
    except InputError as error:
        raise InputError(f"{error} {_COMMAND}") from error
    return source.read()[0]


def _not_yet_kept(labels: np.ndarray, kept: Sequence[KeptObject], view: View) -> list[KeptObject]:
    """The objects in a label image, less the pixels and the objects that are kept already."""
    taken = LabelArray(view)
    if taken.draw(near(kept, view)):
        is_taken, areas = taken.array > 0, np.bincount(labels.ravel())
        is_same = np.bincount(labels[is_taken], minlength=len(areas)) > SAME_OBJECT * areas
        labels[is_taken | is_same[labels]] = 0
    parts = split_labels(labels, whole(view.shape), list(range(1, labels.max() + 1)))
    return [KeptObject.at(view, box, mask, 0, "") for _, box, mask in parts]
