"""Score a network on labelled objects that it was not taught."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Ints
from napari_hws.evaluation.instances import instance_scores
from napari_hws.evaluation.overlap import Overlap
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.learning.examples import Example
from napari_hws.segmentation.learning.parameters import LEARNING


def held_out(examples: Sequence[Example]) -> Ints:
    """The last objects. They lie together, so that few share an outline with one that is taught."""
    n_objects = max(int(example.labels.max()) for example in examples)
    count = min(math.ceil(LEARNING.held_share * n_objects), LEARNING.max_held)
    return np.arange(n_objects - count, n_objects, dtype=np.int32) + 1


def overlaps(example: Example, found: Ints, held: Ints) -> list[float]:
    """Each held-out object's best intersection over union, and a 0 for each false object.

    An object is false if it lies in their territory and is the best match of none. That shows
    only where the background is known. An object that is about right counts in full: the user may
    have left the earlier network's outline as it was, which no other could match.
    """
    truth = example.labels
    table = Overlap.between(found, int(found.max()), truth + 1, int(truth.max()) + 1)
    iou = table.iou * (table.rows > 0) * (table.columns > 1)
    best = table.best_by_truth(iou)
    scores = (best[np.intersect1d(held, truth) + 1] / LEARNING.good_overlap).clip(0, 1).tolist()
    is_judged = example.territory(held) & (example.complete | example.ground)
    areas = np.bincount(found.ravel())
    is_false = np.bincount(found.ravel(), is_judged.ravel()) > areas / 2
    is_false[[0, *table.rows[(iou == best[table.columns]) & (iou > 0)]]] = False
    return scores + [0.0] * np.count_nonzero(is_false)


def with_best_level(network: TunedNetwork, examples: Sequence[Example]) -> TunedNetwork:
    """The network with a higher level, if it clearly parts too many of the labelled objects."""
    higher, gains = replace(network, level=LEARNING.high_level), []
    for one in [one for one in examples if one.complete and one.labels.any()][
        : LEARNING.max_levelled
    ]:
        detection = Detection(one.picture, one.diameter, network)
        usual = instance_scores(detection.labels(Selection()), one.labels).f
        detection.network = higher
        gains.append(instance_scores(detection.labels(Selection()), one.labels).f - usual)
    return higher if gains and np.mean(gains) > LEARNING.level_gain else network
