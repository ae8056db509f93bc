"""Tidy the mask of one object: fill its holes, drop its fragments, or smooth its outline."""

from collections.abc import Sequence

import numpy as np

from napari_hws.core.arrays import Bools


def without_holes(mask: Bools, spacing: Sequence[float]) -> Bools:
    """The mask with its holes filled. A single slice of a volume counts as a plane."""
    from scipy import ndimage

    return np.asarray(ndimage.binary_fill_holes(mask.squeeze())).reshape(mask.shape)


def largest_piece(mask: Bools, spacing: Sequence[float]) -> Bools:
    """The mask's largest connected component."""
    from scipy import ndimage

    pieces = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    return np.asarray(pieces == np.bincount(pieces[mask]).argmax())


def smoothed(mask: Bools, spacing: Sequence[float]) -> Bools:
    """The mask blurred by a tenth of its width, and thresholded to keep its area."""
    from scipy import ndimage

    steps, count = np.divide(spacing, min(spacing)), np.count_nonzero(mask)
    sigma = np.clip((count * steps.prod()) ** (1 / mask.ndim) / 10, 1, 4)
    blurred = ndimage.gaussian_filter(mask.astype(np.float32), sigma / steps, mode="nearest")
    return np.asarray(blurred >= np.partition(blurred, -count, axis=None)[-count])


#: The ways to tidy an object. Each takes a mask with a margin of `TIDY_MARGIN` around it.
TIDYINGS = {"holes": without_holes, "fragments": largest_piece, "outline": smoothed}
TIDY_MARGIN = 3
