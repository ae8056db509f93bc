"""The images in some files and folders, each with a name of its own."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from napari_hws.core.errors import InputError
from napari_hws.io.file_names import images_in, is_folder, is_single_picture, stem_of
from napari_hws.io.readers.images import list_series
from napari_hws.io.stored import Series

#: How label files are named after their image: by Cellpose and others, and by our own export.
_OF_AN_IMAGE = re.compile(
    r"(.+?)[-_. ](?:(cp_masks|masks?|labels?)|binary|classes)(-.+)?", re.IGNORECASE
)


class Listed(NamedTuple):
    """`series` is None for a file's only image, or its main one beside overviews."""

    path: Path
    series: int | None
    name: str  # fit for a file


def find_images(
    inputs: Sequence[Path], series: int | None = None, stack: bool = False
) -> list[Listed]:
    """Every series, or the one asked for, of the files named and those in the folders named.

    An image that is spread over several files is listed once. A file that cannot be read is
    listed too, for its reader to report.
    """
    named = (images_in(path) if is_folder(path) and not stack else [path] for path in inputs)
    files = list({file.absolute(): file for group in named for file in group}.values())
    found, seen = list[Listed](), set[object]()
    for file, name in zip(files, unique_names(files), strict=True):
        every = _series_of(file) if series is None else []
        if not every:
            found.append(Listed(file, series, name))
        for number, one in zip(series_numbers(every), every, strict=True):
            if one.key is None or one.key not in seen:
                found.append(Listed(file, number, name_of_series(name, number)))
            seen.add(one.key)
    names = _numbered([image.name for image in found])
    return [image._replace(name=name) for image, name in zip(found, names, strict=True)]


def labels_among(names: Sequence[str]) -> dict[str, str | None]:
    """The names of labels of the other images. Those of all its objects give that image's name."""
    known, matches = set(names), filter(None, map(_OF_AN_IMAGE.fullmatch, names))
    return {m[0]: m[1] if m[2] and not m[3] else None for m in matches if m[1] in known}


def only_image(path: Path, series: int | None, out: Path) -> Listed:
    """The image of a file whose result is to be the file `out`."""
    if series is None and None not in (numbers := numbers_in(path)):
        raise InputError(
            f"{path} holds {len(numbers)} separate images, but {out} names one file. Name a "
            f"folder for their results, or choose one with --series, from 0 to {len(numbers) - 1}."
        )
    return Listed(path, series, stem_of(path))


def series_numbers(every: Sequence[Series]) -> list[int | None]:
    """What opens each series of a file: its number, or None if it is the only main one."""
    is_sole = sum(not one.is_minor for one in every) == 1
    return [None if is_sole and not one.is_minor else n for n, one in enumerate(every)]


def numbers_in(file: Path) -> list[int | None]:
    """The `series_numbers` of a file. One that cannot be read counts as one image."""
    return series_numbers(_series_of(file)) or [None]


def name_of_series(stem: str, series: int | None) -> str:
    """The name of an image's result."""
    return stem if series is None else f"{stem}-s{series}"


def title_of_series(path: Path, series: int | None) -> str:
    """What messages and tables call an image."""
    return str(path) if series is None else f"{path} (series {series})"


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
        suffixes = {path.suffix for path in group.values()}
        for index, path in group.items():
            parts = (
                *path.parent.parts[shared:],
                stem_of(path),
                path.suffix[1:] * (len(suffixes) > 1),
            )
            names[index] = "-".join(part for part in parts if part not in ("", ".."))
    return _numbered(names)


def repeated_in(names: Iterable[str]) -> set[str]:
    """The names that occur more than once, ignoring case as many disks do."""
    return {name for name, count in Counter(map(str.casefold, names)).items() if count > 1}


def _numbered(names: list[str]) -> list[str]:
    while repeated := repeated_in(names):
        names = [f"{n}-{i}" if n.casefold() in repeated else n for i, n in enumerate(names, 1)]
    return names


def _series_of(file: Path) -> list[Series]:
    with suppress(InputError):
        return [] if is_single_picture(file) else list_series(file)
    return []
