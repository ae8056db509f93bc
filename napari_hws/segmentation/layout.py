"""Decides which part of a picture each stroke belongs to. A picture that fits is one part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

from napari_hws.core.boxes import grown, overlap, shape_of, union
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.edits import less
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, LabelTile, Stroke, near
from napari_hws.segmentation.parts import NEAR_PIXELS, NEAR_SHARE, ROOM_AROUND_BOX, Parts
from napari_hws.segmentation.solution import Solution


@dataclass(frozen=True, eq=False)
class Part:
    """A part of a picture at one time point, with the objects that are painted in it.

    It sees their strokes and those of the background, but none of another part's objects.
    """

    view: View
    own: tuple[Stroke, ...] = ()  # the strokes of its objects
    strokes: tuple[Stroke, ...] = ()  # those and the background's, in their order
    kept: tuple[KeptObject, ...] = ()  # the kept objects that reach into it
    solution: Solution | None = None  # which is out of date unless `is_solved`
    is_solved: bool = False
    failure: str = ""  # why it has no solution
    may_need_move: bool = False  # whether it was solved during a drag, when no object moves
    settled: frozenset[int] = frozenset()  # the objects for which a better part has been sought
    saved: "Part | None" = None  # the part as a saved file gave it
    all_kept: tuple[KeptObject, ...] = ()  # the objects that `kept` was picked from
    key: object = field(default_factory=object)  # the same for all its states

    @property
    def objects(self) -> tuple[KeptObject, ...]:
        return self.solution.objects if self.solution else ()

    def with_solution(self, solution: Solution, *, may_need_move: bool) -> Self:
        return replace(self, solution=solution, is_solved=True, may_need_move=may_need_move)

    def following(self, contents: Contents, own: Iterable[Stroke]) -> Self:
        """This part in other contents, where some strokes are its own."""
        own, kept = set(own), self.kept
        strokes = [one for one in contents.strokes if one.number == BACKGROUND or one in own]
        if self.view.crop or self.view.time_point:
            strokes = near(strokes, self.view)
        if contents.objects is not self.all_kept:
            kept = tuple(near(contents.objects, self.view))
        if (tuple(strokes), kept) == (self.strokes, self.kept):
            return replace(self, all_kept=contents.objects)
        painted = tuple([one for one in strokes if one.number != BACKGROUND])
        return replace(
            self,
            own=painted,
            strokes=tuple(strokes),
            kept=kept,
            all_kept=contents.objects,
            is_solved=False,
            failure="",
            settled=self.settled and self.settled & {one.number for one in painted},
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
        self._saved: list[list[KeptObject]] = [[] for _ in present]  # each part's saved objects
        self._seeds: list[Box] = []  # those of the new strokes that are seeds and have no part yet
        self._by_number: dict[tuple[int, TimePoint], list[tuple[int, Stroke | KeptObject]]] = {}
        self._note_all()

    def following(self, contents: Contents) -> tuple[Part, ...]:
        """The parts that have strokes in these contents, with the last one painted in last."""
        known = set[Stroke]().union(*self._own)
        new = [one for one in contents.strokes if one not in known and one.number >= FIRST_OBJECT]
        boxes = (one.box_in(self._parts.picture) for one in new if one.kind == "seed")
        self._seeds = list(filter(None, boxes))
        for stroke in sorted(new, key=lambda stroke: stroke.kind != "outline"):
            for time_point in self._time_points(stroke):
                self._own[self._place(stroke, time_point)].append(stroke)
        pairs = zip(self._present, self._own, strict=True)
        parts = [now for part, own in pairs if (now := part.following(contents, own)).own]
        if len(parts) > 1:
            order = {stroke: index for index, stroke in enumerate(contents.strokes)}
            parts.sort(key=lambda part: order[part.own[-1]])
        return tuple(parts)

    def restoring(
        self, contents: Contents, results: Mapping[TimePoint, Sequence[KeptObject]]
    ) -> tuple[Part, ...]:
        """As `following`, with the results of a saved file as the solutions."""
        for time_point, objects in results.items():
            for found in objects:
                if found.box_in(self._parts.picture):
                    self._saved[self._place(found, time_point)].append(found)
        parts = list(self.following(contents))
        saved = {part.key: own for part, own in zip(self._present, self._saved, strict=True)}
        for index, part in enumerate(parts):
            if part.view.time_point in results:
                solution = Solution.of(part.view, saved[part.key])
                solved = part.with_solution(solution, may_need_move=False)
                parts[index] = replace(solved, saved=solved)
        return tuple(parts)

    def _place(self, patch: Stroke | KeptObject, time_point: TimePoint) -> int:
        """The index of the part for a stroke or a saved object. It may be made or widened."""
        parts = self._parts
        if not parts.is_split:
            times = [part.view.time_point for part in self._present]
            if time_point in times:
                return times.index(time_point)
            return self._add(replace(parts.picture, time_point=time_point))
        box = patch.box_in(parts.picture) or ()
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
            wider, old = replace(wider, time_point=time_point), self._present[index]
            self._present[index] = Part(wider, solution=old.solution, settled=old.settled)
        self._note(index, patch)
        return index

    def _corrected(self, stroke: Stroke | KeptObject, box: Box, at: TimePoint) -> int | None:
        """The index of the part with an object that a stroke corrects, if there is one."""
        picture = self._parts.picture
        for index, other in reversed(self._by_number.get((stroke.number, at), ())):
            own = other.box_in(picture) or box
            reach = NEAR_PIXELS + int(NEAR_SHARE * max(shape_of(own)))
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
        if 2 * (added + needed.n_pixels) >= parts.picture.n_pixels and not parts.is_huge:
            return self._gather(replace(parts.picture, time_point=needed.time_point))
        view = next(filter(serves, self._prepared), None) or parts.shared(needed, self._seeds)
        self._seeds = [one for one in self._seeds if not parts.holds(view, one, with_margin=True)]
        return self._add(view)

    def _add(self, view: View) -> int:
        self._present.append(Part(view))
        self._own.append([])
        self._saved.append([])
        return len(self._present) - 1

    def _gather(self, view: View) -> int:
        """Put one part in the place of all new parts of its time point, and return its index."""
        for index in reversed(range(self._n_before, self._add(view))):
            if self._present[index].view.time_point == view.time_point:
                own, saved, _ = (one.pop(index) for one in (self._own, self._saved, self._present))
                self._own[-1] += own  # type: ignore[arg-type]
                self._saved[-1] += saved  # type: ignore[arg-type]
        self._note_all()
        return len(self._present) - 1

    def _note_all(self) -> None:
        self._by_number.clear()
        for index, part in enumerate(self._present if self._parts.is_split else ()):
            self._note(index, *self._own[index], *self._saved[index], *part.objects)

    def _note(self, index: int, *patches: Stroke | KeptObject) -> None:
        time_point = self._present[index].view.time_point
        for patch in patches:
            self._by_number.setdefault((patch.number, time_point), []).append((index, patch))

    def _time_points(self, stroke: Stroke) -> Iterable[TimePoint]:
        picture = self._parts.picture
        spans = (stroke.box_on(picture.grid)[axis] for axis in picture.axes("time"))
        is_inside = picture.crop is None or stroke.box_in(picture)
        return product(*(range(a.start, a.stop) for a in spans)) if is_inside else ()


def _by_priority(parts: Sequence[Part]) -> list[Part]:
    """Where the objects of two parts overlap, the finer part has the pixels, or else the later."""
    return sorted(parts, key=lambda part: part.view.grid)[::-1]


def tiles_of(parts: Sequence[Part]) -> tuple[LabelTile, ...]:
    """The labels of all parts of one time point, in the order in which to draw them."""
    solutions = (part.solution for part in _by_priority(parts) if part.solution)
    return tuple([tile for solution in solutions for tile in solution.tiles.values()])


def composed(parts: Sequence[Part]) -> list[KeptObject]:
    """The objects of all parts of one time point, without overlaps."""
    objects: list[KeptObject] = []
    for part in _by_priority(parts):
        objects += less(part.objects, near(objects, part.view))
    return objects
