"""Labelled images, and the real ones on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.measure import label

from napari_hws.contours.cell_input import InputScale
from napari_hws.contours.cell_targets import outlines, typical_diameter
from napari_hws.contours.channels import sample_pixels
from training.cells.fields import Labels, Plane, blur

#: Of each folder's images, sorted by name, every tenth is held out, starting with this one.
FIRST_HELD_OUT = 4
PARTS = "images", "labels"


@dataclass(frozen=True, eq=False)
class Sample:
    """An image and its objects.

    Attributes:
        image: The result of `input_planes`, with the planes last.
        labels: One number for each object, and 0 for the background.
        diameters: By label, that of a disc of the object's area.
        diameter: The typical one: the median, with each object counted by its diameter.
        kind: The name of its folder, or of the kind of drawing.
    """

    image: Plane
    labels: Labels
    diameters: Plane
    diameter: float
    kind: str

    @classmethod
    def of(cls, image: np.ndarray, labels: np.ndarray, kind: str) -> Self:
        """From an image of any range, which may have channels last."""
        channels = np.atleast_3d(image)
        scale = InputScale.of(sample_pixels(channels[::2, ::2], None))
        scaled = np.ascontiguousarray(np.moveaxis(scale.apply(channels), 0, -1))
        diameters = np.sqrt(np.bincount(labels.ravel()) * 4 / np.pi).astype(np.float32)
        typical = typical_diameter(diameters[1:]) if diameters[1:].any() else 30
        return cls(scaled, labels.astype(np.uint16), diameters, float(typical), kind)


def image_files(cells: Path, held_out: bool) -> list[Path]:
    """The images in `cells`/train to train on, or those that are held out."""
    return [
        path
        for folder in sorted((cells / "train").iterdir())
        for index, path in enumerate(sorted((folder / "images").iterdir()))
        if (index % 10 == FIRST_HELD_OUT) == held_out
    ]


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """An image as it is stored but for any alpha channel, and its labels."""
    image, labels = (np.array(Image.open(path.parents[1] / part / path.name)) for part in PARTS)
    return image[..., :3] if image.ndim == 3 else image, labels


def real_samples(cells: Path, held_out: bool = False) -> list[Sample]:
    """The 2D images. Those to train on come with slices of the volumes, across each axis."""
    samples = []
    for path in image_files(cells, held_out):
        image, labels = read(path)
        kind = path.parents[1].name
        if kind == "dsb2018" and np.median(image) > 100:
            kind = "dsb2018-stained"
        samples.append(Sample.of(image, labels, kind))
    if held_out:
        return samples
    for path in sorted((cells / "train-3d" / "images").iterdir()):
        for image, labels in _slices([path.parents[1] / part / path.name for part in PARTS]):
            samples.append(Sample.of(image, labels, "volume"))
    for image, labels in _slices([cells / "train-3d-em" / n for n in ("image.tif", "labels.tif")]):
        samples.append(Sample.of(image, _within_membranes(image, labels), "neurites"))
    return samples


def _within_membranes(image: np.ndarray, labels: np.ndarray) -> Labels:
    """As in the drawn neurites, a membrane is background: the dark pixels along each outline."""
    lines, smooth = outlines(labels), blur(image.astype(np.float32), 1)
    is_dark = smooth < (smooth[lines].mean() + smooth[~lines].mean()) / 2 if lines.any() else lines
    inside = ~(lines | (is_dark & ndimage.binary_dilation(lines, iterations=2)))
    pieces = label(labels * ndimage.binary_opening(inside), connectivity=1)
    return pieces * (np.bincount(pieces.ravel()) >= 12)[pieces]


def _slices(files: list[Path]) -> Iterator[tuple[np.ndarray, ...]]:
    """Every third slice of a volume and of its labels, across each axis."""
    volumes = [tifffile.imread(path) for path in files]
    for axis in range(3):
        for index in range(0, volumes[0].shape[axis], 3):
            yield tuple(volume.take(index, axis) for volume in volumes)
