"""One hierarchy's boundary precision and recall, cut by cut."""

from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Doubles
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundaries import precision_recall
from napari_hws.evaluation.records import FINEST_BOUNDARIES, sweep_for
from napari_hws.evaluation.regions import f_measure
from napari_hws.evaluation.truth import GroundTruth, ground_truth_for


class BoundaryCurve(NamedTuple):
    """An entry for each of the horizontal cuts at these `levels`, from fine to coarse."""

    levels: Doubles
    precision: Doubles
    recall: Doubles
    f: Doubles


def boundary_curve(tree: Hierarchy, truth: GroundTruth, official: bool = False) -> BoundaryCurve:
    """Match the cuts that `napari-hws evaluate` matches, so that both find the same best F."""
    truth = ground_truth_for(tree, truth)
    sweep = sweep_for(tree, truth, FINEST_BOUNDARIES, official)
    counts, regions = sweep.boundary_counts(truth), sweep.n_regions
    if regions[0] > 1:  # a single region has no boundary to score
        counts, regions = counts[regions > 1], regions[regions > 1]
    levels = np.array([tree.level_for(count) for count in regions.tolist()])
    precision, recall = precision_recall(counts)
    return BoundaryCurve(levels, precision, recall, f_measure(precision, recall))
