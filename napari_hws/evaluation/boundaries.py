"""The boundary measure of the Berkeley benchmark (Martin, Fowlkes and Malik 2004)."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws._kernels import matching
from napari_hws.core.arrays import Bools, Ints
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import parallel, spans, thread_count

#: How far apart two matched pixels may be, as a share of the image's diagonal.
TOLERANCE = 0.0075
#: The kernels pack binary pictures into words of this many pixels.
WORD = 64


class TrueBoundaries:
    """The thinned boundaries of several annotators, whose label 0 does not count.

    Pixels that do not count take the label of the nearest one that does, on both sides, so an
    undecided band has a boundary along its middle. No boundary is drawn deeper than the tolerance
    inside such a band.
    """

    def __init__(self, annotations: Sequence[Ints]) -> None:
        shape = annotations[0].shape
        if len(shape) != 2:
            raise InputError(f"Boundaries are scored in 2D only, and the shape is {shape}.")
        reach = TOLERANCE * math.hypot(*shape)
        margin = int(reach) + 2
        self._width = WORD * math.ceil((shape[1] + 2 * margin) / WORD)
        self._margins = (margin, margin), (margin, self._width - shape[1] - margin)
        self._size = (shape[0] + 2 * margin) * self._width
        if self._size > np.iinfo(np.int32).max:
            raise InputError(
                f"An image of shape {shape} is too long and thin for its boundaries to be scored. "
                "Crop it, or choose another measure."
            )
        self._disc = _disc_rows(reach, self._width)
        self._nearest: Any = ...
        self._drawn: Bools | bool = True
        counted = np.logical_and.reduce([regions > 0 for regions in annotations])
        if not counted.any():
            raise InputError("Boundaries cannot be scored: no pixel counts for every annotator.")
        if not counted.all():
            from scipy.ndimage import distance_transform_edt

            depth, nearest = distance_transform_edt(~counted, return_indices=True)
            self._nearest, self._drawn = tuple(nearest), depth <= max(reach, 1)
        self._truths = [
            matching.thin(self._corners(regions)[0], self._picture(), self._width)
            for regions in annotations
        ]

    def match(self, labels: Ints) -> NDArray[np.int64]:
        """The four counts of `sweep` for the boundaries of one label image."""
        pixels = self._corners(labels)[0]
        return self._match_prefixes(self._truths, pixels, [len(pixels)])[0]

    @cached_property
    def among_annotators(self) -> NDArray[np.int64]:
        """The four counts of `sweep` for each annotator against the others, added up.

        They are all 0 if there is only one annotator.
        """
        truths, counts = self._truths, np.zeros(4, np.int64)
        for index, own in enumerate(truths):
            if others := truths[:index] + truths[index + 1 :]:
                counts += self._match_prefixes(others, own, [len(own)])[0]
        return counts

    def sweep(self, leaves: Ints, lifetimes: Ints, cuts: int) -> NDArray[np.int64]:
        """Match `cuts` nested cuts, numbered from fine to coarse, and return a row for each.

        `leaves` are the finest regions, numbered so that each region of a cut is a range. Leaves
        i and i + 1 are apart in the first `lifetimes[i]` cuts. A row counts the found pixels that
        some annotator matches, the found pixels, the matched true pixels, and the true pixels.
        The last two add up over annotators.
        """
        pixels, lowest, highest = self._corners(leaves)
        lasts = _range_maxima(lifetimes, lowest, highest)
        order = np.argsort(-lasts, kind="stable")
        lengths = np.searchsorted(-lasts[order], -np.arange(cuts))
        distinct, index = np.unique(lengths, return_inverse=True)
        # With several annotators, which pixels are matched depends on the matching before.
        n_runs = 1 if len(self._truths) > 1 else thread_count()
        runs = np.array_split(distinct, min(n_runs, len(distinct)))
        match = partial(self._match_prefixes, self._truths, pixels[order])
        return np.concatenate(parallel(match, [run.tolist() for run in runs]))[index]

    def _corners(self, labels: Ints) -> tuple[Ints, Ints, Ints]:
        """Pixels whose lower right corner is on a boundary, and the range of labels around it."""
        padded = np.pad(labels[self._nearest], (0, 1), "edge")
        lowest, highest = _around_corners(np.minimum, padded), _around_corners(np.maximum, padded)
        drawn = (lowest != highest) & self._drawn
        pixels = np.flatnonzero(np.pad(drawn, self._margins)).astype(np.int32)
        return pixels, lowest[drawn], highest[drawn]

    def _picture(self) -> NDArray[np.uint64]:
        return np.zeros(self._size // WORD, np.uint64)

    def _match_prefixes(
        self, truths: Sequence[Ints], pixels: Ints, lengths: Sequence[int]
    ) -> NDArray[np.int64]:
        """Match ever longer prefixes of `pixels`, each from the matching of the one before."""
        several = len(truths) > 1  # with one annotator, all largest matchings score alike
        matchings = [
            matching.Matching(truth, self._size, self._width, *self._disc, several)
            for truth in truths
        ]
        picture = self._picture()
        true = sum(len(truth) for truth in truths)
        rows = []
        for length in lengths:
            checkpoint()
            found, matched = matching.thin(pixels[:length], picture, self._width), self._picture()
            recalled = sum(one.update(found, picture, matched) for one in matchings)
            rows.append((int(np.bitwise_count(matched).sum()), len(found), recalled, true))
        return np.array(rows, np.int64)


def precision_recall(counts: ArrayLike) -> tuple[Any, Any]:
    """Precision and recall from the four counts of `sweep` on the last axis. 0 of 0 is 1."""
    right, found, recalled, true = np.moveaxis(np.asarray(counts), -1, 0)
    return (
        np.where(found > 0, right / np.maximum(found, 1), 1.0),
        np.where(true > 0, recalled / np.maximum(true, 1), 1.0),
    )


def annotators_point(counts: ArrayLike) -> tuple[float, float] | None:
    """Precision and recall from `among_annotators`, or None if no two annotators were compared."""
    precision, recall = precision_recall(counts)
    return (float(precision), float(recall)) if np.any(counts) else None


def _around_corners(extreme: np.ufunc, labels: Ints) -> Ints:
    pairs = extreme(labels[:-1], labels[1:])
    return extreme(pairs[:, :-1], pairs[:, 1:])


def _disc_rows(reach: float, width: int) -> tuple[Ints, Ints]:
    """Where each row of a disc starts and ends, as flat offsets from its centre."""
    lows, highs = [], []
    for row in sorted(range(-int(reach), int(reach) + 1), key=abs):
        half = int(math.sqrt(reach**2 - row**2))
        for piece in spans(2 * half + 1, matching.LONGEST_ROW):
            lows.append(row * width - half + piece.start)
            highs.append(row * width - half + piece.stop)
    return np.array(lows, np.int32), np.array(highs, np.int32)


def _range_maxima(values: Ints, starts: Ints, stops: Ints) -> Ints:
    """The largest of values[start:stop] for each range, from windows that double in length."""
    maxima = np.empty(len(starts), values.dtype)
    powers = np.frexp(stops - starts)[1] - 1
    for power in range(powers.max(initial=-1) + 1):
        length, now = 1 << power, np.flatnonzero(powers == power)
        maxima[now] = np.maximum(values[starts[now]], values[stops[now] - length])
        values = np.maximum(values[:-length], values[length:])
    return maxima
