"""Region measures, each a function of one overlap table or of one for each annotator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_hws.core.arrays import Bools, Doubles, Ints
from napari_hws.evaluation.overlap import Overlap

#: For FOP: the share of a region that makes it an object, or a part, and the credit for a part.
OBJECT_SHARE, PART_SHARE, PART_WORTH = 0.9, 0.25, 0.1
#: Only the largest regions count, until they cover this share of the image.
COUNTED_SHARE = 0.99


def f_measure(precision: Any, recall: Any) -> Any:
    """The harmonic mean of precision and recall, or 0 where both are 0. Numbers or arrays."""
    total = precision + recall
    return 2 * precision * recall / (total + (total == 0))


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


def pixel_pairs(tables: Sequence[Overlap]) -> tuple[float, float]:
    """The precision and recall of FR: of the pixel pairs that share a region."""
    both, found, true = np.transpose([_joined_pairs(table) for table in tables])
    precision, recall = (
        float(np.divide(both, pairs, out=np.ones_like(both), where=pairs > 0).mean())
        for pairs in (found, true)
    )
    return precision, recall


def objects_and_parts(tables: Sequence[Overlap]) -> tuple[float, float]:
    """The precision and recall of FOP (Pont-Tuset and Marques 2013), by the rules of SEISM."""
    credits, true_worths = [], []
    counted = [_largest(table.areas) for table in tables]
    for table, own in zip(tables, counted, strict=True):
        of_region, of_truth = (table.shared / side for side in table.sides)
        true = _largest(table.true_areas)
        both = own[table.rows] & true[table.columns]
        credits.append(_credits(table.rows, of_region, of_truth, both, len(own)))
        rank, fragments = _credits(table.columns, of_truth, of_region, both, len(true))
        true_worths.append(np.where(rank > 0, rank, fragments)[true])
    ranks, shares = np.swapaxes(credits, 0, 1)
    worths = np.where(ranks.any(axis=0), ranks.max(axis=0), shares.mean(axis=0))
    return float(worths[np.any(counted, axis=0)].mean()), float(np.concatenate(true_worths).mean())


def _joined_pairs(table: Overlap) -> tuple[float, float, float]:
    """The ordered pairs of pixels that share a cell, a region, and a true region."""
    both, found, true = (
        float(sizes @ (sizes - 1)) for sizes in (table.shared, table.areas, table.true_areas)
    )
    return both, found, true


def _largest(areas: Doubles) -> Bools:
    """The fewest regions that cover COUNTED_SHARE. Among equal areas, earlier ones come first."""
    falling = np.sort(areas)[::-1]
    covered = falling.cumsum()
    last = np.searchsorted(covered, COUNTED_SHARE * covered[-1])
    counted = areas > falling[last]
    counted[np.flatnonzero(areas == falling[last])[: last + 1 - np.count_nonzero(counted)]] = True
    return counted


def _credits(
    regions: Ints, own: Doubles, other: Doubles, counted: Bools, size: int
) -> tuple[Doubles, Doubles]:
    """For one side's regions: the credit for being an object or a part, and the fragments' share.

    `own` and `other` are each cell's share of its region on this side and on the other. A cell is
    `counted` if both of those regions are.
    """
    inside, holds = own >= OBJECT_SHARE, other >= OBJECT_SHARE
    rank = np.zeros(size)
    rank[regions[counted & inside & (other >= PART_SHARE)]] = PART_WORTH
    rank[regions[counted & inside & holds]] = 1
    return rank, np.bincount(regions, own * (holds & ~inside), size).astype(np.float64)
