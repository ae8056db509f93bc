"""The images of a folder, and the opening and saving of the work on one of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile

from napari_hws.annotation.builds import ReadPicture, parts_for, read_picture
from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.io.fingerprints import FileStamp
from napari_hws.io.listing import Listed, find_images, labels_among
from napari_hws.objects.history import FIRST_SET, Contents
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.storage.folder_record import FolderRecord, read_record, update_record
from napari_hws.storage.pairing import Pairing
from napari_hws.storage.work import Work
from napari_hws.storage.work_file import read_with_digest


def is_writable(folder: Path) -> bool:
    with suppress(OSError), TemporaryFile(dir=folder):
        return True
    return False


def build_ahead(work: Work) -> tuple[Source, ReadPicture] | None:
    """Read a work's picture and build its hierarchy, for `Builds.prepared`, unless it is huge."""
    settings = Settings.from_dict(work.settings)
    if not parts_for(work.source, settings).is_huge:
        with suppress(InputError):  # the annotation will meet it too, and say so
            picture = read_picture(work.source)
            picture.stages.hierarchy(settings)
            return work.source, picture
    return None


@dataclass(frozen=True, eq=False)
class Prepared:
    """An image of the folder that has been read, with any work that was saved on it."""

    image: Listed
    as_in_file: Source
    path: Path  # of its work, which may not exist yet
    stamps: tuple[FileStamp, ...]  # of the image's file and the work's
    saved: Work | None = None
    saved_as: tuple[str, str] | None = None  # that work's path and digest
    missing: list[str] = field(default_factory=list)  # the names of arrays that it also used
    replaced: tuple[Work, str] | None = None  # work at `path` on the image that this one replaced
    picture: tuple[Source, ReadPicture] | None = None  # for `Builds.prepared`

    @property
    def is_current(self) -> bool:
        """Whether the files are still as they were read. Another window may have saved since."""
        return all(stamp.is_current for stamp in self.stamps)

    def work(self, record: FolderRecord, other: Work | None = None) -> Work:
        """The saved work or else new work, with the folder's classes, sets, model and pixel size.

        `other` takes the place of the saved work.
        """
        recipe, in_file = record.recipe, self.as_in_file
        source = recipe.applied_to(in_file, skip_unfit=True)
        earlier = other or self.saved
        work = record.applied_to(
            earlier or Work(source, recipe.settings.to_dict(), Contents()), in_file.transform
        )
        contents = work.contents
        in_use = {name: objects for name, objects in contents.every_set.items() if objects}
        present = contents.set_name if contents else [*record.sets, FIRST_SET][0]
        sets, recipes = dict.fromkeys(record.sets, ()) | in_use | {present: ()}, {}
        for name in sets:
            is_present = earlier is not None and name == contents.set_name
            own = work.recipe_of(name) if is_present or name in in_use else recipe.of_set(name)
            is_bound = is_present and contents.strokes  # another model would change what they give
            recipes[name] = own if is_bound else replace(own, model=record.model_of(name))
        work = replace(work, contents=contents.changed(set_name=present, sets=sets))
        return work.with_recipes(recipes)


class Folder:
    """A folder's images. Their work and the folder's record lie in `work_folder`.

    `settings` are for new work, unless the record has some. They take any model of saved work.
    """

    def __init__(
        self, path: Path, work_folder: Path | None = None, settings: Settings | None = None
    ) -> None:
        self.path, self.work_folder = path.absolute(), (work_folder or path).absolute()
        listed = find_images([self.path])
        extras = labels_among(listed)
        self.images = [image for image in listed if image.name not in extras]
        #: Another tool's labels, by the name of their image.
        self.labels = {of: one.path for one in listed if (of := extras.get(one.name))}
        self.pairing = Pairing(self.path, self.images, self.work_folder)
        record, headers = read_record(self.work_folder), self.pairing.review()
        record = record or FolderRecord.of_work(headers.values())
        models = [header.model for header in headers.values() if header.model]
        settings = replace(settings or Settings(), model=models[-1] if models else None)
        first_settings = record.settings or Recipe(settings).to_dict()
        #: The record as it was last read, but with this window's own settings.
        self.record = replace(record.following(headers), settings=first_settings)

    @property
    def done(self) -> set[Listed]:
        """The images that the user has marked done."""
        names = set(self.record.done)
        return {image for image, path in self.pairing.paths.items() if path.stem in names}

    @property
    def first(self) -> int:
        """Where to go on: where the user stopped, or else at the first image that is not done."""
        done, images = self.done, list(enumerate(self.images))
        todo = [index for index, image in images if image not in done]
        present = self.record.present
        stopped = [index for index, image in images if present in (image.name, image.former_name)]
        return [*(index for index in stopped if index in todo), *todo, *stopped, 0][0]

    @property
    def is_gone(self) -> bool:
        """Whether the work folder has been renamed or removed."""
        return not self.work_folder.is_dir()

    def prepare(
        self, image: Listed, record: FolderRecord, at_hand: Sequence[Raster] = (), *, build: bool
    ) -> Prepared:
        """Read an image and any work on it. With `build`, also build its hierarchy.

        The work takes a mask or truth from `at_hand` if that has the name and pixels of its own.
        """
        stamp, source = FileStamp.of(image.path), Source.of_file(image.path, image.series)
        path = self.pairing.path_for(image, source.image)
        prepared = Prepared(image, source, path, (stamp, FileStamp.of(path)))
        if path.exists():
            try:
                saved, digest = read_with_digest(path)
            except InputError as error:
                raise InputError(f"{error} To start this image anew, move that file.") from error
            if own := saved.own_reading(source):
                saved, missing = saved.on(own.image)
                saved = saved.on(own.image, at_hand)[0]  # only now are its own pixels known
                saved_as = str(path.resolve()), digest
                prepared = replace(
                    prepared, as_in_file=own, saved=saved, saved_as=saved_as, missing=missing
                )
            else:
                prepared = replace(prepared, replaced=(saved, digest))
        work = prepared.work(record)
        return replace(prepared, picture=build_ahead(work)) if build else prepared

    def update(self, change: Callable[[FolderRecord], FolderRecord]) -> None:
        """Make a change to the record on disk, and take over what other windows have changed."""
        own, headers = change(self.record), self.pairing.review()

        def merge(on_disk: FolderRecord | None) -> FolderRecord:
            return change((on_disk or self.record).following(headers)).following(headers)

        merged = update_record(self.work_folder, merge)
        self.record = merged.with_recipe(own.recipe)
