"""One hierarchy's boundary precision and recall, cut by cut."""

from typing import NamedTuple

import numpy as np

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundaries import precision_recall
from napari_hws.evaluation.overlap import Doubles
from napari_hws.evaluation.records import FINEST_BOUNDARIES
from napari_hws.evaluation.regions import f_measure
from napari_hws.evaluation.truth import GroundTruth, ground_truth_for

_N_CUTS = 80


class BoundaryCurve(NamedTuple):
    """An entry for each of the horizontal cuts at these `levels`, from fine to coarse."""

    levels: Doubles
    precision: Doubles
    recall: Doubles
    f: Doubles


def boundary_curve(tree: Hierarchy, truth: GroundTruth) -> BoundaryCurve:
    """Match the cuts from two regions up, each with about a tenth more than the one before."""
    counts = np.geomspace(2, max(FINEST_BOUNDARIES, 2 * max(truth.counts)), _N_CUTS)
    levels = np.unique([tree.level_for(round(count)) for count in counts.tolist()])
    if len(levels) > 1 and tree.count_at(levels[-1]) == 1:  # it has no boundary to score
        levels = levels[:-1]
    lifetimes = np.searchsorted(levels, tree.join_levels).astype(np.int32)
    boundaries = ground_truth_for(tree, truth).boundaries
    precision, recall = precision_recall(boundaries.sweep(tree.leaves, lifetimes, len(levels)))
    return BoundaryCurve(
        levels, precision, recall, np.vectorize(f_measure, [float])(precision, recall)
    )
