"""The strokes and the kept objects as arrays of the view that is shown."""

from functools import partial

from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, near

#: When the view of a huge picture moves, more kept objects than this are drawn in the background.
DIRECT_OBJECTS = 1000


class Drawings:
    """`markers` and `objects`, which follow the contents and tell `events` of each change."""

    def __init__(self, jobs: Jobs, events: Events) -> None:
        self._jobs, self._events, self._job = jobs, events, ("drawings", id(self))

    def show(self, view: View, contents: Contents, *, may_lag: bool) -> None:
        """Make the arrays anew. If they `may_lag`, many objects appear only when a job is done."""
        self.markers, self.objects, self._contents = LabelArray(view), LabelArray(view), contents
        self.markers.show(contents.strokes)
        self._jobs.cancel(self._job)
        kept = contents.objects
        if may_lag and self._jobs.in_background and len(near(kept, view)) > DIRECT_OBJECTS:
            self._jobs.run(self._job, partial(_drawn, view, kept), self._take, lasting=True)
        else:
            self.objects.show(kept)

    def follow(self, contents: Contents) -> None:
        self._contents = contents
        marked = self.markers.show(contents.strokes)
        is_lagging = self._jobs.is_running(self._job)
        kept = None if is_lagging else self.objects.show(contents.objects)
        if marked:
            self._events.markers_changed.emit(marked)
        if kept:
            self._events.objects_changed.emit(kept)

    def _take(self, drawn: LabelArray) -> None:
        self.objects = drawn
        drawn.show(self._contents.objects)
        if drawn.written:
            self._events.objects_changed.emit(drawn.written)


def _drawn(view: View, objects: tuple[KeptObject, ...]) -> LabelArray:
    labels = LabelArray(view)
    labels.show(objects)
    return labels
