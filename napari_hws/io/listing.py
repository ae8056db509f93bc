"""List the images in some files and folders."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from napari_hws.core.errors import InputError
from napari_hws.io import naming
from napari_hws.io.file_names import images_in, is_folder, is_single_picture
from napari_hws.io.readers.images import list_series
from napari_hws.io.stored import Series

#: How Cellpose, other programs and our own export name a label file after its image.
_LABEL_FILE_NAME = re.compile(
    r"(.+?)(?:\.ome)?[-_. ](?:(cp_masks|masks?|labels?)|binary|classes)(-.+)?", re.IGNORECASE
)
#: The other files that Cellpose leaves beside an image.
_CELLPOSE_FILE = re.compile(
    r"(.+?)(?:\.ome)?_(seg\.npy|(cp_)?(flows|dP)\.tif|(cp_output|(cp_)?outlines)\.png)"
)


class Listed(NamedTuple):
    """An image, with the `name` and the `title` that `naming` gives it among the others."""

    path: Path
    series: int | None  # None for a file's only image, or its main one beside overviews
    name: str
    title: str
    former_name: str  # its name in 0.2.0, which users' files may still have


def find_images(
    inputs: Sequence[Path], series: int | None = None, stack: bool = False
) -> list[Listed]:
    """Every series, or the one asked for, of the files named and those in the folders named.

    An image that is spread over several files is listed once. A file that cannot be read is
    listed too, so that its reader reports the fault.
    """
    named = (images_in(path) if is_folder(path) and not stack else [path] for path in inputs)
    files = list({file.absolute(): file for group in named for file in group}.values())
    found, locations, former_names, seen = [], [], [], set[object]()
    for file, stem in zip(files, naming.unique_names(files), strict=True):
        every = series_in(file)
        for number in every if series is None else [series]:
            title, key = every.get(number, ("", None))
            if key is None or key not in seen or series is not None:
                found.append((file, number))
                locations.append(naming.Location.of(file, number, title))
                former_names.append(naming.name_of_series(stem, number if series is None else None))
            seen.add(key)
    titles = naming.titles_of(locations)
    if series is not None:  # the number would be the same in every name
        locations = [location._replace(series=None) for location in locations]
    columns = found, naming.names_of(locations), titles, naming.numbered(former_names)
    return [Listed(*image, *names) for image, *names in zip(*columns, strict=True)]


def labels_among(images: Sequence[Listed]) -> dict[str, str | None]:
    """Find the names that mark label files of the other images, such as "a_masks" beside "a".

    Each is mapped to its image's name if it numbers all that image's objects, and else to None.
    """
    known = {one.former_name: one.name for one in images} | {one.name: one.name for one in images}
    matches = filter(None, (_LABEL_FILE_NAME.fullmatch(one.name) for one in images))
    labels = {m[0]: known[m[1]] if m[2] and not m[3] else None for m in matches if m[1] in known}
    others = ((one.name, _CELLPOSE_FILE.fullmatch(one.path.name)) for one in images)
    return labels | {name: None for name, match in others if match and match[1] in known}


def series_numbers(every: Sequence[Series]) -> list[int | None]:
    """What opens each series of a file: its number, or None if it is the only main one."""
    is_sole = sum(not one.is_minor for one in every) == 1
    return [None if is_sole and not one.is_minor else n for n, one in enumerate(every)]


def series_in(file: Path) -> dict[int | None, tuple[str, Hashable]]:
    """The title and the key of each series of a file, by its `series_numbers`.

    A file that cannot be read counts as one image.
    """
    with suppress(InputError):
        if not is_single_picture(file):
            every = list_series(file)
            numbered = zip(series_numbers(every), every, strict=True)
            return {number: (one.title, one.key) for number, one in numbered}
    return {None: ("", None)}
