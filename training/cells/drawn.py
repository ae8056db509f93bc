"""Labelled images that our code draws, in the looks of many kinds of microscope."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from training.cells import layouts, looks
from training.cells.fields import Labels, Plane, Random, blur, noise
from training.cells.samples import Sample
from training.cells.scene import Scene


def _nuclei(rng: Random, side: int, size: float) -> Labels:
    cover, overlap, spread = rng.scale(0.06, 0.8), rng.uniform(0, 0.3), rng.uniform(0.08, 0.35)
    return layouts.scatter(rng, side, size, layouts.ovals(rng), cover, overlap, spread)


def _tissue(rng: Random, side: int, size: float) -> Labels:
    labels = layouts.mosaic(rng, side, size)
    if rng.chance(0.45):
        labels = layouts.with_holes(rng, labels, size)
    return layouts.rounded(rng, labels, size / 12) if rng.chance(0.3) else labels


def _packed(rng: Random, side: int, size: float) -> Labels:
    return layouts.mosaic(rng, side, size, irregular=rng.chance(0.4))


def _neurites(rng: Random, side: int, size: float) -> Labels:
    labels = layouts.mosaic(rng, side, size, irregular=True)
    return layouts.rounded(rng, labels, size / 14, max(0.7, size * rng.uniform(0.015, 0.05)))


def _cultured(rng: Random, side: int, size: float) -> Labels:
    if rng.chance(0.3):
        colony = layouts.with_holes(rng, layouts.mosaic(rng, side, size), size)
        return layouts.rounded(rng, colony, size / 8)
    shapes = layouts.spread_cells, layouts.ovals, layouts.rods
    shape = shapes[rng.choice(3, p=(0.42, 0.36, 0.22))](rng)
    cover, overlap = rng.uniform(0.1, 0.85), rng.uniform(0.05, 0.3)
    return layouts.scatter(rng, side, size, shape, cover, overlap, rng.uniform(0.05, 0.25))


def _heap(rng: Random, side: int, size: float) -> Labels:
    shapes = layouts.ovals, layouts.crystals, layouts.rods, layouts.spread_cells
    choice = rng.choice(5, p=(0.25, 0.33, 0.12, 0.05, 0.25))
    shape = shapes[choice](rng) if choice < 4 else lambda: layouts.CIRCLE
    cover, overlap, spread = rng.scale(0.08, 1), rng.scale(0.02, 0.55), rng.scale(0.04, 0.55)
    return layouts.scatter(rng, side, size, shape, cover, overlap, spread, piled=True)


def _glowing(rng: Random, side: int, size: float) -> Labels:
    return (_nuclei if rng.chance(0.65) else _cultured)(rng, side, size)


def _outlined(rng: Random, side: int, size: float) -> Labels:
    return (_tissue if rng.chance(0.85) else _nuclei)(rng, side, size)


def _anything(rng: Random, side: int, size: float) -> Labels:
    return (_heap, _cultured, _tissue)[rng.integers(3)](rng, side, size)


def _nothing(rng: Random, side: int, size: float) -> Labels:
    return np.zeros((side, side), np.int32)


class DrawnKind(NamedTuple):
    """A kind of drawn image, with its share of all and the share of it that is negated."""

    share: float
    layout: Callable[[Random, int, float], Labels]
    look: Callable[[Random, Scene, float], Plane]
    diameters: tuple[float, float]
    negated: float


KINDS = {
    "fluorescent": DrawnKind(0.11, _glowing, looks.fluorescent, (18, 100), 0.15),
    "walls": DrawnKind(0.10, _outlined, looks.walls, (16, 100), 0.25),
    "thick-walls": DrawnKind(0.07, _packed, looks.thick_walls, (18, 70), 0.0),
    "stained": DrawnKind(0.13, _nuclei, looks.stained, (16, 55), 0.05),
    "relief": DrawnKind(0.12, _cultured, looks.relief, (28, 150), 0.5),
    "phase": DrawnKind(0.13, _cultured, looks.phase, (22, 130), 0.1),
    "electron": DrawnKind(0.13, _neurites, looks.electron, (24, 90), 0.0),
    "particles": DrawnKind(0.13, _heap, looks.particles, (20, 150), 0.15),
    "textured": DrawnKind(0.05, _anything, looks.textured, (22, 130), 0.5),
    "empty": DrawnKind(0.03, _nothing, looks.empty, (30, 30), 0.5),
}


def draw(rng: Random, name: str | None = None) -> Sample:
    """A new image of the named kind, or of any, with its labels."""
    name = name or str(rng.choice(list(KINDS), p=[kind.share for kind in KINDS.values()]))
    kind = KINDS[name]
    size = rng.scale(*kind.diameters)
    side = int(np.clip(6 * size, 224, 512))
    labels = kind.layout(rng, side, size)
    image = _photograph(rng, kind.look(rng, Scene(labels), size).astype(np.float32), size)
    if name == "fluorescent" and rng.chance(0.2):  # deep in a tissue, single photons show
        image = rng.poisson(rng.scale(1.5, 12) * (image.clip(0) + rng.uniform(0.1, 0.8)))
    if rng.chance(0.25 if name == "particles" else 0.02):
        _add_scale_bar(rng, image)
    return Sample.of(-image if rng.chance(kind.negated) else image, labels, name)


def _photograph(rng: Random, image: Plane, size: float) -> Plane:
    """What a camera makes of an image: blur, uneven light and noise. The result is about 0 to 1."""
    side = len(image)
    image = blur(image, rng.scale(0.5, max(0.9, size / 22)))
    low, high = np.quantile(image[::3, ::3], [0.005, 0.995]).tolist()
    image = (image - low) / max(high - low, 1e-6)
    image *= np.exp(rng.sometimes(0.5, 0, 0.35) * noise(rng, side, side * rng.uniform(0.4, 1)))
    image += rng.sometimes(0.4, 0, 0.2) * noise(rng, side, side * rng.uniform(0.4, 1))
    grain = noise(rng, side, rng.uniform(1, 2.2) if rng.chance(0.4) else 1)
    if rng.chance(0.5):  # few photons
        grain *= np.sqrt(np.maximum(image, 0) + rng.scale(0.02, 0.5))
    return image + rng.scale(0.004, 0.2) * grain


def _add_scale_bar(rng: Random, image: Plane) -> None:
    """Print a bar and its caption, which are no objects."""
    ink = np.zeros(image.shape, np.uint8)
    x, y = rng.integers(10, len(image) - 60, 2).tolist()
    cv2.rectangle(ink, (x, y), (x + int(rng.integers(30, 110)), y + int(rng.integers(2, 7))), 1, -1)
    caption = f"{rng.choice([1, 2, 5, 20, 50, 100, 200])} nm"
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, int(rng.integers(1, 3))
    cv2.putText(ink, caption, (x, y - 5), font, rng.uniform(0.4, 0.9), 1, weight)
    image[ink > 0] = rng.choice([-0.1, 1.2])
