"""Connected components."""

import numpy as np

from napari_hws.core.arrays import Bools


def components_of(mask: Bools, seeds: Bools, *, diagonally: bool = True) -> Bools:
    """The seeds, with the connected components of a mask that meet them."""
    from scipy import ndimage  # it takes long to import

    numbers, count = ndimage.label(mask | seeds, np.ones((3,) * mask.ndim) if diagonally else None)
    is_met = np.zeros(count + 1, bool)
    is_met[numbers[seeds]] = True
    return is_met[numbers]
