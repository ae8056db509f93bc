"""Finds all objects in an annotation's picture, as one edit that can be adjusted."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.settings import Settings

#: A found object is left out if kept objects cover more than this share of it.
SAME_OBJECT = 0.3
#: So is one that holds this share of a kept object, or of which deleted objects hold this share.
HELD_OBJECT = 0.5

_COMMAND = "The command napari-hws detect finds those of a whole image of any size."


class _Finds(NamedTuple):
    new: list[KeptObject]
    replaced: set[KeptObject]
    n_deleted: int


class Search:
    """Runs Find all objects. The network runs once for each picture, diameter and model."""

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

    def run(self, selection: Selection, settings: Settings) -> None:
        """Keep the objects that are not kept, painted or deleted.

        They take the place of those of earlier searches that the user has not touched.
        """
        editor = self._editor
        editor.end_drag()
        builds, class_key = editor.builds, editor.class_key
        source = builds.shown if editor.jobs.in_background else editor.source
        view, parts, shown = source.view, builds.parts, editor.shown
        picture = builds.picture if view.geometry == shown.geometry else None
        if view.grid != editor.view.grid:
            raise InputError(f"Zoom in to find the objects in view. {_COMMAND}")
        basis, before, own = editor.contents, self._before(), painted(editor)
        sights, is_in_view = (
            list(self._sights) * self.is_last_edit,
            view.geometry != editor.view.geometry,
        )
        if is_in_view and builds.in_sight is not None:
            sights.append(builds.in_sight)

        def is_wanted(one: KeptObject) -> bool:
            box = view.of_space(one.box)
            is_seen = not sights or any(overlap(box, sight) for sight in sights)
            return is_seen and not parts.cuts_off(view, box)

        def gives_way(one: KeptObject) -> bool:
            is_inside = one.grid == view.grid and overlap(one.box, view.window) == one.box
            is_alike = one.class_key in ("", class_key)
            return one.is_as_found and is_alike and is_inside and is_wanted(one)

        def find() -> _Finds:
            detection = self._detection(picture or _read(source), settings)
            earlier = set(filter(gives_way, near(before.objects, view)))
            taken = [one for one in (*before.objects, *own) if one not in earlier]
            deleted = before.deleted.get(before.set_name, ())
            found, n_deleted = _new_objects(detection, selection, taken, deleted, view)
            same = {_pixels(one): one for one in earlier}  # these keep their numbers
            new = [one for one in filter(is_wanted, found) if not same.pop(_pixels(one), None)]
            return _Finds(new, set(same.values()), n_deleted)

        def take(finds: _Finds) -> None:
            editor.end_drag()
            if editor.contents is not basis:  # the user went on meanwhile
                self.run(selection, settings)
                return
            rest = edits.exchange(before, dict.fromkeys(finds.replaced))
            # Objects without a class are not given the one that the user has picked since.
            key = min((one.class_key for one in finds.replaced), default=class_key)
            numbered = zip(finds.new, edits.free_numbers(rest, None), strict=False)
            found = [
                replace(one, number=n, name=edits.default_name(n), class_key=key)
                for one, n in numbered
            ]
            if found or finds.replaced or self.is_last_edit:
                contents, is_again = (
                    rest.changed(objects=(*rest.objects, *found)),
                    self.is_last_edit,
                )
                self._last, self._sights = (contents, shown), sights
                editor.edit("find all objects", lambda _: contents, amend=is_again)
            are_more = bool(rest.objects or own) and not finds.replaced
            counts = len(finds.replaced), finds.n_deleted
            editor.status.show(Found(len(found), are_more, is_in_view, *counts))

        editor.jobs.run("search", find, take, "Finding objects")

    def _detection(self, picture: Picture, settings: Settings) -> Detection:
        wanted, known = (
            (settings.diameter, network_of(settings.model)),
            self._detections.get(picture),
        )
        if known is None or (known.diameter, known.network) != wanted:
            known = self._detections[picture] = Detection(picture, *wanted, with_doubts=True)
        return known

    def _before(self) -> Contents:
        history = self._editor.history
        return history.past[-1].before if self.is_last_edit else history.contents


def _read(source: Source) -> Picture:
    try:
        source.check_fits()
    except InputError as error:
        raise InputError(f"{error} {_COMMAND}") from error
    return source.read()[0]


def _pixels(one: KeptObject) -> tuple[object, ...]:
    return one.corner, one.mask.shape, one.mask.tobytes()


def _new_objects(
    detection: Detection,
    selection: Selection,
    kept: Sequence[KeptObject],
    deleted: Sequence[KeptObject],
    view: View,
) -> tuple[list[KeptObject], int]:
    """The detected objects without those that are kept or deleted, and the count of the deleted."""
    labels, doubts = detection.labels(selection), detection.doubts(selection)
    areas, is_known = np.bincount(labels.ravel()), np.zeros(len(doubts), bool)
    taken, gone, n_deleted = LabelArray(view), LabelArray(view), 0
    if taken.draw(near(kept, view)):
        is_taken = taken.array > 0
        is_known = np.bincount(labels[is_taken], minlength=len(areas)) > SAME_OBJECT * areas
        # What is left around a smaller outline of the same object would be a ring.
        _, owners, sizes = np.unique(taken.array[is_taken], return_inverse=True, return_counts=True)
        pairs, shared = np.unique(owners * len(areas) + labels[is_taken], return_counts=True)
        is_known[pairs[shared > HELD_OBJECT * sizes[pairs // len(areas)]] % len(areas)] = True
        labels[is_taken] = 0
    if gone.draw(near(deleted, view)):
        is_gone = np.bincount(labels[gone.array > 0], minlength=len(areas)) > HELD_OBJECT * areas
        n_deleted = int(np.count_nonzero((is_gone & ~is_known)[1:]))
        is_known |= is_gone
    parts = split_labels(labels, whole(view.shape), (np.flatnonzero(~is_known[1:]) + 1).tolist())
    blank = 0, "", (), "", False
    return [KeptObject.at(view, box, mask, *blank, doubts[n]) for n, box, mask in parts], n_deleted
