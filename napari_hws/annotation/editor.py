"""The state of an annotation, and how each change of it reaches the result and the signals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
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
from napari_hws.annotation.label_array import Boxes, LabelArray
from napari_hws.annotation.lazy_labels import LazyLabels
from napari_hws.annotation.part_results import PartResults
from napari_hws.annotation.patches import KeptObject
from napari_hws.annotation.raster import Raster
from napari_hws.annotation.recovery import Recovery
from napari_hws.annotation.results import Results
from napari_hws.annotation.search import Search
from napari_hws.annotation.source import Source
from napari_hws.annotation.storage import WorkFile
from napari_hws.annotation.whole_results import WholeResults
from napari_hws.annotation.work import Work
from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.pipeline import Settings
from napari_hws.pipeline.stages import check_names, tree_settings
from napari_hws.pipeline.view import View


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

    def look_at(self, box: Box, axes: Sequence[int], pixel: float) -> None:
        """Show and prepare what is in view of a huge picture. See `Parts.in_view`."""
        builds, view = self.builds, self.view
        if builds.in_view is not None and not self.is_dragging:
            cuts = (
                cut.view for cut in self.contents.cuts if cut.view.time_point == view.time_point
            )
            wanted = builds.parts.in_view(box, axes, pixel, self.shown)
            edited = (one for one in cuts if builds.parts.in_view(box, axes, pixel, one) is one)
            self._show(next(edited, wanted))

    def pause(self, *, release: bool = False) -> None:
        """Stop all jobs. `release` also frees the picture and all that was built on it."""
        self.end_drag()
        self.is_paused = True
        self.jobs.leave_picture()
        self.jobs.cancel("follow")
        self.results.drop_live()
        if release:
            self._drop(picture=True)
            self.cutting.follow(self.contents, self.shown, self.builds.picture)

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
        new_tree, new_arrays = new_tree or imported != builds.imported, False
        was_by_parts, shown = builds.is_by_parts, self.shown.geometry
        builds.source, builds.settings, builds.imported = source, settings, imported
        if new_pixels or new_tree or settings != old_settings:
            builds.review()
        new_picture |= self.shown.geometry != shown
        if new_picture or new_tree:
            self._drop(picture=new_picture)
        if new_pixels:
            builds.checksums = {}
        if (
            builds.is_by_parts != was_by_parts
            or self.shown.geometry != shown
            or source.view.geometry != old.view.geometry
        ):
            self.results.drop_live()
            self.jobs.cancel("time points")
            self.results, new_arrays = self._new_results(), True
        elif new_pixels or new_tree or settings != old_settings:
            self.results.follow_settings(restart=settings.method != old_settings.method)
        self._follow_cut()
        if settings != old_settings:
            self.events.settings_changed.emit()
        if new_picture or new_arrays:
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
        builds.settings = Settings.from_dict(work.settings)
        builds.review()
        self.history, self.file = History(work.contents), WorkFile(saved_as, work.contents)
        self.cutting.wish = dict(work.cut_at) or self.cutting.wish
        self.results = self._new_results()
        self.results.restore(work.results)
        self.cutting.follow(self.contents, self.shown, self.builds.picture)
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
            checksum=builds.checksums.get(self.view, [None])[0],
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
            now = {at: replace(source, view=at).checksums() for at in known}
            sums = (zip(source.rasters, known[at], now[at], strict=True) for at in known)
            return {raster for each in sums for raster, old, new in each if old != new}

        if self.jobs.is_running("picture"):  # which may have read them before the change
            self.jobs.next_turn(partial(self.check_pixels, on_change))
        elif not self.is_paused:
            self.jobs.run("pixels", changed, lambda rasters: rasters and on_change(*rasters))

    def drag(self, view: View, box: Box, mask: Bools, markers: Any) -> None:
        """Paint in a view's picture. All that is painted up to `end_drag` is one step of undo."""
        before, time_point = self.contents, view.time_point
        contents, erases = edits.paint(before, view, box, mask, markers), not np.any(markers)
        if self._dragged is None:
            self._unpainted = summed(self.results, time_point)
        if contents is not before:
            self.history.add("erase" if erases else "stroke", contents, self._dragged is not None)
            self._dragged = self.results.dragged = self.history.past[-1].before
            is_shown = view.geometry == self.shown.geometry
            self._follow({time_point: box} if erases and is_shown else None)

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

    def _show(self, view: View) -> None:
        """Go on with another part of a huge picture in view, or with all of it."""
        if view.geometry != self.shown.geometry:
            builds = self.builds
            builds.checksums.pop(self.shown, None)
            builds.in_view = view
            builds.drop(picture=True)
            self.cutting.plain = None
            self.results.show()
            self._follow_cut()
            self.events.source_changed.emit()
            self.events.hierarchy_outdated.emit()
            if not self.is_paused:
                self.resume()

    def _require_hierarchy(self) -> None:
        """A script waits for the hierarchy, which is of all its picture."""
        if not self.jobs.in_background:
            if self.shown.geometry != self.view.geometry:
                self.source.check_fits()
                self._show(self.view)
            self.builds.advance(self.resume)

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
        if not self.jobs.in_background and self.results.stale:
            self.resume()
        elif self.jobs.in_background and not self.is_paused:
            self.results.advance()

    def _follow_cut(self) -> None:
        if self.cutting.follow(self.contents, self.shown, self.builds.picture):
            self.events.cut_changed.emit()

    def _drop(self, *, picture: bool) -> None:
        """Drop the hierarchy, and perhaps the picture, with all that was made from them."""
        if picture:
            self.jobs.leave_picture()
        self.builds.drop(picture=picture)
        self.cutting.plain = None
        self.results.drop_live()
