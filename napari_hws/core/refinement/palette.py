"""What the colours under the strokes say about the other patches."""

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.refinement.patches import COLOUR_STEPS, Patches

#: Patches are sorted into at most this many shades.
SHADES = 256
#: A painted colour also counts for the colours within about this distance in Lab.
BLUR = 4
#: The share of a marker's colours that its strokes miss, taken to be like the whole image's.
UNSEEN = 0.1


class Palette:
    """A few shades that stand for all colours. `shades` holds the one nearest to each patch."""

    def __init__(self, patches: Patches) -> None:
        means = np.ascontiguousarray(patches.means.T, np.float32)
        means = np.divide(means, COLOUR_STEPS)
        self.shades, chosen = _spread_out(means)
        squares = np.square(chosen[:, :, None] - chosen[:, None], dtype=float).sum(axis=0)
        self._blur = np.exp(-squares / (2 * BLUR**2))
        self._blur /= self._blur.sum(axis=1, keepdims=True)
        shares = np.bincount(self.shades, patches.areas) / patches.areas.sum()
        self._unseen = UNSEEN * (shares[:, None] * self._blur).sum(axis=0) + 1e-12
        self._areas = patches.areas

    def likelihoods(
        self, patches: Ints, groups: NDArray[np.intp], count: int
    ) -> NDArray[np.float64]:
        """How usual each shade is in each of `count` groups of these patches, as a logarithm."""
        width, areas = len(self._blur), self._areas[patches]
        pairs, pair = np.unique(groups * width + self.shades[patches], return_inverse=True)
        shares = np.bincount(pair, areas / np.bincount(groups, areas)[groups])
        present, firsts = np.unique(pairs // width, return_index=True)
        seen = np.zeros((count, width))
        seen[present] = np.add.reduceat(shares[:, None] * self._blur[pairs % width], firsts)
        return np.log(seen + self._unseen)


def _spread_out(colours: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Pick the colour farthest from those picked, over and over, so that a rare one gets a shade.

    Colours are columns, and the first is no patch's. Return each one's shade, and the shades.
    """
    shades, picked = np.zeros(colours.shape[1], np.intp), list[int]()
    nearest = np.full(colours.shape[1], np.inf, np.float32)
    nearest[0] = 0
    while len(picked) < SHADES and nearest.max() > 1:
        picked.append(int(nearest.argmax()))
        squares = np.square(colours - colours[:, picked[-1:]]).sum(axis=0)
        shades[squares < nearest] = len(picked) - 1
        np.minimum(nearest, squares, out=nearest)
    return shades, colours[:, picked]
