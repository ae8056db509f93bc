"""Recognise a data set by its folders, and pair its images with their ground truths."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from napari_hws.core.errors import InputError
from napari_hws.io.file_names import SUFFIXES, is_folder
from napari_hws.io.listing import series_in
from napari_hws.io.naming import Location, name_of_series
from napari_hws.io.readers.images import open_image

BSDS, GRABCUT, WEIZMANN, PLAIN = "BSDS500", "GrabCut", "Weizmann", "plain"
#: GrabCut's label for the band between object and background.
UNDECIDED = 128

_TRUTH_SUFFIXES = (*SUFFIXES, ".mat")
#: Where a data set's folders of images and truths may lie within the folder that the user names.
_ROOTS = ("", "data", "BSDS500/data", "BSR/BSDS500/data")
_LABEL_FOLDERS = ("groundtruth", "labels", "masks", "gt")
_LABEL_NAME = re.compile(r"(?:(.+)[-_. ])?(?:labels?|masks?|gt|truth)", re.IGNORECASE)
_EXPECTED = (
    "Expected BSDS500 (data/images and data/groundTruth), GrabCut (data_GT and boundary_GT), "
    "Weizmann (a folder for each image, with src_color and human_seg), or a folder with images/ "
    "and labels/ whose files have the same names."
)

#: Files by name. More than one file under a name is a fault of that image alone.
Files = dict[str, list[Path]]


@dataclass(frozen=True)
class Case:
    """An image with its ground truths. `images` has one file, unless two share the name.

    `series` and `truth_series` say which image of a file is meant, where it holds several.
    """

    name: str
    images: tuple[Path, ...]
    truths: tuple[Path, ...]
    series: int | None = None
    truth_series: int | None = None
    former_name: str = ""  # as in `Listed`


@dataclass(frozen=True)
class Dataset:
    """The `cases` of a data set, with names sorted as text, and what is left `unpaired`.

    If the data set in `folder` has `splits`, the cases are those of one `split`.
    """

    layout: str
    cases: list[Case]
    unpaired: list[str]
    split: str | None = None
    splits: tuple[str, ...] = ()
    folder: Path = Path()


def find_dataset(folder: Path, split: str | None = "test") -> Dataset:
    """The data set in `folder`. `split` picks a subfolder of its images, if they have any.

    None picks "test", or else the first.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. {_EXPECTED}")
    dataset = _in_two_folders(folder, split) or _weizmann(folder) or _side_by_side(folder)
    if not dataset.cases:
        raise InputError(f"No image with a truth was found in {folder}. {_EXPECTED}")
    if dataset.split is None and split not in (None, "test"):
        raise InputError(f"The data set in {folder} has no splits, so none is named {split!r}.")
    return replace(dataset, folder=folder)


def own_ucm_folder(dataset: Dataset) -> Path | None:
    """The folder named ucm2 that a data set comes with, as BSDS500 does."""
    folder = dataset.folder
    roots = [folder / inner for inner in _ROOTS]
    roots += [root.parent for root in roots if root.name == "data" and root.is_dir()]
    return next((root / "ucm2" for root in roots if (root / "ucm2").is_dir()), None)


def companions(
    folder: Path, cases: Sequence[Case], split: str | None, suffixes: Sequence[str] = SUFFIXES
) -> Files:
    """The files in `folder`, or in its subfolder for the split, that belong to these images."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if split and (folder / split).is_dir():
        folder = folder / split
    names = {case.name: case.former_name for case in cases}
    found = _matched(names, _files(folder, suffixes))
    if not found:
        raise InputError(
            f"No file in {folder} is named after an image, as {min(names)}{suffixes[0]} would be."
        )
    return found


def holds_volumes(dataset: Dataset) -> bool:
    """Whether the first image that can be opened is 3D."""
    for case in dataset.cases:
        with suppress(InputError):
            return "Z" in open_image(only_file(case.images, "image"), series=case.series).axes
    return False


def only_file(paths: Sequence[Path], what: str) -> Path:
    """The single path, or an error that says what is missing or ambiguous."""
    if not paths:
        raise InputError(f"It has no {what}.")
    if len(paths) > 1:
        raise InputError(f"It has more than one {what}: {' and '.join(map(str, paths))}.")
    return paths[0]


def truth_files(truths: Iterable[Path]) -> list[Path]:
    """The files of a case's `truths`, where a folder holds one for each annotator."""
    return [
        file
        for path in truths
        for file in (_flat(_files(path, _TRUTH_SUFFIXES)) if is_folder(path) else [path])
    ]


def _in_two_folders(folder: Path, split: str | None) -> Dataset | None:
    for root in (folder / inner for inner in _ROOTS):
        inside = {path.name.lower(): path for path in _folders(root)}
        if {"data_gt", "boundary_gt"} <= inside.keys():
            return _pair_folders(GRABCUT, inside["data_gt"], inside["boundary_gt"], split)
        labels = next((name for name in _LABEL_FOLDERS if name in inside), None)
        if "images" in inside and labels:
            layout = BSDS if labels == "groundtruth" else PLAIN
            return _pair_folders(layout, inside["images"], inside[labels], split)
    return None


