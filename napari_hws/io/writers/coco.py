"""Objects in COCO's format for instance segmentation. Masks are run lengths, which hold holes."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.io.atomic import atomic_write
from napari_hws.io.writers.rois import Roi


class CocoFile:
    """Gathers images and their objects."""

    def __init__(self) -> None:
        self._images: list[dict[str, Any]] = []
        self._annotations: list[tuple[str, dict[str, Any]]] = []

    def add(
        self,
        name: str,
        shape: tuple[int, ...],
        frame: int | None,
        regions: Iterable[tuple[str, Roi]],
    ) -> None:
        """An image, or one frame of a movie, and its objects with the names of their categories."""
        image = {
            "id": len(self._images) + 1,
            "file_name": name,
            "height": shape[0],
            "width": shape[1],
        }
        self._images.append(image | ({} if frame is None else {"frame_id": frame}))
        for category, region in regions:
            (top, *_, bottom), (left, *_, right) = (one.tolist() for one in region.edges)
            counts = _run_lengths(region, shape)
            entry = {
                "id": len(self._annotations) + 1,
                "image_id": image["id"],
                "iscrowd": 0,
                "area": sum(counts[1::2]),
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": {"size": list(shape), "counts": counts},
                "attributes": {"number": region.number, "name": region.name},
            }
            self._annotations.append((category, entry))

    def write(self, path: Path, colours: Mapping[str, str]) -> None:
        """The categories in `colours` come first, from 1."""
        names = dict.fromkeys([*colours, *(category for category, _ in self._annotations)])
        numbers = {name: number for number, name in enumerate(names, 1)}
        contents = {
            "info": {"description": "Exported from napari-hws"},
            "licenses": [],
            "images": self._images,
            "categories": [
                {"id": number, "name": name} | ({"color": colours[name]} if name in colours else {})
                for name, number in numbers.items()
            ],
            "annotations": [
                one | {"category_id": numbers[name]} for name, one in self._annotations
            ],
        }
        with atomic_write(path) as file:
            file.write(json.dumps(contents).encode())


def _run_lengths(region: Roi, shape: tuple[int, ...]) -> list[int]:
    """Of background and object in turn, down each column of the whole image."""
    x, y = np.nonzero(np.diff(region.mask.T, axis=1, prepend=False, append=False))
    rows, columns = region.edges
    widths = np.diff(columns)[x]  # each change is in so many columns of the image
    within = np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
    changes = np.repeat(columns[x] * shape[0] + rows[y], widths) + within * shape[0]
    offsets, counts = np.unique(changes, return_counts=True)  # a run may go on in the next column
    lengths = np.diff([0, *offsets[counts == 1].tolist(), shape[0] * shape[1]]).tolist()
    return list(lengths if lengths[-1] else lengths[:-1])
