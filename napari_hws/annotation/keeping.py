"""The calls of `Annotation` that keep objects, and that act on whole ones."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from napari_hws.annotation.advice import specks_among
from napari_hws.annotation.configuring import Configuring
from napari_hws.core.errors import InputError
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.detection import Selection


class Keeping(Configuring):
    @property
    def objects(self) -> Any:
        """The kept objects in the picture, each with its number. Read-only."""
        return self._as_array(self.results.objects, self.kept)

    @property
    def kept(self) -> tuple[KeptObject, ...]:
        """The present set's objects, at all time points. Each has a `number` and a `name`."""
        return self.contents.objects

    def keep(self) -> list[int]:
        """Keep the picture's result, clear its strokes, and return the objects' numbers."""
        objects = self.painted()
        if not objects:
            raise InputError("There is nothing to keep. Paint on an object that is not kept yet.")
        self.results.remember(objects)
        self.edit(f"keep {edits.called(objects)}", partial(self._keeping, objects))
        warning = specks_among(objects)
        text = warning or f"Kept {edits.called(objects)}. Paint on the next one."
        self.status.say(text, is_problem=bool(warning))
        return [kept.number for kept in objects]

    def detect(
        self, splitting: float = 0.5, min_size: int | None = None, keep_border: bool = True
    ) -> None:
        """Keep all objects that `detect_objects` finds in the picture, as one step of undo.

        Kept objects stay as they are. Called again at once, it replaces what it last found.

        Parameters
        ----------
        splitting, min_size, keep_border
            As for `detect_objects`. The diameter is among the settings.
        """
        self.search.run(Selection(splitting, min_size, keep_border))

    def reopen(self, number: int | KeptObject) -> None:
        """Turn a kept object back into its strokes. What is painted is kept first.

        Parameters
        ----------
        number : int
            The number of an object at this time point, which the crop does not cut off.
        """
        kept, view = self._find(number), self.view
        called, others = edits.called([kept]), self.painted()
        edits.check_whole(kept, view)
        if any(other.number == kept.number for other in others):
            raise InputError(f"Keep or clear the strokes of number {kept.number} first.")
        reopen = partial(edits.reopen, kept=kept, view=view, method=self.settings.method)
        self.edit(f"reopen {called}", lambda now: reopen(self._keeping(others, now)))
        self.status.say(f"Reopened {called}. Paint, then keep it again (C).")

    def delete(self, *numbers: int | KeptObject) -> None:
        """Delete kept objects.

        Parameters
        ----------
        *numbers : int
            The numbers of objects at this time point.
        """
        if gone := list(map(self._find, numbers)):
            called = edits.called(gone)
            self.edit(f"delete {called}", partial(edits.exchange, changes=dict.fromkeys(gone)))
            self.status.say(f"Deleted {called}. Ctrl+Z undoes that.")

    def merge(self, a: int | KeptObject, b: int | KeptObject, *more: int | KeptObject) -> None:
        """Make two or more kept objects one.

        Parameters
        ----------
        a, b, *more : int
            Their numbers. The number, the name and the class of `a` stay.
        """
        objects = list(dict.fromkeys(map(self._find, (a, b, *more))))
        if len(objects) == 1:
            raise InputError(f"Merging takes two objects, and both are number {objects[0].number}.")
        if any(len({one.corner[axis] for one in objects}) > 1 for axis in self.view.axes("time")):
            raise InputError("Only objects of one time point can be merged.")
        self.edit(f"merge {edits.called(objects)}", partial(edits.merge, objects=objects))
        self.status.say(f"Merged {edits.called(objects)} into {edits.called(objects[:1])}.")

    def rename(self, number: int | KeptObject, name: str) -> None:
        """Name a kept object.

        Parameters
        ----------
        number : int
            The number of an object at this time point.
        name : str
            Any text. An empty one brings back the default.
        """
        kept = self._find(number)
        named = replace(
            kept, name=str(name) if str(name).strip() else edits.default_name(kept.number)
        )
        if named.name != kept.name:
            self.edit(f'rename "{kept.name}"', partial(edits.exchange, changes={kept: named}))

    def _keeping(self, objects: list[KeptObject], contents: Contents) -> Contents:
        return edits.add(edits.split_strokes(contents, self.view)[1], objects, self.view)

    def _find(self, wanted: int | KeptObject) -> KeptObject:
        if isinstance(wanted, KeptObject) and wanted in self.kept:
            return wanted
        for kept in self.kept:
            if isinstance(wanted, Integral) and kept.number == wanted and kept.is_at(self.view):
                return kept
        where = " at this time point" * bool(self.view.time_point)
        raise InputError(f"There is no kept object {getattr(wanted, 'number', wanted)}{where}.")
