"""The images of a folder, where their work goes, and how far the user has come."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from napari_hws.annotation.builds import how_to_work, read_picture
from napari_hws.annotation.editor import Editor
from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.io import units
from napari_hws.io.atomic import atomic_write
from napari_hws.io.listing import Listed, find_images, labels_among
from napari_hws.objects.classes import ObjectClass, checked_colour, united
from napari_hws.objects.history import FIRST_SET, Contents
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import check_names
from napari_hws.storage.work import SUFFIX, Work
from napari_hws.storage.work_file import read_with_digest

PROGRESS = "napari-hws-folder.json"


def is_writable(folder: Path) -> bool:
    with suppress(OSError), TemporaryFile(dir=folder):
        return True
    return False


def done_in(work_folder: Path) -> set[str] | None:
    """The names of the images that are done, or None if the folder has no record of that."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        return set(_texts(json.loads((work_folder / PROGRESS).read_bytes())["done"]))
    return None


@dataclass(frozen=True)
class Carried:
    """What goes on from one image to the next. The recipe holds only what the user changed."""

    recipe: Recipe = field(default_factory=Recipe)
    classes: tuple[ObjectClass, ...] = ()
    sets: tuple[str, ...] = (FIRST_SET,)
    is_recalled: bool = False  # whether it comes from an earlier visit to the folder

    def after(self, work: Editor, as_in_file: Source) -> "Carried":
        """What the next image takes over from the work on this one."""
        source, first = work.source.seen(level=0), as_in_file.seen(level=0)
        choices = {name: getattr(source.view, name) for name in ("roles", "channels")}
        view = {
            name: value for name, value in choices.items() if value != getattr(first.view, name)
        }
        size = self.recipe.spacing, self.recipe.unit
        if first.unit is None and (source.unit or set(source.spacing) != {1}):
            size = source.spacing, source.unit
        recipe = Recipe(work.settings, view, size[0], unit=units.if_length(size[1]))
        return Carried(recipe, work.contents.classes, tuple(work.contents.sets), True)

    def applied_to(self, source: Source) -> Source:
        """A new image with those of the choices that fit it. A size in its file counts first."""
        recipe = replace(self.recipe, spacing=None, unit=None) if source.unit else self.recipe
        return recipe.applied_to(source, skip_unfit=True)

    def added_to(self, contents: Contents) -> Contents:
        """Contents with these classes and sets. Of their own, they keep those in use."""
        every = {name: own for name, own in contents.every_set.items() if own}
        used = {one.class_key for own in every.values() for one in own}
        used |= {one.class_key for one in contents.reopened.values()}
        classes = united(self.classes, (one for one in contents.classes if one.key in used))
        present = contents.set_name if contents else self.sets[0]
        sets = dict.fromkeys(self.sets, ()) | every | {present: ()}
        return contents.changed(set_name=present, sets=sets).with_classes(*classes)


@dataclass(frozen=True, eq=False)
class Prepared:
    """An image of the folder, read and with its hierarchy built."""

    as_in_file: Source
    saved: Work | None = None  # on that image
    saved_as: tuple[str, str] | None = None
    missing: list[str] = field(default_factory=list)  # the names of arrays that it also used
    foreign: tuple[Work, str] | None = None  # work of the image's name that is of other pixels
    picture: tuple[Source, tuple[Any, ...]] | None = None  # for `Builds.prepared`

    def work(self, carried: Carried) -> Work:
        """The saved work, or else new work with the carried settings."""
        settings = carried.recipe.settings.to_dict()
        work = self.saved or Work(carried.applied_to(self.as_in_file), settings, Contents())
        return replace(work, contents=carried.added_to(work.contents))


class Folder:
    """Each image's work has its name, and lies with the file of progress in `work_folder`."""

    def __init__(self, path: Path, work_folder: Path | None = None) -> None:
        self.path, self.work_folder = path.absolute(), (work_folder or path).absolute()
        listed = find_images([self.path])
        extras = labels_among([image.name for image in listed])
        self.images = [image for image in listed if image.name not in extras]
        #: Another tool's labels, by the name of their image.
        self.labels = {of: one.path for one in listed if (of := extras.get(one.name))}
        self.done: set[str] = set()
        self.present, self.carried = "", Carried()
        self._progress: dict[str, Any] = {}
        try:
            self._recall(json.loads((self.work_folder / PROGRESS).read_bytes()))
        except (OSError, ValueError, TypeError, KeyError):  # the work itself is in other files
            self.done = {image.name for image in self.images if self.work_path(image).exists()}

    def work_path(self, image: Listed) -> Path:
        return self.work_folder / f"{image.name}{SUFFIX}"

    @property
    def saved(self) -> list[Path]:
        """The work of those images that have any."""
        return [path for path in map(self.work_path, self.images) if path.exists()]

    @property
    def first(self) -> int:
        """Where to go on: where the user stopped, or else at the first image that is not done."""
        names = [image.name for image in self.images]
        todo = [index for index, name in enumerate(names) if name not in self.done]
        stopped = [names.index(self.present)] if self.present in names else []
        return [*(index for index in stopped if index in todo), *todo, *stopped, 0][0]

    def note_progress(self) -> None:
        """Note how far the user has come now."""
        self._progress = {
            "present": self.present,
            "done": sorted(self.done),
            "settings": self.carried.recipe.to_dict(),
            "classes": list(map(asdict, self.carried.classes)),
            "sets": self.carried.sets,
        }

    def write_progress(self) -> None:
        """Write the latest note, from any thread. So a late write never brings back an old one."""
        with atomic_write(self.work_folder / PROGRESS) as file:
            file.write(json.dumps(self._progress, indent=1).encode())

    def prepare(
        self, image: Listed, carried: Carried, at_hand: Sequence[Raster] = (), *, build: bool
    ) -> Prepared:
        """Read an image and any work on it. With `build`, also do what painting waits for.

        The work takes a mask or truth from `at_hand` if that has the name and pixels of its own.
        """
        prepared, path = Prepared(Source.of_file(image.path, image.series)), self.work_path(image)
        if path.exists():
            try:
                saved, digest = read_with_digest(path)
            except InputError as error:
                raise InputError(f"{error} To start this image anew, move that file.") from error
            raster = prepared.as_in_file.image
            if saved.is_made_on(raster):
                saved, missing = saved.on(raster)
                saved = saved.on(raster, at_hand)[0]  # only now are its own pixels known
                prepared = Prepared(
                    prepared.as_in_file, saved, (str(path.resolve()), digest), missing
                )
            else:
                prepared = replace(prepared, foreign=(saved, digest))
        work = prepared.work(carried)
        if build and not how_to_work(work.source, Settings.from_dict(work.settings))[1]:
            with suppress(InputError):  # the annotation will meet it too, and say so
                picture = read_picture(work.source)
                picture[1].hierarchy(Settings.from_dict(work.settings))
                return replace(prepared, picture=(work.source, picture))
        return prepared

    def _recall(self, progress: dict[str, Any]) -> None:
        recipe = Recipe.from_dict(progress["settings"])
        check_names(recipe.settings)
        classes = tuple(
            ObjectClass(str(one["key"]), str(one["name"]), checked_colour(one["colour"]))
            for one in progress["classes"]
        )
        self.carried = Carried(recipe, classes, _texts(progress["sets"]) or (FIRST_SET,), True)
        self.present, self.done = str(progress["present"]), set(_texts(progress["done"]))


def _texts(values: Sequence[Any]) -> tuple[str, ...]:
    return tuple(map(str, values))
