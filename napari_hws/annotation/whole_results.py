"""The result on a picture that has one hierarchy."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from math import inf
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.annotation.builds import Builds
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.results import Results
from napari_hws.annotation.status import describe
from napari_hws.core.boxes import split_labels, union, whole
from napari_hws.core.grid import Box
from napari_hws.core.live import METHODS, LiveSegmentation
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.progress import Cancelled, checkpoint
from napari_hws.image.view import TimePoint
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import Boxes
from napari_hws.objects.patches import KeptObject, Stroke, near
from napari_hws.segmentation.imported import working_hierarchy
from napari_hws.segmentation.prompting import Prompts
from napari_hws.segmentation.stages import Stages, start_live
from napari_hws.storage.work import SavedResults

#: The window follows an edit of more pixels than this in the background.
DIRECT_PIXELS = 100_000
#: So it does once the refined method has taken this many seconds over one.
DIRECT_SECONDS = 0.1

_STUCK = "Object and background meet in one region with no boundary inside"


class WholeResults(Results):
    """The shown time point follows each stroke at once, and the others in the background."""

    def __init__(self, builds: Builds, contents: Contents, jobs: Jobs, events: Events) -> None:
        super().__init__(builds, contents, jobs, events)
        self._prompts = Prompts(builds.source.view)
        self._failures: dict[TimePoint, str] = {}
        self._painted = self._with_objects(contents.strokes)
        self._current: set[TimePoint] = set()
        self._unseen: Box | None = None  # the edits that `live` has not been told of
        self._unseen_objects: Box | None = None  # the same, of kept objects
        self._unfinished: LiveSegmentation | None = None  # one to go on with in the background
        self._unstored: Box | None = None  # where `live` may differ from the stored result
        self._remembered: WeakKeyDictionary[Contents, SavedResults] = WeakKeyDictionary()
        self._version = 0  # changes with the stored result

    @property
    def stale(self) -> set[TimePoint]:
        return self._painted - self._current

    @property
    def painted(self) -> list[TimePoint]:
        return sorted(self._painted)

    @property
    def failures(self) -> dict[TimePoint, str]:
        return self._failures

    @property
    def is_ready(self) -> bool:
        return self.live is not None and not self.stale

    def found(self, time_point: TimePoint) -> list[KeptObject]:
        if (box := self.labels.written.get(time_point)) is None:
            return []
        view = replace(self.labels.view, time_point=time_point)
        markers = sorted({stroke.number for stroke in self.contents.strokes} - {BACKGROUND})
        pieces = split_labels(self.labels.array[time_point][box], box, markers)
        return [KeptObject.at(view, own, mask, number, "") for number, own, mask in pieces]

    def drop_live(self) -> None:
        self._jobs.cancel("live")
        self.live = self._unfinished = self._unseen = self._unstored = None

    def outdate(self, time_points: Iterable[TimePoint] | None = None) -> None:
        """Note that the result at some time points, or at all, is out of date."""
        outdated = self._current | set(self.failures) if time_points is None else set(time_points)
        self._current -= outdated
        self._failures = {at: why for at, why in self.failures.items() if at not in outdated}
        self._version += 1
        if time_points is None or outdated - {self._shown}:
            self._jobs.cancel("time points")

    def follow(self, contents: Contents, erased: Boxes | None = None) -> None:
        start, before = perf_counter(), self.contents
        marked, kept, n_pixels = self._draw(contents, erased)
        if contents.strokes[: len(before.strokes)] == before.strokes:
            self._painted |= self._with_objects(
                contents.strokes[len(before.strokes) :], set(marked)
            )
        else:
            pictures = dict.fromkeys(marked, whole(self.markers.view.shape))
            strokes = near(contents.strokes, self.markers.view, pictures)
            self._painted = self._painted - set(marked) | self._with_objects(strokes, set(marked))
        self.outdate(marked.keys() | kept.keys())
        if n_pixels > DIRECT_PIXELS and self._shown in marked:
            self.drop_live()
        self._unseen = union(self._unseen, marked.get(self._shown))
        self._unseen_objects = union(self._unseen_objects, kept.get(self._shown))
        self._announce(marked, kept)
        for time_point in marked.keys() - self._painted:
            if cleared := self._clear(time_point):
                self._events.result_changed.emit(time_point, cleared)
        if self.live is not None and self._shown in marked.keys() | kept.keys():
            self._update(self.live)
            if self._shown in marked and self.live is not None:
                self._describe(f"Updated in {1e3 * (perf_counter() - start):.1f} ms.")
        if self.live is None:
            self._bring_back(self._remembered.get(contents, {}))

    def advance(self, *, retry: bool = False) -> None:
        builds, jobs, shown = self._builds, self._jobs, self._shown
        tree, picture, settings = builds.hierarchy, builds.picture, builds.settings
        if retry:
            self.outdate(self.failures)
        if tree is None or picture is None or jobs.is_running("live"):
            return
        if self.live is None:
            unfinished, self._unfinished = self._unfinished, None
            if unfinished is None:
                feed, self._unseen, self._unseen_objects = self._feeder(shown), None, None
                take = partial(self._take_live, is_new=True)
                title = "Getting ready to paint"
                jobs.run("live", lambda: feed(start_live(tree, picture, settings)), take, title)
            else:
                take = partial(self._take_live, is_new=False)
                jobs.run("live", partial(_finished, unfinished), take, "Following the strokes")
        elif (due := self.stale - self.failures.keys()) and not jobs.is_running("time points"):
            work = self._other_time_points(sorted(due))
            jobs.run("time points", work, self._take_other, "Updating other time points")

    def follow_settings(self, *, restart: bool) -> None:
        self.outdate()
        self._remembered.clear()
        self._prompts.hold_to(self.contents, {})
        if restart:
            self.drop_live()
        elif self.live is not None:
            self._update(self.live)

    def remember(self, objects: list[KeptObject]) -> None:
        markers = {stroke.number for stroke in self.contents.strokes}
        if all(
            kept.number in markers - {BACKGROUND} for kept in objects
        ):  # none got another number
            self._remembered[self.contents] = {self._shown: objects}

    def reader(self, *, copy: bool) -> Callable[[], SavedResults]:
        view, version, written = self.labels.view, self._version, self.labels.written
        boxes = {at: written.get(at) for at in self._current & self._painted}
        parts = {at: self.labels.array[at][box] for at, box in boxes.items() if box}
        parts = {at: part.copy() for at, part in parts.items()} if copy else parts

        def read() -> SavedResults:
            results: SavedResults = {time_point: [] for time_point in boxes}
            for at, part in parts.items():
                own = view.changed(time_point=at)
                pieces = split_labels(part if copy else part.copy(), boxes[at] or ())
                results[at] = [KeptObject.at(own, box, mask, n, "") for n, box, mask in pieces]
            return results if copy or version == self._version else {}

        return read

    def restore(self, results: SavedResults) -> None:
        self._bring_back(results)
        self._prompts.hold_to(self.contents, results)

    def _bring_back(self, results: SavedResults) -> None:
        """Show saved results, each until the next change to its time point."""
        for time_point, objects in results.items():
            self._clear(time_point)
            drawn = self.labels.draw(objects, {time_point: whole(self.labels.view.shape)})
            self._unstored = union(self._unstored, drawn.get(self._shown))
            self._current.add(time_point)
            self._events.result_changed.emit(time_point, whole(self.labels.view.shape))

    def _clear(self, time_point: TimePoint) -> Box | None:
        cleared = self.labels.clear(time_point)
        if time_point == self._shown:
            self._unstored = union(self._unstored, cleared)
        return cleared

    def _with_objects(self, strokes: Iterable[Stroke], enough: object = None) -> set[TimePoint]:
        """The time points where the strokes paint an object. It looks no further than `enough`."""
        found: set[TimePoint] = set()
        for stroke in strokes:
            if stroke.number >= FIRST_OBJECT and found != enough:
                found.update(at for at, _, mask in stroke.pieces(self.markers.view) if mask.any())
        return found

    def _feeder(self, time_point: TimePoint) -> Callable[[LiveSegmentation], LiveSegmentation]:
        """What any thread calls to bring a new segmentation up to the present strokes."""
        markers, objects = self.markers.array[time_point], self.objects.array[time_point]
        painted = self.markers.written.get(time_point, whole([0] * markers.ndim))
        is_ordered = self._builds.settings.method == "refined"
        tell = self._prompts.teller(time_point, self._fused, objects) if is_ordered else None

        def feed(live: LiveSegmentation) -> LiveSegmentation:
            if tell is None or live.refinement is None:
                live.update(markers, painted)
            else:
                tell(live.refinement)
                live.refinement.advance()
            return live

        return feed

    def _take_live(self, live: LiveSegmentation, *, is_new: bool) -> None:
        self.live, shown = live, self._shown
        if is_new:
            self._unstored = union(live.written, self.labels.written.get(shown))
        elif live.refinement is not None and shown in self.stale:
            # The brush may have moved on, but this is worth seeing meanwhile.
            self._show(shown, live.labels, union(live.refinement.take_changes(), self._unstored))
            self._unstored = None
        if shown not in self._current:
            self._update(live)
        status = self._jobs.status
        if live.stuck or status.text.startswith(_STUCK):
            self._describe("")
        elif not (self.contents or status.is_problem):
            status.say(f"{status.text.removesuffix(status.hint).strip()} {status.hint}".strip())
        self.advance()

    def _update(self, live: LiveSegmentation) -> None:
        shown, live.frame = self._shown, self._builds.settings.frame
        markers, kept = self.shown_markers, self._unseen_objects
        self.live = None  # if the update fails, it is left half done
        if live.refinement is None:
            box = live.update(markers, self._unseen or whole([0] * markers.ndim))
        elif self._prompts.must_check(shown, self._fused):
            return  # `advance` starts afresh, in the background
        else:
            tell = self._prompts.teller(shown, self._fused, self.objects.array[shown])
            tell(live.refinement, kept)
            self._unseen_objects = None
            if not live.refinement.advance(DIRECT_SECONDS if self._jobs.in_background else inf):
                self._unfinished, self._unstored = live, union(self._unstored, kept)
                return
            box = live.refinement.take_changes()
        box = union(union(box, kept), self._unstored)
        self.live, self._unseen, self._unseen_objects, self._unstored = live, None, None, None
        self._store(shown, live.labels, box)

    def _store(self, time_point: TimePoint, labels: np.ndarray, box: Box | None) -> None:
        self._current.add(time_point)
        self._show(time_point, labels, box)

    def _show(self, time_point: TimePoint, labels: np.ndarray, box: Box | None) -> None:
        self._version += 1
        if box is None or time_point not in self._painted:
            return
        part = self.labels.part(time_point, box, np.iinfo(labels.dtype).max)
        part[...] = labels[box]
        self._hide_kept({time_point: box})
        self._events.result_changed.emit(time_point, box)

    def _other_time_points(self, due: list[TimePoint]) -> Callable[[], Iterator[tuple]]:
        builds, feeders = self._builds, {at: self._feeder(at) for at in due}
        source, settings, imported = builds.source, builds.settings, builds.imported

        def segment(at: TimePoint) -> tuple[np.ndarray, list[int]]:
            own = source.seen(time_point=at)
            picture, checksums = own.read()
            tree, _ = working_hierarchy(Stages(picture), own.view, settings, imported)
            return feeders[at](start_live(tree, picture, settings)).labels, checksums

        def work() -> Iterator[tuple]:
            for done, time_point in enumerate(due):
                checkpoint(f"{done + 1} of {len(due)}")
                try:
                    yield time_point, *segment(time_point)
                except Cancelled:
                    raise
                except Exception as error:  # the other time points may still work
                    yield time_point, describe(error), []

        return work

    def _take_other(self, outcome: tuple[TimePoint, np.ndarray | str, list[int]]) -> None:
        time_point, labels, checksums = outcome
        if isinstance(labels, str):
            self._failures[time_point] = labels
            with self._jobs.status.reporting():
                self.require([time_point])
        else:
            self._builds.checksums.setdefault(
                self._builds.source.seen(time_point=time_point).view, checksums
            )
            self._store(time_point, labels, whole(labels.shape))

    def _describe(self, text: str) -> None:
        if self.live is None or not self.live.stuck:
            self._jobs.status.say(text)
            return
        ways = [f"choose the {METHODS['refined'].title} method"]
        ways += ["lower the area filter"] if self._builds.settings.min_area else []
        ways.append("set Border to never" if self.live.uses_border else "try another gradient")
        self._jobs.status.warn(
            f"{_STUCK}, so only painted pixels are chosen. To get more, {', or '.join(ways)}."
        )


def _finished(live: LiveSegmentation) -> LiveSegmentation:
    assert live.refinement is not None
    live.refinement.advance()
    return live
