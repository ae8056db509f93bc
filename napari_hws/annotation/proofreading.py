"""The calls of `Annotation` that bring in objects, reshape them, and follow them in time."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_hws.annotation import edits, reshaping
from napari_hws.annotation.following import Following
from napari_hws.annotation.labelling import Labelling
from napari_hws.annotation.patches import KeptObject, Patch, near
from napari_hws.annotation.raster import Raster
from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.shapes import TIDYINGS
from napari_hws.core.weights import EdgeWeights
from napari_hws.io.overlays import read_labels
from napari_hws.pipeline.settings import check_name, whole_number


class Proofreading(Labelling):
    def import_labels(self, labels: Any) -> None:
        """Keep each label of another tool as an object with that number, 1 included.

        Objects that are kept already stay as they are. A label whose number is taken gets another.

        Parameters
        ----------
        labels : array or path
            Whole numbers, with 0 for the background. It has the shape of the image less its
            channels, or of the picture.
        """
        self.require_room()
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
            text = f" {n_changed:,} gave up pixels or a number to those that were kept before."
            self.status.say(
                f"Imported {edits.called(added)}.{text * bool(n_changed)}",
                is_problem=bool(n_changed),
            )

        self.jobs.run(("import", id(self)), read, take, "Importing", lasting=True)

    def objects_under(self, where: Any) -> list[KeptObject]:
        """The kept objects that some pixels touch, with the one that they cover most first.

        Parameters
        ----------
        where
            Indexes the picture, as for `paint`.
        """
        box, mask = self._pixels(where)
        numbers, counts = np.unique(
            self.results.objects.array[self.view.time_point][box][mask], return_counts=True
        )
        close = near(self.kept, self.view, {self.view.time_point: box})
        found = {one.number: one for one in close if one.is_at(self.view)}
        return [
            found[n] for n in numbers[np.argsort(-counts, kind="stable")].tolist() if n in found
        ]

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
        under = [self.objects_under(Patch.at(self.view, *stroke)) for stroke in strokes]
        if not under or not all(under):
            raise InputError("There is no kept object there. Click in each part, or draw across.")
        shared = [one for one in under[0] if all(one in others for others in under)]
        if not shared:
            raise InputError("These clicks are on different objects. Click twice in the same one.")
        weights, view, spacing = self._weights(), self.view, self.source.spacing
        if len(strokes) == 1:
            splits = {
                one: reshaping.split_by_line(one, strokes[0], view, weights) for one in shared
            }
        else:
            splits = {
                shared[0]: reshaping.split_by_seeds(shared[0], strokes, view, weights, spacing)
            }
        if not (splits := {one: parts for one, parts in splits.items() if len(parts) > 1}):
            raise InputError(
                "That does not divide an object. Draw right across, or click in each part."
            )
        contents, parts = reshaping.with_parts(self.contents, splits)
        self.edit(f"split {edits.called(list(splits))}", lambda _: contents)
        self.status.say(f"Split {edits.called(list(splits))} into {len(parts)} parts.")
        return [part.number for part in parts]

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
        view, (box, mask) = self.view, self._pixels(where)
        number = edits.next_number(self.contents, view) if number is None else number
        drawn = KeptObject.at(view, box, mask, whole_number("number", number, 0), "")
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
        self.require_room()
        kept, chosen = self.kept, list(map(self._find, numbers))
        for one in chosen:
            reshaping.check_editable(one, self.view)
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
        for one in chosen:
            reshaping.check_editable(one, self.view)
        following = Following(self, chosen, to_end)
        following.start(then)
        return following

    def _pixels(self, where: Any) -> tuple[Box, Bools]:
        self.require_room()
        self.end_drag()
        if isinstance(where, Patch):
            return next(where.pieces(self.view))[1:]
        if (chosen := edits.selected(self.view.shape, where, 1)) is None:
            raise InputError("That selects no pixel.")
        return chosen[:2]

    def _weights(self) -> EdgeWeights:
        if not self.jobs.in_background:
            self.resume()
        if self.builds.hierarchy is None:
            raise InputError("The image's contours are not ready yet. Try again once they are.")
        return self.builds.hierarchy.weights
