"""Opens the MATLAB files of the Berkeley benchmark: ground truths and `ucm2` hierarchies."""

from collections.abc import Callable, Iterable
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
from napari_hws.io.bsds import is_bsds_file, read_mat
from napari_hws.io.drawn_sample import pebbles
from napari_hws.io.file_names import stem_of
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_labels
from napari_hws.widgets.compat.rasters import FILE_SIZES, LayerData, name_of, sizes_of
from napari_hws.widgets.scene.image_layers import placing

# Keys of a layer's metadata.
_HIERARCHY = "napari-hws hierarchy"
_TRUTH = "napari-hws ground truth"  # the same value in all the layers of one file
_IMAGE_NAME = "napari-hws image name"
_LEFT_WITH = "napari-hws left with"  # the name of the image that was open when it came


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
        return [contours_of(content, f"{stem} ucm2", stem)]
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


def is_named_after(layer: Layer, image: Layer) -> bool:
    """Whether a layer came from a file with the image's name, as in the benchmark's folders."""
    return layer is not image and layer.metadata.get(_IMAGE_NAME) == name_of(image)


def leave_with(image: Layer, layers: Iterable[Layer]) -> None:
    """Note that the ground truths and hierarchies among these are not for the next image."""
    for layer in layers:
        if hierarchy_in(layer) is not None or truth_file_of(layer) is not None:
            layer.metadata.setdefault(_LEFT_WITH, name_of(image))


def is_of_another_image(layer: Layer, image: Layer) -> bool:
    """Whether a layer was left with an earlier image of a folder, and lacks this one's name."""
    names = layer.metadata.get(_LEFT_WITH, name_of(image)), layer.metadata.get(_IMAGE_NAME)
    return layer is not image and name_of(image) not in names


def _truths(truths: dict[str, np.ndarray], stem: str) -> list[LayerData]:
    """Hidden layers, which leave the image in sight."""
    metadata = {_TRUTH: uuid4().hex, _IMAGE_NAME: stem}
    return [
        (_as_integers(truth), {"name": name, "visible": False, "metadata": {**metadata}}, "labels")
        for name, truth in truths.items()
    ]


def _as_integers(truth: np.ndarray) -> np.ndarray:
    """MATLAB's default type is double, which a Labels layer refuses."""
    if truth.dtype.kind != "f":
        return truth
    if not (np.abs(truth) < 2**53).all() or (truth % 1).any():
        raise InputError("A ground truth must hold whole numbers, and this one does not.")
    return truth.astype(np.int64)


def contours_of(tree: Hierarchy, name: str, image_name: str) -> LayerData:
    """Each pixel shows the level of its lower or right edge. Black lets an image show through."""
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
