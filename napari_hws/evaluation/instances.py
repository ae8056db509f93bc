"""Score many objects at once, by how many of them match a true one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.evaluation.objects import mean_over_annotators
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.regions import f_measure
from napari_hws.evaluation.truth import Ignore, Truth

#: Above this intersection over union two objects match, and neither can match another.
MATCHING_IOU = 0.5


class InstanceScores(NamedTuple):
    """Scores that count objects, not pixels. Each is between 0 and 1, and higher is better."""

    f: float
    precision: float
    recall: float


#: The title and the meaning of each field of InstanceScores.
INSTANCE_MEASURES = {
    name: (title, f"{meaning} A match has an IoU above {MATCHING_IOU}. Higher is better.")
    for name, title, meaning in [
        ("f", "Instance F", "Instance precision and recall in one number."),
        ("precision", "Instance precision", "The share of your objects that match a true one."),
        ("recall", "Instance recall", "The share of the true objects that match one of yours."),
    ]
}


def instance_scores(
    found: ArrayLike, truth: Truth, ignore: Ignore = None, mask: ArrayLike | None = None
) -> InstanceScores:
    """Score objects by how many match a true one, with an intersection over union above 0.5.

    Parameters
    ----------
    found
        A number for each object, with 0 on the background.
    truth, ignore, mask
        See `score`. Each label but 0 is a true object. An object that lies wholly on ignored
        pixels does not count.

    Returns
    -------
    InstanceScores
        The named tuple of ``f``, ``precision`` and ``recall``, averaged over annotators.

    Examples
    --------
    >>> hws.instance_scores([5, 5, 0, 0, 0], [1, 1, 0, 2, 2]).recall
    0.5
    """
    return InstanceScores(*mean_over_annotators(_scores, found, truth, ignore, mask))


def _scores(table: Overlap, true_values: NDArray[Any]) -> InstanceScores:
    is_object = np.concatenate([[False], true_values != 0])
    found, true = np.count_nonzero(table.areas[1:]), np.count_nonzero(is_object)
    if not (found and true):
        return InstanceScores(*[float(found == true)] * 3)
    matches = int(((table.iou > MATCHING_IOU) & (table.rows > 0) & is_object[table.columns]).sum())
    precision, recall = matches / int(found), matches / int(true)
    return InstanceScores(f_measure(precision, recall), precision, recall)
