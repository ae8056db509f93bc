"""The markers, the kept objects and the result as arrays, kept in step with the contents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from napari_hws.annotation.builds import Builds
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.core.boxes import overlap, whole
from napari_hws.core.errors import InputError
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import spans
from napari_hws.image.view import TimePoint, View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import Boxes, LabelArray, in_drawing_order
from napari_hws.objects.patches import KeptObject, near
from napari_hws.storage.work import SavedResults

#: When the view of a huge picture moves, more kept objects than this are drawn in the background.
DIRECT_OBJECTS = 1000


class Results(ABC):
    """The arrays of the view that is shown. The result has no pixel of a kept object."""

    live: LiveSegmentation | None = None  # that of the whole picture, if it is up to date

    def __init__(self, builds: Builds, contents: Contents, jobs: Jobs, events: Events) -> None:
        self._builds, self._jobs, self._events, self.contents = builds, jobs, events, contents
        self.dragged: Contents | None = None  # the contents before the drag that is under way
        self.show()

    @property
    @abstractmethod
    def stale(self) -> set[TimePoint]:
        """The time points with a painted object whose result is out of date."""

    @property
    @abstractmethod
    def painted(self) -> list[TimePoint]:
        """The time points with a painted object."""

    @property
    @abstractmethod
    def failures(self) -> Mapping[TimePoint, str]:
        """Why there is no result at some time points."""

    @property
    @abstractmethod
    def is_ready(self) -> bool:
        """Whether nothing is left to do before the next stroke."""

    @abstractmethod
    def found(self, time_point: TimePoint) -> list[KeptObject]:
        """The objects of the result, each with its marker as its number."""

    @abstractmethod
    def follow(self, contents: Contents, erased: Boxes | None = None) -> None:
        """Show other contents. `erased` holds all changes, if the edit only erased."""

    @abstractmethod
    def follow_settings(self, *, restart: bool) -> None:
        """Outdate every result. Only another `frame` setting needs no `restart`."""

    @abstractmethod
    def advance(self, *, retry: bool = False) -> None:
        """Start on what is out of date: the shown time point first, and then the others."""

    @abstractmethod
    def drop_live(self) -> None:
        """Stop following the strokes on the present hierarchy."""

    @abstractmethod
    def reader(self, *, copy: bool) -> Callable[[], SavedResults]:
        """What any thread calls for the results. Uncopied ones that have changed are left out."""

    @abstractmethod
    def restore(self, results: SavedResults) -> None:
        """Show the results of a file, and make later strokes edit them."""

    def remember(self, objects: list[KeptObject]) -> None:  # noqa: B027
        """Note the shown result, so that undoing the next edit brings it back at once."""

    @property
    def shown_markers(self) -> np.ndarray:
        """The markers of the shown time point, which later strokes change in place."""
        return self.markers.array[self._shown]

    @property
    def _shown(self) -> TimePoint:
        return self._builds.source.view.time_point

    @property
    def _fused(self) -> Contents:
        """A drag is one stroke all along, so its result does not depend on the mouse's speed."""
        return self.contents if self.dragged is None else edits.fuse(self.contents, self.dragged)

    def show(self) -> None:
        """Make the arrays anew, for the view that is shown."""
        view = self._builds.shown.view
        self.markers, self.labels, self.objects = (LabelArray(view) for _ in range(3))
        everywhere = dict.fromkeys(np.ndindex(view.sizes("time")), whole(view.shape))
        self.markers.draw(near(self.contents.strokes, view, everywhere))
        objects, job = near(self.contents.objects, view, everywhere), ("draw", id(self._events))
        self._jobs.cancel(job)
        if self._builds.is_huge and self._jobs.in_background and len(objects) > DIRECT_OBJECTS:
            take = partial(self._take_objects, self.contents.objects)
            self._jobs.run(job, partial(_drawn, view, objects), take, lasting=True)
        else:
            self.objects.draw(objects)

    def end_drag(self, fused: Contents) -> None:
        """Go on with the contents in which the pieces of the drag are one stroke."""
        self.contents, self.dragged = fused, None

    def require(self, time_points: Iterable[TimePoint]) -> None:
        """Raise InputError, naming the time point, unless these results are up to date."""
        for time_point in sorted(self.stale.intersection(time_points)):
            name = f" at time point {', '.join(map(str, time_point))}" if time_point else ""
            if time_point in self.failures:
                raise InputError(f"There is no result{name}: {self.failures[time_point]}")
            raise InputError(f"The result{name} is not ready yet. Try again once it is.")

    def _take_objects(self, before: Sequence[KeptObject], drawn: LabelArray) -> None:
        drawn.follow(before, self.contents.objects)
        self.objects.copy_from(drawn)
        self._hide_kept(drawn.written)
        self._announce({}, drawn.written)

    def _draw(self, contents: Contents, erased: Boxes | None) -> tuple[Boxes, Boxes, int]:
        """Boxes around the markers and the objects that changed, and a bound on those markers."""
        before, self.contents = self.contents, contents
        marked, n_pixels = self.markers.follow(before.strokes, contents.strokes, erased)
        return marked, self.objects.follow(before.objects, contents.objects)[0], n_pixels

    def _announce(self, marked: Boxes, kept: Boxes) -> None:
        for time_point, box in marked.items():
            self._events.markers_changed.emit(time_point, box)
        for time_point, box in kept.items():
            self._events.objects_changed.emit(time_point, box)

    def _hide_kept(self, boxes: Boxes) -> None:
        """Take the kept objects out of the result."""
        for at, box in boxes.items():
            if at in self.objects.written and (both := overlap(box, self.objects.written[at])):
                self.labels.array[at][both] *= self.objects.array[at][both] == 0


def _drawn(view: View, objects: list[KeptObject]) -> LabelArray:
    labels, objects = LabelArray(view), in_drawing_order(objects)
    for some in spans(len(objects), 100):
        checkpoint()
        labels.draw(objects[some])
    return labels
