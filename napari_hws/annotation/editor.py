"""The state of an annotation, and how each change of it reaches the result and the signals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from napari_hws.annotation import edits
from napari_hws.annotation.advice import advice_on, summed
from napari_hws.annotation.builds import Builds, ImportedHierarchy
from napari_hws.annotation.cutting import Cutting
from napari_hws.annotation.events import Events
from napari_hws.annotation.exporting import Objects
from napari_hws.annotation.history import Contents, History
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.label_array import Boxes
from napari_hws.annotation.patches import KeptObject
from napari_hws.annotation.raster import Raster
from napari_hws.annotation.recovery import Recovery
from napari_hws.annotation.results import Results
from napari_hws.annotation.search import Search
from napari_hws.annotation.source import Source
from napari_hws.annotation.storage import WorkFile
from napari_hws.annotation.work import Work
from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.pipeline import Settings
from napari_hws.pipeline.stages import check_names, tree_settings
from napari_hws.pipeline.view import TimePoint, View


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
        self.results = Results(self.builds, self.contents, jobs, self.events)
        self.file = WorkFile(None, None)
        self.truths: tuple[Raster, ...] | None = None  # None until they are chosen
        self.ignore: tuple[int, ...] = ()  # the truths' labels that count nowhere
        self._class_key = ""
        self.is_paused = jobs.in_background  # a paused annotation takes edits, and starts no job
        self.recovery, self.search = Recovery(self), Search(self)
        self.events.picture_ready.connect(self._follow_cut)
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
        unfinished = self.results.live is None or bool(self.results.stale)
        running = any(map(self.jobs.is_running, ("picture", "hierarchy", "live", "time points")))
        return unfinished and not running and not self.builds.refusal

    def resume(self) -> None:
        """Start the first step towards the result that is not done."""
        self.is_paused = False
        if self.builds.refusal:
            self.status.warn(self.builds.refusal)
        else:
            self.builds.advance(partial(self.results.advance, retry=True))

    def pause(self, *, release: bool = False) -> None:
        """Stop all jobs. `release` also frees the picture and all that was built on it."""
        self.end_drag()
        self.is_paused = True
        self.jobs.leave_picture()
        self.jobs.cancel("follow")
        self.results.drop_live()
        if release:
            self._drop(picture=True)
            self.cutting.follow(self.contents, self.view, self.builds.picture)

    def imported_as(self, tree: Hierarchy, name: str, min_area: int = 0) -> ImportedHierarchy:
        """A hierarchy of the whole image or of the picture, with its place."""
        uncropped = self.view.uncropped
        for view in (uncropped, self.view):
            if view.shape == tree.shape:
                return ImportedHierarchy(name, tree, view, min_area)
        raise InputError(f"{name} has shape {tree.shape}, but the image has {uncropped.shape}.")

    def configure(
        self,
        source: Source,
        settings: Settings,
        imported: ImportedHierarchy | None,
        *,
        reread: bool = False,
    ) -> None:
        """Take these in place of the present ones, and redo what depends on the difference."""
        source.check()
        check_names(settings)
        self.end_drag()
        builds, old, old_settings = self.builds, self.source, self.settings
        in_place = replace(source, transform=old.transform)
        new_pixels = reread or source.spacing != old.spacing
        new_pixels |= in_place.seen(time_point=old.view.time_point) != old
        new_picture = new_pixels or in_place != old
        new_tree = tree_settings(settings) != tree_settings(old_settings)
        new_tree |= imported != builds.imported
        builds.source, builds.settings, builds.imported = source, settings, imported
        if new_picture or new_tree:
            self._drop(picture=new_picture)
        if new_pixels:
            builds.checksums, builds.refusal = {}, source.refusal()
        if builds.label_view.geometry != self.results.markers.view.geometry:
            self.results = Results(builds, self.contents, self.jobs, self.events)
        elif new_pixels or new_tree or settings != old_settings:
            self.results.follow_settings(restart=settings.method != old_settings.method)
        self._follow_cut()
        if settings != old_settings:
            self.events.settings_changed.emit()
        if new_picture:
            self.events.source_changed.emit()
        if new_picture or new_tree:
            self.events.hierarchy_outdated.emit()
        if source.transform != old.transform:
            self.events.edited.emit()
        if not self.is_paused and (new_picture or new_tree or settings != old_settings):
            self.resume()

    def load(self, work: Work, saved_as: tuple[str, str] | None = None) -> None:
        """Go on with what `Work.on` gives, in a new history. Unsaved work keeps its copy."""
        source = work.source
        source.check()
        self.end_drag()
        self.recovery.leave()
        self._drop(picture=True)
        builds, self.truths, self.ignore = self.builds, work.truths, work.ignore
        builds.source, builds.imported, builds.checksums = source, work.imported, {}
        builds.settings, builds.refusal = Settings.from_dict(work.settings), source.refusal()
        self.history, self.file = History(work.contents), WorkFile(saved_as, work.contents)
        self.cutting.wish = dict(work.cut_at) or self.cutting.wish
        self.results = Results(builds, work.contents, self.jobs, self.events)
        if not builds.refusal:
            self.results.restore(work.results)
            self.results.prompts.hold_to(work.contents, work.results)
        self.cutting.follow(self.contents, self.view, self.builds.picture)
        self.recovery.renew()
        self.events.announce()
        if self.jobs.in_background and not self.is_paused:
            self.resume()

    def snapshot(self, *, copy: bool = True) -> Callable[[], Work]:
        """Note the present state. The function returned does the slow part, on any thread."""
        builds, read_results = self.builds, self.results.reader(copy=copy)
        work = Work(
            self.source,
            self.settings.to_dict(),
            self.contents,
            imported=builds.imported,
            cut_at=self.cutting.wish,
            truths=self.truths,
            ignore=self.ignore,
            checksum=builds.checksums.get(self.view.time_point, [None])[0],
        )
        return lambda: replace(work.with_checksum(), results=read_results())

    def reread(self, *edited: Raster) -> None:
        """Read the picture again, after the pixels of these arrays were edited."""
        for raster in edited:
            raster.touch()
        self.configure(self.source, self.settings, self.builds.imported, reread=True)

    def check_pixels(self, on_change: Callable[..., object]) -> None:
        """Call `on_change` with those arrays whose pixels are not as they were read, if any."""
        source, known = self.source, dict(self.builds.checksums)

        def changed() -> set[Raster]:
            now = {at: source.seen(time_point=at).checksums() for at in known}
            sums = (zip(source.rasters, known[at], now[at], strict=True) for at in known)
            return {raster for each in sums for raster, old, new in each if old != new}

        if self.jobs.is_running("picture"):  # which may have read them before the change
            self.jobs.next_turn(partial(self.check_pixels, on_change))
        elif not self.is_paused:
            self.jobs.run("pixels", changed, lambda rasters: rasters and on_change(*rasters))

    def drag(self, time_point: TimePoint, box: Box, mask: Bools, markers: Any) -> None:
        """Paint a part of a stroke. All parts up to `end_drag` are one step of undo."""
        self.require_room()
        view, before = replace(self.view, time_point=time_point), self.contents
        contents, erases = edits.paint(before, view, box, mask, markers), not np.any(markers)
        if self._dragged is None:
            self._unpainted = summed(self.results, time_point)
        if contents is not before:
            self.history.add("erase" if erases else "stroke", contents, self._dragged is not None)
            self._dragged = self.results.prompts.dragged = self.history.past[-1].before
            self._follow({time_point: box} if erases else None)

    def end_drag(self) -> None:
        if self._dragged is not None:
            before, self._dragged = self._dragged, None
            fused = edits.fuse(self.contents, before)
            self.history.add(self.history.past[-1].title, fused, amend=True)
            self.results.contents, self.results.prompts.dragged = fused, None
            if advice := advice_on(before, self.results, self.builds, self._unpainted):
                self.status.warn(advice)
            self.events.edited.emit()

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
        self.edit(title, partial(self.cutting.with_cut, view=self.view, cut=cut))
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
        labels, objects = self.results.labels, []
        for at in filter(labels.written.__contains__, times):
            view = replace(self.view, time_point=at)
            objects += edits.objects_of(
                self.contents, view, labels.array[at], labels.written[at], self.class_key
            )
        return objects

    def exported(self) -> Objects:
        """The objects that `export` writes: those that are kept, and those that are painted."""
        objects = (*self.contents.objects, *self.painted(everywhere=True))
        return Objects(self.source, self.contents.changed(objects=objects))

    def require_room(self) -> None:
        if self.builds.refusal:
            raise InputError(self.builds.refusal)

    def _require_results(self, *time_points: tuple[int, ...]) -> None:
        self.require_room()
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
        if not self.jobs.in_background and self.results.stale:
            self.resume()
        elif self.jobs.in_background and not self.is_paused:
            self.results.advance()

    def _follow_cut(self) -> None:
        if self.cutting.follow(self.contents, self.view, self.builds.picture):
            self.events.cut_changed.emit()

    def _drop(self, *, picture: bool) -> None:
        """Drop the hierarchy, and perhaps the picture, with all that was made from them."""
        if picture:
            self.jobs.leave_picture()
            self.builds.picture = self.builds.stages = None
        self.jobs.cancel("hierarchy")
        self.builds.hierarchy = self.builds.resolved = self.cutting.plain = None
        self.results.drop_live()
