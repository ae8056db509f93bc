"""An endless supply of labelled pictures, each with the planes that the network reads."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cell_input import MIXTURES
from napari_hws.core.refinement.correction import OPPONENTS
from training.cells.crops import SampleSupply, crop, relit
from training.cells.drawn import KINDS, draw
from training.cells.fields import Labels, Plane, Random, blur, clouds, noise
from training.cells.samples import real_samples
from training.clicks.contours import CellDetector, colour_steps, corrupted, gradient, imitated
from training.clicks.photographs import draw_photograph
from training.clicks.taught import TaughtPhotographs

#: The share of all objects that come from photographs, and the share of those that is drawn.
PHOTOGRAPH_SHARE, DRAWN_SHARE = 0.45, 0.15
#: The share of the photographs that have the contours of the gradient `lab`.
LAB_SHARE = 0.5
#: So many more of the other pictures show rings, hooks and corners, which few cells have.
SHAPE_SHARE = 0.1
#: The number of micrographs that are kept, and of photographs.
POOL = 200
#: How often each is used, on average, before it is replaced.
MICROGRAPH_USES, PHOTOGRAPH_USES = 4, 6
#: The smallest object to be asked for, in pixels.
SMALLEST = 20
#: From the planes of the network for microscopy back to three channels.
TO_CHANNELS = np.linalg.inv(MIXTURES[3])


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


def _chances(labels: Labels, power: float = 0.3) -> np.ndarray:
    """Large objects are asked for more often, and those at the edge less."""
    areas = np.bincount(labels.ravel())
    chances = (areas >= SMALLEST) * areas**power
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
    """Pools of micrographs, and of photographs, each real and drawn."""

    def __init__(self, cells: Path, detector: Path, taught: TaughtPhotographs, rng: Random) -> None:
        self.rng, self.taught = rng, taught
        self.source = SampleSupply(real_samples(cells), rng)
        self.detect = CellDetector(detector)
        self.micrographs = [self._micrograph() for _ in range(POOL // 4)]
        self.photographs = [self._photograph() for _ in range(POOL // 4)]

    def pick(self) -> LabelledPicture:
        """Any picture, turned and mirrored. Most photographs stay upright, and keep their hues."""
        rng = self.rng
        if rng.chance(PHOTOGRAPH_SHARE):
            pool, make, uses = self.photographs, self._photograph, PHOTOGRAPH_USES
        else:
            pool, make, uses = self.micrographs, self._micrograph, MICROGRAPH_USES
        if rng.chance(1 / uses):
            pool[:] = [*pool[1 - POOL :], make()]
        picture = pool[rng.integers(len(pool))]
        is_upright = picture.is_photograph and rng.chance(0.75)
        turn = np.s_[..., :: 1 if is_upright else rng.sign(), :: rng.sign()]
        planes, labels = picture.planes[turn], picture.labels[turn]
        if not is_upright and rng.chance(0.5):
            planes, labels = planes.swapaxes(1, 2), labels.T
        planes = planes.copy()
        sign = 1 if is_upright else rng.sign()
        planes[1:3] *= 0 if rng.chance(0.08) else sign * rng.scale(0.6, 1.5)
        if rng.chance(0.04):
            planes[3] = 0
        return picture._replace(planes=planes, labels=labels.copy())

    def _micrograph(self) -> LabelledPicture:
        rng = self.rng
        while True:
            sample = draw(rng, "shapes") if rng.chance(SHAPE_SHARE) else self.source.pick()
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
            image = relit(rng, image, sample.kind)
        if rng.chance(0.15):  # structure that is not of the objects
            share = rng.uniform(0.15, 0.45)
            image = image + share * (np.rot90(image) - image)
        image = image.astype(np.float32)
        grey = image[..., 0]
        if rng.chance(0.15):
            grey += rng.uniform(0.2, 0.9) * grey.std() * clouds(rng, side, 2, size / 2 + 3)
        if rng.chance(0.1):
            contours = gradient(grey.copy(), rng.scale(0.7, 2.5))
        else:
            contours = corrupted(rng, self.detect(rng, image, size), size)
        is_grey = image.shape[2] == 1
        planes = _planes(grey if is_grey else image @ TO_CHANNELS.T, contours)
        if is_grey and rng.chance(0.12):
            planes[1:3] = [_chroma(rng, grey, labels, size) for _ in range(2)]
        return LabelledPicture(planes, labels, chances, is_photograph=False)

    def _photograph(self) -> LabelledPicture:
        rng = self.rng
        make = draw_photograph if rng.chance(DRAWN_SHARE) else self.taught.pick
        while not (chances := _chances((photograph := make(rng)).labels, 0.6)).any():
            pass
        if rng.chance(LAB_SHARE):
            contours = colour_steps(photograph.image.astype(np.float32))
        elif rng.chance(0.05):
            contours = gradient(photograph.image, rng.scale(0.7, 2))
        else:
            contours = imitated(rng, photograph)
            contours = corrupted(rng, contours, 50) if rng.chance(0.6) else contours
        planes = _planes(photograph.image, contours)
        planes[1:3] += 0.01 * noise(rng, len(contours), 8) * math.exp(rng.normal())
        return LabelledPicture(planes, photograph.labels, chances, is_photograph=True)
