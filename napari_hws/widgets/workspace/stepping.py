"""Steps through a list of images. One is open, and the next is prepared in the background."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from psygnal import Signal

from napari_hws.annotation.builds import ReadPicture
from napari_hws.annotation.outcomes import describe
from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.storage.work import Work
from napari_hws.widgets.compat.placement import is_ours
from napari_hws.widgets.compat.rasters import LayerData, parts_of
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.reopening import Reopening

#: What a subclass reads for one image.
Found = TypeVar("Found")


@dataclass
class _Reading(Generic[Found]):
    """An image that is being read in the background. At the end it has `found` or `trouble`."""

    index: int
    made_with: object  # the settings that it is prepared with
    found: Found | None = None
    trouble: str = ""


class Stepper(ABC, Generic[Found]):
    """The jobs that take the user from image to image of a folder or of a data set."""

    changed = Signal()

    def __init__(self, scene: Scene, reopening: Reopening) -> None:
        self._scene, self._reopening = scene, reopening
        self.troubles: dict[int, str] = {}  # why images cannot be opened, by their indices
        self.skipped: list[int] = []  # those that were passed on the way to the open image
        self._wanted: int | None = None  # the index of the image that the user waits for
        self._direction = 1
        self._reading: _Reading[Found] | None = None
        self._job = "read an image", id(self)
        self._added_layers: list[Any] = []  # those that came with the open image
        scene.events.hierarchy_ready.connect(self._read_ahead)

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of images, which is 0 while nothing is open."""

    @property
    @abstractmethod
    def in_sight(self) -> object:
        """What is known of the open image, or None if the user has turned to another one."""

    @property
    @abstractmethod
    def root(self) -> Path:
        """The folder that holds the images. Ask for it only while something is open."""

    @abstractmethod
    def name_of(self, index: int) -> str:
        """The name of an image."""

    @property
    def index(self) -> int | None:
        """The index of the image that is open, or that is about to be."""
        return self._open_index if self._wanted is None else self._wanted

    def step(self, by: int) -> None:
        if self.index is None:
            raise InputError("Open a folder or a data set first.")
        # A key that is held down stops at the last image.
        if self._wanted is None or 0 <= self.index + by < self.count:
            self.go(self.index + by, by)

    def go(self, index: int, direction: int = 1) -> None:
        """Open an image. If it cannot be read, go on in that direction."""
        self._wanted, self._direction, self.skipped = index, direction, []
        self._before_leaving(self._show_wanted)

    def stop_reading(self) -> None:
        """Stay on the open image."""
        self._scene.jobs.cancel(self._job)
        self._reading = self._wanted = None

    @property
    @abstractmethod
    def _open_index(self) -> int | None:
        """The index of the image that was last shown."""

    @property
    @abstractmethod
    def _made_with(self) -> object:
        """The settings that the next image is to be prepared with."""

    @abstractmethod
    def _reader(self, index: int, *, build: bool) -> Callable[[], Found]:
        """A function for a worker that reads an image, and with `build` builds its hierarchy."""

    @abstractmethod
    def _is_current(self, found: Found) -> bool:
        """Whether the files are still as they were read."""

    @abstractmethod
    def _show(self, found: Found) -> None:
        """Show an image in place of the open one."""

    def _before_leaving(self, on_done: Callable[[], object]) -> None:
        """Make sure that no work on the open image is lost, and then call `on_done`."""
        on_done()

    def _stays_on(self, index: int) -> bool:
        """Whether an image is shown already. Reading it again would drop its history."""
        return index == self._open_index and self.in_sight is not None

    def _at_the_end(self, text: str) -> None:
        self._scene.status.say(text)

    def _show_wanted(self) -> None:
        """Take the next step towards the wanted image: read it, skip it, or show it."""
        if not (count := self.count) or (index := self._wanted) is None:
            return
        reading = self._reading
        is_outdated = reading and reading.found and not self._is_current(reading.found)
        untried = [place for place in range(count) if place not in self.troubles]
        if self._stays_on(index):
            self._wanted = None
        elif index == count and self._open_index is None and untried:  # the last files are bad
            self._wanted = untried[-1]
            self._show_wanted()
        elif not 0 <= index < count:
            self._wanted, end = None, "last" if index > 0 else "first"
            that_opens = " that opens" if self.skipped else ""
            self._at_the_end(f"There is no image beyond the {end}{that_opens}.")
        elif reading is None or reading.index != index or is_outdated:
            self._read(index, build=False)
        elif reading.trouble:
            self.troubles[index], self._reading = reading.trouble, None
            self.skipped.append(index)
            self._wanted = index + self._direction
            self._show_wanted()
        elif reading.found is None:
            self._scene.status.say(f"Preparing {self.name_of(index)}...")
        else:
            self._wanted = self._reading = None
            self.troubles.pop(index, None)
            self._show(reading.found)
        self.changed.emit()

    def _read(self, index: int, *, build: bool) -> None:
        reader = self._reader(index, build=build)
        reading = self._reading = _Reading[Found](index, self._made_with)

        def read() -> None:
            try:
                reading.found = reader()
            except Cancelled:
                raise
            except Exception as error:  # no file may stop the user from going on
                reading.trouble = describe(error)

        def take(_: None) -> None:
            if self._wanted == index:
                self._before_leaving(self._show_wanted)  # the user may have painted while waiting

        self._scene.jobs.run(self._job, read, take, "" if build else "Opening", lasting=True)

    def _read_ahead(self) -> None:
        """Prepare the next image, unless that has been done with the present settings."""
        index, reading = self._open_index, self._reading
        if index is None or self._wanted is not None or self.in_sight is None:
            return
        wanted = index + self._direction, self._made_with
        is_read = reading is not None and (reading.index, reading.made_with) == wanted
        if 0 <= wanted[0] < self.count and not is_read:
            self._read(wanted[0], build=True)

    def _replace_image(
        self,
        old: Raster | None,
        layers: list[LayerData],
        work: Work,
        missing: list[str],
        picture: tuple[Source, ReadPicture] | None,
        load: Callable[[Work], object],
    ) -> None:
        """Close the `old` image with the layers that came with it, and `load` work on another.

        `work` and `missing` are as from `Work.on`, and `picture` is for `Builds.prepared`.
        """
        scene, viewer = self._scene, self._scene.viewer

        def load_prepared(work: Work) -> None:
            scene.events.unblock()
            scene.editor.builds.prepared = picture
            load(work)

        with scene.events.blocked():  # or the docks and layers would follow each change twice
            scene.replace_image(scene.layer_of(old), work.source.image, layers)
            for layer in self._added_layers if old is not None else ():
                if layer in viewer.layers:
                    viewer.layers.remove(layer)
            known = list(viewer.layers)
            self._reopening.put_on_image(work, missing, load_prepared)
        added = [one for one in viewer.layers if not (one in known or is_ours(one))]
        self._added_layers = [one for one in added if one not in parts_of(scene.image, added)]
