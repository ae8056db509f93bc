"""The length or area of a mask's outline, measured so that the pixels' staircase adds nothing.

By Crofton's formula, it is in proportion to how often lines of all directions cross the outline.
"""

from functools import lru_cache
from math import pi

import numpy as np

from napari_hws.core.arrays import Bools, Doubles
from napari_hws.core.grid import Offset, edge_slices, neighbour_offsets


def surface(mask: Bools, steps: Doubles) -> float:
    """The perimeter in 2D, or the surface in 3D. The columns of `steps` are a pixel's sides."""
    n_pixels, total = np.count_nonzero(mask), 0.0
    for offset, weight in _lines(tuple(map(tuple, steps))):
        first, second = edge_slices(offset)
        total += weight * (n_pixels - np.count_nonzero(mask[first] & mask[second]))
    return float(total)


@lru_cache(maxsize=8)
def _lines(rows: tuple[tuple[float, ...], ...]) -> list[tuple[Offset, float]]:
    """The step along each family of lines, and the length that each exit from the mask adds."""
    from scipy.spatial import SphericalVoronoi  # it takes long to import

    steps, ndim = np.array(rows), len(rows)
    sides, offsets = np.linalg.norm(steps, axis=0), np.array(neighbour_offsets(ndim, ndim))
    # Between thick slices, the nearest diagonals would all point nearly one way.
    offsets[ndim:] *= np.round(sides.max() / sides).astype(int)
    lengths = np.linalg.norm(offsets @ steps.T, axis=1)
    directions = offsets @ steps.T / lengths[:, None]
    shares = SphericalVoronoi(np.vstack([directions, -directions])).calculate_areas()[
        : len(lengths)
    ]
    to_outline = pi if ndim == 2 else 4  # a ball's outline, over its shadow
    weights = to_outline * shares / shares.sum() * abs(np.linalg.det(steps)) / lengths
    return list(zip(map(tuple, offsets.tolist()), weights.tolist(), strict=True))
