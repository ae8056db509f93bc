"""Which part of a large picture each stroke belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, product
from operator import is_not
from typing import Self

from napari_hws.core.boxes import grown, overlap, shape_of, union, whole
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.image.size import is_huge
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, Stroke, gaps, near
from napari_hws.segmentation.parts import Parts

#: Around paint there is room for all its length, and around a box or an outline for this share.
ROOM_AROUND_BOX = 0.4
#: A stroke goes with an object of its number if the gap is at most this share of that one's length.
NEAR = 0.5


@dataclass(frozen=True, eq=False)
class Part:
    """A part of a picture with the objects that are painted in it.

    It sees their strokes and those of the background, but none of another part's objects.
    """

    view: View
    own: tuple[Stroke, ...] = ()  # the strokes of its objects
    strokes: tuple[Stroke, ...] = ()  # those and the background's, in their order
    kept: tuple[KeptObject, ...] = ()
    objects: tuple[KeptObject, ...] = ()  # its result, which is out of date unless `is_solved`
    is_solved: bool = False
    failure: str = ""  # why it has no result
    is_unsettled: bool = False  # whether it was solved during a drag, when no object moves
    settled: frozenset[int] = frozenset()  # the objects for which a better part has been sought
    saved: tuple[Contents, tuple[KeptObject, ...]] | None = None  # the result that a file gave it
    among: tuple[View, tuple[KeptObject, ...]] | None = None  # what `kept` was picked for and from
    key: object = field(default_factory=object)  # the same for all its states

    def following(self, contents: Contents, own: Iterable[Stroke]) -> Self:
        """This part in other contents, where some strokes are its own."""
        own, picture = set(own), {self.view.time_point: whole(self.view.shape)}
        strokes = near(contents.strokes, self.view, picture)
        strokes = [one for one in strokes if one in own or one.number == BACKGROUND]
        kept, among = self.kept, (self.view, contents.objects)
        if self.among is None or any(map(is_not, among, self.among)):
            kept = tuple(near(contents.objects, self.view, picture))
        if (tuple(strokes), kept) == (self.strokes, self.kept):
            return replace(self, among=among)
        numbers = {one.number for one in own}
        return replace(
            self,
            own=tuple(one for one in strokes if one in own),
            strokes=tuple(strokes),
            kept=kept,
            among=among,
            objects=tuple(one for one in self.objects if one.number in numbers),
            is_solved=False,
            failure="",
            settled=self.settled & numbers,
        )


class Layout:
    """Gives each new stroke of an object to a part, for one state of the contents.

    That is the part of the object that it corrects, or else one with room around it, be it one of
    the `prepared` ones, or else a new one.
    """

    def __init__(self, parts: Parts, present: Sequence[Part], prepared: Sequence[View]) -> None:
        self._parts, self._prepared = parts, list(prepared)
        self._present, self._n_before = list(present), len(present)
        self._own = [list(part.own) for part in present]
        self._seeds: list[Box] = []  # those of the new strokes that are seeds and have no part yet
        self._note_all()

    def following(self, contents: Contents) -> tuple[Part, ...]:
        """The parts that have strokes in these contents, the last one painted in last."""
        known = {stroke for part in self._present for stroke in part.own}
        new = [one for one in contents.strokes if one.number >= FIRST_OBJECT and one not in known]
        boxes = (one.box_in(self._parts.picture) for one in new if one.kind == "seed")
        self._seeds = list(filter(None, boxes))
        for stroke in sorted(new, key=lambda stroke: stroke.kind != "outline"):
            for time_point in self._time_points(stroke):
                self._own[self._place(stroke, time_point)].append(stroke)
        order = {stroke: index for index, stroke in enumerate(contents.strokes)}
        pairs = zip(self._present, self._own, strict=True)
        parts = (part.following(contents, filter(order.__contains__, own)) for part, own in pairs)
        return tuple(sorted((one for one in parts if one.own), key=lambda one: order[one.own[-1]]))

    def hold(self, time_point: TimePoint, found: KeptObject) -> None:
        """Before `following`, make room for an object of a saved result."""
        if found.box_in(self._parts.picture):
            index = self._place(found, time_point)
            part = self._present[index]
            self._present[index] = replace(part, objects=(*part.objects, found))

    def _place(self, patch: Stroke | KeptObject, time_point: TimePoint) -> int:
        parts, box = self._parts, patch.box_in(self._parts.picture) or ()
        kind, step = getattr(patch, "kind", "outline"), parts.step_of(patch.grid)
        room = parts.room_around(box, ROOM_AROUND_BOX if kind in ("box", "outline") else 1)
        # Far out, a click on a photograph means a large thing, and one on a micrograph a cell.
        least = step if parts.picture.is_colour else 1
        needed = parts.around(room, least, patch.grid if kind == "outline" else None)
        index = None if kind == "outline" else self._corrected(patch, box, time_point)
        if index is None:
            index = self._with_room(replace(needed, time_point=time_point), box, room)
        elif not parts.holds(view := self._present[index].view, box):
            wider = parts.around(union(room, parts.box_of(view)) or room, parts.step_of(view.grid))
            wider = replace(wider, time_point=time_point)
            self._present[index] = replace(self._present[index], view=wider, saved=None)
        self._note(index, patch)
        return index

    def _corrected(self, stroke: Stroke | KeptObject, box: Box, at: TimePoint) -> int | None:
        picture = self._parts.picture
        for index, other in reversed(self._by_number.get((stroke.number, at), ())):
            own = other.box_in(picture) or box
            reach = 8 + int(NEAR * max(shape_of(own)))
            if overlap(grown(own, reach, picture.space_window), box):
                return index
        return None

    def _with_room(self, needed: View, box: Box, room: Box) -> int:
        """The index of a part as good as the `needed` one. Many seeds get all of the picture."""
        parts = self._parts

        def serves(view: View) -> bool:
            is_like = (view.time_point, view.grid) == (needed.time_point, needed.grid)
            return is_like and parts.holds(view, room) and parts.holds(view, box, with_margin=True)

        for index in reversed(range(len(self._present))):
            if serves(self._present[index].view):
                return index
        added = sum(part.view.n_pixels for part in self._present[self._n_before :])
        if 2 * (added + needed.n_pixels) >= parts.picture.n_pixels and not is_huge(parts.picture):
            self._gather(replace(parts.picture, time_point=needed.time_point))
        else:
            view = next(filter(serves, self._prepared), None) or parts.shared(needed, self._seeds)
            self._present.append(Part(view))
            self._own.append([])
            self._seeds = [
                one for one in self._seeds if not parts.holds(view, one, with_margin=True)
            ]
        return len(self._present) - 1

    def _gather(self, view: View) -> None:
        """Give all that is in the new parts of a time point to one."""
        own, objects = list[Stroke](), list[KeptObject]()
        for index in reversed(range(self._n_before, len(self._present))):
            if self._present[index].view.time_point == view.time_point:
                own += self._own.pop(index)
                objects += self._present.pop(index).objects
        self._present.append(Part(view, objects=tuple(objects)))
        self._own.append(own)
        self._note_all()

    def _note_all(self) -> None:
        self._by_number: dict[tuple[int, TimePoint], list[tuple[int, Stroke | KeptObject]]] = {}
        for index, part in enumerate(self._present):
            self._note(index, *self._own[index], *part.objects)

    def _note(self, index: int, *patches: Stroke | KeptObject) -> None:
        time_point = self._present[index].view.time_point
        for patch in patches:
            self._by_number.setdefault((patch.number, time_point), []).append((index, patch))

    def _time_points(self, stroke: Stroke) -> Iterable[TimePoint]:
        picture = self._parts.picture
        spans = (stroke.box_on(picture.grid)[axis] for axis in picture.axes("time"))
        return product(*(range(a.start, a.stop) for a in spans)) if stroke.box_in(picture) else ()


def composed(parts: Sequence[Part]) -> list[KeptObject]:
    """The objects of all parts. Where two overlap, the finer has the pixels, or else the later."""
    objects: list[KeptObject] = []
    for part in sorted(parts, key=lambda part: part.view.grid)[::-1]:
        picture = {part.view.time_point: whole(part.view.shape)}
        others = near(objects, part.view, picture)
        for found in part.objects:
            rest: KeptObject | None = found
            for other in compress(others, gaps(others, found.grid, found.box) < 0):
                rest = rest and rest.without(other)
            objects += [rest] if rest else []
    return objects
