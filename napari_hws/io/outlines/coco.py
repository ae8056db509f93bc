"""Objects in COCO's format for instance segmentation. We write run lengths, which hold holes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.io.atomic import atomic_write
from napari_hws.io.outlines.shapes import Canvas, Identity, Misfit, Plane, Region, Shape, trimmed

#: The category of an object that has neither a class nor a set to be named after.
_NO_CLASS = "objects"
#: How our own files describe themselves. Other programs' attributes may mean anything.
_OURS = "Exported from napari-hws"


class CocoImage(NamedTuple):
    """An image's entry and those of its objects, as yet without a name or any id."""

    entry: dict[str, Any]
    objects: list[tuple[str, dict[str, Any]]]  # each with the name of its category


def coco_image(shape: tuple[int, ...], regions: Iterable[Region], **more: Any) -> CocoImage:
    """Encode an image or one frame of a movie. `more` goes into its entry."""
    objects = []
    for region in regions:
        (top, *_, bottom), (left, *_, right) = (one.tolist() for one in region.edges)
        own, counts = region.identity, _run_lengths(region, shape)
        entry = {
            "iscrowd": 0,
            "area": sum(counts[1::2]),
            "bbox": [left, top, right - left, bottom - top],
            "segmentation": {"size": list(shape), "counts": counts},
            "attributes": own.notes | {"name": own.name},
        }
        objects.append((own.class_name or own.set_name or _NO_CLASS, entry))
    return CocoImage({"height": shape[0], "width": shape[1], **more}, objects)


def write_coco(
    path: Path, images: Sequence[tuple[str, CocoImage]], colours: Mapping[str, str]
) -> None:
    """Write images with their titles, which for a frame is its movie's.

    The categories in `colours` come first, from 1.
    """
    objects = [(n, *one) for n, (_, image) in enumerate(images, 1) for one in image.objects]
    names = dict.fromkeys([*colours, *(category for _, category, _ in objects)])
    numbers = {name: number for number, name in enumerate(names, 1)}
    contents = {
        "info": {"description": _OURS},
        "licenses": [],
        "images": [
            {"id": n, "video" if "frame_id" in image.entry else "file_name": name, **image.entry}
            for n, (name, image) in enumerate(images, 1)
        ],
        "categories": [
            {"id": number, "name": name} | ({"color": colours[name]} if name in colours else {})
            for name, number in numbers.items()
        ],
        "annotations": [
            {"id": n, "image_id": image_id, **entry, "category_id": numbers[category]}
            for n, (image_id, category, entry) in enumerate(objects, 1)
        ],
    }
    with atomic_write(path) as file:
        file.write(json.dumps(contents).encode())


def _run_lengths(region: Region, shape: tuple[int, ...]) -> list[int]:
    """The lengths of the runs of background and of object in turn, down each column."""
    x, y = np.nonzero(np.diff(region.mask.T, axis=1, prepend=False, append=False))
    rows, columns = region.edges
    widths = np.diff(columns)[x]  # each change is in so many columns of the image
    within = np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
    changes = np.repeat(columns[x] * shape[0] + rows[y], widths) + within * shape[0]
    offsets, counts = np.unique(changes, return_counts=True)  # a run may go on in the next column
    lengths = np.diff([0, *offsets[counts == 1].tolist(), shape[0] * shape[1]]).tolist()
    return list(lengths if lengths[-1] else lengths[:-1])


