"""The minima of a gradient, and how a flood ranks them by an attribute."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.grid import edge_slices
from napari_hws.core.hierarchies.flooding import fates_of_basins
from napari_hws.core.hierarchies.forest import Forest
from napari_hws.core.progress import checkpoint
from napari_hws.core.weights import EdgeWeights


def lowest_weights(weights: EdgeWeights) -> Floats:
    """The height at which the water reaches each pixel: that of its lowest edge."""
    heights = weights.values.min(axis=0)
    for plane, offset in zip(weights.values, weights.offsets, strict=True):
        first, second = edge_slices(offset)
        np.minimum(heights[second], plane[first], out=heights[second])
    return heights


@dataclass(frozen=True, eq=False)
class Minima:
    """When two lakes meet, the minimum of the one with the smaller attribute goes extinct.

    `basins` and `heights` have a value for each pixel. The other arrays have one for each basin.
    A basin whose extinction value is 0 is part of a plateau or a slope, or a pixel that the mask
    leaves without neighbours. It holds no minimum.
    """

    basins: Ints  # any basin outside the mask, where the height is infinite
    heights: Floats
    pixels: NDArray[np.intp]  # the flat index of a pixel at the basin's bottom
    extinctions: Floats  # the attribute of its lake as it goes extinct; infinite if it never does
    extinct_at: Floats  # the height of the water then
    absorbers: Ints  # the basin of the stronger minimum that it meets
    ranked: NDArray[np.intp]  # the basins by falling extinction value
    ranks: Ints  # the place of each in that list

    @classmethod
    def of(cls, weights: EdgeWeights, attribute: str, levels: int | None) -> Self:
        """Flood the weights. `levels` is that of `build_hierarchy`."""
        forest = Forest(weights)
        fates = fates_of_basins(forest, attribute, levels)
        basins = forest.reconstruct(np.arange(forest.n_basins, dtype=np.int32))
        checkpoint()
        heights = lowest_weights(weights)
        bottoms = np.concatenate([band.bottoms for band in forest.bands])
        fates[0][bottoms == np.inf] = 0
        is_lowest = heights.reshape(-1) == bottoms[basins]
        lowest = np.flatnonzero(
            is_lowest if weights.mask is None else is_lowest & weights.mask.flat
        )
        checkpoint()
        # The middle one of a flat bottom's pixels stands for it.
        counts = np.bincount(basins[lowest], minlength=forest.n_basins)
        middles = np.argsort(basins[lowest], kind="stable")[counts.cumsum() - (counts + 1) // 2]
        ranked, ranks = np.argsort(-fates[0], kind="stable"), np.empty(forest.n_basins, np.int32)
        ranks[ranked] = np.arange(forest.n_basins)
        return cls(basins.reshape(weights.shape), heights, lowest[middles], *fates, ranked, ranks)

    def lakes(self, basins: NDArray[Any], height: float) -> NDArray[Any]:
        """For each of some basins, that of the minimum which is left in its lake at a height."""
        lakes, rising = basins.copy(), np.arange(len(basins))
        while len(rising := rising[self.extinct_at[lakes[rising]] <= height]):
            lakes[rising] = self.absorbers[lakes[rising]]
        return lakes
