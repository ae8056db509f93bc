"""A movie's objects as tracks. The objects with one number are one cell.

Every edit reads the links that the numbers stand for, changes some, and numbers the tracks anew.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents, Lineage, Place
from napari_hws.objects.patches import KeptObject, extents
from napari_hws.objects.reshaping import renumbered

#: The number of an object that is not kept yet.
NEW = 0
#: A link is listed for review if it is wrong with at least this chance.
DOUBTFUL = 0.1


class Link(NamedTuple):
    """Where an object comes from: the same cell when it was last seen, its mother, or nothing."""

    origin: KeptObject | None = None
    is_birth: bool = False
    is_fixed: bool = False  # whether the user made or confirmed it
    doubt: float = 0


Links = dict[KeptObject, Link]


class Question(Enum):
    """Why a place in a track is listed for review, in the order of the list."""

    DOUBT = "may be another cell"
    END = "ends"
    START = "starts"
    DIVISION = "divides"
    EXIT = "ends at the border"
    ENTRY = "starts at the border"


class Review(NamedTuple):
    """`objects` are of one time point. For a division they are the daughters of the `number`."""

    question: Question
    number: int
    objects: tuple[KeptObject, ...]


def time_axis(view: View) -> int:
    if len(axes := view.axes("time")) != 1:
        raise InputError("Tracks need a movie. Give one axis the role Time.")
    return axes[0]


def place_of(kept: KeptObject, axis: int) -> Place:
    return kept.corner[axis], kept.number


def by_time(objects: Iterable[KeptObject], axis: int) -> dict[int, list[KeptObject]]:
    frames = defaultdict(list)
    for one in objects:
        frames[one.corner[axis]].append(one)
    return dict(frames)


class Tracks:
    """The tracks of the present set. Asking for a few of them takes little time."""

    def __init__(self, contents: Contents, view: View) -> None:
        self.contents, self.axis, self._view = contents, time_axis(view), view
        lineage, self._members = contents.lineage, defaultdict(list)
        for one in sorted(contents.objects, key=self.time_of):
            self._members[one.number].append(one)
        # What was settled about an object that has since been deleted passes to its neighbour.
        fixed, ended = set[Place](), set[Place]()
        for time, number in lineage.fixed:
            later = (at for at in map(self.time_of, self.members(number)) if at >= time)
            fixed.update((at, number) for at in islice(later, 1))
        for time, number in lineage.ended:
            ends = map(self.time_of, self.members(number)[-1:])
            ended.update((at, number) for at in ends if at <= time)
        self.lineage = replace(lineage, fixed=frozenset(fixed), ended=frozenset(ended))

    def time_of(self, kept: KeptObject) -> int:
        return kept.corner[self.axis]

    def members(self, number: int) -> list[KeptObject]:
        """A track's objects, in the order of time."""
        return self._members.get(number, [])

    @property
    def numbers(self) -> list[int]:
        """The numbers that were linked. Imported frames may repeat the others by chance."""
        return [number for number in self.lineage.mothers if number in self._members]

    @property
    def are_linked(self) -> bool:
        """Whether no number occurs twice without being a track."""
        return all(len(own) < 2 or n in self.lineage.mothers for n, own in self._members.items())

    @property
    def parents(self) -> dict[int, int]:
        """Each daughter's mother."""
        mothers = ((number, self._mother_of(number)) for number in self.numbers)
        return {number: mother.number for number, mother in mothers if mother}

    def links(self, numbers: Iterable[int] | None = None) -> Links:
        """The links of the objects with some numbers, or of all.

        A number that was never linked may be repeated by chance, so it counts only for an object
        that is painted, or near the one before.
        """
        links, lineage = Links(), self.lineage
        for number in self._members if numbers is None else numbers:
            origin = mother = self._mother_of(number)
            for one in self.members(number):
                place, is_birth = place_of(one, self.axis), mother is not None and origin is mother
                if origin and not (number in lineage.mothers or one.strokes):
                    origin = origin if is_near(one, origin, self.axis) else None
                doubt = lineage.doubts.get(place, 0)
                links[one], origin = Link(origin, is_birth, place in lineage.fixed, doubt), one
        return links

    def relinked(self, new: Mapping[KeptObject, Link], class_key: str = "") -> Contents:
        """The contents with these links, and without any that they contradict.

        Objects that are NEW are added. Without an origin that has a class, they get `class_key`.
        """
        origins = {link.origin for link in new.values() if link.origin}
        touched = self._family({one.number for one in (*new, *origins)})
        old = self.links(touched)
        links = dict(
            sorted(self._reconciled(old, new).items(), key=lambda item: self.time_of(item[0]))
        )
        anchors = origins | {one for one, link in new.items() if link == old.get(one)}
        numbers = _numbers(links, anchors, edits.free_numbers(self.contents, None))
        made, tracks = dict[KeptObject, KeptObject](), dict[int, int]()
        for one, (origin, is_birth, *_) in links.items():
            before, number = origin and made.get(origin, origin), numbers[one]
            made[one] = self._under(one, number, before, class_key)
            if before and is_birth:
                tracks[number] = before.number
            elif one in new or one in origins or one.number in self.lineage.mothers:
                tracks.setdefault(number, 0)

        at, rest = partial(place_of, axis=self.axis), self.lineage.without(touched)
        places = {at(made[one]): link for one, link in links.items()}
        lineage = Lineage(
            {**rest.mothers, **tracks},
            {**rest.doubts, **{k: v.doubt for k, v in places.items() if v.doubt >= DOUBTFUL}},
            rest.fixed | {place for place, link in places.items() if link.is_fixed},
            rest.ended | {at(made[o]) for o in old.keys() - origins if at(o) in self.lineage.ended},
        )
        objects = edits.exchange(self.contents, made).objects
        added = (made[one] for one in new if one.number == NEW)
        return self.contents.changed(objects=(*objects, *added)).with_lineage(lineage)

    def joined(self, first: KeptObject, second: KeptObject) -> Contents:
        """Make two objects of different time points one cell."""
        earlier, later = self._meeting(first, second)
        return self.relinked({later: Link(earlier, is_fixed=True)})

    def with_mother(self, first: KeptObject, second: KeptObject) -> Contents:
        """Make the earlier object the later one's mother. Her track goes on as a sister."""
        mother, daughter = self._meeting(first, second)
        later = (
            one for one in self.members(mother.number) if self.time_of(one) > self.time_of(mother)
        )
        daughters = daughter, next(later, daughter)
        return self.relinked(dict.fromkeys(daughters, Link(mother, is_birth=True, is_fixed=True)))

    def cut(self, kept: KeptObject) -> Contents:
        """Let a new track without a mother start with an object."""
        if self.links([kept.number])[kept].origin is None:
            raise InputError(f"Track {kept.number} starts here already, and has no mother.")
        return self.relinked({kept: Link(is_fixed=True)})

    def confirmed(self, review: Review) -> Contents:
        """Take a listed place as right, so that linking again leaves it as it is."""
        places, lineage = {place_of(one, self.axis) for one in review.objects}, self.lineage
        if review.question in (Question.END, Question.EXIT):
            return self.contents.with_lineage(replace(lineage, ended=lineage.ended | places))
        return self.contents.with_lineage(replace(lineage, fixed=lineage.fixed | places))

    def reviews(self) -> list[Review]:
        """The places that the user should look at and has not settled, the most doubtful first."""
        order, doubts = list(Question), self.lineage.doubts

        def rank(review: Review) -> tuple[float, ...]:
            place = place_of(review.objects[0], self.axis)
            return order.index(review.question), -doubts.get(place, 0), *place

        return sorted(self._questions(), key=rank)

    def _questions(self) -> Iterator[Review]:
        lineage, at = self.lineage, partial(place_of, axis=self.axis)
        ends = {n: (self.members(n)[0], self.members(n)[-1]) for n in self.numbers}
        times = [self.time_of(one) for pair in ends.values() for one in pair]
        begin, end = min(times, default=0), max(times, default=0)
        parents, daughters = self.parents, defaultdict(list)
        for daughter, mother in parents.items():
            daughters[mother].append(ends[daughter][0])
        for mother, own in daughters.items():
            if any(at(one) not in lineage.fixed for one in own):
                yield Review(Question.DIVISION, mother, tuple(own))
        for number, (first, last) in ends.items():
            if (
                self.time_of(first) > begin
                and number not in parents
                and at(first) not in lineage.fixed
            ):
                yield Review(
                    Question.ENTRY if self._at_border(first) else Question.START, number, (first,)
                )
            if (
                self.time_of(last) < end
                and number not in daughters
                and at(last) not in lineage.ended
            ):
                yield Review(
                    Question.EXIT if self._at_border(last) else Question.END, number, (last,)
                )
        for time, number in lineage.doubts.keys() - lineage.fixed:
            later = (one for one in self.members(number)[1:] if self.time_of(one) == time)
            yield from (Review(Question.DOUBT, number, (one,)) for one in later)

    def _reconciled(self, old: Links, new: Mapping[KeptObject, Link]) -> Links:
        """The new links, and old ones that leave each object one successor or only daughters."""
        claimed = {link.origin: link.is_birth for link in new.values() if link.origin}
        links = old | dict(new)
        onward = successors(links)
        for one in old.keys() - new.keys():
            last, is_birth, *_ = link = old[one]
            if last in claimed and not (is_birth and claimed[last]):
                while later := [o for o in onward.get(last, ()) if o is not one]:
                    last = later[0]
                    if links[last].is_birth:
                        break
                # If the new objects only fill a gap, the track goes on after them.
                fills_gap = not links[last].is_birth and self.time_of(last) < self.time_of(one)
                links[one] = link._replace(origin=last) if fills_gap else Link()
        before, after = (
            Counter(link.origin for link in own.values() if link.is_birth) for own in (old, links)
        )
        for one, link in links.items():
            if (
                link.is_birth and after[link.origin] == 1 < before[link.origin]
            ):  # she did not divide
                links[one] = link._replace(is_birth=False)
        return links

    def _family(self, numbers: set[int]) -> set[int]:
        """These tracks, their mothers, and all that descend from any. Their numbers may change."""
        mothers = self.lineage.mothers
        family = numbers.union(mothers.get(number, NEW) for number in numbers) - {NEW}
        while more := {one for one, mother in mothers.items() if mother in family} - family:
            family |= more
        return family

    def _at_border(self, kept: KeptObject) -> bool:
        """Whether it lies within its own length of a side of the picture."""
        view = self._view
        sides = view.axes("space")[-2:]
        starts, stops = extents([kept], view.grid)[0][:, sides]
        lows, highs = np.transpose([(view.window[a].start, view.window[a].stop) for a in sides])
        return bool(np.minimum(starts - lows, highs - stops).min() < (stops - starts).max())

    def _mother_of(self, number: int) -> KeptObject | None:
        """Her last object, if she is still there and ends before her daughter starts."""
        mothers, own = self.members(self.lineage.mothers.get(number, NEW)), self.members(number)
        return (
            mothers[-1]
            if mothers and own and self.time_of(mothers[-1]) < self.time_of(own[0])
            else None
        )

    def _meeting(self, *pair: KeptObject) -> tuple[KeptObject, KeptObject]:
        """Where two tracks meet. The user may point at them some way from their ends."""
        earlier, later = sorted(pair, key=self.time_of)
        if self.time_of(earlier) == self.time_of(later):
            raise InputError("These are of one time point. Choose the second at another.")
        start = self.members(later.number)[0]
        later = start if self.time_of(start) > self.time_of(earlier) else later
        before = [
            one for one in self.members(earlier.number) if self.time_of(one) < self.time_of(later)
        ]
        return before[-1], later

    def _under(
        self, one: KeptObject, number: int, before: KeptObject | None, key: str
    ) -> KeptObject:
        """An object under its track's number. With a new number come its name and class."""
        if number == one.number:
            return one
        new, first = renumbered(one, number), next(iter(self.members(one.number)), one)
        is_named = one.name != edits.default_name(one.number) and (
            one is first or one.name != first.name
        )
        name = before.name if before and before.number == number else edits.default_name(number)
        key = before.class_key if before else key * (one.number == NEW)
        return new.of_class(one.class_key or key, name=one.name if is_named else name)


