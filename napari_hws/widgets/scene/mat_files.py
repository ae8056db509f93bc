"""Opens the MATLAB files of the Berkeley benchmark: ground truths and `ucm2` hierarchies."""

from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from napari.layers import Layer

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.memory import check_room
from napari_hws.image.transform import Transform
from napari_hws.io.bsds import has_scale, is_bsds_file, read_mat
from napari_hws.io.drawn_sample import pebbles
from napari_hws.io.file_names import stem_of
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_labels
from napari_hws.widgets.compat.rasters import FILE_SIZES, LayerData, name_of, path_of, sizes_of
from napari_hws.widgets.scene.image_layers import placing

# Keys of a layer's metadata.
_HIERARCHY = "napari-hws hierarchy"
_TRUTH = "napari-hws ground truth"  # the same value in all the layers of one file
_IMAGE_NAME = "napari-hws image name"  # the name of the image that the layer is for
OFFICIAL = "napari-hws official thresholds"  # present if `evaluate` would cut it at those

_SPLITS = ("train", "val", "test")  # the folders that the benchmark has for every method


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """napari's entry point for .mat files. Those of other programs are left to other readers."""
    return (
        read_layers if all(map(is_bsds_file, [path] if isinstance(path, str) else path)) else None
    )


def read_layers(path: str | list[str]) -> list[LayerData]:
    """A Labels layer for each annotator, or one image of a hierarchy's contours."""
    if isinstance(path, list):
        return [layer for one in path for layer in read_layers(one)]
    content, stem = read_mat(path), Path(path).stem
    if isinstance(content, Hierarchy):
        layer = contours_of(content, hierarchy_name(Path(path)), stem)
        layer[1]["metadata"] |= {} if has_scale(path) else {OFFICIAL: True}
        return [layer]
    names = [f"{stem} annotator {number}" for number in range(1, len(content) + 1)]
    return _truths(dict(zip(names, content, strict=True)), stem)


def label_file(path: str) -> list[LayerData]:
    """A label image as a ground truth. In a colour image, each colour is a label: 0xRRGGBB."""
    stored = open_image(path, is_overlay=True)
    check_room(stored.shape, 8 * prod(stored.shape))
    transform = Transform.of_file(stored.axes, stored.calibration)
    [(data, own, kind)] = _truths({stem_of(Path(path)): read_labels(path)}, "")
    options = placing(stored.axes.rstrip("S").lower(), transform) | own
    options["metadata"] |= {"path": str(Path(path).absolute()), FILE_SIZES: sizes_of(transform)}
    return [(data, options, kind)]


def pebbles_with_truth() -> list[LayerData]:
    """The sample whose ground truth is known, because we draw it."""
    image, truth = pebbles()
    return [(image, {"name": "pebbles"}, "image"), *_truths({"pebbles truth": truth}, "pebbles")]


def hierarchy_in(layer: Layer) -> Any:
    """The hierarchy that a layer shows, or None."""
    return layer.metadata.get(_HIERARCHY)


def truth_file_of(layer: Layer) -> object:
    """Equal for the layers of one ground-truth file, and None for any other layer."""
    return layer.metadata.get(_TRUTH)


def is_attachment(layer: Layer) -> bool:
    """Whether a layer holds a hierarchy or is of a ground-truth file, and so is for one image."""
    return hierarchy_in(layer) is not None or truth_file_of(layer) is not None


def is_named_after(layer: Layer, image: Layer) -> bool:
    """Whether a layer came from a file with the image's name, as in the benchmark's folders."""
    path = path_of(image)
    names = name_of(image), stem_of(path) if path else name_of(image)
    return layer is not image and layer.metadata.get(_IMAGE_NAME) in names


def hierarchy_name(path: Path) -> str:
    """The image's name and the folder's, which tells the files of different methods apart."""
    folders = (folder.name for folder in path.absolute().parents)
    method = next((name for name in folders if name and name not in _SPLITS), "ucm2")
    return f"{path.stem} ({method})"


def _truths(truths: dict[str, np.ndarray], stem: str) -> list[LayerData]:
    """A layer for each truth. They are hidden, so that the image stays in sight."""
    metadata = {_TRUTH: uuid4().hex, _IMAGE_NAME: stem}
    return [
        (_as_integers(truth), {"name": name, "visible": False, "metadata": {**metadata}}, "labels")
        for name, truth in truths.items()
    ]


def _as_integers(truth: np.ndarray) -> np.ndarray:
    """The truth in a type that a Labels layer takes. MATLAB's default type is double."""
    if truth.dtype.kind != "f":
        return truth
    if not (np.abs(truth) < 2**53).all() or (truth % 1).any():
        raise InputError("A truth must hold whole numbers, and this one does not.")
    return truth.astype(np.int64)


def contours_of(tree: Hierarchy, name: str, image_name: str) -> LayerData:
    """A layer that holds a hierarchy. Each pixel shows the level of its lower or right edge."""
    edges = tree.saliency().values
    strength = edges.max(axis=0, initial=0, where=np.isfinite(edges))
    options = {
        "name": name,
        "blending": "additive",
        "gamma": 0.7,
        "contrast_limits": (0, float(strength.max()) or 1),
        "metadata": {_HIERARCHY: tree, _IMAGE_NAME: image_name},
    }
    return strength, options, "image"
