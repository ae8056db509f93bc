"""The result on a large picture, found part by part."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from napari_hws.annotation.builds import Builds
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.results import Results
from napari_hws.annotation.status import describe
from napari_hws.core.progress import Cancelled
from napari_hws.image.view import TimePoint
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import Boxes
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.layout import Layout, Part, composed
from napari_hws.segmentation.solving import Engine, Solver
from napari_hws.storage.work import SavedResults


class PartResults(Results):
    """Each state of the contents remembers its parts, so undo brings back the same result."""

    def __init__(self, builds: Builds, contents: Contents, jobs: Jobs, events: Events) -> None:
        self.parts: tuple[Part, ...] = ()
        self._found: list[KeptObject] = []  # the objects of all parts
        super().__init__(builds, contents, jobs, events)
        self._solver = Solver(builds.source, builds.settings, builds.checksums)
        self._states: WeakKeyDictionary[Contents, tuple[Part, ...]] = WeakKeyDictionary()
        self._take_parts(self._layout().following(contents))

    @property
    def stale(self) -> set[TimePoint]:
        return {part.view.time_point for part in self.parts if not part.is_solved}

    @property
    def painted(self) -> list[TimePoint]:
        return sorted({part.view.time_point for part in self.parts})

    @property
    def failures(self) -> dict[TimePoint, str]:
        return {part.view.time_point: part.failure for part in self.parts if part.failure}

    @property
    def is_ready(self) -> bool:
        return self._builds.hierarchy is not None and not self.stale

    def found(self, time_point: TimePoint) -> list[KeptObject]:
        view = replace(self._builds.source.view, time_point=time_point)
        return [one for one in self._found if one.is_at(view)]

    def show(self) -> None:
        super().show()
        self._hide_kept(self.labels.follow((), self._found)[0])

    def drop_live(self) -> None:
        self._jobs.cancel("parts")

    def follow(self, contents: Contents, erased: Boxes | None = None) -> None:
        self._announce(*self._draw(contents, erased)[:2])
        if self.dragged is not None:
            self._jobs.status.say("")
        known = self._states.get(contents)
        self._take_parts(self._layout().following(self._fused) if known is None else known)

    def end_drag(self, fused: Contents) -> None:
        super().end_drag(fused)
        # Now an object may move to a better part.
        parts = self._layout().following(fused)
        self._take_parts(
            tuple(replace(one, is_solved=False) if one.is_unsettled else one for one in parts)
        )

    def advance(self, *, retry: bool = False) -> None:
        if retry and self.failures:
            self._take_parts(tuple(replace(part, failure="") for part in self.parts))
        while (part := self._due()) and not self._jobs.is_running("parts"):
            work = partial(self._solve, part, self._fused, self._in_view(), self.dragged is None)
            # A stroke on a part that is ready is followed too soon for a progress bar.
            is_quick = part.view in self._solver.prepared and self.dragged is not None
            title = "" if is_quick else "Following the strokes"
            self._jobs.run("parts", work, partial(self._take, part), title, then=self.advance)

    def follow_settings(self, *, restart: bool) -> None:
        builds = self._builds
        self.drop_live()
        self._states.clear()
        self._solver = Solver(builds.source, builds.settings, builds.checksums)
        self.parts = ()
        self._take_parts(self._layout().following(self._fused))

    def reader(self, *, copy: bool) -> Callable[[], SavedResults]:
        results = {at: self.found(at) for at in set(self.painted) - self.stale}
        return lambda: results

    def restore(self, results: SavedResults) -> None:
        self.parts = ()
        layout = self._layout()
        for time_point, objects in results.items():
            for found in objects:
                layout.hold(time_point, found)
        self._take_parts(
            tuple(
                replace(
                    part, is_solved=True, saved=(Contents(part.strokes, part.kept), part.objects)
                )
                if part.view.time_point in results
                else part
                for part in layout.following(self.contents)
            )
        )

    def _layout(self) -> Layout:
        shown = [self._builds.shown.view] * (self._builds.hierarchy is not None)
        return Layout(self._solver.parts, self.parts, [*shown, *self._solver.prepared])

    def _in_view(self) -> Engine | None:
        builds = self._builds
        if builds.picture is None or builds.stages is None:
            return None
        return Engine(builds.shown.view, builds.picture, builds.stages)

    def _due(self) -> Part | None:
        """The part to solve next: of the shown time point if possible, and the last painted in."""
        due = [part for part in reversed(self.parts) if not (part.is_solved or part.failure)]
        return min(due, key=lambda part: part.view.time_point != self._shown, default=None)

    def _solve(
        self, part: Part, contents: Contents, shown: Engine | None, may_move: bool
    ) -> Iterator[list[Part]]:
        try:
            yield from self._solver.solve(part, contents, shown, may_move=may_move)
        except Exception as error:  # the other parts may still work
            if isinstance(error, Cancelled) or not self._jobs.in_background:
                raise
            yield [replace(part, failure=describe(error))]

    def _take(self, asked: Part, answer: list[Part]) -> None:
        (new, *moved), parts = answer, list(self.parts)
        index = next((i for i, part in enumerate(parts) if part.key is asked.key), None)
        if index is None or (now := parts[index]).is_solved:
            return
        if new.is_unsettled and self.dragged is None:  # the drag ended while this was solved
            new = replace(new, is_solved=False)
        if (now.strokes, now.kept) == (asked.strokes, asked.kept):
            parts[index : index + 1] = [part for part in (new, *moved) if part.own]
        else:  # the brush has moved on, but this is worth seeing meanwhile
            numbers = {stroke.number for stroke in now.own}
            objects = tuple(one for one in new.objects if one.number in numbers)
            parts[index] = replace(now, objects=objects)
        self._take_parts(tuple(parts))
        if moved:  # background strokes may have come meanwhile
            self._take_parts(self._layout().following(self._fused))
        if new.failure:
            self._jobs.status.warn(f"There is no result: {new.failure}")
        elif any(map(self._is_cut_off, (new, *moved))) and self.dragged is None:
            is_flat = len(self._solver.parts.picture.shapes) == 1
            self._jobs.status.warn(
                "An object goes on beyond the largest part that is read at once. Paint background "
                f"where it ends{', or save the image as a pyramid' * is_flat}."
            )

    def _is_cut_off(self, part: Part) -> bool:
        boxes = (part.view.of_space(one.box) for one in part.objects)
        return part.is_solved and any(self._solver.parts.cuts_off(part.view, box) for box in boxes)

    def _take_parts(self, parts: tuple[Part, ...]) -> None:
        self.parts = self._states[self.contents] = parts
        before, self._found = self._found, composed(parts)
        changed = self.labels.follow(before, self._found)[0]
        self._hide_kept(changed)
        for time_point, box in changed.items():
            self._events.result_changed.emit(time_point, box)
