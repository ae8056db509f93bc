"""From a source and settings to the picture and the working hierarchy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.core.errors import EmptyPicture, InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.picture import Picture
from napari_hws.image.size import is_huge, is_large
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.imported import ImportedHierarchy, working_hierarchy
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages

NOTHING_IN_VIEW = "All that is in view is NaN or lies outside the mask."


class Builds:
    """The picture, its stages and the working hierarchy. Each is None until it is up to date.

    All are of what is `shown`: the source's picture, or the part of a huge one that is in view.
    """

    def __init__(self, source: Source, settings: Settings, jobs: Jobs, events: Events) -> None:
        self.source, self.settings, self._jobs, self._events = source, settings, jobs, events
        self.imported: ImportedHierarchy | None = None
        self.in_view: View | None = None  # None is all of the picture
        self.in_sight: Box | None = None  # what is on the screen, which `in_view` holds
        self.is_by_parts = self.is_huge = False
        self._picture = source.view.geometry  # the one that `in_view` is a part of
        self.review()
        self.picture: Picture | None = None
        self.stages: Stages | None = None
        self.gradients = tuple(GRADIENTS)  # those that apply to the last picture read
        self.hierarchy: Hierarchy | None = None
        self.resolved: Settings | None = None  # what "auto" and None stood for in the hierarchy
        self.checksums: dict[View, list[int]] = {}  # of what results were made from
        self.keeps_message = False  # whether the next build leaves the status line as it is
        self.prepared: tuple[Source, tuple[Any, ...]] | None = None  # with its `read_picture`

    @property
    def in_use(self) -> ImportedHierarchy | None:
        """The imported hierarchy, if it is the working one."""
        return self.imported if self.imported and self.imported.covers(self.source.view) else None

    @property
    def shown(self) -> Source:
        view = self.in_view
        return (
            self.source if view is None else self.source.seen(crop=view.crop, sampled=view.sampled)
        )

    @property
    def parts(self) -> Parts:
        return Parts(self.source.view, self.source.spacing)

    def review(self) -> None:
        """Decide whether to work by parts, after a change of the source or the settings."""
        view, was_huge = self.source.view, self.is_huge
        self.is_by_parts, self.is_huge = how_to_work(self.source, self.settings, self.in_use)
        if not self.is_huge:
            self.in_view = None
        elif not was_huge or self._picture != view.geometry:
            middle = ((part.start + part.stop) // 2 for part in view.space_window)
            self.in_view = self.parts.around(tuple(slice(at, at + 1) for at in middle))
        self._picture = view.geometry

    def drop(self, *, picture: bool) -> None:
        """Let go of the hierarchy, and perhaps of the picture."""
        if picture:
            self._jobs.cancel("picture")
            self.picture = self.stages = None
        self._jobs.cancel("hierarchy")
        self.hierarchy = self.resolved = None

    def advance(self, then: Callable[[], object]) -> None:
        """Start the first step that is not done. `then` is called once there is a hierarchy."""
        jobs, source, stages = self._jobs, self.shown, self.stages
        if self.hierarchy is not None:
            then()
        elif stages is None and (read := self._prepared_for(source)):
            self._take_picture(then, read)
        elif stages is None and not jobs.is_running("picture"):
            take: Any = partial(self._take_picture, then)
            reader = partial(read_picture if self.in_view is None else _read_in_view, source)
            jobs.run("picture", reader, take, "Reading the image")
        elif stages is not None and not jobs.is_running("hierarchy"):
            work = partial(working_hierarchy, stages, source.view, self.settings, self.imported)
            take = partial(self._take_hierarchy, then, perf_counter())
            jobs.run("hierarchy", work, take, "Preparing the image")

    def _prepared_for(self, source: Source) -> tuple[Any, ...] | None:
        (own, read), self.prepared = self.prepared or (None, None), None
        fits = own is not None and replace(own, transform=source.transform) == source
        return read if own and fits and own.spacing == source.spacing else None

    def _take_picture(self, then: Callable[[], object], read: tuple[Any, ...]) -> None:
        self.picture, self.stages, self.gradients, checksums = read
        self.checksums.setdefault(self.shown.view, checksums)
        if self._jobs.in_background and self.settings.gradient not in self.gradients:
            self.settings = replace(self.settings, gradient="auto")  # the dock offers no other
            self._events.settings_changed.emit()
        self._events.picture_ready.emit()
        self.advance(then)

    def _take_hierarchy(self, then: Callable[[], object], start: float, built: Any) -> None:
        self.hierarchy, self.resolved = built
        text = f"Prepared in {perf_counter() - start:.2f} s."
        if self.in_view is not None:
            text = "Zoom in, and paint on an object."
            self.keeps_message = self._jobs.status.text != NOTHING_IN_VIEW
        elif self.in_use is not None:
            text = f"Working with the hierarchy {self.in_use.name}."
        elif self.imported is not None:
            text += f" {self.imported.name} is of another crop, level or time point."
        if not (self.keeps_message and self._jobs.status.text):
            self._jobs.status.say(text)
        self.keeps_message = False
        self._events.hierarchy_ready.emit()
        then()


def read_picture(source: Source) -> tuple[Picture, Stages, tuple[str, ...], list[int]]:
    source.check_fits()
    picture, checksums = source.read()
    gradients = tuple(name for name, kind in GRADIENTS.items() if kind.applies(picture))
    return picture, Stages(picture), gradients, checksums


def _read_in_view(source: Source) -> tuple[Any, ...]:
    try:
        return read_picture(source)
    except EmptyPicture as error:
        raise InputError(NOTHING_IN_VIEW) from error


def how_to_work(
    source: Source, settings: Settings, imported: ImportedHierarchy | None = None
) -> tuple[bool, bool]:
    """Whether strokes are followed part by part, and whether only what is in view is shown."""
    view, is_refined = source.view, settings.method == "refined"
    if imported is not None or not is_large(view) or not source.has_parts:
        return False, False
    try:
        source.check_fits()
    except InputError:
        return True, True
    return is_refined and (is_huge(view) or not view.is_colour), is_refined and is_huge(view)