def coco_shapes(contents: dict[str, Any], canvas: Canvas) -> Iterator[Shape]:
    """The shapes of the image, or of the frames of the movie, that has the canvas's name."""
    if canvas.n_slices > 1:
        raise InputError("COCO holds flat images, and this is a volume. Is it a movie?")
    images = {one["id"]: one for one in _entries_for(contents["images"], canvas)}
    is_ours = (contents.get("info") or {}).get("description") == _OURS
    categories = {one["id"]: one for one in contents.get("categories", ())}
    for one in (one for one in contents["annotations"] if one["image_id"] in images):
        checkpoint()
        notes, category = (
            (is_ours and one.get("attributes")) or {},
            categories.get(one.get("category_id"), {}),
        )
        colour, class_name = category.get("color"), category.get("name")
        if is_ours and not colour and class_name in (_NO_CLASS, notes.get("set")):
            class_name = ""
        colour = colour if re.fullmatch("#[0-9a-fA-F]{6}", str(colour)) else None
        if isinstance(outline := one.get("segmentation") or [], dict):
            pixels = _of_run_lengths(outline, canvas)
        else:
            pixels = canvas.filled([[np.reshape(ring, (-1, 2))] for ring in outline if len(ring)])
        identity = Identity.stated(notes, notes.get("name"), class_name, colour)
        frame = images[one["image_id"]].get("frame_id") if canvas.n_frames > 1 else None
        yield Shape(pixels, identity, frame=frame)


def _entries_for(images: list[Any], canvas: Canvas) -> list[Any]:
    """The entries whose path ends most like the canvas's, or those of the only image there is."""
    own = PureWindowsPath(canvas.title)  # it takes both kinds of slash, and ignores case
    # A field of a plate has the store's name and its path there.
    n_own = next((n for n, one in enumerate(own.parts[::-1], 1) if one.endswith(".zarr")), 1)
    named: dict[PureWindowsPath, list[Any]] = {}
    for one in images:
        name = one.get("video") if canvas.n_frames > 1 else None
        named.setdefault(PureWindowsPath(name or one["file_name"]), []).append(one)

    def likeness(path: PureWindowsPath) -> float:
        """How many last parts agree. A copy in another format counts for a half."""
        ends = range(1, len(path.parts) + 1)
        alike = (
            PureWindowsPath(*path.parts[-n:]) == PureWindowsPath(*own.parts[-n:]) for n in ends
        )
        if (n_alike := sum(alike)) >= n_own:
            return n_alike
        is_copy = (
            path.stem.casefold() == own.stem.casefold() and "(series" not in path.name + own.name
        )
        return (is_copy and n_own == 1) / 2

    best = max(map(likeness, named), default=0)
    paths = [path for path in named if likeness(path) == best]
    if len(paths) != 1 or (own.name and not best):
        listed = ", ".join(path.as_posix() for path in paths[:3]) + ", ..." * (len(paths) > 3)
        raise Misfit(
            f"they are of {listed or 'no image'}, and this is {own.name or 'unnamed'}", canvas
        )
    for one in named[paths[0]]:
        if (one["height"], one["width"]) != canvas.shape:
            raise Misfit(f"they are of {one['width']} x {one['height']} pixels", canvas)
    return named[paths[0]]


def _of_run_lengths(outline: dict[str, Any], canvas: Canvas) -> Plane | None:
    """The inverse of `_run_lengths`. Only the columns that hold pixels are drawn."""
    counts, (height, width) = outline["counts"], canvas.shape
    counts = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if (counts < 0).any() or counts.sum() != height * width or outline["size"] != [height, width]:
        raise ValueError("a mask's run lengths do not cover its image")
    ends = counts.cumsum()[: len(counts) // 2 * 2]
    if not len(ends):
        return None
    left, right = int(ends[0] // height), -int(-ends[-1] // height)
    lengths = np.diff([left * height, *ends, right * height])
    mask = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, height).T
    return trimmed((slice(0, height), slice(left, right)), mask)


def _unpacked(text: str) -> list[int]:
    """Run lengths from COCO's text, in which each character holds five bits of a signed number.

    A sixth bit says that the number goes on. From the fourth on, each is the difference from the
    length two before it.
    """
    counts: list[int] = []
    for word in re.findall("[P-o]*[0-O]", text):
        value = sum((ord(letter) - 48) % 32 << 5 * at for at, letter in enumerate(word))
        value -= (ord(word[-1]) >= 64) << 5 * len(word)
        counts.append(value + counts[-2] if len(counts) > 2 else value)
    return counts
