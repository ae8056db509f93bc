"""Tells which saved work belongs to which image of a folder. A name is only the first guess."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from napari_hws.core.progress import checkpoint
from napari_hws.image.raster import Raster
from napari_hws.io.fingerprints import FileStamp
from napari_hws.io.listing import Listed
from napari_hws.storage.finding import ImageFinder
from napari_hws.storage.work import SUFFIX, Header
from napari_hws.storage.work_file import read_header, work_in

#: To list a folder, at most this many images are read for each file of work whose image was
#: renamed. Otherwise that work is paired when its image is opened, or when it is exported.
_READS_FOR_EACH_STRAY = 10
#: Images that are newer than their work may have been replaced, and are read if there are no more
#: than this many. More suggest a folder that was copied without its times.
_MAX_NEWER = 20


@dataclass
class _Saved:
    stamp: FileStamp
    header: Header
    image: Listed | None  # None if it is none of the folder's
    is_checked: bool = False  # whether `image` was found by content, and not by name

    @property
    def is_older_than_image(self) -> bool:
        own, other = self.stamp.state, self.image and FileStamp.of(self.image.path).state
        return bool(own and other and own[-1] < other[-1])


class Pairing:
    """Pairs the saved work in `work_folder` with the images of `folder`. Call it in a worker.

    The work folder may also hold the work of other folders, whose images may have the same names.
    """

    def __init__(self, folder: Path, images: Sequence[Listed], work_folder: Path) -> None:
        self._folder, self._work_folder = folder.resolve(), work_folder
        self._images = {(one.path.resolve(), one.series): one for one in images}
        self._saved: dict[Path, _Saved] = {}
        self.paths: dict[Listed, Path] = {}  # the work of each image that has any

    def review(self) -> dict[Path, Header]:
        """Pair the files that are new or have changed, and return the headers of all."""
        saved, files = {}, work_in(self._work_folder)
        for index, path in enumerate(files):
            checkpoint(fraction=index / len(files))
            known, stamp = self._saved.get(path), FileStamp.of(path)
            if known is not None and known.stamp == stamp:
                saved[path] = known
            elif (header := read_header(path)) is not None:
                image = self._listed(header.image.path, header)
                is_named = image is not None and image.name == path.stem
                saved[path] = _Saved(stamp, header, image if is_named else None)
        finder = ImageFinder(self._folder)
        unchecked = {path: one for path, one in saved.items() if not one.is_checked}
        strays = [p for p, one in unchecked.items() if not (one.image or self._is_elsewhere(one))]
        older = [path for path, one in unchecked.items() if one.is_older_than_image]
        strays += older if len(older) <= _MAX_NEWER else []
        any_name = len(self._images) <= _READS_FOR_EACH_STRAY * len(strays)
        for path in strays:
            self._check(path, saved[path], finder, any_name=any_name)
        claims = Counter(one.image for one in saved.values())
        for path, one in unchecked.items():
            if one.image and claims[one.image] > 1:
                self._check(path, one, finder)
        self._take(saved)
        return {path: one.header for path, one in saved.items()}

    def path_for(self, image: Listed, raster: Raster) -> Path:
        """The file of the work on an image that has just been read, or else a place for new work.

        That place is taken only by damaged work, or by work on an image that this one replaced.
        """
        self.review()
        saved, finder = self._saved, ImageFinder(self._folder, known=raster)
        for path, one in saved.items():
            is_alike = one.header.image.fingerprint.matches(raster.fingerprint)
            if is_alike != (one.image == image):  # the content disagrees with the guess
                self._check(path, one, finder)
        self._take(saved)
        named = self._work_folder / f"{image.name}{SUFFIX}"
        return self.paths.get(image) or self._place_for_new_work(named)

    def path_now(self, path: Path, raster: Raster) -> Path:
        """Where the work on an open image belongs, if files came or went since it got `path`."""
        headers, finder, own = self.review(), ImageFinder(self._folder), raster.fingerprint
        alike = [file for file, header in headers.items() if header.image.fingerprint.matches(own)]
        if path in alike or raster.path is None or not raster.is_as_in_file:
            return path
        if alike and finder.holds(raster.path, raster):  # some may be work on copies of the image
            found = ((file, finder.find(file, headers[file].image)) for file in alike)
            alike = [file for file, image in found if image and image.samefile(raster.path)]
        return alike[0] if alike else self._place_for_new_work(path)

    def work_files(self) -> list[Path]:
        """The work of each image, and then any that is damaged or whose image is missing."""
        headers, names = self.review(), {one.name for one in self._images.values()}
        paired = [self.paths[image] for image in self._images.values() if image in self.paths]
        lost = [path for path, one in self._saved.items() if self._is_lost(one)]
        unread = [path for path in work_in(self._work_folder) if path not in headers]
        return paired + lost + [path for path in unread if path.stem in names]

    def _place_for_new_work(self, wanted: Path) -> Path:
        """The wanted path, or one with a number added if it holds the work on another image."""
        if wanted not in self._saved or self._is_lost(self._saved[wanted]):
            return wanted
        taken = {one.name.casefold() for one in self._images.values()}
        others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
        return next(one for one in others if not one.exists() and one.stem.casefold() not in taken)

    def _check(self, path: Path, one: _Saved, finder: ImageFinder, any_name: bool = True) -> None:
        found = finder.find(path, one.header.image, any_name=any_name)
        one.image, one.is_checked = self._listed(found, one.header), True

    def _take(self, saved: dict[Path, _Saved]) -> None:
        """Of several files on one image, the one that has the image's name counts."""
        paired = [(one.image, path) for path, one in saved.items() if one.image]
        named = [(image, path) for image, path in paired if path.stem == image.name]
        self._saved, self.paths = saved, dict([*reversed(paired), *named])

    def _listed(self, file: Path | None, header: Header) -> Listed | None:
        """A file's only image may have become its first, when more of its series were read."""
        if file is None:
            return None
        path, series = file.resolve(), header.image.series
        return self._images.get((path, series)) or self._images.get((path, series or 0))

    def _is_elsewhere(self, one: _Saved) -> bool:
        file = one.header.image.path
        return file is not None and file.parent.resolve() != self._folder and file.exists()

    def _is_lost(self, one: _Saved) -> bool:
        """Whether the work was made on an image of this folder which is no longer found."""
        file = one.header.image.path
        return one.image is None and file is not None and file.parent.resolve() == self._folder
