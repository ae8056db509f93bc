"""Ground truths, renumbered so that their label values no longer matter."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Bools, Doubles, Ints, check_whole_numbers, checked_mask, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.grid import check_shape
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.boundaries import TrueBoundaries
from napari_hws.evaluation.overlap import Overlap

Ignore = float | Sequence[float] | None


class GroundTruth:
    """One or several annotations of an image, prepared once for any function's `truth`.

    `truth`, `ignore` and `mask` are as in `score`. For each annotator, `regions` holds labels from
    1, with 0 where pixels do not count, and `values` the original label of region 1, 2 and so on.
    """

    def __init__(
        self,
        truth: ArrayLike | Sequence[ArrayLike],
        shape: tuple[int, ...],
        ignore: Ignore = None,
        mask: ArrayLike | None = None,
    ) -> None:
        check_shape(shape)
        self.shape = shape
        inside = checked_mask(mask, shape)
        numbered = [
            renumber(numeric(one, "truth", shape), "truth", ignore, inside)
            for one in _annotations(truth, shape)
        ]
        self.regions = [regions for regions, _ in numbered]
        self.values = [values for _, values in numbered]
        if not all(self.counts):
            raise InputError("Nothing is left to score: all of a truth is ignored.")
        self._leaf_overlaps: WeakKeyDictionary[Hierarchy, list[Overlap]] = WeakKeyDictionary()

    @property
    def counts(self) -> list[int]:
        """The number of regions of each annotator."""
        return [len(values) for values in self.values]

    @cached_property
    def areas(self) -> list[Doubles]:
        """The pixels in each region of each annotator. Entry 0, for those left out, is 0."""
        return [table.true_areas for table in self.overlaps(np.zeros(self.shape, np.int32), 0)]

    @cached_property
    def boundaries(self) -> TrueBoundaries:
        """The annotators' boundaries."""
        return TrueBoundaries(self.regions)

    def overlaps(self, labels: Ints, highest: int) -> list[Overlap]:
        """Each annotator's table for `labels`, which run from 0 to `highest`."""
        return [
            Overlap.between(labels, highest, regions, count)
            for regions, count in zip(self.regions, self.counts, strict=True)
        ]

    def leaf_overlaps(self, tree: Hierarchy) -> list[Overlap]:
        """Each annotator's table for the finest regions, kept for as long as the tree lives."""
        if tree not in self._leaf_overlaps:
            self._leaf_overlaps[tree] = self.overlaps(tree.leaves, tree.n_leaves)
        return self._leaf_overlaps[tree]

    def within(self, mask: ArrayLike | None) -> "GroundTruth":
        """This ground truth without the pixels outside `mask`."""
        inside = checked_mask(mask, self.shape)
        if inside is None or not any(regions[~inside].any() for regions in self.regions):
            return self
        smaller = GroundTruth(self.regions, self.shape, 0, inside)
        pairs = zip(self.values, smaller.values, strict=True)
        smaller.values = [values[kept - 1] for values, kept in pairs]
        return smaller


Truth = GroundTruth | ArrayLike | Sequence[ArrayLike]


def as_ground_truth(
    truth: Truth, shape: tuple[int, ...], ignore: Ignore = None, mask: ArrayLike | None = None
) -> GroundTruth:
    """`truth` as a GroundTruth for an image of this shape."""
    if not isinstance(truth, GroundTruth):
        return GroundTruth(truth, shape, ignore, mask)
    if ignore is not None:
        raise InputError("Give `ignore` to the GroundTruth when you make it.")
    numeric(truth.regions[0], "truth", shape)
    return truth.within(mask)


def ground_truth_for(tree: Hierarchy, truth: Truth, ignore: Ignore = None) -> GroundTruth:
    """`truth` as a GroundTruth without the pixels that the hierarchy leaves out."""
    if not isinstance(tree, Hierarchy):
        raise InputError(
            f"Cuts come from a hierarchy, not from {type(tree).__name__}. "
            "Make one with build_hierarchy(weights)."
        )
    return as_ground_truth(truth, tree.shape, ignore, tree.mask)


def renumber(
    labels: NDArray[Any], name: str, ignore: Ignore = None, inside: Bools | None = None
) -> tuple[Ints, NDArray[Any]]:
    """Labels from 1 in the order of their values, 0 for those left out, and the values."""
    flat = labels.ravel()
    changes = np.concatenate([[True], flat[1:] != flat[:-1]])
    if inside is not None:
        changes[1:] |= np.diff(inside.ravel())
    starts = np.flatnonzero(changes)  # runs are far fewer than pixels, and quicker to sort
    runs = flat[starts]
    counted = np.ones(len(runs), bool) if inside is None else inside.ravel()[starts]
    for label in [] if ignore is None else np.ravel(ignore).tolist():
        counted &= runs != label if label == label else ~np.isnan(runs)
    values, numbers = np.unique(runs[counted], return_inverse=True)
    check_whole_numbers(values, name)
    run_numbers = np.zeros(len(runs), np.int32)
    run_numbers[counted] = numbers + 1
    return run_numbers.repeat(np.diff(starts, append=flat.size)).reshape(labels.shape), values


def _annotations(truth: Any, shape: tuple[int, ...]) -> Sequence[ArrayLike]:
    """Each annotator's label image, from a list or stack of them or from a single one."""
    if isinstance(truth, list | tuple):
        several = not truth or np.ndim(truth[0]) >= len(shape)
    else:
        several = np.shape(truth)[1:] == shape
    if several and not len(truth):
        raise InputError("There is no truth to score against.")
    return list(truth) if several else [truth]
