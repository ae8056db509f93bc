"""What the user has made, as a value, and the one history of its edits."""

from collections import deque
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from napari_hws.core.hierarchies.cuts import Cut, table_from_starts
from napari_hws.core.words import plural
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.classes import ObjectClass
from napari_hws.objects.patches import KeptObject, Stroke

MAX_UNDOS = 100
FIRST_SET = "objects"


@dataclass(frozen=True, eq=False)
class EditedCut:
    """A cut that was edited by hand, packed into one bit for each leaf, with its picture's view."""

    view: View
    header: Cut  # with an empty table
    starts: np.ndarray

    @classmethod
    def of(cls, view: View, cut: Cut) -> Self:
        starts = np.packbits(cut.table[1:] != cut.table[:-1])
        return cls(view, replace(cut, table=np.empty(0, np.int32)), starts)

    def unpack(self) -> Cut:
        starts = np.unpackbits(self.starts, count=self.header.hierarchy.n_leaves)
        return replace(self.header, table=table_from_starts(starts.view(bool)))


class Reopened(NamedTuple):
    """What an object that is being corrected gets back when it is kept again."""

    name: str
    number: int  # not its marker if it is 1, which marks the background
    class_key: str = ""


#: An object of a movie, by its time point and its number.
Place = tuple[int, int]


@dataclass(frozen=True)
class Lineage:
    """What is known of a set's tracks besides their numbers. `Tracks` reads and edits it."""

    # For each number that is a track, that of its mother or 0.
    mothers: Mapping[int, int] = field(default_factory=dict)
    doubts: Mapping[Place, float] = field(default_factory=dict)  # of the links to the past
    fixed: frozenset[Place] = frozenset()  # the user said where these come from
    ended: frozenset[Place] = frozenset()  # the user said that their tracks end here

    def without(self, numbers: Container[int]) -> "Lineage":
        """With nothing known of some numbers."""
        return Lineage(
            {number: mother for number, mother in self.mothers.items() if number not in numbers},
            {place: doubt for place, doubt in self.doubts.items() if place[1] not in numbers},
            *(
                frozenset(at for at in own if at[1] not in numbers)
                for own in (self.fixed, self.ended)
            ),
        )


@dataclass(frozen=True, eq=False)
class Contents:
    """All that edits change. Its parts are shared between the steps of a history."""

    strokes: tuple[Stroke, ...] = ()  # in the order in which they were painted
    objects: tuple[KeptObject, ...] = ()  # the objects of the set that is worked on
    # The objects that are being corrected, by marker and time point. None is any time point.
    reopened: Mapping[tuple[int, TimePoint | None], Reopened] = field(default_factory=dict)
    cuts: tuple[EditedCut, ...] = ()
    classes: tuple[ObjectClass, ...] = ()
    set_name: str = FIRST_SET
    # All sets in their order. The set that is worked on is empty here, since `objects` holds it.
    sets: Mapping[str, tuple[KeptObject, ...]] = field(default_factory=lambda: {FIRST_SET: ()})
    # By set, the found objects that the user has deleted. No search brings them back.
    deleted: Mapping[str, tuple[KeptObject, ...]] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)  # by set

    def __bool__(self) -> bool:
        return bool(self.strokes or self.objects or self.cuts or any(self.sets.values()))

    def changed(self, **parts: Any) -> "Contents":
        return replace(self, **parts)

    @property
    def every_set(self) -> dict[str, tuple[KeptObject, ...]]:
        return {**self.sets, self.set_name: self.objects}

    @property
    def lineage(self) -> Lineage:
        return self.lineages.get(self.set_name) or Lineage()

    def with_lineage(self, lineage: Lineage) -> "Contents":
        return replace(self, lineages={**self.lineages, self.set_name: lineage})

    def in_set(self, name: str) -> "Contents":
        """These contents, with another set as the one that is worked on."""
        sets = self.every_set
        return replace(self, objects=sets.get(name, ()), set_name=name, sets=sets | {name: ()})

    def with_set_names(self, names: Mapping[str, str]) -> "Contents":
        """These contents, with new names for some of the sets."""
        parts = {
            part: {names.get(name, name): own for name, own in getattr(self, part).items()}
            for part in ("sets", "deleted", "lineages")
        }
        return self.changed(set_name=names.get(self.set_name, self.set_name), **parts)

    def with_classes(self, classes: tuple[ObjectClass, ...], keys: Mapping[str, str]) -> "Contents":
        """These contents with other classes. `keys` maps an old class to its new one, or to ""."""
        keys = {old: new for old, new in keys.items() if old != new}
        if not keys:
            return replace(self, classes=classes)

        def moved(objects: tuple[KeptObject, ...]) -> tuple[KeptObject, ...]:
            return tuple(
                one.of_class(keys[one.class_key]) if one.class_key in keys else one
                for one in objects
            )

        reopened = {
            at: one._replace(class_key=keys.get(one.class_key, one.class_key))
            for at, one in self.reopened.items()
        }
        sets = {name: moved(objects) for name, objects in self.sets.items()}
        return replace(
            self, objects=moved(self.objects), reopened=reopened, classes=classes, sets=sets
        )

    @property
    def summary(self) -> str:
        """The contents in a few words, such as "2 kept objects and strokes"."""
        count = sum(map(len, self.every_set.values()))
        parts = {
            plural(count, "kept object"): count,
            "strokes": self.strokes,
            "an edited cut" if len(self.cuts) == 1 else "edited cuts": self.cuts,
        }
        *first, last = [text for text, part in parts.items() if part] or ["the settings"]
        return f"{', '.join(first)} and {last}" if first else last


class Edit(NamedTuple):
    """One step of undo. Swapping `before` and `after` inverts it."""

    title: str
    before: Contents
    after: Contents


class History:
    """The present contents, with the edits that led to them and those that were undone."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.past: deque[Edit] = deque(maxlen=MAX_UNDOS)
        self.future: list[Edit] = []
        self.last_title = ""  # of the edit that was last made, undone or made again

    def add(self, title: str, contents: Contents, amend: bool = False) -> None:
        """Record an edit, or with `amend` make it a part of the last one."""
        before = self.past.pop().before if amend else self.contents
        self.past.append(Edit(title, before, contents))
        self.future.clear()
        self.last_title, self.contents = title, contents

    def rewrite(self, change: Callable[[Contents], Contents]) -> None:
        """Change every state in the same way. That is no edit, and is not undone."""

        def changed(edit: Edit) -> Edit:
            return Edit(edit.title, change(edit.before), change(edit.after))

        self.contents, self.future = change(self.contents), list(map(changed, self.future))
        self.past = deque(map(changed, self.past), MAX_UNDOS)

    def undo(self) -> str | None:
        """Take back the last edit, if there is one, and return its title."""
        if not self.past:
            return None
        self.future.append(self.past.pop())
        self.last_title, self.contents, _ = self.future[-1]
        return self.last_title

    def redo(self) -> str | None:
        if not self.future:
            return None
        self.past.append(self.future.pop())
        self.last_title, _, self.contents = self.past[-1]
        return self.last_title