def _numbers(links: Links, anchors: set[KeptObject], free: Iterator[int]) -> dict[KeptObject, int]:
    """Each object's track, from links in the order of time.

    A track keeps its first object's number. Of several with one, that with an anchor goes first,
    and then the earliest.
    """
    starts, keepers = dict[KeptObject, KeptObject](), dict[int, KeptObject]()
    for one, (origin, is_birth, *_) in links.items():
        starts[one] = one if origin is None or is_birth else starts[origin]
    for one in sorted(links, key=lambda one: one not in anchors):
        if starts[one].number == one.number != NEW:
            keepers.setdefault(one.number, starts[one])
    firsts = dict.fromkeys(starts.values())
    numbers = {one: one.number if keepers.get(one.number) is one else next(free) for one in firsts}
    return {one: numbers[start] for one, start in starts.items()}


def is_near(one: KeptObject, other: KeptObject, axis: int) -> bool:
    """Whether, time aside, the gap between two objects is less than the length of the second."""
    pairs = enumerate(zip(one.box_on(other.grid), other.box, strict=True))
    gap = max(max(a.start - b.stop, b.start - a.stop) for at, (a, b) in pairs if at != axis)
    return bool(gap < max(other.mask.shape))


def successors(links: Mapping[KeptObject, Link]) -> dict[KeptObject, list[KeptObject]]:
    onward = defaultdict(list)
    for one, link in links.items():
        if link.origin:
            onward[link.origin].append(one)
    return dict(onward)


def pinned(contents: Contents, view: View) -> set[KeptObject]:
    """The objects at either end of a link that the user made or confirmed."""
    tracks = Tracks(contents, view)
    places = tracks.lineage.fixed | tracks.lineage.ended
    links = tracks.links({number for _, number in places})
    own = {one for one in links if place_of(one, tracks.axis) in places}
    return own | {link.origin for link in links.values() if link.is_fixed and link.origin}
