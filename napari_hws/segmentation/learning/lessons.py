"""What the network is taught: targets for each example, and random crops of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cell_input import LIMITS, N_PLANES
from napari_hws.contours.cell_targets import LabelGeometry
from napari_hws.contours.resizing import resize
from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Bools, Floats, Ints
from napari_hws.core.distance import distance_transform
from napari_hws.core.progress import checkpoint
from napari_hws.segmentation.learning.examples import Example
from napari_hws.segmentation.learning.parameters import LEARNING

#: A lesson has this many places for its crops.
N_CENTRES = 1000


class Lesson(NamedTuple):
    """An example at the network's scale.

    Attributes:
        planes: The input, the three targets, and each pixel's importance.
        centres: Random pixels, as rows of coordinates, around which crops are taken.
        share: How many of the crops come from this lesson, in proportion to the others.
    """

    planes: Floats
    centres: Ints
    share: float


def lesson_of(example: Example, network: TunedNetwork, held: Ints) -> Lesson:
    """The lesson that teaches nothing about the `held` objects and their territory.

    Where labels are incomplete, the objects that the `network` finds stand in for those that the
    user left out, with little importance. Without them, it would learn to see objects everywhere.
    """
    checkpoint()
    is_shown = example.resized(~example.territory(held))
    labels = example.resized(example.labels) * is_shown
    if example.complete:
        distance = distance_transform(labels > 0, (1, 1))
        importance = is_shown.astype(np.float32)
        chances = is_shown * np.where(distance < LEARNING.side / 4, 1, LEARNING.empty_chance)
    else:
        ground = example.resized(example.ground) & is_shown
        chances = ((labels > 0) | ground).astype(float)
        guesses = example.resized(example.detect(network, example.diameter))
        is_other = _are_plausible(guesses, labels, ground, example.planes[0])[guesses]
        is_other &= (labels == 0) & ~ground
        distance = distance_transform(chances > 0, (1, 1))
        labels = np.where(is_other, guesses + labels.max(), labels)
        importance = np.where(is_other, LEARNING.guessed_object, LEARNING.guessed_ground)
        importance[(distance <= np.where(is_other, 1, LEARNING.ring)) & is_shown] = 1
    if example.picture.mask is not None:
        importance *= example.resized(example.picture.mask)
    planes = np.array([*example.planes, *LabelGeometry(labels).targets(), importance], np.float32)
    totals = np.cumsum(chances + 1e-9)  # objects can be too small to show at this scale
    picks = totals.searchsorted(totals[-1] * np.random.default_rng(0).random(N_CENTRES))
    return Lesson(planes, np.transpose(np.unravel_index(picks, labels.shape)), totals[-1])


def _are_plausible(guesses: Ints, labels: Ints, ground: Bools, grey: Floats) -> Bools:
    """For each detected object, whether it is not labelled or deleted, and as bright as those."""

    def means(numbers: Ints, values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers.ravel(), values.ravel()) / np.bincount(numbers.ravel()).clip(1)

    is_plausible = means(guesses, (labels > 0) | ground) < LEARNING.same_share
    own = means(labels, grey)[np.setdiff1d(labels, 0)]
    if len(own) >= LEARNING.min_compared:
        is_plausible &= np.abs(means(guesses, grey) - own.mean()) < LEARNING.unlike * own.std()
    is_plausible[0] = False
    return is_plausible


def random_crop(lessons: Sequence[Lesson], rng: np.random.Generator) -> Floats:
    """The planes of a lesson in a square that is turned, zoomed and lit at random."""
    from scipy import ndimage  # it takes long to import

    shares = np.array([lesson.share for lesson in lessons])
    planes, centres, _ = lessons[rng.choice(len(lessons), p=shares / shares.sum())]
    side = LEARNING.side
    centre = rng.choice(centres) + rng.integers(-side // 4, side // 4, 2)
    matrix = np.diag(rng.choice([-1.0, 1.0], 2))[rng.permutation(2)]
    if is_turned := rng.random() < LEARNING.turned_share:
        angle = rng.uniform(0, math.pi / 2)
        cos, sin = math.cos(angle), math.sin(angle)
        zooms = np.exp(rng.normal(0, LEARNING.zoom_spread) + rng.normal(0, LEARNING.stretch, 2))
        matrix = matrix @ [[cos, -sin], [sin, cos]] * zooms
    offset = centre - matrix @ (side // 2, side // 2)
    crop = np.array(
        [
            ndimage.affine_transform(
                one, matrix, offset, (side, side), order=int(is_turned), mode="reflect"
            )
            for one in planes
        ]
    )
    if rng.random() < LEARNING.regrounded_share:
        _shift_ground(crop[:-4], ndimage.gaussian_filter(crop[-3], 1.5), rng)
    if rng.random() < LEARNING.blurred_share:
        crop[:-4] = ndimage.gaussian_filter(crop[:-4], rng.uniform(*LEARNING.blur), axes=(1, 2))
    gamma, gain = np.exp(rng.normal(0, LEARNING.light, 2))
    grey = np.sign(crop[0]) * np.abs(crop[0]) ** gamma
    grey = (grey - grey.mean()) * gain + grey.mean() + rng.normal(0, LEARNING.light / 2)
    grey += rng.normal(0, LEARNING.noise * rng.random() ** 2, grey.shape)
    crop[0] = grey.clip(*LIMITS)
    if len(colours := crop[1:-4]):
        mixing = gain * np.eye(2) + rng.normal(0, LEARNING.hue, (2, 2))
        colours[...] = np.einsum("ab,byx->ayx", mixing, colours)
        return crop
    return np.insert(crop, [1] * (N_PLANES - 1), 0, axis=0)


def _shift_ground(planes: Floats, inside: Floats, rng: np.random.Generator) -> None:
    """Change the contrast of the objects unevenly, in place. The next image will have another."""
    outside = 1 - inside
    if min(inside.sum(), outside.sum()) >= 1:
        contrasts = (planes * (inside / inside.sum() - outside / outside.sum())).sum(axis=(1, 2))
        shares = rng.normal(0, LEARNING.ground_shift) + rng.normal(0, LEARNING.ground_shift, (6, 6))
        field = resize(shares.astype(np.float32), (len(inside), len(inside))).clip(-0.7, 0.7)
        planes += contrasts[:, None, None] * outside * field
