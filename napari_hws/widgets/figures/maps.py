"""Saliency maps, stored so that a change of brightness costs only a table look-up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_hws.core.grid import edge_slices
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.saliency import saliency_values

#: Cuts with up to this many regions are told apart exactly. Finer ones share a few steps.
MAX_REGIONS = 10_000
_N_FINER_STEPS = 2000
#: With a set number of regions, no contour is dimmer than this, so that all can be counted.
_DIMMEST = 0.4


@dataclass(frozen=True, eq=False)
class ContourMap:
    """A saliency map, with each level replaced by the number of its step. Step 0 is no contour.

    The contours of step s first show in a cut of `regions[s - 1]` regions.
    """

    steps: np.ndarray  # `steps[axis][p]` is the step of the edge from pixel p along that axis
    levels: np.ndarray  # each step's level above the hierarchy's floor, rising
    regions: np.ndarray  # the number of regions in the cut at each step's level, falling

    @classmethod
    def of(cls, tree: Hierarchy) -> Self:
        merged = tree.join_levels[tree.merges]
        levels = _step_levels(merged[merged < np.inf], tree.floor)
        join_levels = np.zeros_like(tree.join_levels)
        join_levels[tree.merges] = np.minimum(np.searchsorted(levels, merged), len(levels) - 1)
        offsets = tree.offsets[: len(tree.shape)]
        steps = np.zeros((len(offsets), *tree.shape), np.uint16)
        for plane, offset in zip(steps, offsets, strict=True):
            first, second = edge_slices(offset)
            inside = True if tree.mask is None else tree.mask[first] & tree.mask[second]
            values = saliency_values(tree.leaves, join_levels, 0, (offset,))[0]
            np.copyto(plane[first], values[first], casting="unsafe", where=inside)
        regions = tree.n_leaves - np.searchsorted(merged, levels, "right")
        return cls(steps, levels.astype(float) - tree.floor, regions)

    def count(self, max_regions: int | None) -> int:
        """The number of regions in the finest cut with at most `max_regions`."""
        return int(self.regions[self._last_hidden(max_regions)])

    def brightness(self, transfer: str, max_regions: int | None) -> np.ndarray:
        """Each step's grey, from 0 to 255. Only the cut of at most `max_regions` is lit."""
        bright = np.zeros(len(self.levels))
        if len(bright) > 1:
            bright[1:] = TRANSFERS[transfer].apply(self)
        if max_regions is not None:
            bright = _DIMMEST + (1 - _DIMMEST) * bright
        bright[: self._last_hidden(max_regions) + 1] = 0
        return np.round(255 * bright).astype(np.uint8)

    def _last_hidden(self, max_regions: int | None) -> int:
        if max_regions is None:
            return 0
        return min(int(np.count_nonzero(self.regions > max_regions)), len(self.regions) - 1)


def _step_levels(merged: np.ndarray, floor: float) -> np.ndarray:
    """Pick steps from sorted levels: the floor, all the highest levels, and some of the rest."""
    top = np.arange(min(len(merged), MAX_REGIONS + 1))
    if len(merged) > len(top):
        finer = np.geomspace(MAX_REGIONS, len(merged) - 1, _N_FINER_STEPS).astype(np.intp)
        top = np.concatenate([top, finer])
    return np.unique(np.append(merged[::-1][top], np.float32(floor)))


@dataclass(frozen=True)
class Transfer:
    """A transfer function. `apply` gives the brightness, up to 1, of each step after step 0."""

    title: str
    summary: str
    apply: Callable[[ContourMap], np.ndarray]


def _rank(contours: ContourMap) -> np.ndarray:
    return (contours.regions[1:] - contours.regions[-1] + 1.0) ** (-1 / 3)


def _linear(contours: ContourMap) -> np.ndarray:
    return contours.levels[1:] / contours.levels[-1]


def _logarithmic(contours: ContourMap) -> np.ndarray:
    return np.log10(1 + 999 * _linear(contours)) / 3


TRANSFERS = {
    "rank": Transfer(
        "Rank",
        "The fewer regions a cut needs to show a contour, the brighter it is. "
        "Equal brightness means the same in every panel.",
        _rank,
    ),
    "log": Transfer(
        "Logarithmic",
        "The logarithm of the level, over three decades. Each hierarchy has its own unit, "
        "so brightness cannot be compared between panels.",
        _logarithmic,
    ),
    "linear": Transfer(
        "Linear",
        "The level itself. Each hierarchy has its own unit, so brightness cannot be compared "
        "between panels.",
        _linear,
    ),
}
