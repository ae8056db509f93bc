"""Steps through a data set, with each image's truths. Nothing is written into its folder."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.builds import ReadPicture
from napari_hws.annotation.folder import build_ahead
from napari_hws.core.arrays import numeric
from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.io import datasets
from napari_hws.io.bsds import has_scale, read_ucm
from napari_hws.io.datasets import Case, Dataset, only_file
from napari_hws.io.fingerprints import FileStamp
from napari_hws.io.truths import read_case_truths
from napari_hws.objects.history import Contents
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.settings import Settings
from napari_hws.storage.autosave import RecoveryFile, UnsavedWork, find_unsaved
from napari_hws.storage.work import Work
from napari_hws.storage.work_file import read_with_digest
from napari_hws.widgets.compat.rasters import LayerData
from napari_hws.widgets.scene.image_layers import image_layers
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.hierarchies import HierarchyList
from napari_hws.widgets.workspace.reopening import Reopening
from napari_hws.widgets.workspace.stepping import Stepper
from napari_hws.widgets.workspace.truth import TruthList, has_grabcut_labels

#: The name of a data set's own hierarchy in an image's list.
UCM = "ucm2"


@dataclass(frozen=True)
class Listing:
    """One split of a data set, with the `ucm2` files that it has for its images."""

    dataset: Dataset
    ucms: datasets.Files

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        if (folder := datasets.own_ucm_folder(dataset)) is not None:
            with suppress(InputError):  # it has none for this split
                found = datasets.companions(folder, dataset.cases, dataset.split, [".mat"])
                return cls(dataset, found)
        return cls(dataset, {})


@dataclass(eq=False)
class ReadCase:
    """An image of a data set that has been read, with the `work` that it is to be shown with.

    The status line gets its `problem`, such as a truth that cannot be read, or else its `news`.
    `is_of_run` says that the work is not the user's, but what gave a score of a run.
    """

    listing: Listing
    case: Case
    work: Work
    layers: list[LayerData]
    stamps: list[FileStamp]
    truths: tuple[Raster, ...] = ()
    ignore: tuple[int, ...] = ()
    ucm: ImportedHierarchy | None = None
    problem: str = ""
    news: str = ""
    picture: tuple[Source, ReadPicture] | None = None  # for `Builds.prepared`
    earlier: UnsavedWork | tuple[str, str] | None = None  # where the user's work comes from
    missing: list[str] = field(default_factory=list)  # the names of arrays that it also used
    is_of_run: bool = False

    @classmethod
    def read(cls, listing: Listing, case: Case, settings: Settings) -> Self:
        """Read an image with its truths and its ucm2, and give it new work. This is slow."""
        ucms = listing.ucms.get(case.name, [])
        stamps = list(map(FileStamp.of, (*case.images, *datasets.truth_files(case.truths), *ucms)))
        source = Source.of_file(only_file(case.images, "image"), case.series)
        work = Work(source, settings.to_dict(), Contents())
        read = cls(listing, case, work, image_layers(source), stamps)
        for read_more in read._read_truths, partial(read._read_ucm, ucms):
            try:
                read_more()
            except InputError as error:
                read.problem += f"{case.name}: {error} "
        return read

    def take_up(self, saved_path: Path | None, passed_over: list[RecoveryFile]) -> None:
        """Go on with the work that was left unsaved on this image, or else with that of a file."""
        image, saved = self.work.source.image, None
        copies = [one for one in find_unsaved(image, None) if one.is_exact and not one.is_in_use]
        places = {place for file in passed_over for place in (file, file.path)}
        copies = [one for one in copies if one.place not in places]
        if copies:
            self.earlier, saved = copies[0], copies[0].work
        elif saved_path is not None:
            with suppress(InputError):  # the user has moved it
                work, digest = read_with_digest(saved_path)
                if work.is_made_on(image):
                    self.earlier, saved = (str(saved_path), digest), work
        if saved is not None:
            self.work, self.missing = replace(saved, truths=None).on(image)
            self.news = f"Your work on this image is back: {saved.contents.summary}."

    def _read_truths(self) -> None:
        case, layout, shape = self.case, self.listing.dataset.layout, self.work.source.view.shape
        truths = [numeric(one, "truth", shape) for one in read_case_truths(case, layout)]
        names = [f"{case.name} annotator {number + 1}" for number in range(len(truths))]
        path = case.truths[0] if len(case.truths) == 1 else None
        self.truths = tuple(
            Raster(name if len(truths) > 1 else f"{case.name} truth", (truth,), False, path, False)
            for name, truth in zip(names, truths, strict=True)
        )
        if layout == datasets.GRABCUT:
            self.ignore = (datasets.UNDECIDED,)
        elif all(has_grabcut_labels(np.unique(truth)) for truth in truths):
            self.ignore = (-1,)  # `evaluate` counts every label here, so Scores must not guess

    def _read_ucm(self, paths: list[Path]) -> None:
        if paths:
            path = only_file(paths, "ucm2 file")
            ucm = ImportedHierarchy.of(read_ucm(path), UCM, self.work.source.view)
            self.ucm = replace(ucm, has_official_thresholds=not has_scale(path))


class DatasetWork(Stepper[ReadCase]):
    """The open data set of a window.

    Work that is left on an image stays in its recovery copy, from which it is taken up again.
    """

    def __init__(
        self, scene: Scene, reopening: Reopening, hierarchies: HierarchyList, truths: TruthList
    ) -> None:
        super().__init__(scene, reopening)
        self._hierarchies, self._truths = hierarchies, truths
        self.listing: Listing | None = None
        self._open: ReadCase | None = None  # it is of the former data set until an image opens
        self._annotation: Annotation | None = None  # that of the open image
        self._saved_paths: dict[Case, Path] = {}  # where the user saved the work on images
        self._run_copies: list[RecoveryFile] = []  # of edits to what gave a run's scores
        self._settings: Settings | None = None  # the user's, which go from image to image
        self._uses_ucm = False
        self._wish: dict[str, Any] = {}  # for the cut

    @property
    def count(self) -> int:
        return len(self.listing.dataset.cases) if self.listing else 0

    @property
    def in_sight(self) -> ReadCase | None:
        return self._open if self._annotation is self._scene.annotation else None

    @property
    def root(self) -> Path:
        assert self.listing is not None
        return self.listing.dataset.folder

    def name_of(self, index: int) -> str:
        assert self.listing is not None
        return self.listing.dataset.cases[index].name

    def open(self, folder: Path, split: str | None = None) -> None:
        """Open a split of a data set at its first image."""

        def take(listing: Listing) -> None:
            self._take_listing(listing)
            self.go(0)

        self._interrupt(lambda: Listing.of(datasets.find_dataset(folder.absolute(), split)), take)

    def go(self, index: int, direction: int = 1) -> None:
        """Open an image. If it is open but lies under another, bring it into sight as it is."""
        if index == self._open_index and (layer := self._scene.layer_of(self._open_image)):
            self._scene.choose_image(layer)
        super().go(index, direction)

    def show_from(
        self, read: Callable[[], ReadCase], on_done: Callable[[ReadCase], object]
    ) -> None:
        """Show the image that `read` gives in a worker, of any data set, and call `on_done`."""

        def take(found: ReadCase) -> None:
            self._take_listing(found.listing)
            self._show(found)
            on_done(found)

        self._interrupt(read, take)

    def _interrupt(self, work: Callable[[], Any], on_result: Callable[[Any], object]) -> None:
        """Run a job in place of any reading. A step that the user takes meanwhile cancels it."""
        self.stop_reading()
        jobs = self._scene.jobs
        jobs.run(
            self._job, work, on_result, "Opening", for_any_picture=True, then=self.changed.emit
        )

    def _take_listing(self, listing: Listing) -> None:
        if listing != self.listing:
            self.listing, self.troubles = listing, {}
        self.skipped = []

    @property
    def _open_image(self) -> Raster | None:
        return self._annotation.editor.source.image if self._annotation else None

    @property
    def _open_index(self) -> int | None:
        if self._open is None or self._open.listing != self.listing:
            return None
        return self._open.listing.dataset.cases.index(self._open.case)

    @property
    def _made_with(self) -> Settings:
        """The user's settings. Those of a run hold only for the image that shows its score."""
        if self._open is not None and self._annotation is not None and not self._open.is_of_run:
            return self._annotation.settings
        return self._settings or self._scene.first_settings

    def _stays_on(self, index: int) -> bool:
        return super()._stays_on(index) and not (self._open and self._open.is_of_run)

    def _read_ahead(self) -> None:
        is_interrupted = self._reading is None and self._scene.jobs.is_running(self._job)
        if self._open is not None and not (self._open.is_of_run or is_interrupted):
            super()._read_ahead()

    def _reader(self, index: int, *, build: bool) -> Callable[[], ReadCase]:
        assert self.listing is not None
        listing, settings, case = self.listing, self._made_with, self.listing.dataset.cases[index]
        saved_path, run_copies = self._saved_paths.get(case), self._run_copies.copy()

        def read() -> ReadCase:
            found = ReadCase.read(listing, case, settings)
            found.take_up(saved_path, run_copies)
            found.picture = build_ahead(found.work) if build else None
            return found

        return read

    def _is_current(self, found: ReadCase) -> bool:
        return all(stamp.is_current for stamp in found.stamps)

    def _show(self, found: ReadCase) -> None:
        scene, work, old = self._scene, found.work, self._open_image
        self._note_choices()
        if found.earlier is None and not found.is_of_run:
            imported = found.ucm if self._uses_ucm else None
            settings = self._made_with.to_dict()
            work = replace(work, settings=settings, imported=imported, cut_at=self._wish)

        def load(work: Work) -> None:
            self._truths.hold(found.truths)
            work = replace(work, truths=found.truths, ignore=found.ignore)
            if isinstance(found.earlier, UnsavedWork):
                scene.work.recovery.restore(found.earlier, work)
            else:
                scene.editor.load(work, found.earlier)

        self._replace_image(old, found.layers, work, found.missing, found.picture, load)
        self._open, self._annotation = replace(found, picture=None), scene.work
        if found.is_of_run and (file := scene.work.recovery.file) is not None:
            self._run_copies.append(file)
        if found.ucm is not None:
            self._hierarchies.add(found.ucm)
        if found.problem:
            scene.status.warn(found.problem.strip())
        elif found.news:
            scene.status.say(found.news)

    def _note_choices(self) -> None:
        """Remember what the user has chosen on the open image, which is about to be left."""
        if self._open is None or self._annotation is None:
            return
        editor, self._settings = self._annotation.editor, self._made_with
        if editor.file.path is not None:
            self._saved_paths[self._open.case] = editor.file.path
        if not self._open.is_of_run:
            self._wish, in_use = editor.cutting.wish, editor.builds.in_use
            if self._open.ucm is not None:
                self._uses_ucm = in_use is not None and in_use.name == UCM
