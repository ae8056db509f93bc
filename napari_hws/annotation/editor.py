"""The state of the work on an image, and how each change reaches the result and the signals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from napari_hws.annotation.advice import advice_on, trouble_with
from napari_hws.annotation.builds import Builds
from napari_hws.annotation.cutting import Cutting
from napari_hws.annotation.drawings import Drawings
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.outcomes import Note, Stuck, Updated
from napari_hws.annotation.results import Results
from napari_hws.annotation.set_recipes import RememberedRecipes
from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.view import TimePoint, View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents, History
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.time_axes import regrouping
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.layout import Part
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import check_names, tree_settings
from napari_hws.storage.work import SavedResults, Work
from napari_hws.storage.work_file import WorkFile

Change = Callable[[Contents], Contents]
#: The key of the job that tracks or follows.
TRACKING = "track"


class ChangedMeanwhile(InputError):
    """The user changed the objects while an edit of them was being worked out."""


class _Drag(NamedTuple):
    before: Contents
    parts: list[Part]  # those of the time point, before the drag
    solved: Contents  # what the results were last told


class Editor:
    """The source, the settings, the contents with their history, and all that follows from them.

    An `Annotation` holds one, and the window calls it for what no script needs. Use it from one
    thread. With background `jobs`, calls return at once and `events` tell when each part is ready.
    Nothing is read until `resume`.
    """

    def __init__(self, source: Source, settings: Settings, jobs: Jobs) -> None:
        source.check()
        check_names(settings)
        self.jobs, self.status, self.events = jobs, jobs.status, Events()
        self.history, self.cutting = History(Contents()), Cutting()
        self.builds = Builds(source, settings, jobs, self.events)
        self.drawings = Drawings(jobs, self.events)
        self.results = Results(self.builds.solver(), self.shown, jobs)
        self.file = WorkFile(None, None)
        self.truths: tuple[Raster, ...] | None = None  # None until they are chosen
        self.ignore: tuple[int, ...] = ()  # the truths' labels that count nowhere
        self.is_paused = jobs.in_background  # a paused editor takes edits, and starts no job
        self._class_key, self._recipes = "", RememberedRecipes(self.contents, {})
        self._drag: _Drag | None = None
        self._last_drag: _Drag | None = None  # one that has ended, and whose result is awaited
        self._painted: tuple[Any, tuple[KeptObject, ...]] = None, ()  # a state, and its objects
        self._draw_anew()
        self.events.picture_ready.connect(self._on_picture)
        self.results.changed.connect(self.events.result_changed)
        self.results.solved.connect(self._on_solved)
        self._take_fingerprints()

    @property
    def source(self) -> Source:
        return self.builds.source

    @property
    def view(self) -> View:
        return self.builds.source.view

    @property
    def shown(self) -> View:
        """The view of the hierarchy and the layers: of a huge picture, only what is in view."""
        return self.builds.shown.view

    @property
    def is_huge(self) -> bool:
        return self.builds.parts.is_huge

    @property
    def settings(self) -> Settings:
        return self.builds.settings

    @property
    def contents(self) -> Contents:
        return self.history.contents

    @property
    def recipe(self) -> SetRecipe:
        """How the objects of the present set are found."""
        return self._recipes.present.in_use(self.view, self.settings)

    @property
    def recipes(self) -> dict[str, SetRecipe]:
        """That of each set."""
        return self._recipes.of_all(self.recipe)

    @property
    def class_key(self) -> str:
        """The key of the class given to new objects. It is empty for none."""
        exists = any(one.key == self._class_key for one in self.contents.classes)
        return self._class_key if exists else ""

    @class_key.setter
    def class_key(self, key: str) -> None:
        self._class_key = key

    @property
    def painted_objects(self) -> tuple[KeptObject, ...]:
        """The objects of the picture's result as it is now, even if that is out of date.

        They are the same objects on each call, until the result or the contents change.
        """
        contents, view, key = self.contents, self.view, self.class_key
        solutions = [part.solution for part in self.results.parts_at(view.time_point)]
        if (state := (contents, view, key, solutions)) != self._painted[0]:
            found = self.results.found(view.time_point)
            self._painted = state, tuple(found and edits.objects_of(contents, view, found, key))
        return self._painted[1]

    @property
    def every_object(self) -> tuple[KeptObject, ...]:
        """The kept objects of the set in use, and the painted ones of the picture."""
        return self.contents.objects + self.painted_objects

    @property
    def is_dragging(self) -> bool:
        return self._drag is not None

    @property
    def is_stalled(self) -> bool:
        """Whether a cancel or an error stopped the work, so that `resume` has something to do."""
        return not (self.builds.is_busy or self.results.is_busy or self.results.is_ready)

    # Edits

    def drag(self, view: View, box: Box, mask: Bools, markers: Any) -> None:
        """Paint in a view's picture. All that is painted up to `end_drag` is one step of undo."""
        start, before = perf_counter(), self.contents
        if (contents := edits.paint(before, view, box, mask, markers)) is before:
            return
        self.history.add("stroke" if np.any(markers) else "erase", contents, self.is_dragging)
        drag = self._drag or _Drag(before, self.results.parts_at(view.time_point), before)
        # Refining takes a drag as one stroke, so that the mouse's speed does not change the result.
        is_refined = self.settings.method == "refined"
        told = edits.fuse(contents, drag.before) if is_refined else contents
        self._drag, self._last_drag, said = drag._replace(solved=told), None, self.status.outcome
        self.drawings.follow(contents)
        if self.jobs.in_background:
            self.results.follow(told, is_dragging=True)
            self._catch_up()
            if self.status.outcome is said and not self.is_stalled:  # or it would hide the cause
                is_done = view.time_point not in self.results.stale
                self.status.show(Updated(perf_counter() - start) if is_done else None)

    def end_drag(self) -> None:
        if (drag := self._drag) is None:
            return
        self._drag, self._last_drag = None, drag
        fused = edits.fuse(drag.solved, drag.before)
        self.history.add(self.history.past[-1].title, fused, amend=True)
        self.drawings.markers.patches = fused.strokes  # which look the same
        if not self.jobs.in_background:
            self.status.show(None)
        self._follow()
        self._advise()

    def edit(self, title: str, change: Change, *, amend: bool = False) -> None:
        """Change the contents, as one step of undo, or to `amend` the last one."""
        self.end_drag()
        if (contents := change(self.contents)) is not self.contents:
            self._last_drag = None
            self.history.add(title, contents, amend)
            self._follow()

    def commit(self, basis: Contents, title: str, change: Change, *, amend: bool = False) -> None:
        """Make an edit that a job worked out from the `basis`, if the objects are still those."""
        now = self.contents
        if (now.set_name, now.objects, now.lineage) != (
            basis.set_name,
            basis.objects,
            basis.lineage,
        ):
            raise ChangedMeanwhile(f'The objects were changed meanwhile, so "{title}" was stopped.')
        self.edit(title, change, amend=amend)

    def undo(self) -> None:
        self._travel(self.history.undo, "Undone")

    def redo(self) -> None:
        self._travel(self.history.redo, "Done again")

    def set_cut(self, cut: Cut) -> None:
        """Show a cut of any hierarchy of this picture. One that was made by hand is an edit."""
        title = "change the cut" if cut.by_hand else "leave the edited cut"
        self.edit(title, partial(self.cutting.with_cut, view=self.shown, cut=cut))
        self._follow_cut()

    def require_results(self, *time_points: TimePoint) -> None:
        """Raise InputError unless these results are up to date. A script waits for them."""
        if self._drag is not None and not self.jobs.in_background:
            self.results.follow(self._drag.solved, is_dragging=True)
        self._catch_up()
        self.results.require(time_points)

    def require_hierarchy(self) -> None:
        """A script waits for the hierarchy, which is of all its picture."""
        if not self.jobs.in_background:
            if self.shown.geometry != self.view.geometry:
                self.source.check_fits()
                self._show(self.view)
            self.builds.advance(self._on_hierarchy)

    # What is worked on

    def resume(self) -> None:
        """Start the first step towards the result that is not done."""
        self.is_paused = False
        self.results.advance(retry=True)
        if self.jobs.in_background or not self.builds.parts.is_split:
            self.builds.advance(self._on_hierarchy)

    def pause(self, *, release: bool = False) -> None:
        """Stop all jobs. `release` also frees the picture and all that was built on it."""
        self.end_drag()
        self.is_paused = True
        self.jobs.leave_picture()
        self.jobs.cancel(TRACKING)
        if release:
            self._drop(picture=True)
            self.results.solver = self.builds.solver()
            self.cutting.follow(self.contents, self.shown, None)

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
        builds, old, shown = self.builds, self.source, self.shown
        in_place = replace(source, transform=old.transform)
        new_pixels = reread or source.spacing != old.spacing
        new_pixels |= in_place.seen(time_point=old.view.time_point) != old
        new_tree = tree_settings(settings) != tree_settings(self.settings)
        new_tree |= imported != builds.imported
        new_settings, was_split = settings != self.settings, builds.parts.is_split
        builds.source, builds.settings, builds.imported = source, settings, imported
        contents, times = self.contents, source.view.axes("time")
        if times != old.view.axes("time"):
            may_join = not set(old.view.axes("time")) <= set(times)
            self.history.rewrite(regrouping(source.view, may_join=may_join))
        if new_pixels or new_tree or new_settings or (imported and source.view != old.view):
            builds.review()
        new_view = not self.shown.is_same_picture(shown)
        new_picture = new_pixels or new_view
        if new_picture or new_tree:
            self._drop(picture=new_picture)
        if new_pixels:
            builds.checksums = {}
            self._take_fingerprints()
        if new_view:
            self._draw_anew()
        if new_pixels or new_tree or new_settings or builds.parts.is_split != was_split:
            self._restart_results()
        self._follow_cut()
        if new_settings:
            self.events.settings_changed.emit()
        if new_picture:
            self.events.source_changed.emit()
        if new_picture or new_tree:
            self.events.hierarchy_outdated.emit()
        if source.transform != old.transform or self.contents is not contents:
            self.events.edited.emit()
        if not self.is_paused and (new_picture or new_tree or new_settings):
            self.resume()

    def remember(self, set_name: str | None = None, **changes: Any) -> None:
        """Change the recipe of a set, by default the present one."""
        name = set_name or self.contents.set_name
        if (old := self.recipes.get(name)) and (new := replace(old, **changes)) != old:
            self._recipes.known[name] = new
            if name == self.contents.set_name:
                self._use(new)

    def reread(self, *edited: Raster) -> None:
        """Read the picture again, after the pixels of these arrays were edited."""
        for raster in edited:
            raster.touch()
        self.configure(self.source, self.settings, self.builds.imported, reread=True)

    def check_pixels(self, on_change: Callable[..., object]) -> None:
        """Call `on_change` with those arrays whose pixels are not as they were read, if any."""
        source, known = self.source, dict(self.builds.checksums)
        if self.builds.parts.is_split:  # reading every part that was ever used would take long
            at_hand = self.shown, *self.results.solver.prepared
            known = {view: sums for view, sums in known.items() if view in at_hand}

        def changed() -> set[Raster]:
            now = {at: replace(source, view=at).checksums() for at in known}
            sums = (zip(source.rasters, known[at], now[at], strict=True) for at in known)
            return {raster for each in sums for raster, old, new in each if old != new}

        if self.jobs.is_running("picture"):  # which may have read them before the change
            self.jobs.next_turn(partial(self.check_pixels, on_change))
        elif not self.is_paused:
            self.jobs.run("pixels", changed, lambda rasters: rasters and on_change(*rasters))

    def look_at(self, box: Box, axes: Sequence[int], pixel: float) -> None:
        """Show and prepare what is in view of a huge picture. See `Parts.in_view`."""
        builds, view = self.builds, self.view
        if builds.in_view is not None and not self.is_dragging:
            cuts = (
                cut.view for cut in self.contents.cuts if cut.view.time_point == view.time_point
            )
            builds.in_sight = box
            wanted = builds.parts.in_view(box, axes, pixel, self.shown)
            edited = (one for one in cuts if builds.parts.in_view(box, axes, pixel, one) is one)
            self._show(next(edited, wanted))

    # Saved work

    def load(self, work: Work, saved_as: tuple[str, str] | None = None) -> None:
        """Go on with what `Work.on` gives, in a new history."""
        work.source.check()
        self.end_drag()
        self.events.about_to_load.emit()
        self._drop(picture=True)
        builds, self.truths, self.ignore = self.builds, work.truths, work.ignore
        builds.source, builds.imported, builds.checksums = work.source, work.imported, {}
        builds.settings = Settings.from_dict(work.settings)
        builds.review()
        contents = work.contents
        if work.source.view.time_point:  # earlier releases let an object span time points
            contents = regrouping(work.source.view, may_join=False)(contents)
        self.history, self.file = History(contents), WorkFile(saved_as, contents)
        self.class_key, self._recipes = work.class_key, RememberedRecipes(contents, work.recipes)
        self.cutting.wish = dict(work.cut_at) or self.cutting.wish
        self._draw_anew()
        self._restart_results(work.results)
        self.cutting.follow(self.contents, self.shown, None)
        self._take_fingerprints()
        self.events.loaded.emit()
        self.events.announce()
        if self.jobs.in_background and not self.is_paused:
            self.resume()

    def snapshot(self) -> Callable[[], Work]:
        """Note the present state. The function returned does the slow part, on any thread."""
        results = self.results.snapshot() if self._drag is None else dict
        work = Work(
            self.source,
            self.settings.to_dict(),
            self.contents,
            recipes=self.recipes,
            imported=self.builds.imported,
            cut_at=self.cutting.wish,
            truths=self.truths,
            ignore=self.ignore,
            class_key=self.class_key,
            checksum=self.builds.checksums.get(self.view, [None])[0],
        )
        return lambda: replace(work.with_checksum(), results=results())

    def _travel(self, step: Callable[[], str | None], verb: str) -> None:
        self.end_drag()
        if title := step():
            self._last_drag = None
            self.cutting.recall(self.contents, self.builds.hierarchy)
            self._follow()
            self.status.show(Note(f"{verb}: {title}."))

    def _follow(self) -> None:
        self.drawings.follow(self.contents)
        self.results.follow(self.contents)
        self._follow_cut()
        try:
            if recipe := self._recipes.follow(self.contents, self.recipe):
                self._use(recipe)
            self._catch_up()
        finally:
            self.events.edited.emit()

    def _use(self, recipe: SetRecipe) -> None:
        source, settings = recipe.source(self.source), recipe.settings(self.settings)
        is_announced = settings != self.settings
        self.configure(source, settings, self.builds.imported)
        if not is_announced:
            self.events.settings_changed.emit()
        if source.view.channels != recipe.channels:
            self.status.warn("This image lacks the channels of this set, so all are used.")

    def _catch_up(self) -> None:
        """A script waits for any result that is out of date. A window resumes nothing unasked."""
        if self.jobs.in_background:
            if not self.is_paused:
                self.results.advance()
        elif self.results.stale:
            self.resume()

    def _follow_cut(self) -> None:
        if self.cutting.follow(self.contents, self.shown, self.builds.picture):
            self.events.cut_changed.emit()

    def _on_picture(self) -> None:
        fitting = self.settings
        if fitting.gradient not in self.builds.gradients:
            fitting = replace(fitting, gradient=Settings.gradient)
        if HIERARCHIES[fitting.hierarchy].is_planar and len(self.view.shape) != 2:
            fitting = replace(fitting, hierarchy=Settings.hierarchy)
        if self.jobs.in_background and fitting != self.settings:  # docks offer only what fits
            self.builds.settings = fitting
            self._restart_results()
            self.events.settings_changed.emit()
        self._follow_cut()

    def _on_hierarchy(self, seconds: float) -> None:
        self.results.solver.shown = self.builds.engine()
        self.builds.report(seconds, is_blank=not self.contents)
        self.events.hierarchy_ready.emit()
        self.results.advance(retry=True)

    def _on_solved(self, part: Part) -> None:
        if part.failure:
            with self.status.reporting():
                self.results.require([part.view.time_point])
        elif part.view.time_point == self.view.time_point:
            if trouble := trouble_with(part, self.builds):
                self.status.show(trouble)
            elif isinstance(self.status.outcome, Stuck):
                self.status.show(None)
            self._advise()

    def _advise(self) -> None:
        """Once the last stroke has its result, say why it did nothing, if it did nothing."""
        drag, at = self._last_drag, self.view.time_point
        if drag is None or at in self.results.stale:
            return
        self._last_drag, strokes = None, self.contents.strokes
        if strokes and strokes[:-1] == drag.before.strokes and strokes[-1].is_at(self.view):
            after = self.results.parts_at(at)
            if advice := advice_on(strokes[-1], self.contents, self.builds, drag.parts, after):
                self.status.show(advice)

    def _show(self, view: View) -> None:
        """Go on with another part of a huge picture in view, or with all of it."""
        if view.geometry != self.shown.geometry:
            self.builds.in_view = view
            self.builds.drop(picture=True)
            self.results.solver.shown = self.cutting.plain = None
            self._draw_anew()
            self._follow_cut()
            self.events.source_changed.emit()
            self.events.hierarchy_outdated.emit()
            if not self.is_paused:
                self.resume()

    def _drop(self, *, picture: bool) -> None:
        """Drop the hierarchy, and perhaps the picture, with all that was made from them."""
        if picture:
            self.jobs.leave_picture()
        self.builds.drop(picture=picture)
        self.results.solver.shown = self.cutting.plain = self._last_drag = None
        self._painted = None, ()

    def _draw_anew(self) -> None:
        self.drawings.show(self.shown, self.contents, may_lag=self.is_huge)
        self.results.show(self.shown)

    def _restart_results(self, saved: SavedResults | None = None) -> None:
        solver, engine = self.builds.solver(), self.results.solver.shown
        if engine is not None and engine.settings.method == self.settings.method:
            engine.settings = self.settings  # its hierarchy was not dropped, so it still serves
        else:
            engine = self.builds.engine()
        solver.shown, self._last_drag = engine, None
        self.results.restart(solver, self.contents, saved)

    def _take_fingerprints(self) -> None:
        if any(raster.is_lazy and raster.path for raster in self.source.rasters):
            self.jobs.run(("fingerprints", id(self)), self.source.take_fingerprints, lasting=True)
