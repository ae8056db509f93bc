"""What an annotation works on: its source, its settings, the part in view, and saved work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from napari_hws.annotation.editor import Editor
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects.history import History
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import check_names, tree_settings
from napari_hws.storage.work import Work
from napari_hws.storage.work_file import WorkFile


class Configuring(Editor):
    """Each change redoes only what depends on it. As in `Editor`, only a window needs these."""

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

    def _drop(self, *, picture: bool) -> None:
        """Drop the hierarchy, and perhaps the picture, with all that was made from them."""
        if picture:
            self.jobs.leave_picture()
        self.builds.drop(picture=picture)
        self.cutting.plain = None
        self.results.drop_live()
