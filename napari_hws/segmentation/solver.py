"""Solves the parts of a picture, and finds a better part for an object that needs one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import cast

from napari_hws.core.boxes import union
from napari_hws.core.errors import EmptyPicture
from napari_hws.core.progress import checkpoint
from napari_hws.image.size import LARGE
from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, Stroke
from napari_hws.segmentation.engine import Engine
from napari_hws.segmentation.layout import Layout, Part
from napari_hws.segmentation.parts import MAX_SEARCHED, Parts, has_outline
from napari_hws.segmentation.solution import Solution

#: The parts of a large picture that were last worked on stay ready, up to this many pixels in all.
READY_PIXELS = LARGE


class Solver:
    """The engines for one image and one set of settings. `prepare` reads a part and builds one."""

    def __init__(self, parts: Parts, prepare: Callable[[View], Engine]) -> None:
        self.parts, self._prepare = parts, prepare
        self.shown: Engine | None = None  # the engine of the picture that the window shows
        self._engines: tuple[Engine, ...] = ()  # the latest last

    @property
    def prepared(self) -> list[View]:
        """The parts that have an engine, with the most useful first."""
        return [engine.view for engine in (self.shown, *self._engines[::-1]) if engine]

    def solve_all(self, contents: Contents) -> tuple[Part, ...]:
        """The solved parts of some contents, for a caller that waits."""
        due, solved = list(Layout(self.parts, (), []).following(contents)), list[Part]()
        while due:
            *_, parts = self.solve(due.pop(), contents, may_move=True)
            due += [part for part in parts if part.own and not part.is_solved]
            solved += [part for part in parts if part.own and part.is_solved]
        return Layout(self.parts, solved, []).following(contents)

    def solve_quickly(self, part: Part, seconds: float) -> Part | None:
        """The solved part, if its engine is free and needs only a moment. No object moves."""
        engine = self._ready(part.view)
        if engine is None or not engine.turn.acquire(blocking=False):
            return None
        try:
            solution = engine.solve(part, seconds) if engine.is_small_step(part) else None
        finally:
            engine.turn.release()
        if solution is None:
            return None
        return part.with_solution(solution, may_need_move=self.parts.is_split)

    def solve(self, part: Part, contents: Contents, *, may_move: bool) -> Iterator[list[Part]]:
        """Yield the solved part. If objects need better parts, yield it again with those."""
        solved = self._solved(part)
        if not (self.parts.is_split and may_move):
            yield [replace(solved, may_need_move=self.parts.is_split)]
            return
        moves = {one: self._better(solved, one) for one in solved.objects}
        settled = replace(solved, settled=solved.settled | {one.number for one in moves})
        if any(moves.values()):
            yield [replace(solved, is_solved=False)]
        found = (self._moved(solved, one, view, contents) for one, view in moves.items() if view)
        moved = list(filter(None, found))
        rest = set(part.own).difference(*(one.own for one in moved))
        yield [settled.following(contents, rest) if moved else settled, *moved]

    def _solved(self, part: Part) -> Part:
        try:
            engine = self._engine(part.view)
        except EmptyPicture:  # all of the part is NaN or lies outside the mask
            if not self.parts.is_split:
                raise
            return part.with_solution(Solution(part.view), may_need_move=False)
        with engine.turn:
            solution = engine.solve(part)
        return part.with_solution(solution or Solution(part.view), may_need_move=False)

    def _ready(self, view: View) -> Engine | None:
        engines = filter(None, (self.shown, *self._engines))
        return next((one for one in engines if one.view.is_same_picture(view)), None)

    def _engine(self, view: View) -> Engine:
        engine = self._ready(view)
        if not self.parts.is_split:  # the other time points of a movie are solved only once
            return engine or self._prepare(view)
        others = [one for one in self._engines if one is not engine]
        while others and view.n_pixels + sum(one.view.n_pixels for one in others) > READY_PIXELS:
            del others[0]
        self._engines = tuple(others)
        engine = engine or self._prepare(view)
        self._engines += (engine,)
        return engine

    def _better(self, part: Part, found: KeptObject) -> View | None:
        """A wider or finer part for an object of one that was just solved, if it needs one."""
        parts, view = self.parts, part.view
        box, better = view.of_space(found.box), None
        is_drawn = any(one.kind == "outline" for one in part.own if one.number == found.number)
        if parts.cuts_off(view, box):
            better = parts.wider(view, box)
        elif found.number not in part.settled and not is_drawn:
            better = parts.finer(view, box)
            if not self._is_real(part, found):
                better = better or parts.wider(view, view.space_window, MAX_SEARCHED)
        return better and replace(better, time_point=view.time_point)

    def _is_real(self, part: Part, found: KeptObject) -> bool:
        """Whether an object of the part that was just solved is more than a patch of noise."""
        [(_, box, mask)], picture = found.pieces(part.view), self._engines[-1].picture
        return self.parts.cuts_off(part.view, part.view.of_space(found.box)) or has_outline(
            (picture.boundaries or picture).all_channels, box, mask
        )

    def _may_be_larger(self, old: Part, view: View, own: list[Stroke], contents: Contents) -> bool:
        """Whether previews of ever wider parts show an object that the old one cannot hold."""
        parts, wider = self.parts, cast(View | None, view)
        while wider is not None:
            checkpoint("Widening")
            preview = parts.preview(replace(wider, time_point=view.time_point))
            part = self._solved(Part(preview).following(contents, own))
            if part.objects and self._is_real(part, part.objects[0]):
                return not parts.holds(old.view, part.objects[0].box_in(parts.picture) or ())
            wider = parts.wider(wider, wider.space_window, MAX_SEARCHED)
        return False

    def _moved(self, old: Part, found: KeptObject, view: View, contents: Contents) -> Part | None:
        """Try ever better parts, and return the last that holds a real object, if any does."""
        own = [one for one in old.own if one.number == found.number]
        spans = (one.box_in(self.parts.picture) for one in own)
        paint, tried, best = reduce(union, spans) or (), [old.view], None
        better: View | None = view
        is_search = view.grid <= old.view.grid and not self.parts.cuts_off(
            old.view, old.view.of_space(found.box)
        )
        if is_search and not self._may_be_larger(old, view, own, contents):
            return None
        while better is not None and not any(map(better.is_same_picture, tried)):
            tried.append(better)
            if not self.parts.holds(better, paint):  # it has strokes elsewhere in the old part
                around = union(paint, self.parts.box_of(better)) or paint
                wider = self.parts.around(around, self.parts.step_of(better.grid))
                better = replace(wider, time_point=better.time_point)
            checkpoint("Widening" if better.grid <= old.view.grid else "Looking closer")
            part = self._solved(Part(better).following(contents, own))
            if not part.objects:
                break
            # A search counts only if it shows that the object did not fit into the old part.
            is_larger = not self.parts.holds(
                old.view, part.objects[0].box_in(self.parts.picture) or ()
            )
            if (is_larger or not is_search) and self._is_real(part, part.objects[0]):
                best = part = replace(part, settled=frozenset([found.number]))
            better = self._better(part, part.objects[0])
        return best
