"""The state of an annotation, and how each change of it reaches the result and the signals."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from napari_hws.annotation.advice import advice_on, summed
from napari_hws.annotation.builds import Builds
from napari_hws.annotation.cutting import Cutting
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.part_results import PartResults
from napari_hws.annotation.recovery import Recovery
from napari_hws.annotation.results import Results
from napari_hws.annotation.search import Search
from napari_hws.annotation.whole_results import WholeResults
from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.exporting import Objects
from napari_hws.objects.history import Contents, History
from napari_hws.objects.label_array import Boxes, LabelArray
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import check_names
from napari_hws.storage.work_file import WorkFile


class Editor:
    """The base of `Annotation`: what it holds, and the calls that only a window needs.

    Use it from one thread. With background `jobs`, calls return at once and `events` tell when
    each part is ready.
    """

    @classmethod
    def of(cls, source: Source, settings: Settings, jobs: Jobs) -> Self:
        """An annotation for a window. Nothing is read until `resume`."""
        made = cls.__new__(cls)
        made._start(source, settings, jobs)
        return made

    def _start(self, source: Source, settings: Settings, jobs: Jobs) -> None:
        source.check()
        check_names(settings)
        self.jobs, self.status, self.events = jobs, jobs.status, Events()
        self.history, self.cutting = History(Contents()), Cutting()
        self.builds = Builds(source, settings, jobs, self.events)
        self.results = self._new_results()
        self.file = WorkFile(None, None)
        self.truths: tuple[Raster, ...] | None = None  # None until they are chosen
        self.ignore: tuple[int, ...] = ()  # the truths' labels that count nowhere
        self._class_key = ""
        self.is_paused = jobs.in_background  # a paused annotation takes edits, and starts no job
        self.recovery, self.search = Recovery(self), Search(self)
        self.events.picture_ready.connect(self._follow_cut)
        jobs.run(("fingerprint", id(self)), source.take_fingerprints, bool, lasting=True)
        self._dragged: Contents | None = None  # the contents before the drag that is under way
        self._unpainted: object = None  # a checksum of the result before it

    @property
    def source(self) -> Source:
        return self.builds.source

    @property
    def view(self) -> View:
        """The axis roles, level, crop, time point and channels."""
        return self.builds.source.view

    @property
    def shown(self) -> View:
        """The view of the hierarchy and the layers: of a huge picture, only what is in view."""
        return self.builds.shown.view

    @property
    def settings(self) -> Settings:
        """The settings, as `segment` names them."""
        return self.builds.settings

    @property
    def contents(self) -> Contents:
        return self.history.contents

    @property
    def cut(self) -> Cut | None:
        """The present cut, with `labels()` and `n_regions`. It is None until `cut_at`."""
        return self.cutting.cut

    @property
    def class_key(self) -> str:
        """That of the class which new objects get."""
        return (
            self._class_key if any(c.key == self._class_key for c in self.contents.classes) else ""
        )

    @class_key.setter
    def class_key(self, key: str) -> None:
        self._class_key = key

    @property
    def is_dragging(self) -> bool:
        return self._dragged is not None

    @property
    def is_stalled(self) -> bool:
        """Whether a cancel or an error stopped the work, so that `resume` has something to do."""
        keys = "picture", "hierarchy", "live", "time points", "parts"
        return not self.results.is_ready and not any(map(self.jobs.is_running, keys))

    def resume(self) -> None:
        """Start the first step towards the result that is not done."""
        self.is_paused = False
        if self.builds.is_by_parts:
            self.results.advance(retry=True)
        if self.jobs.in_background or not self.builds.is_by_parts:
            self.builds.advance(partial(self.results.advance, retry=True))

    def drag(self, view: View, box: Box, mask: Bools, markers: Any) -> None:
        """Paint in a view's picture. All that is painted up to `end_drag` is one step of undo."""
        before, time_point = self.contents, view.time_point
        contents, erases = edits.paint(before, view, box, mask, markers), not np.any(markers)
        if self._dragged is None:
            self._unpainted = summed(self.results, time_point)
        if contents is not before:
            self.history.add("erase" if erases else "stroke", contents, self._dragged is not None)
            self._dragged = self.results.dragged = self.history.past[-1].before
            # On another grid than a stroke's, erasing can show beyond the eraser.
            is_local = erases and view.geometry == self.shown.geometry
            is_local = is_local and all(one.grid == view.grid for one in before.strokes)
            self._follow({time_point: box} if is_local else None)

    def end_drag(self) -> None:
        if self._dragged is not None:
            before, self._dragged = self._dragged, None
            fused = edits.fuse(self.contents, before)
            self.history.add(self.history.past[-1].title, fused, amend=True)
            self.results.end_drag(fused)
            if advice := advice_on(before, self.results, self.builds, self._unpainted):
                self.status.warn(advice)
            self.events.edited.emit()
            self._catch_up()

    def edit(
        self, title: str, change: Callable[[Contents], Contents], *, amend: bool = False
    ) -> None:
        """Change the contents, as one step of undo, or to `amend` the last one."""
        self.end_drag()
        if (contents := change(self.contents)) is not self.contents:
            self.history.add(title, contents, amend)
            self._follow()

    def set_cut(self, cut: Cut) -> None:
        """Show a cut of any hierarchy of this picture. One that was made by hand is an edit."""
        title = "change the cut" if cut.by_hand else "leave the edited cut"
        self.edit(title, partial(self.cutting.with_cut, view=self.shown, cut=cut))
        self._follow_cut()

    def painted(self, *, everywhere: bool = False) -> list[KeptObject]:
        """The objects that `keep` would make, in the picture or `everywhere` in time."""
        self.end_drag()
        times = [at for at in self.results.painted if everywhere or at == self.view.time_point]
        self._require_results(*times)
        for at in times if self.settings.method != "refined" else ():
            for number in edits.boxed_only(self.contents, replace(self.view, time_point=at)):
                raise InputError(
                    f"Object {number} is only a box, which Algorithm 1 cannot use. Paint on it, "
                    "or switch to the Refined method."
                )
        views = (replace(self.view, time_point=at) for at in times)
        return [
            kept
            for view in views
            for kept in edits.objects_of(
                self.contents, view, self.results.found(view.time_point), self.class_key
            )
        ]

    def exported(self) -> Objects:
        """The objects that `export` writes: those that are kept, and those that are painted."""
        objects = (*self.contents.objects, *self.painted(everywhere=True))
        return Objects(self.source, self.contents.changed(objects=objects))

    def _new_results(self) -> Results:
        kind = PartResults if self.builds.is_by_parts else WholeResults
        return kind(self.builds, self.contents, self.jobs, self.events)

    def _as_array(self, labels: LabelArray, *patches: Iterable[Any]) -> Any:
        """The picture in one of the results' arrays. A huge one is drawn where it is read."""
        view = self.view
        return LazyLabels(view, *patches) if self.builds.is_huge else labels.lend(view.time_point)

    def _require_results(self, *time_points: tuple[int, ...]) -> None:
        self._catch_up()
        self.results.require(time_points)

    def _follow(self, erased: Boxes | None = None) -> None:
        self.results.follow(self.contents, erased)
        self._follow_cut()
        if self._dragged is None:
            self.events.edited.emit()
        self._catch_up()

    def _catch_up(self) -> None:
        """A script waits for any result that is out of date. A window resumes nothing unasked."""
        if self.jobs.in_background:
            if not self.is_paused:
                self.results.advance()
        elif self.results.stale and not (self.is_dragging and self.builds.is_by_parts):
            self.resume()

    def _follow_cut(self) -> None:
        if self.cutting.follow(self.contents, self.shown, self.builds.picture):
            self.events.cut_changed.emit()
