"""The calls of `Annotation` that bring in objects, reshape them, and follow them in time."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from napari_hws.annotation.builds import read_picture
from napari_hws.annotation.following import Following
from napari_hws.annotation.labelling import Labelling
from napari_hws.core.arrays import whole_number
from napari_hws.core.boxes import grown, shape_of, union
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.core.tidying import TIDYINGS
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.io.readers.overlays import read_labels
from napari_hws.objects import edits, reshaping
from napari_hws.objects.patches import KeptObject, Patch, gaps


class Proofreading(Labelling):
    def import_labels(self, labels: Any) -> None:
        """Keep each label of another tool as an object with that number, 1 included.

        Objects that are kept already stay as they are, and a label that they mostly cover is left
        out. One whose number is taken gets another.

        Parameters
        ----------
        labels : array or path
            Whole numbers, with 0 for the background. It has the shape of the image less its
            channels, or of the picture.
        """
        view, key = self.view, self.class_key

        def read() -> list[KeptObject]:
            is_file = isinstance(labels, str | os.PathLike)
            raster = Raster.of("labels", read_labels(labels) if is_file else labels)
            return reshaping.objects_in(raster, view, key)

        def take(found: list[KeptObject]) -> None:
            added, n_changed = reshaping.fitted(self.contents, found, self.view)
            if not added:
                raise InputError(
                    "These labels hold no object" + " that is not kept yet" * bool(found) + "."
                )
            self.edit("import labels", lambda now: now.changed(objects=(*now.objects, *added)))
            n_covered = len(found) - len(added)
            text = f" {n_changed:,} gave up pixels or a number to kept objects." * bool(n_changed)
            text += f" Left out {n_covered:,} that kept objects cover." * bool(n_covered)
            self.status.say(f"Imported {edits.called(added)}.{text}", is_problem=bool(text))

        self.jobs.run(("import", id(self)), read, take, "Importing", lasting=True)

    def objects_under(self, where: Any) -> list[KeptObject]:
        """The kept objects that some pixels touch, with the one that they cover most first.

        Parameters
        ----------
        where
            Indexes the picture, as for `paint`.
        """
        pixels = self._pixels(where)
        close = (self.kept[i] for i in np.flatnonzero(gaps(self.kept, pixels.grid, pixels.box) < 0))
        shared = {one: pixels.within(one) or one.within(pixels) for one in close}
        areas = {one: part.n_pixels / prod(part.grid) for one, part in shared.items() if part}
        return sorted(areas, key=lambda one: (-areas[one], one.number))

    def split(self, *where: Any) -> list[int]:
        """Split a kept object along the image's contours, and return the numbers of its parts.

        The largest part keeps the number.

        Parameters
        ----------
        *where
            A pixel or a stroke in each part, or one line across the object. A line splits all
            objects that it crosses. In a volume it lies in one slice. Each is as for `paint`.
        """
        strokes = list(map(self._pixels, where))
        under = [self.objects_under(stroke) for stroke in strokes]
        if not under or not all(under):
            raise InputError("There is no kept object there. Click in each part, or draw across.")
        shared = [one for one in under[0] if all(one in others for others in under)]
        if not shared:
            raise InputError("These clicks are on different objects. Click twice in the same one.")
        chosen, numbers = shared if len(strokes) == 1 else shared[:1], list[int]()
        source, settings, kept = self._around(chosen), self.settings, self.kept
        if not self.builds.is_by_parts:
            self._require_hierarchy()
        tree = self.builds.hierarchy if source.view.geometry == self.shown.geometry else None

        def find() -> dict[KeptObject, list[KeptObject]]:
            weights = tree.weights if tree else read_picture(source)[1].weights(settings)
            return reshaping.split(chosen, strokes, source.view, weights, source.spacing)

        def take(splits: dict[KeptObject, list[KeptObject]]) -> None:
            if self.kept is not kept:
                raise InputError("The objects were changed meanwhile, so none was split.")
            contents, parts = reshaping.with_parts(self.contents, splits)
            self.edit(f"split {edits.called(list(splits))}", lambda _: contents)
            self.status.say(f"Split {edits.called(list(splits))} into {len(parts)} parts.")
            numbers.extend(part.number for part in parts)

        if tree is not None:
            take(find())
        elif self.builds.is_by_parts:
            self.jobs.run("split", find, take, "Splitting")
        else:
            raise InputError("The image's contours are not ready yet. Try again once they are.")
        return numbers

    def draw(self, where: Any, number: int | None = None) -> None:
        """Give exactly these pixels to a kept object, whichever had them before.

        Parameters
        ----------
        where
            Indexes the picture, as for `paint`.
        number : int, optional
            That of an object, which is made if there is none. 0 rubs the pixels out. By default
            they are a new object.
        """
        view, pixels = self.view, self._pixels(where)
        number = edits.next_number(self.contents, view) if number is None else number
        drawn = KeptObject(
            pixels.grid, pixels.corner, pixels.mask, whole_number("number", number, 0), ""
        )
        before = self.contents
        self.edit(
            "draw" if number else "rub out",
            partial(reshaping.draw, drawn=replace(drawn, class_key=self.class_key), view=view),
        )
        if self.contents is not before:
            self.status.say(f"Drew on object {number}." if number else "Rubbed out.")
        elif number:
            self.status.warn(f"Those pixels belong to object {number} already.")
        else:
            self.status.warn("There is no kept object there to rub out.")

    def tidy(self, what: str, *numbers: int | KeptObject) -> None:
        """Tidy some kept objects, or else all within the crop. None takes another's pixels.

        Parameters
        ----------
        what : {"holes", "fragments", "outline"}
            Fill the holes, drop all but the largest piece, or smooth the outline.
        *numbers : int
            The numbers of objects at this time point.
        """
        check_name("way to tidy", what, TIDYINGS)
        kept, chosen = self.kept, list(map(self._find, numbers))
        for one in chosen:
            edits.check_whole(one, self.view)
        work = partial(reshaping.tidied, chosen or kept, kept, self.view, what, self.source.spacing)

        def take(found: tuple[dict[KeptObject, KeptObject | None], int]) -> None:
            changes, n_left = found
            if self.kept is not kept:
                raise InputError("The objects were changed meanwhile, so none was tidied.")
            if changes:
                self.edit(
                    f"tidy {edits.called(list(changes))}", partial(edits.exchange, changes=changes)
                )
            text = f"Changed {edits.called(list(changes))}." if changes else "Nothing was changed."
            left = f" Left out {n_left:,} beyond the crop or of another level."
            self.status.say(text + left * bool(n_left), is_problem=bool(n_left))

        self.jobs.run("tidy", work, take, "Tidying")

    def follow(
        self,
        *numbers: int | KeptObject,
        to_end: bool = False,
        then: Callable[[Following], object] = bool,
    ) -> Following:
        """Carry objects to the next time point under their numbers. What is painted is kept first.

        An earlier copy there is replaced, unless it was painted or corrected by hand. An object
        that is lost goes no further, and the others go on. It is one step of undo.

        Parameters
        ----------
        *numbers : int
            The numbers of objects at this time point. By default all.
        to_end : bool
            Go on to the last time point.
        then : callable, optional
            Gets the result when all is done, as a window needs.

        Returns
        -------
        Following
            With `lost`, the time point at which each lost number was not found.
        """
        if len(self.view.time_point) != 1:
            raise InputError("Following needs a movie. Give one axis the role Time.")
        if self.view.time_point[0] + 1 == self.view.sizes("time")[0]:
            raise InputError("This is the last time point.")
        if self.painted():
            self.keep()
        chosen = list(map(self._find, numbers)) or [
            one for one in self.kept if one.is_at(self.view)
        ]
        if not chosen:
            raise InputError("There is no object at this time point. Paint or select one first.")
        following = Following(self, chosen, to_end)
        following.start(then)
        return following

    def _pixels(self, where: Any) -> Patch:
        self.end_drag()
        if (pixels := edits.patch_at(self.view, where)) is None:
            raise InputError("That selects no pixel.")
        return pixels

    def _around(self, objects: list[KeptObject]) -> Source:
        """The picture, or of a large one a part, that shows some objects pixel for pixel."""
        source, builds = self.source, self.builds
        is_all_ready = builds.hierarchy is not None and not builds.is_huge
        if builds.is_by_parts and not is_all_ready:
            box = (
                reduce(union, (one.box_in(source.view) for one in objects))
                or source.view.space_window
            )
            room = grown(box, max(shape_of(box)) // 2, source.view.space_window)
            source = replace(source, view=builds.parts.around(room, grid=objects[0].grid))
        for one in objects:
            reshaping.check_editable(one, source.view)
        return source
