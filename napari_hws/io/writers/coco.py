"""Objects in COCO's format for instance segmentation. Masks are run lengths, which hold holes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hws.io.atomic import atomic_write
from napari_hws.io.writers.rois import Roi


class CocoImage(NamedTuple):
    """An image's entry and those of its objects, as yet without a name or any id."""

    entry: dict[str, Any]
    objects: list[tuple[str, dict[str, Any]]]  # each with the name of its category


def coco_image(
    shape: tuple[int, ...], frame: int | None, regions: Iterable[tuple[str, Roi]]
) -> CocoImage:
    """Encode an image or one frame of a movie. Each region comes with its category's name."""
    objects = []
    for category, region in regions:
        (top, *_, bottom), (left, *_, right) = (one.tolist() for one in region.edges)
        counts = _run_lengths(region, shape)
        entry = {
            "iscrowd": 0,
            "area": sum(counts[1::2]),
            "bbox": [left, top, right - left, bottom - top],
            "segmentation": {"size": list(shape), "counts": counts},
            "attributes": {"number": region.number, "name": region.name},
        }
        objects.append((category, entry))
    size = {"height": shape[0], "width": shape[1]}
    return CocoImage(size if frame is None else size | {"frame_id": frame}, objects)


def write_coco(
    path: Path, images: Sequence[tuple[str, CocoImage]], colours: Mapping[str, str]
) -> None:
    """Write images with their file names. The categories in `colours` come first, from 1."""
    objects = [(n, *one) for n, (_, image) in enumerate(images, 1) for one in image.objects]
    names = dict.fromkeys([*colours, *(category for _, category, _ in objects)])
    numbers = {name: number for number, name in enumerate(names, 1)}
    contents = {
        "info": {"description": "Exported from napari-hws"},
        "licenses": [],
        "images": [
            {"id": n, "file_name": name, **image.entry} for n, (name, image) in enumerate(images, 1)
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


def _run_lengths(region: Roi, shape: tuple[int, ...]) -> list[int]:
    """The lengths of the runs of background and of object in turn, down each column."""
    x, y = np.nonzero(np.diff(region.mask.T, axis=1, prepend=False, append=False))
    rows, columns = region.edges
    widths = np.diff(columns)[x]  # each change is in so many columns of the image
    within = np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
    changes = np.repeat(columns[x] * shape[0] + rows[y], widths) + within * shape[0]
    offsets, counts = np.unique(changes, return_counts=True)  # a run may go on in the next column
    lengths = np.diff([0, *offsets[counts == 1].tolist(), shape[0] * shape[1]]).tolist()
    return list(lengths if lengths[-1] else lengths[:-1])
