"""Finds all objects in an annotation's picture, as one edit that can be adjusted."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from napari_hws.annotation import finding
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.keeping import painted
from napari_hws.annotation.outcomes import Found
from napari_hws.core.boxes import overlap
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.image.picture import Picture
from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, near
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.growth import Growth
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.set_recipe import SetRecipe


class Search:
    """Runs Find all objects. The network runs once for each picture, diameter and model."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._detections = WeakKeyDictionary[Picture, tuple[Any, Detection | Growth]]()
        self._last: tuple[Contents, View] | None = None  # what the last search left, and where
        self._sights: list[Box] = []  # the boxes of a huge picture that it was asked for

    @property
    def is_last_edit(self) -> bool:
        editor = self._editor
        return self._last == (editor.contents, editor.shown) and bool(editor.history.past)

    def run(self, recipe: SetRecipe) -> None:
        """Keep the objects that are not kept, painted or deleted.

        They take the place of those of earlier searches that the user has not touched or tracked.
        """
        editor = self._editor
        editor.end_drag()
        builds, class_key = editor.builds, editor.class_key
        source = builds.shown if editor.jobs.in_background else editor.source
        view, parts, shown = source.view, builds.parts, editor.shown
        picture = builds.picture if view.geometry == shown.geometry else None
        if view.grid != editor.view.grid:
            raise InputError(f"Zoom in to find the objects in view. {finding.COMMAND}")
        basis, before, own = editor.contents, self._before(), painted(editor)
        seeds, sights = finding.seeds_for(recipe, before), list(self._sights) * self.is_last_edit
        is_in_view = view.geometry != editor.view.geometry
        if is_in_view and builds.in_sight is not None:
            sights.append(builds.in_sight)

        def is_wanted(one: KeptObject) -> bool:
            box = view.of_space(one.box)
            is_seen = not sights or any(overlap(box, sight) for sight in sights)
            return is_seen and not parts.cuts_off(view, box)

        def gives_way(one: KeptObject) -> bool:
            is_tracked = one.number in before.lineage.mothers and not seeds
            return one.class_key in ("", class_key) and is_wanted(one) and not is_tracked

        def find() -> tuple[finding.Finds, Contents, tuple[int, ...]]:
            detection = self._detection(picture or finding.read_whole(source), view, recipe, seeds)
            every = finding.objects_in(detection, recipe.selection, view)
            kept, deleted = (*before.objects, *own), before.deleted.get(before.set_name, ())
            finds = finding.fitted_in(
                list(filter(is_wanted, every)), kept, deleted, view, gives_way
            )
            counts = len(finds.replaced), finds.n_deleted, 0, 0
            if isinstance(detection, Growth):
                n_unseen = detection.n_by_distance * (recipe.distance is None)
                counts = *counts[:2], n_unseen, len(detection.numbers) - 1 - len(every)
            return (
                finds,
                finding.with_finds(before, finds, near(seeds, view), view, class_key),
                counts,
            )

        def take(result: tuple[finding.Finds, Contents, tuple[int, ...]]) -> None:
            finds, contents, counts = result
            editor.end_drag()
            if editor.contents is not basis:  # the user went on meanwhile
                if editor.contents.set_name == basis.set_name:
                    self.run(recipe)
                return
            if (is_again := self.is_last_edit) or contents.objects != before.objects:
                self._last, self._sights = (contents, shown), sights
                editor.edit("find all objects", lambda _: contents, amend=is_again)
            are_more = bool(before.objects or own) and not finds.replaced
            editor.status.show(Found(len(finds.new), are_more, is_in_view, *counts))

        editor.jobs.run("search", find, take, "Finding objects")

    def _detection(
        self, picture: Picture, view: View, recipe: SetRecipe, seeds: finding.Objects
    ) -> Detection | Growth:
        wanted = replace(recipe, selection=Selection(), model=None), network_of(recipe.model), seeds
        if (known := self._detections.get(picture)) is None or known[0] != wanted:
            known = wanted, finding.detection_in(picture, view, recipe, seeds)
            self._detections[picture] = known
        return known[1]

    def _before(self) -> Contents:
        history = self._editor.history
        return history.past[-1].before if self.is_last_edit else history.contents
