"""What came of the user's actions, as values. `str` puts one into words for the status line."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from psygnal import EmitLoopError

from napari_hws.core.errors import InputError
from napari_hws.core.memory import OUT_OF_MEMORY
from napari_hws.core.words import plural
from napari_hws.objects.edits import called
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.learning.model import Model

logger = logging.getLogger(__name__)

Objects = Sequence[KeptObject]


def describe(error: Exception) -> str:
    """An error in words for the user. One that is not the user's mistake also goes to the log."""
    if isinstance(error, EmitLoopError) and isinstance(error.__cause__, Exception):
        return describe(error.__cause__)  # psygnal's own text is a page long
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    logger.error("napari-hws failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"


def _sentences(*texts: object) -> str:
    return " ".join(str(text) for text in texts if text)


class Outcome:
    @property
    def is_problem(self) -> bool:
        return False


class Problem(Outcome):
    @property
    def is_problem(self) -> bool:
        return True


@dataclass
class Note(Outcome):
    """A dock's own words, or the title of an edit that needs no more."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass
class Failed(Note, Problem):
    cause: type[Exception] = InputError


@dataclass
class Prepared(Outcome):
    """The hierarchy is ready. `imported` names one that is in use, or else is `set_aside`."""

    seconds: float
    is_in_view: bool  # whether it is of the part in view of a huge picture
    imported: str | None
    set_aside: bool
    is_blank: bool  # whether the user has made nothing yet

    def __str__(self) -> str:
        if self.is_in_view:
            return "Zoom in, and paint on an object."
        if self.imported is not None and not self.set_aside:
            return f"Working with the hierarchy {self.imported}."
        aside = self.imported and f"{self.imported} is of another crop, level or time point."
        return _sentences(f"Prepared in {self.seconds:.2f} s.", aside)


@dataclass
class Updated(Outcome):
    seconds: float

    def __str__(self) -> str:
        return f"Updated in {1e3 * self.seconds:.1f} ms."


@dataclass
class Stuck(Problem):
    """Algorithm 1 found rival markers in the same finest regions."""

    has_area_filter: bool
    uses_border: bool

    def __str__(self) -> str:
        ways = ["choose the Refined method"]
        ways += ["lower the area filter"] if self.has_area_filter else []
        ways.append("set Border to Not background" if self.uses_border else "try another gradient")
        return (
            "Object and background meet in one region with no boundary inside, so only painted "
            f"pixels are chosen. To get more, {', or '.join(ways)}."
        )


@dataclass
class CutOff(Problem):
    has_pyramid: bool

    def __str__(self) -> str:
        pyramid = "" if self.has_pyramid else ", or save the image as a pyramid"
        return (
            "An object goes on beyond the largest part that is read at once. Paint background "
            f"where it ends{pyramid}."
        )


class NoEffect(Problem, Enum):
    """Why a stroke left the result as it was."""

    OUTSIDE_MASK = "That stroke lies outside the mask, where nothing can be an object."
    NO_OBJECT = "Background takes from an object that you are painting, and there is none yet."
    BACKGROUND = "That was background already. To take something out, paint on it."
    OBJECT = "That was part of the object already. To add something, paint on it."

    def __str__(self) -> str:
        return self.value


@dataclass
class OnKeptObject(Problem):
    number: int

    def __str__(self) -> str:
        return (
            f"That is object {self.number}, which is kept. To correct it, point at it and press R."
        )


@dataclass
class Kept(Outcome):
    objects: Objects

    def __str__(self) -> str:
        return f"Kept {called(self.objects)}. Paint on the next one."


@dataclass
class KeptSpecks(Problem):
    """Some clicks gave hardly more than their own pixels."""

    objects: Objects

    def __str__(self) -> str:
        size = plural(max(kept.n_pixels for kept in self.objects), "pixel")
        return (
            f"Kept {called(self.objects)} of only {size}: the click found no outline. Ctrl+Z takes "
            "it back, to paint more of it or to draw a box."
        )


@dataclass
class Found(Outcome):
    count: int
    are_more: bool  # whether there were objects already
    is_in_view: bool
    n_replaced: int = 0  # objects of an earlier search that gave way
    n_deleted: int = 0  # those that were left out, since the user had deleted them
    n_unseen: int = 0  # seeds around which the image shows no cell
    n_filtered: int = 0  # seeds whose cell is too small or at the border

    def __str__(self) -> str:
        found = plural(self.count, "more object" if self.are_more else "object")
        where = " in view" if self.is_in_view else ""
        instead = f", in place of {self.n_replaced:,} that you had not touched" * bool(
            self.n_replaced
        )
        return _sentences(
            f"Found {found}{where}{instead}.",
            self.n_deleted and f"Left out {self.n_deleted:,} that you deleted.",
            self.n_unseen and f"{self.n_unseen:,} show no cell, and grew by a distance.",
            self.n_filtered and f"Left out {self.n_filtered:,} that are small or at the border.",
            (self.count or self.n_replaced) and "Ctrl+Z takes them back.",
        )


@dataclass
class Learned(Outcome):
    model: Model
    left_out: list[str]  # the names of saved work that could not be used
    is_in_sight: bool  # whether the user is still where it was learned

    @property
    def is_problem(self) -> bool:
        return bool(self.left_out)

    def __str__(self) -> str:
        return _sentences(
            self.model.report,
            self.model.is_better and self.is_in_sight and "Press Find all objects to use it.",
            not self.is_in_sight and "It serves the images that you have left.",
            self.left_out and f"Could not use {', '.join(self.left_out)}.",
        )


@dataclass
class Imported(Outcome):
    objects: Objects
    n_changed: int
    n_covered: int
    n_overlapping: int
    n_empty: int

    @property
    def is_problem(self) -> bool:
        return bool(self.n_changed or self.n_covered or self.n_overlapping or self.n_empty)

    def __str__(self) -> str:
        return _sentences(
            f"Imported {called(self.objects)}.",
            self.n_changed and f"{self.n_changed:,} gave up pixels or a number to kept objects.",
            self.n_covered and f"Left out {self.n_covered:,} that kept objects cover.",
            self.n_overlapping and f"{self.n_overlapping:,} gave up pixels to smaller ones.",
            self.n_empty and f"Left out {self.n_empty:,} without an area, such as points or lines.",
        )


@dataclass
class Tidied(Outcome):
    objects: Objects
    n_left_out: int

    @property
    def is_problem(self) -> bool:
        return bool(self.n_left_out)

    def __str__(self) -> str:
        left = f"Left out {self.n_left_out:,} beyond the crop or of another level."
        done = f"Changed {called(self.objects)}." if self.objects else "Nothing was changed."
        return _sentences(done, self.n_left_out and left)


@dataclass
class Tracked(Outcome):
    n_tracks: int
    n_divisions: int
    n_to_review: int
    n_deleted: int

    def __str__(self) -> str:
        tracks, divisions = plural(self.n_tracks, "track"), plural(self.n_divisions, "division")
        return _sentences(
            f"Linked {tracks}, with {divisions}.",
            self.n_to_review and f"{self.n_to_review:,} to review.",
            self.n_deleted and f"Left out {plural(self.n_deleted, 'object')} that you deleted.",
        )


@dataclass
class Followed(Outcome):
    count: int
    reached: int
    lost: Mapping[int, int]  # the time point at which each number was lost
    parents: Mapping[int, int]

    @property
    def is_problem(self) -> bool:
        return bool(self.lost)

    def __str__(self) -> str:
        places = [f"object {number} at time point {at}" for number, at in self.lost.items()]
        lost = ", ".join(places) if len(places) <= 2 else f"{len(places):,} objects"
        n_divided = len(set(self.parents.values()))
        return _sentences(
            self.count and f"Followed {plural(self.count, 'object')} to time point {self.reached}.",
            n_divided and f"{n_divided:,} divided.",
            places and f"Lost {lost}.",
            len(places) == 1 and "Paint there and follow again, or use Join.",
            (n_divided or len(places) > 1) and "Review links lists them.",
        )


@dataclass
class Exported(Outcome):
    count: int
    paths: Sequence[Path]

    def __str__(self) -> str:
        names = " and ".join(path.name for path in self.paths)
        return f"Exported {plural(self.count, 'object')} to {names}."
