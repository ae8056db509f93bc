"""The fragmentation curves of Perret, Cousty, Guimarães and Maia (2018)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from napari_hws.core.arrays import Doubles, frozen
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.optimal import OptimalCuts
from napari_hws.evaluation.truth import Ignore, Truth, ground_truth_for

#: The curves are sampled at these ratios of the cut's regions to the true regions.
FRAGMENTATIONS = frozen(np.arange(1, 101) / 50)


@dataclass(frozen=True, eq=False)
class Fragmentation:
    """A hierarchy's score against its number of regions, averaged over annotators.

    For each annotator, `cuts` holds the optimal cuts and `true_counts` the number of true regions.
    """

    cuts: list[OptimalCuts]
    true_counts: list[int]

    @property
    def foc(self) -> Doubles:
        """The score of the optimal cut at 0.02, 0.04 and so on to 2 regions per true region."""
        return self._curve([best.scores for best in self.cuts])

    @property
    def fhc(self) -> Doubles:
        """The score of the horizontal cut at the same points as `foc`."""
        return self._curve([best.horizontal for best in self.cuts])

    @property
    def auc_foc(self) -> float:
        """The mean score of the optimal cuts with up to twice the true number of regions."""
        return self._area([best.scores for best in self.cuts])

    @property
    def auc_fhc(self) -> float:
        """The mean score of the horizontal cuts with up to twice the true number of regions."""
        return self._area([best.horizontal for best in self.cuts])

    def regions_at(self, fragmentation: float, annotator: int = 0) -> int:
        """The number of regions that a point of the curves stands for."""
        count = _counts(np.array(fragmentation), self.true_counts[annotator])
        return min(int(count), len(self.cuts[annotator].scores))

    def _curve(self, scores: list[Doubles]) -> Doubles:
        pairs = zip(scores, self.true_counts, strict=True)
        return np.mean([_at(one, _counts(FRAGMENTATIONS, count)) for one, count in pairs], axis=0)

    def _area(self, scores: list[Doubles]) -> float:
        pairs = zip(scores, self.true_counts, strict=True)
        return float(np.mean([_at(one, np.arange(2 * count) + 1).mean() for one, count in pairs]))


def fragmentation(
    tree: Hierarchy, truth: Truth, measure: str = "bce", ignore: Ignore = None, at_least: int = 1
) -> Fragmentation:
    """Compute the fragmentation curves of optimal (FOC) and horizontal cuts (FHC) [1]_.

    Parameters
    ----------
    tree, truth, measure, ignore
        See `optimal_cuts`. Here each annotator has their own optimal cuts.
    at_least
        Cuts are found up to this many regions, or twice the true number if that is more.

    Returns
    -------
    Fragmentation
        The curves ``foc`` and ``fhc``, and their mean heights ``auc_foc`` and ``auc_fhc``.

    References
    ----------
    .. [1] Perret, Cousty, Guimarães and Maia, "Evaluation of hierarchical watersheds", 2016.
       https://hal.science/hal-01430865v2

    Examples
    --------
    >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 9, 9], "rgb"))
    >>> hws.fragmentation(tree, [1, 1, 2, 2]).auc_foc
    0.875
    """
    ready = ground_truth_for(tree, truth, ignore)
    cuts = [
        OptimalCuts(tree, [table], measure, max(2 * count, at_least))
        for table, count in zip(ready.leaf_overlaps(tree), ready.counts, strict=True)
    ]
    return Fragmentation(cuts, ready.counts)


def error_curves(
    tree: Hierarchy, truth: Truth, max_regions: int = 200, ignore: Ignore = None
) -> tuple[Doubles, Doubles]:
    """1 - Hamming of the merging sequence, and of the upper bound, for 1 to `max_regions`.

    Each annotator has their own upper bound, and the errors are averaged over them.
    """
    tables = ground_truth_for(tree, truth, ignore).leaf_overlaps(tree)
    cuts = [OptimalCuts(tree, [table], "hamming", max_regions) for table in tables]
    counts = np.arange(max_regions) + 1
    merging = np.mean([_at(best.merging, counts) for best in cuts], axis=0)
    bound = np.mean([_at(best.scores, counts) for best in cuts], axis=0)
    return np.maximum(1 - merging, 0), np.maximum(1 - bound, 0)


def _counts(fragmentations: np.ndarray, true_count: int) -> np.ndarray:
    """The number of regions at each point, rounded up so that a curve's area is a plain mean."""
    return np.maximum(np.ceil(fragmentations * true_count - 1e-9), 1).astype(int)


def _at(scores: Doubles, counts: np.ndarray) -> Doubles:
    """The scores for these numbers of regions; past the finest cut, its score."""
    return scores.take(counts - 1, mode="clip")
