"""Labelled images, and the real ones on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import tifffile
from PIL import Image

from napari_hws.contours.cell_targets import typical_diameter
from training.cells.fields import Labels, Plane

#: Of each folder's images, sorted by name, every tenth is held out, starting with this one.
FIRST_HELD_OUT = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """A grey image and its objects.

    Attributes:
        image: Scaled so that its 0.5 and 99.8 percentiles are 0 and 1.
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
        """From a grey or colour image of any range."""
        grey = image[..., :3].mean(axis=-1) if image.ndim == 3 else image
        low, high = np.quantile(grey[::2, ::2], [0.005, 0.998])
        scaled = ((grey - low) / (high - low or 1)).astype(np.float32)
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
    """An image as it is stored, and its labels."""
    return np.array(Image.open(path)), np.array(Image.open(path.parents[1] / "labels" / path.name))


def real_samples(cells: Path, held_out: bool = False) -> list[Sample]:
    """The 2D images. Those to train on come with slices of the volumes, across each axis."""
    samples = []
    for path in image_files(cells, held_out):
        image, labels = read(path)
        kind = path.parents[1].name
        if kind == "dsb2018" and np.median(image) > 100:
            kind = "dsb2018-stained"
        samples.append(Sample.of(image, labels, kind))
    for path in [] if held_out else sorted((cells / "train-3d" / "images").iterdir()):
        volume = tifffile.imread(path), tifffile.imread(path.parents[1] / "labels" / path.name)
        for axis in range(3):
            for index in range(0, volume[0].shape[axis], 3):
                image, labels = (array.take(index, axis) for array in volume)
                samples.append(Sample.of(image, labels, "volume"))
    return samples
