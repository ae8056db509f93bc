"""What is measured on one image, as plain values that JSON can hold. `pooling` adds them up."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.fragmentation import error_curves, fragmentation
from napari_hws.evaluation.objects import object_scores
from napari_hws.evaluation.sweep import Sweep
from napari_hws.evaluation.truth import GroundTruth

Record = dict[str, Any]

#: The most regions in a cut whose boundaries are scored (as in Perret et al.), or its regions.
FINEST_BOUNDARIES, FINEST_REGIONS = 3000, 300
#: A finer cut is scored too if it has at most this many regions for each true region.
FINEST_PER_TRUE_REGION = 10
#: The optimal number of regions is sought up to this many, or twice the true number.
OPTIMAL_REGIONS = 200
#: The error curves run from 1 to this many regions.
ERROR_REGIONS = 100


def boundary_record(tree: Hierarchy, truth: GroundTruth, official: bool) -> Record:
    """The matched pixels at the 99 `official` thresholds, or else at those of `Sweep.of_levels`."""
    sweep = sweep_for(tree, truth, FINEST_BOUNDARIES, official)
    return {
        "thresholds": _thresholds(sweep),
        "counts": sweep.boundary_counts(truth).tolist(),
        "among_annotators": truth.boundaries.among_annotators.tolist(),
    }


def region_record(tree: Hierarchy, truth: GroundTruth, official: bool) -> Record:
    """The region measures at each threshold, and both papers' curves."""
    sweep = sweep_for(tree, truth, FINEST_REGIONS, official)
    swept, best_covering = sweep.region_scores(truth)
    curves = fragmentation(tree, truth, at_least=OPTIMAL_REGIONS)
    merging, bound = error_curves(tree, truth, ERROR_REGIONS)
    return {
        "thresholds": _thresholds(sweep),
        **{name: rounded(values) for name, values in swept.items()},
        "covering_best": best_covering,
        "foc": rounded(curves.foc),
        "fhc": rounded(curves.fhc),
        "auc_foc": curves.auc_foc,
        "auc_fhc": curves.auc_fhc,
        "true_counts": curves.true_counts,
        "optimal_counts": [best.enough_regions() for best in curves.cuts],
        "merging_error": rounded(merging),
        "bound_error": rounded(bound),
    }


def object_record(results: Mapping[str, ArrayLike], truth: GroundTruth) -> Record:
    """The scores of the object that each set of markers gave."""
    return {name: object_scores(found, truth)._asdict() for name, found in results.items()}


def rounded(values: ArrayLike) -> list[Any]:
    """A curve with six decimals, which is all that a file needs."""
    return np.round(np.asarray(values, float), 6).tolist()


def sweep_for(tree: Hierarchy, truth: GroundTruth, finest: int, official: bool = False) -> Sweep:
    """The cuts to score: up to `finest` regions, or more for a truth with many."""
    most = max(finest, FINEST_PER_TRUE_REGION * max(truth.counts))
    return Sweep.of_ucm(tree) if official else Sweep.of_levels(tree, most)


def _thresholds(sweep: Sweep) -> list[float]:
    """The shortest decimals that stand for the thresholds, so 0.13 rather than 0.12999999."""
    return [float(str(threshold)) for threshold in sweep.thresholds]
