"""From a source and settings to the picture and the working hierarchy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.outcomes import Failed, Outcome, Prepared
from napari_hws.core.errors import EmptyPicture, InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.segmentation.engine import Engine
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.imported import ImportedHierarchy, working_hierarchy
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.solver import Solver
from napari_hws.segmentation.stages import Stages

#: For each view that was read, a checksum of the pixels of each array in use.
Checksums = dict[View, list[int]]


class ReadPicture(NamedTuple):
    stages: Stages
    gradients: tuple[str, ...]  # the names of those that apply to the picture
    checksums: list[int]


class Builds:
    """The picture, its stages and the working hierarchy. Each is None until it is up to date.

    All are of what is `shown`: the source's picture, or the part of a huge one that is in view.
    """

    def __init__(self, source: Source, settings: Settings, jobs: Jobs, events: Events) -> None:
        self.source, self.settings, self._jobs, self._events = source, settings, jobs, events
        self.imported: ImportedHierarchy | None = None
        self.parts = parts_for(source, settings)
        self.in_view: View | None = None  # None is all of the picture
        self.in_sight: Box | None = None  # what is on the screen, which `in_view` holds
        self.review()
        self.stages: Stages | None = None
        self.gradients = tuple(GRADIENTS)  # those that apply to the last picture read
        self.hierarchy: Hierarchy | None = None
        self.resolved: Settings | None = None  # what "auto" and None stood for in the hierarchy
        self.checksums: Checksums = {}
        self.prepared: tuple[Source, ReadPicture] | None = None  # one that was read beforehand
        self._said_before: Outcome | None = None  # the status when the present build began

    @property
    def picture(self) -> Picture | None:
        return self.stages.picture if self.stages else None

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
    def is_busy(self) -> bool:
        return self._jobs.is_running("picture") or self._jobs.is_running("hierarchy")

    def review(self) -> None:
        """Decide how the picture is divided, after a change of the source or the settings."""
        view, before = self.source.view, self.parts.picture
        self.parts = parts_for(self.source, self.settings, self.in_use)
        if not self.parts.is_huge:
            self.in_view = None
        elif self.in_view is None or before.geometry != view.geometry:
            middle = ((part.start + part.stop) // 2 for part in view.space_window)
            self.in_view = self.parts.around(tuple(slice(at, at + 1) for at in middle))

    def solver(self) -> Solver:
        """A new solver for the present source and settings."""
        return solver_for(self.source, self.settings, self.imported, self.checksums, self.parts)

    def engine(self) -> Engine | None:
        """A new engine on the working hierarchy, if that is ready."""
        if self.picture is None or self.hierarchy is None:
            return None
        return Engine(self.shown.view, self.picture, self.hierarchy, self.settings)

    def drop(self, *, picture: bool) -> None:
        """Let go of the hierarchy, and perhaps of the picture."""
        if picture:
            self._jobs.cancel("picture")
            self.stages = None
        self._jobs.cancel("hierarchy")
        self.hierarchy = self.resolved = None

    def advance(self, on_ready: Callable[[float], object]) -> None:
        """Start the first step that is not done. `on_ready` gets the seconds that it took."""
        if self.hierarchy is not None or self.is_busy:
            return
        source, self._said_before = self.shown, self._jobs.status.outcome
        if self.stages is not None:
            self._build(on_ready)
        elif read := self._prepared_for(source):
            self._take_picture(on_ready, read)
        else:
            reader = partial(read_picture if self.in_view is None else _read_in_view, source)
            take = partial(self._take_picture, on_ready)
            self._jobs.run("picture", reader, take, "Reading the image")

    def report(self, seconds: float, *, is_blank: bool) -> None:
        """Say that the hierarchy is ready, unless that would replace news."""
        status, is_in_view = self._jobs.status, self.in_view is not None
        is_old = status.outcome is self._said_before
        if is_in_view:  # these builds follow the camera, so they replace only their own failure
            is_old = isinstance(status.outcome, Failed) and status.outcome.cause is EmptyPicture
        if is_old or status.outcome is None:
            name = self.imported.name if self.imported else None
            status.show(Prepared(seconds, is_in_view, name, self.in_use is None, is_blank))

    def _prepared_for(self, source: Source) -> ReadPicture | None:
        (own, read), self.prepared = self.prepared or (None, None), None
        fits = own is not None and replace(own, transform=source.transform) == source
        return read if own and fits and own.spacing == source.spacing else None

    def _take_picture(self, on_ready: Callable[[float], object], read: ReadPicture) -> None:
        self.stages, self.gradients, checksums = read
        self.checksums.setdefault(self.shown.view, checksums)
        self._events.picture_ready.emit()
        self._build(on_ready)

    def _build(self, on_ready: Callable[[float], object]) -> None:
        start = perf_counter()

        def take(built: tuple[Hierarchy, Settings | None]) -> None:
            self.hierarchy, self.resolved = built
            on_ready(perf_counter() - start)

        if self.stages is not None:
            view = self.source.view
            work = partial(working_hierarchy, self.stages, view, self.settings, self.imported)
            self._jobs.run("hierarchy", work, take, "Preparing the image")


def read_picture(source: Source) -> ReadPicture:
    source.check_fits()
    picture, checksums = source.read()
    gradients = tuple(name for name, kind in GRADIENTS.items() if kind.applies(picture))
    return ReadPicture(Stages(picture), gradients, checksums)


def _read_in_view(source: Source) -> ReadPicture:
    try:
        return read_picture(source)
    except EmptyPicture as error:
        raise EmptyPicture("All that is in view is NaN or lies outside the mask.") from error


def parts_for(
    source: Source, settings: Settings, imported: ImportedHierarchy | None = None
) -> Parts:
    """How a source's picture is divided. An imported hierarchy is always of all of it."""
    if imported is not None or not source.has_parts:
        return Parts(source.view, source.spacing, is_split=False, is_huge=False)
    try:
        source.check_fits()
    except InputError:
        return Parts.of(source.view, source.spacing, settings.method, fits=False)
    return Parts.of(source.view, source.spacing, settings.method, fits=True)


def solver_for(
    source: Source,
    settings: Settings,
    imported: ImportedHierarchy | None,
    checksums: Checksums,
    parts: Parts,
) -> Solver:
    """A solver that reads its parts from a source, and notes their `checksums`."""

    def prepare(view: View) -> Engine:
        checkpoint("Reading the image")
        stages, _, sums = read_picture(replace(source, view=view))
        checksums.setdefault(view, sums)
        tree, _ = working_hierarchy(stages, view, settings, imported)
        return Engine(view, stages.picture, tree, settings)

    return Solver(parts, prepare)
