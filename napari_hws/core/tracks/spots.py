"""A frame's objects as linking sees them, and how much they usually change between frames."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from napari_hws.core.arrays import Doubles
from napari_hws.core.distance import ball_diameter

#: Frames are taken to drift only if so many objects pair up. Case: a lone newcomer.
FEWEST_FOR_DRIFT = 5
#: However still the objects are, a step of this share of their diameter is usual, and so is a
#: change of size or brightness by this share. Case: a still movie with one step.
LEAST_STEP, LEAST_CHANGE = 0.1, 0.1


class Spots(NamedTuple):
    """Each object's centre and size, in the units of the spacing, and its brightness above 0."""

    places: Doubles
    sizes: Doubles
    brightness: Doubles

    @classmethod
    def joined(cls, parts: Sequence["Spots"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def widths(self) -> Doubles:
        """The diameter of a disc or ball of each size."""
        return np.asarray(ball_diameter(self.sizes, self.places.shape[1]))

    def take(self, which: np.ndarray) -> "Spots":
        return Spots(*(column[which] for column in self))

    def paired(self, first: np.ndarray, second: np.ndarray) -> "Spots":
        """The objects that these pairs would make together."""
        a, b = self.take(first), self.take(second)
        share = a.sizes / (a.sizes + b.sizes)
        return Spots(
            share[:, None] * (a.places - b.places) + b.places,
            a.sizes + b.sizes,
            share * (a.brightness - b.brightness) + b.brightness,
        )


def long_axes(shape: Sequence[int], values: Sequence[Any]) -> tuple[list[int], list[Any]]:
    """A frame's shape and a value for each axis, without the third if it is a single slice."""
    flat = list(shape).index(1) if len(shape) > 2 and 1 in shape else None
    axes = [axis for axis in range(len(shape)) if axis != flat]
    return [shape[axis] for axis in axes], [values[axis] for axis in axes]


class Motion(NamedTuple):
    """What is usual in a movie, judged by the objects that are each other's nearest.

    Medians count an object by its size, so that specks do not decide them.

    `drifts` is the shift of all objects that comes with each frame. `step` is the median distance
    that one moves besides. `growth` and `flicker` are the spreads of the logarithms of its size and
    of its brightness.
    """

    drifts: list[Doubles]
    diameter: float
    step: float
    growth: float
    flicker: float

    @classmethod
    def of(cls, frames: Sequence[Spots]) -> Self:
        """Measure a movie that has some objects."""
        everything = Spots.joined(frames)
        diameter = _median(everything.widths, everything.sizes)
        drifts = list(np.zeros((len(frames), everything.places.shape[1])))
        changes, speed = [np.zeros((0, 4))], drifts[0]
        for before, time in pairwise(time for time, one in enumerate(frames) if len(one.sizes)):
            drift = speed * (time - before)
            for _ in range(2):  # the first drift finds better pairs
                a, b = _each_others_nearest(frames[before], frames[time], drift)
                if len(a.sizes) >= FEWEST_FOR_DRIFT:
                    drift = np.median(b.places - a.places, axis=0)
            steps = np.linalg.norm(b.places - a.places - drift, axis=1)
            ratios = np.log([b.sizes / a.sizes, b.brightness / a.brightness])
            changes.append(np.column_stack([steps, *np.abs(ratios), np.minimum(a.sizes, b.sizes)]))
            drifts[time], speed = drift, drift / (time - before)
        *columns, sizes = np.concatenate(changes).T
        step, *spreads = (_median(column, sizes) for column in columns)
        growth, flicker = (max(1.5 * spread, LEAST_CHANGE) for spread in spreads)
        return cls(drifts, diameter, max(step, LEAST_STEP * diameter), growth, flicker)


def _median(values: Doubles, sizes: Doubles) -> float:
    return (
        float(np.quantile(values, 0.5, weights=sizes, method="inverted_cdf")) if len(values) else 0
    )


def _each_others_nearest(now: Spots, later: Spots, drift: Doubles) -> tuple[Spots, Spots]:
    from scipy.spatial import KDTree

    forward = KDTree(later.places).query(now.places + drift)[1]
    back = KDTree(now.places + drift).query(later.places)[1]
    firsts = np.flatnonzero(back[forward] == np.arange(len(forward)))
    return now.take(firsts), later.take(forward[firsts])
