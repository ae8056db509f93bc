"""What the network is taught: targets for each example, and random crops of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cell_input import LIMITS
from napari_hws.contours.cell_targets import LabelGeometry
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
        planes: The grey values, the three targets, and each pixel's importance.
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
    distance = distance_transform(labels > 0, (1, 1))
    if example.complete:
        importance = is_shown.astype(np.float32)
        chances = is_shown * np.where(distance < LEARNING.side / 4, 1, LEARNING.empty_chance)
    else:
        chances = (labels > 0).astype(float)
        guesses = example.resized(example.detect(network))
        is_other = _are_plausible(guesses, labels, example.grey)[guesses] & (labels == 0)
        labels = np.where(is_other, guesses + labels.max(), labels)
        importance = np.where(is_other, LEARNING.guessed_object, LEARNING.guessed_ground)
        importance[(distance <= np.where(is_other, 1, LEARNING.ring)) & is_shown] = 1
    if example.picture.mask is not None:
        importance *= example.resized(example.picture.mask)
    planes = np.array([example.grey, *LabelGeometry(labels).targets(), importance], np.float32)
    totals = np.cumsum(chances + 1e-9)  # objects can be too small to show at this scale
    picks = totals.searchsorted(totals[-1] * np.random.default_rng(0).random(N_CENTRES))
    return Lesson(planes, np.transpose(np.unravel_index(picks, labels.shape)), totals[-1])


def _are_plausible(guesses: Ints, labels: Ints, grey: Floats) -> Bools:
    """For each detected object, whether it is none of the labelled ones, yet about as bright."""

    def means(numbers: Ints, values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers.ravel(), values.ravel()) / np.bincount(numbers.ravel()).clip(1)

    is_plausible = means(guesses, labels > 0) < LEARNING.same_share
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
    gamma, gain = np.exp(rng.normal(0, LEARNING.light, 2))
    grey = np.sign(crop[0]) * np.abs(crop[0]) ** gamma
    grey = (grey - grey.mean()) * gain + grey.mean() + rng.normal(0, LEARNING.light / 2)
    grey += rng.normal(0, LEARNING.noise * rng.random() ** 2, grey.shape)
    crop[0] = grey.clip(*LIMITS)
    return crop
