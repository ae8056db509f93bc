"""An endless supply of labelled pictures, each with the planes that the network reads."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_hws.core.refinement.correction import OPPONENTS
from training.cells.crops import SampleSupply, crop, relit
from training.cells.drawn import KINDS
from training.cells.fields import Labels, Plane, Random, blur, clouds, noise
from training.cells.samples import real_samples
from training.clicks.contours import CellDetector, corrupted, gradient, imitated
from training.clicks.photographs import draw_photograph
from training.clicks.shapes import draw_shapes

#: The share of all objects that come from drawn photographs.
PHOTOGRAPH_SHARE = 0.4
#: The share of the other pictures that show rings, hooks and corners, which few cells have.
SHAPE_SHARE = 0.1
#: The number of micrographs that are kept, and of photographs.
POOL = 200
#: How often each is used, on average, before it is replaced.
MICROGRAPH_USES, PHOTOGRAPH_USES = 3, 6
#: The smallest object to be asked for, in pixels.
SMALLEST = 20


class LabelledPicture(NamedTuple):
    """The result of `_planes`, the labels, and the chance of each label to be asked for."""

    planes: Plane
    labels: Labels
    chances: np.ndarray
    is_photograph: bool


def _planes(image: Plane, contours: Plane) -> Plane:
    """Grey, two opponent colours and the contours, from a grey or an RGB image."""
    rgb = image if image.ndim == 3 else np.dstack([image] * 3)
    return np.array([*np.moveaxis(rgb @ OPPONENTS.T, -1, 0), contours], np.float32)


def _chances(labels: Labels) -> np.ndarray:
    """Large objects are asked for a little more often, and those at the edge less."""
    areas = np.bincount(labels.ravel())
    chances = (areas >= SMALLEST) * areas**0.3
    chances[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] *= 0.3
    chances[0] = 0
    return chances / (chances.sum() or 1)


def _chroma(rng: Random, grey: Plane, labels: Labels, size: float) -> Plane:
    """One channel of colour, which follows the grey, the objects, both or neither."""
    side = len(grey)
    tints = rng.normal(rng.normal(0, 0.15), rng.scale(0.01, 0.1), labels.max() + 1)
    tints[0] = 0
    tint = blur(tints.astype(np.float32)[labels], rng.uniform(0.8, 2) + size / 30)
    stains = rng.scale(0.005, 0.1) * clouds(rng, side, 2, 2 * size)
    return rng.normal(0, 0.45) * grey + rng.sometimes(0.5, 0, 1) * tint + stains


class Pictures:
    """Pools of micrographs, real and drawn, and of drawn photographs."""

    def __init__(self, cells: Path, detector: Path, rng: Random) -> None:
        self.rng = rng
        self.source = SampleSupply(real_samples(cells), rng)
        self.detect = CellDetector(detector)
        self.micrographs = [self._micrograph() for _ in range(POOL // 4)]
        self.photographs = [self._photograph() for _ in range(POOL // 4)]

    def pick(self) -> LabelledPicture:
        """Any picture, turned and mirrored in any way."""
        rng = self.rng
        if rng.chance(PHOTOGRAPH_SHARE):
            pool, make, uses = self.photographs, self._photograph, PHOTOGRAPH_USES
        else:
            pool, make, uses = self.micrographs, self._micrograph, MICROGRAPH_USES
        if rng.chance(1 / uses):
            pool[:] = [*pool[1 - POOL :], make()]
        picture = pool[rng.integers(len(pool))]
        turn = np.s_[..., :: rng.sign(), :: rng.sign()]
        planes, labels = picture.planes[turn], picture.labels[turn]
        if rng.chance(0.5):
            planes, labels = planes.swapaxes(1, 2), labels.T
        planes = planes.copy()
        planes[1:3] *= 0 if rng.chance(0.1) else rng.sign() * rng.scale(0.6, 1.5)
        if rng.chance(0.06):
            planes[3] = 0
        return picture._replace(planes=planes, labels=labels.copy())

    def _micrograph(self) -> LabelledPicture:
        rng = self.rng
        while True:
            sample = draw_shapes(rng) if rng.chance(SHAPE_SHARE) else self.source.pick()
            is_real = sample.kind not in KINDS
            zoom = min(rng.scale(11, 90) / sample.diameter, rng.uniform(1, 1.4))
            if is_real and sample.diameter < 60 and rng.chance(0.5):
                zoom = 1
            size = zoom * sample.diameter
            side = int(np.clip(min(5.5 * size, zoom * min(sample.labels.shape)), 64, 288))
            image, labels, _ = crop(rng, sample, side, zoom)
            if (chances := _chances(labels)).any():
                break
        if rng.chance(0.7):
            image = relit(rng, image, is_real)
        if rng.chance(0.15):  # structure that is not of the objects
            share = rng.uniform(0.15, 0.45)
            image = image + share * (np.rot90(image) - image)
        if rng.chance(0.15):
            image = image + rng.uniform(0.2, 0.9) * image.std() * clouds(rng, side, 2, size / 2 + 3)
        grey = image.astype(np.float32)
        if rng.chance(0.1):
            contours = gradient(grey, rng.scale(0.7, 2.5))
        else:
            contours = corrupted(rng, self.detect(rng, grey, size), size)
        planes = _planes(grey, contours)
        if rng.chance(0.3):
            planes[1:3] = [_chroma(rng, grey, labels, size) for _ in range(2)]
        return LabelledPicture(planes, labels, chances, is_photograph=False)

    def _photograph(self) -> LabelledPicture:
        rng = self.rng
        while not (chances := _chances((photograph := draw_photograph(rng)).labels)).any():
            pass
        if rng.chance(0.08):
            contours = gradient(photograph.image, rng.scale(0.7, 2))
        else:
            contours = imitated(rng, photograph)
        if rng.chance(0.5):
            contours = corrupted(rng, contours, 50)
        planes = _planes(photograph.image, contours)
        planes[1:3] += 0.01 * noise(rng, len(contours), 8) * math.exp(rng.normal())
        return LabelledPicture(planes, photograph.labels, chances, is_photograph=True)