def _pair_folders(layout: str, images: Path, labels: Path, split: str | None) -> Dataset:
    splits = [path.name for path in _folders(images)]
    if split is None:
        is_flat = not splits or _files(images, SUFFIXES)
        split = "test" if "test" in splits or is_flat else splits[0]
    has_splits = split in splits or (splits and not _files(images, SUFFIXES))
    if has_splits:
        if split not in splits:
            raise InputError(f"{images} has no split {split!r}. Choose from {', '.join(splits)}.")
        images, labels = images / split, labels / split
    truths = _files(labels, _TRUTH_SUFFIXES)
    for path in _folders(labels):
        if _files(path, _TRUTH_SUFFIXES):
            truths.setdefault(path.name, []).append(path)
    dataset = _paired(layout, _files(images, SUFFIXES), truths)
    return replace(dataset, split=split, splits=tuple(splits)) if has_splits else dataset


def _weizmann(folder: Path) -> Dataset | None:
    for root in folder, folder / "1obj":
        items = [path for path in _folders(root) if (path / "human_seg").is_dir()]
        images = {
            item.name: _flat(_files(item / "src_color", SUFFIXES))
            or _flat(_files(item / "src_bw", SUFFIXES))
            for item in items
        }
        truths = {item.name: _flat(_files(item / "human_seg", SUFFIXES)) for item in items}
        if items:
            return _paired(WEIZMANN, images, {k: files for k, files in truths.items() if files})
    return None


def _side_by_side(folder: Path) -> Dataset:
    """A data set in one folder: cell.tif with cell_labels.tif, or image.tif with labels.tif."""
    images: Files = {}
    truths: Files = {}
    for name, paths in _files(folder, SUFFIXES).items():
        if match := _LABEL_NAME.fullmatch(name):
            truths.setdefault(match[1] or "image", []).extend(paths)
        else:
            images[name] = paths
    return _paired(PLAIN, images, truths)


def _paired(layout: str, images: Files, truths: Files) -> Dataset:
    """Pair images with ground truths. Each series of a file is an image, named by `naming`.

    Its ground truth is the file of that name, or else the same series of the file that is named as
    the image's file.
    """
    series_of = cache(series_in)
    every: dict[str, tuple[str, int | None]] = {}
    for stem, files in images.items():
        for series, (title, _) in series_of(files[0]).items() if len(files) == 1 else ():
            every[Location.of(files[0], series, title).name(stem)] = stem, series
    # A file's name counts before that of another file's series.
    every |= {s: (s, None) for s, paths in images.items() if s in every or len(paths) != 1}
    names = {name: name_of_series(*image) for name, image in every.items()}
    matched = _matched({stem: stem for stem in images} | names, truths)
    cases, unpaired = list[Case](), list[str]()
    for name, (stem, series) in sorted(every.items()):
        paths, shared = tuple(images[stem]), tuple(matched.get(stem, ()))
        if name in matched:
            cases.append(Case(name, paths, tuple(matched[name]), series, None, names[name]))
        elif len(shared) == 1 and series_of(shared[0]).keys() == series_of(paths[0]).keys():
            cases.append(Case(name, paths, shared, series, series, names[name]))
        elif series is None:
            unpaired += map(str, paths)
        else:
            unpaired.append(Location.of(paths[0], series, series_of(paths[0])[series][0]).title(0))
    used = {path for case in cases for path in case.truths}
    unpaired += [str(path) for path in _flat(truths) if path not in used]
    return Dataset(layout, cases, unpaired)


def _matched(former_names: Mapping[str, str], files: Files) -> Files:
    """The files of each image name: those of that name, or else with a word added (2018_SED).

    `former_names` maps each name to the one that 0.2.0 used, which is tried second.
    """
    names = {*former_names, *former_names.values()}
    found = {name: paths for name, paths in files.items() if name in names}
    for stem, paths in files.items():
        match = re.fullmatch(r"(.+)[-_. ][^\W\d_]+", stem)
        if match and stem not in names and match[1] in names and match[1] not in files:
            found.setdefault(match[1], []).extend(paths)
    return {
        name: own
        for name, former in former_names.items()
        if (own := found.get(name) or found.get(former))
    }


def _files(folder: Path, suffixes: Sequence[str]) -> Files:
    found: Files = {}
    for path in _entries(folder):
        if path.suffix.lower() in suffixes and not is_folder(path):
            found.setdefault(path.stem.removesuffix(".ome"), []).append(path)
    return found


def _folders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if is_folder(path)]


def _entries(folder: Path) -> list[Path]:
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in entries if not path.name.startswith("."))


def _flat(files: Mapping[str, list[Path]]) -> list[Path]:
    return [path for paths in files.values() for path in paths]
