"""Keeps the result in step with the strokes: at once if that is quick, or else in a job."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from psygnal import Signal

from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.outcomes import describe
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.progress import Cancelled
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.layout import Layout, Part, composed, tiles_of
from napari_hws.segmentation.solver import Solver
from napari_hws.storage.work import SavedResults

#: The window waits this many seconds for the refined method, and then goes on in the background.
DIRECT_SECONDS = 0.1
#: During a drag it does not wait at all, so that the brush and the tree keep up with the mouse.
DRAG_SECONDS = 0.0
#: This many of the latest states keep their solutions, so that undo shows them at once.
REMEMBERED = 10


class Results:
    """The parts of a picture with their solutions, and `labels`, which shows those in one view.

    Each state of the contents remembers its parts, so undo brings back the same result.
    """

    changed = Signal(object)  # a box around the `labels` that changed
    solved = Signal(object)  # a part that has got its solution, or has failed

    def __init__(self, solver: Solver, view: View, jobs: Jobs) -> None:
        self.solver, self._jobs, self._job = solver, jobs, ("results", id(self))
        self._labels = LabelArray(view)
        self.parts: tuple[Part, ...] = ()
        self.may_lag = False  # whether a drag is followed in a job, however quick that is
        self._contents, self._is_dragging = Contents(), False
        self._states = weakref.WeakKeyDictionary[Contents, tuple[Part, ...]]()
        self._recent: deque[weakref.ref[Contents]] = deque()

    @property
    def labels(self) -> LabelArray:
        """The result in the shown view. A script's is drawn only when it is asked for."""
        if not self._jobs.in_background:
            self._draw()
        return self._labels

    @property
    def stale(self) -> set[TimePoint]:
        """The time points with a painted object whose result is out of date."""
        return {part.view.time_point for part in self.parts if not part.is_solved}

    @property
    def painted(self) -> list[TimePoint]:
        """The time points with a painted object."""
        return sorted({part.view.time_point for part in self.parts})

    @property
    def is_ready(self) -> bool:
        """Whether nothing is left to do before the next stroke."""
        return self.solver.shown is not None and not self.stale and self._warm_up() is None

    @property
    def is_busy(self) -> bool:
        return self._jobs.is_running(self._job)

    def parts_at(self, time_point: TimePoint) -> list[Part]:
        return [part for part in self.parts if part.view.time_point == time_point]

    def found(self, time_point: TimePoint) -> list[KeptObject]:
        """The objects of the result, each with its marker as its number."""
        return composed(self.parts_at(time_point))

    def require(self, time_points: Iterable[TimePoint]) -> None:
        """Raise InputError, naming the time point, unless these results are up to date."""
        for time_point in sorted(self.stale.intersection(time_points)):
            name = f" at time point {', '.join(map(str, time_point))}" if time_point else ""
            for part in self.parts_at(time_point):
                if part.failure:
                    raise InputError(f"There is no result{name}: {part.failure}")
            raise InputError(f"The result{name} is not ready yet. Try again once it is.")

    def snapshot(self) -> Callable[[], SavedResults]:
        """Note the results that are up to date. Any thread may call the function to get them."""
        parts = {at: self.parts_at(at) for at in set(self.painted) - self.stale}
        return lambda: {at: composed(own) for at, own in parts.items()}

    def show(self, view: View) -> None:
        """Make `labels` anew, for another view."""
        self._labels = LabelArray(view)
        self._draw()

    def restart(
        self, solver: Solver, contents: Contents, saved: SavedResults | None = None
    ) -> None:
        """Go on with another solver, and perhaps from saved results.

        An earlier solution stays on show until it is replaced.
        """
        self.stop()
        self._states.clear()
        self.solver, self._contents, earlier = solver, contents, self.parts
        parts = list(Layout(solver.parts, (), solver.prepared).restoring(contents, saved or {}))
        for index, part in enumerate(parts):
            same = (old.solution for old in earlier if old.view.is_same_picture(part.view))
            parts[index] = replace(part, solution=part.solution or next(same, None))
        self._set_parts(parts)

    def stop(self) -> None:
        self._jobs.cancel(self._job)

    def follow(self, contents: Contents, *, is_dragging: bool = False) -> None:
        """Go on with other contents. `advance` then solves what they have changed."""
        self._contents, self._is_dragging = contents, is_dragging
        parts = self._states.get(contents) or self._layout().following(contents)
        if not is_dragging:  # now an object may move to a better part
            self._remember(contents)
            parts = tuple(replace(p, is_solved=False) if p.may_need_move else p for p in parts)
        self._set_parts(parts)

    def advance(self, *, retry: bool = False) -> None:
        """Solve what is out of date, with the shown time point first."""
        if retry:
            self.parts = tuple(replace(p, failure="") if p.failure else p for p in self.parts)
        solver, may_move = self.solver, not self._is_dragging
        if solver.shown is None and not solver.parts.is_split:
            return  # the hierarchy of the whole picture is still being built
        while part := self._due() or self._warm_up():
            if self._jobs.in_background and self._solve_directly(part):
                continue
            if self.is_busy:
                return
            title = "Following the strokes" if part.own else "Getting ready to paint"
            if self._is_dragging and part.view in solver.prepared:
                title = ""  # it is done too soon for a progress bar
            work = partial(self._solve, solver, part, self._contents, may_move)
            self._jobs.run(self._job, work, partial(self._take, part), title, then=self._go_on)
            if self.is_busy:
                return

    def _go_on(self) -> None:
        if self._due():  # a warm-up that has failed is not tried again unasked
            self.advance()

    def _layout(self) -> Layout:
        return Layout(self.solver.parts, self.parts, self.solver.prepared)

    def _due(self) -> Part | None:
        """The part to solve next: of the shown time point if possible, and the last painted in."""
        due = [part for part in reversed(self.parts) if not (part.is_solved or part.failure)]
        shown = self._labels.view.time_point
        return min(due, key=lambda part: part.view.time_point != shown, default=None)

    def _warm_up(self) -> Part | None:
        """The part on which to start a new engine, so that the next stroke is quick."""
        engine = self.solver.shown
        if engine is None or engine.is_started or self.solver.parts.is_split:
            return None
        parts = self.parts_at(engine.view.time_point)
        part = parts[0] if parts else Part(engine.view).following(self._contents, ())
        return None if part.failure else part

    def _solve_directly(self, part: Part) -> bool:
        if self.may_lag and self._is_dragging:
            return False
        if self.solver.parts.is_split and not self._is_dragging:
            return False  # an object may have to move to another part, which takes long
        seconds = DRAG_SECONDS if self._is_dragging else DIRECT_SECONDS
        try:
            solved = self.solver.solve_quickly(part, seconds)
        except Exception as error:
            solved = replace(part, failure=describe(error))
        if solved is not None:
            self._take(part, [solved])
        return solved is not None

    def _solve(
        self, solver: Solver, part: Part, contents: Contents, may_move: bool
    ) -> Iterator[list[Part]]:
        try:
            yield from solver.solve(part, contents, may_move=may_move)
        except Exception as error:
            is_shown = part.view.time_point == self._labels.view.time_point
            is_raised = not part.own or (is_shown and not self._jobs.in_background)
            if isinstance(error, Cancelled) or is_raised:
                raise
            yield [replace(part, failure=describe(error))]  # the other parts may still work

    def _take(self, asked: Part, answer: list[Part]) -> None:
        (new, *moved), parts = answer, list(self.parts)
        index = next((i for i, part in enumerate(parts) if part.key is asked.key), None)
        if index is None or (now := parts[index]).is_solved:
            return
        if new.may_need_move and not self._is_dragging:  # the drag ended while this was solved
            new = replace(new, is_solved=False)
        if (now.strokes, now.kept) != (asked.strokes, asked.kept):
            parts[index] = replace(now, solution=new.solution)  # it is worth seeing meanwhile
            self._set_parts(parts)
            return
        parts[index : index + 1] = [part for part in (new, *moved) if part.own]
        self._set_parts(parts)
        if moved:  # background strokes may have come meanwhile
            self._set_parts(self._layout().following(self._contents))
        for part in (new, *moved):
            if part.is_solved or part.failure:
                self.solved.emit(part)

    def _set_parts(self, parts: Iterable[Part]) -> None:
        self.parts = self._states[self._contents] = tuple(parts)
        if self._jobs.in_background and (box := self._draw()):
            self.changed.emit(box)

    def _draw(self) -> Box | None:
        return self._labels.show(tiles_of(self.parts_at(self._labels.view.time_point)))

    def _remember(self, contents: Contents) -> None:
        """Older states forget their solutions, which may be large, and are solved again on undo."""
        self._recent.append(weakref.ref(contents))
        if len(self._recent) > REMEMBERED:
            oldest = self._recent.popleft()
            if oldest not in self._recent and (old := oldest()) is not None and old in self._states:
                forget = partial(replace, solution=None, is_solved=False)
                self._states[old] = tuple(map(forget, self._states[old]))
