"""Region measures, each a function of one overlap table."""

import numpy as np

from napari_hws.core.arrays import Ints
from napari_hws.evaluation.overlap import Doubles, Overlap

#: Objects and parts: the share of a region that makes an object or a part, and a part's worth.
OBJECT_SHARE, PART_SHARE, PART_WORTH = 0.9, 0.25, 0.1


def f_measure(precision: float, recall: float) -> float:
    """The harmonic mean of precision and recall, or 0 if both are 0."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def bce(table: Overlap) -> float:
    """Bidirectional consistency (Martin 2003), as a similarity."""
    return float((table.shared**2 / np.maximum(*table.sides)).sum() / table.total)


def hamming(table: Overlap) -> float:
    """The share of pixels that lie in their region's main true region."""
    return float(table.best_by_region(table.shared).sum() / table.total)


def cut_covering(table: Overlap) -> float:
    """The mean over pixels of the best IoU of the pixel's region."""
    return float(table.best_by_region(table.iou) @ table.areas / table.total)


def covering(table: Overlap) -> float:
    """The mean over pixels of the best IoU of the pixel's true region."""
    return float(table.best_by_truth(table.iou) @ table.true_areas / table.total)


def rand(table: Overlap) -> float:
    """The share of pixel pairs that the partition and the truth both join or both separate."""
    both, found, true = _joined_pairs(table)
    pairs = table.total * (table.total - 1)
    return 1 - (found + true - 2 * both) / pairs if pairs else 1.0


def vi(table: Overlap) -> float:
    """The variation of information, in bits."""
    area, true_area = table.sides
    return float(table.shared @ np.log2(area * true_area / table.shared**2) / table.total)


def fr(table: Overlap) -> float:
    """The F-measure of the pixel pairs that share a region."""
    both, found, true = _joined_pairs(table)
    return 2 * both / (found + true) if found + true else 1.0


def fop(table: Overlap) -> float:
    """The F-measure for objects and parts (Pont-Tuset and Marques 2013)."""
    of_region, of_truth = (table.shared / side for side in table.sides)
    return f_measure(
        _mean_worth(table.rows, of_region, of_truth, table.areas),
        _mean_worth(table.columns, of_truth, of_region, table.true_areas),
    )


def _joined_pairs(table: Overlap) -> tuple[float, float, float]:
    """The ordered pairs of pixels that share a cell, a region, and a true region."""
    both, found, true = (
        float(sizes @ (sizes - 1)) for sizes in (table.shared, table.areas, table.true_areas)
    )
    return both, found, true


def _mean_worth(regions: Ints, own: Doubles, other: Doubles, areas: Doubles) -> float:
    """One side's regions: 1 for an object, a little for a part, else the share of its fragments.

    `own` and `other` are each cell's share of its region on this side and on the other.
    """
    inside, holds = own >= OBJECT_SHARE, other >= OBJECT_SHARE
    worth = np.bincount(regions, own * holds, len(areas))
    worth[regions[inside & (other >= PART_SHARE)]] = PART_WORTH
    worth[regions[inside & holds]] = 1
    return float(worth.sum() / np.count_nonzero(areas))
