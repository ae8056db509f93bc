"""The one rule by which tables, messages and result files name an image.

An image's *title* is its path from the folder that holds all the images of a run, such as
"ctrl/A01.tif". A field of an OME-Zarr plate has its path too, as in "plate.zarr/B/1/0". Any other
series has its number, as in "wells.nd2 (series 2)".

An image's *name* says the same in a form that suits a file: "ctrl-A01", "plate-B-1-0" and
"wells-s2". It holds the folders or the suffix only where two names would otherwise be equal.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Self

from napari_hws.io.file_names import is_zarr, stem_of


class Location(NamedTuple):
    """Where an image is: in a file or a Zarr store, at a path `within` that or as a `series`."""

    file: Path
    within: tuple[str, ...] = ()
    series: int | None = None

    @classmethod
    def of(cls, path: Path, series: int | None = None, series_title: str = "") -> Self:
        """The location of a file's image. The title of a Zarr store's series is its path there."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 (it drops "..", and follows no link)
        stores = (one for one in path.parents[::-1] if one.suffix == ".zarr" and is_zarr(one))
        file = next(stores, path)
        within = path.relative_to(file).parts
        is_field = series_title and (within or "/" in series_title) and is_zarr(path)
        if series is not None and is_field:
            return cls(file, (*within, *series_title.split("/")))
        return cls(file, within, series)

    def title(self, n_hidden_folders: int) -> str:
        """The image's title, without so many of the first parts of its path."""
        path = Path(*self.file.parts[n_hidden_folders:], *self.within).as_posix()
        return path if self.series is None else f"{path} (series {self.series})"

    def name(self, stem: str | None = None) -> str:
        """The image's name. `stem` is one of `unique_names`, if its file's own stem will not do."""
        return name_of_series("-".join([stem or stem_of(self.file), *self.within]), self.series)


def titles_of(images: Sequence[Location], other_files: Iterable[Path] = ()) -> list[str]:
    """The title of each image, in a run that may also hold `other_files`."""
    every = (*images, *map(Location.of, other_files))
    n_shared = n_shared_folders(image.file for image in every)
    return [image.title(n_shared) for image in images]


def names_of(images: Sequence[Location]) -> list[str]:
    """A name for each image that none of the others has."""
    files = list(dict.fromkeys(image.file for image in images))
    stems = dict(zip(files, unique_names(files), strict=True))
    return numbered([image.name(stems[image.file]) for image in images])


def name_of_series(stem: str, series: int | None) -> str:
    """A name with a series' number. Version 0.2.0 named the fields of a plate in this way too."""
    return stem if series is None else f"{stem}-s{series}"


def n_shared_folders(paths: Iterable[Path]) -> int:
    """How many of the first parts of their folders all these paths share."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def unique_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems are equal, the suffix or the folders tell them apart."""
    names = [stem_of(path) for path in paths]
    for stem in repeated_in(names):
        group = {
            i: path.absolute() for i, path in enumerate(paths) if stem_of(path).casefold() == stem
        }
        shared = max(1, n_shared_folders(group.values()))  # the root is never in a name
        have_one_suffix = len({path.suffix for path in group.values()}) == 1
        for index, path in group.items():
            suffix = "" if have_one_suffix else path.suffix[1:]
            parts = (*path.parent.parts[shared:], stem_of(path), suffix)
            names[index] = "-".join(part for part in parts if part not in ("", ".."))
    return numbered(names)


def repeated_in(names: Iterable[str]) -> set[str]:
    """The names that occur more than once, ignoring case as many disks do."""
    return {name for name, count in Counter(map(str.casefold, names)).items() if count > 1}


def numbered(names: list[str]) -> list[str]:
    """The names, with its place in the list added to each one that is repeated."""
    while repeated := repeated_in(names):
        names = [f"{n}-{i}" if n.casefold() in repeated else n for i, n in enumerate(names, 1)]
    return names
