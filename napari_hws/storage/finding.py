"""Finds the image of saved work by its content, even after either was renamed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.image.raster import PixelAccess, Raster
from napari_hws.io.file_names import images_in, stem_of
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.readers.former import former_readings


class ImageFinder:
    """Looks for images beside their work, and where they used to be. It reads each file once."""

    def __init__(self, *folders: Path, known: Raster | None = None) -> None:
        """`folders` are searched first. The file of a `known` image is not read again."""
        self._folders = folders
        self._files: dict[Path, dict[str, list[Path]]] = {}  # by folder and stem
        self._fingerprints: dict[tuple[Path, int | None, PixelAccess], Fingerprint | None] = {}
        if known is not None and known.path is not None:
            for pixels in "none", "auto":
                self._fingerprints[known.path.resolve(), known.series, pixels] = known.fingerprint

    def candidates(
        self, work_path: Path, image: Raster, *, any_name: bool = True
    ) -> Iterator[Path]:
        """The files that may hold a work's image. Those that are named as the work come first.

        The places that the work states are always given, so that the caller can say what is wrong
        with them. Other files are given only if they have the image's content.
        """
        stated = [path for path in image.paths if path.exists()]
        folders = (*self._folders, work_path.parent, *(path.parent for path in image.paths))
        groups = [self._files_in(folder) for folder in dict.fromkeys(folders)]
        # Work is named after its image, perhaps with a suffix or a series after a hyphen.
        words = work_path.stem.split("-")
        stems = ["-".join(words[:count]) for count in range(len(words), 0, -1)]
        named = [path for path in stated if stem_of(path) in stems]
        named += [path for stem in stems for files in groups for path in files.get(stem, ())]
        others = (path for files in groups for paths in files.values() for path in paths)
        for paths in named, stated, others if any_name else ():
            yield from (path for path in paths if path in stated or self.holds(path, image))

    def find(self, work_path: Path, image: Raster, *, any_name: bool = True) -> Path | None:
        """The file that holds a work's image now, if any does."""
        paths = self.candidates(work_path, image, any_name=any_name)
        return next((path for path in paths if self.holds(path, image)), None)

    def holds(self, path: Path, image: Raster) -> bool:
        """Whether a file holds an image. Its own file is decoded only if its bytes have changed."""
        is_own = path in image.paths and image.is_as_in_file and image.fingerprint.file
        if is_own and self._matches(path, image, "none"):
            return True
        if self._matches(path, image, "auto"):
            return True
        formers = former_images(path, image) if path in image.paths else ()
        return any(image.fingerprint.matches(one.fingerprint) for one in formers)

    def _matches(self, path: Path, image: Raster, pixels: PixelAccess) -> bool:
        if (key := (path.resolve(), image.series, pixels)) not in self._fingerprints:
            checkpoint()
            self._fingerprints[key] = None
            with suppress(InputError):
                raster, _ = Raster.of_file(path, image.series, or_first=True, pixels=pixels)
                self._fingerprints[key] = raster.fingerprint
        found = self._fingerprints[key]
        return found is not None and image.fingerprint.matches(found)

    def _files_in(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._files:
            self._files[folder] = defaultdict(list)
            with suppress(InputError, OSError):
                for path in images_in(folder.absolute()):
                    self._files[folder][stem_of(path)].append(path)
        return self._files[folder]


def former_images(path: Path, saved: Raster) -> Iterator[Raster]:
    """Each image of a saved one's shape that an earlier release may have read from a file."""
    known = saved.fingerprint
    for levels, space in former_readings(path, known.shape, lazy=not known.pixels):
        is_rgb = levels[0].ndim > len(known.shape)
        own: Any = {
            "series": saved.series,
            "space_axes": space,
            "channel_names": saved.channel_names,
        }
        yield Raster(saved.name, tuple(levels), is_rgb, path, is_as_in_file=False, **own)
