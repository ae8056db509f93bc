"""Score a network on labelled objects that it was not taught."""

import math
from collections.abc import Sequence

import numpy as np

from napari_hws.core.arrays import Ints
from napari_hws.evaluation.overlap import Overlap
from napari_hws.segmentation.learning.examples import Example
from napari_hws.segmentation.learning.parameters import LEARNING


def held_out(examples: Sequence[Example]) -> Ints:
    """The last objects. They lie together, so that few share an outline with one that is taught."""
    n_objects = max(int(example.labels.max()) for example in examples)
    count = min(math.ceil(LEARNING.held_share * n_objects), LEARNING.max_held)
    return np.arange(n_objects - count, n_objects, dtype=np.int32) + 1


def overlaps(example: Example, found: Ints, held: Ints) -> list[float]:
    """Each held-out object's best intersection over union, and a 0 for each false object.

    An object is false if it lies in their territory and is the best match of none. Only complete
    labels can show that.
    """
    truth = example.labels
    table = Overlap.between(found, int(found.max()), truth + 1, int(truth.max()) + 1)
    iou = table.iou * (table.rows > 0) * (table.columns > 1)
    best = table.best_by_truth(iou)
    scores = best[np.intersect1d(held, truth) + 1].tolist()
    if not example.complete:
        return scores
    areas = np.bincount(found.ravel())
    is_false = np.bincount(found.ravel(), example.territory(held).ravel()) > areas / 2
    is_false[[0, *table.rows[(iou == best[table.columns]) & (iou > 0)]]] = False
    return scores + [0.0] * np.count_nonzero(is_false)
