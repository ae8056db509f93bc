"""Saliency maps, stored so that a change of brightness costs only a table look-up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_hws.core.grid import edge_slices
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.saliency import saliency_values
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.drawing import Palette

#: Cuts with up to this many regions are told apart exactly. Finer ones share a few steps.
MAX_REGIONS = 10_000
_N_FINER_STEPS = 2000
#: With a set number of regions, no contour is dimmer than this, so that all can be counted.
_DIMMEST = 0.4
#: Contours are dimmest from this rank on. Weaker ones form a fine mesh that all watersheds share.
LAST_RANK = 1000


@dataclass(frozen=True, eq=False)
class ContourMap:
    """A saliency map, with each level replaced by the number of its step. Step 0 is no contour.

    A contour's *rank* counts the merges from the top down to its own. So the strongest has rank 1,
    and one of rank r is in every horizontal cut of more than r regions.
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

    def ranks(self, step: Any) -> tuple[Any, Any]:
        """The first and the last of the ranks that the merges of a step share."""
        return self.regions[step] - self.regions[-1] + 1, self.regions[step - 1] - self.regions[-1]

    def rank_shares(self) -> np.ndarray:
        """Each step's rank on a logarithmic scale: 1 for rank 1, and 0 from `LAST_RANK` on.

        Merges that tie get the middle of their ranks on that scale.
        """
        first, last = self.ranks(np.arange(1, len(self.levels)))
        return np.append(0, _rank_share(np.sqrt(first) * np.sqrt(last)))

    def in_cut(self, max_regions: int | None) -> np.ndarray:
        """Whether each step is in the finest cut with at most `max_regions`."""
        return np.arange(len(self.levels)) > self._last_hidden(max_regions)

    def strongest_near(self, pixel: Sequence[int], reach: Mapping[int, int]) -> int:
        """The highest step within `reach[axis]` pixels, of the contours that cross those axes."""
        spans = ((at, reach.get(axis, 0)) for axis, at in enumerate(pixel))
        box = tuple(slice(max(at - far, 0), at + far + 1) for at, far in spans)
        return max(int(self.steps[axis][box].max()) for axis in reach)

    def brightness(self, transfer: str, max_regions: int | None) -> np.ndarray:
        """Each step's grey, from 0 to 255. Only the cut of at most `max_regions` is lit."""
        bright = np.zeros(len(self.levels))
        if len(bright) > 1:
            bright[1:] = TRANSFERS[transfer].apply(self)
        return _greys(bright, max_regions) * self.in_cut(max_regions)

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


def _greys(brightness: np.ndarray, max_regions: int | None) -> np.ndarray:
    dimmest = 1 / 255 if max_regions is None else _DIMMEST
    return np.round(255 * np.maximum(brightness, dimmest)).astype(np.uint8)


@dataclass(frozen=True)
class Transfer:
    """A transfer function. `apply` gives the brightness, up to 1, of each step after step 0.

    `ticks` says which value of the `quantity` has which brightness.
    """

    title: str
    summary: str
    apply: Callable[[ContourMap], np.ndarray]
    quantity: str
    ticks: dict[float, str]

    def bar(self, palette: Palette, max_regions: int | None) -> ColourBar:
        greys = _greys(np.linspace(0, 1, 256), max_regions)
        return ColourBar(self.quantity, palette.paint(greys)[:, :3], self.ticks)


def _rank_share(rank: Any) -> Any:
    return np.maximum(1 - np.log(rank) / np.log(LAST_RANK), 0)


def _level_share(contours: ContourMap) -> np.ndarray:
    return contours.levels[1:] / contours.levels[-1]


def _three_decades(share: Any) -> Any:
    return np.log10(1 + 999 * share) / 3


_SHARE_OF_TOP = "Level, as a share of the panel's highest"
TRANSFERS = {
    "rank": Transfer(
        "Rank",
        "The strongest contour has rank 1, and one of rank 10 is in every cut of more than 10 "
        "regions. A colour means the same in every panel.",
        lambda contours: contours.rank_shares()[1:],
        "Rank of the contour",
        {_rank_share(rank): f"{rank:,}" for rank in (LAST_RANK, 100, 10, 1)},
    ),
    "log": Transfer(
        "Logarithmic",
        "The logarithm of the level, over three decades. Each hierarchy has its own unit, "
        "so colours cannot be compared between panels.",
        lambda contours: _three_decades(_level_share(contours)),
        _SHARE_OF_TOP,
        {_three_decades(share): f"{share:.0%}" for share in (0, 0.01, 0.1, 1)},
    ),
    "linear": Transfer(
        "Linear",
        "The level itself. Each hierarchy has its own unit, so colours cannot be compared "
        "between panels.",
        _level_share,
        _SHARE_OF_TOP,
        {share: f"{share:.0%}" for share in (0, 0.5, 1)},
    ),
}
