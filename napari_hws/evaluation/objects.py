"""Score an extracted object against the true one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Bools, numeric
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.regions import f_measure
from napari_hws.evaluation.truth import Ignore, Truth, as_ground_truth, renumber


class ObjectScores(NamedTuple):
    """The scores of an extracted object. Each is between 0 and 1, and higher is better."""

    f: float
    precision: float
    recall: float
    iou: float


#: The title and the meaning of each field of ObjectScores.
OBJECT_MEASURES = {
    name: (title, f"{meaning} Higher is better; 1 is perfect.")
    for name, title, meaning in [
        ("f", "F-measure", "Precision and recall in one number."),
        ("precision", "Precision", "The share of your object that lies in the true object."),
        ("recall", "Recall", "The share of the true object that your object covers."),
        ("iou", "IoU", "The pixels in both objects, as a share of those in either."),
    ]
}


def object_scores(
    found: ArrayLike, truth: Truth, ignore: Ignore = None, mask: ArrayLike | None = None
) -> ObjectScores:
    """Score an extracted object against the true one.

    Parameters
    ----------
    found
        The result of a segmentation, with 0 on the background.
    truth, ignore, mask
        See `score`. In a truth with two labels, the higher is the object. In one with more, each
        found object stands for the true region, other than 0, that it overlaps most.

    Returns
    -------
    ObjectScores
        The named tuple of ``f``, ``precision``, ``recall`` and ``iou``, averaged over annotators.

    Examples
    --------
    >>> hws.object_scores([0, 0, 0, 2], [0, 0, 1, 1]).recall
    0.5
    """
    return ObjectScores(*mean_over_annotators(_scores, found, truth, ignore, mask))


def mean_over_annotators(
    measure: Callable[[Overlap, NDArray[Any]], tuple[float, ...]],
    found: ArrayLike,
    truth: Truth,
    ignore: Ignore,
    mask: ArrayLike | None,
) -> list[float]:
    """Score found objects. `measure` gets each annotator's overlap table and label values."""
    found = numeric(found, "result")
    ready = as_ground_truth(truth, found.shape, ignore, mask)
    labels, values = renumber(found, "result", ignore=0)
    rows = list(map(measure, ready.overlaps(labels, len(values)), ready.values))
    return np.mean(rows, axis=0).tolist()


def _true_object(table: Overlap, values: NDArray[Any]) -> Bools:
    """Which columns make up the true object."""
    chosen = np.concatenate([[False], values != 0])
    if len(values) == 2:
        chosen[1:] = False, True
    elif len(values) > 2:
        shared = table.shared * (chosen[table.columns] & (table.rows > 0))
        best = (shared > 0) & (shared == table.best_by_region(shared)[table.rows])
        if best.any():
            chosen = np.isin(np.arange(len(chosen)), table.columns[best])
    return chosen


def _scores(table: Overlap, true_values: NDArray[Any]) -> ObjectScores:
    chosen = _true_object(table, true_values)
    both = table.shared[chosen[table.columns] & (table.rows > 0)].sum()
    found, true = table.areas[1:].sum(), table.true_areas[chosen].sum()
    if not (found and true):
        return ObjectScores(*[float(found == true)] * 4)
    precision, recall = both / found, both / true
    iou = both / (found + true - both)
    return ObjectScores(f_measure(precision, recall), precision, recall, iou)
