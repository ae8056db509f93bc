"""Score a label image against a ground truth, by the name of a measure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from numpy.typing import ArrayLike

from napari_hws.core.arrays import numeric
from napari_hws.core.errors import InputError
from napari_hws.evaluation import regions
from napari_hws.evaluation.boundaries import precision_recall
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.truth import GroundTruth, Ignore, Truth, as_ground_truth, renumber


class LabelsAndTruth:
    """A label image beside a ground truth. Measures share the tables that it builds."""

    def __init__(self, labels: ArrayLike, truth: GroundTruth) -> None:
        self.truth = truth
        self.labels, self._values = renumber(numeric(labels, "labels"), "labels")

    @cached_property
    def overlaps(self) -> list[Overlap]:
        """An overlap table for each annotator."""
        return self.truth.overlaps(self.labels, len(self._values))


@dataclass(frozen=True)
class Measure:
    """A way to score a partition over all annotators, with its title and meaning for users."""

    title: str
    meaning: str
    compute: Callable[[LabelsAndTruth], float]
    higher_is_better: bool = True
    only_2d: bool = False

    @property
    def summary(self) -> str:
        """The meaning, and which way is better."""
        way = "Higher is better; 1" if self.higher_is_better else "Lower is better; 0"
        return f"{self.meaning} {way} is perfect."


def _averaged(measure: Callable[[Overlap], float]) -> Callable[[LabelsAndTruth], float]:
    return lambda pair: fmean(measure(table) for table in pair.overlaps)


def _boundary_f(pair: LabelsAndTruth) -> float:
    precision, recall = precision_recall(pair.truth.boundaries.match(pair.labels))
    return regions.f_measure(float(precision), float(recall))


MEASURES = {
    "bce": Measure(
        "BCE",
        "How well regions and true regions coincide. Both splitting and merging lower it.",
        _averaged(regions.bce),
    ),
    "hamming": Measure(
        "Hamming",
        "The share of pixels that stay within their region's main true region. Splitting never "
        "lowers it, so compare cuts with equally many regions.",
        _averaged(regions.hamming),
    ),
    "cut_covering": Measure(
        "Cut covering",
        "How well each region matches its best true region. Large regions count more.",
        _averaged(regions.cut_covering),
    ),
    "covering": Measure(
        "Covering",
        "How well each true region is matched by its best region. Large ones count more.",
        _averaged(regions.covering),
    ),
    "rand": Measure(
        "Rand index",
        "The share of pixel pairs that the cut and the truth both join or both separate.",
        _averaged(regions.rand),
    ),
    "vi": Measure(
        "Variation of information",
        "The information, in bits, that is lost and gained in going from the cut to the truth.",
        _averaged(regions.vi),
        higher_is_better=False,
    ),
    "fr": Measure(
        "Region F (FR)",
        "How well the pixel pairs that share a region agree with those that share a true one.",
        lambda pair: regions.f_measure(*regions.pixel_pairs(pair.overlaps)),
    ),
    "fop": Measure(
        "Objects and parts F (FOP)",
        "How many regions are found whole, with some credit for parts. The smallest regions, "
        "1% of the image, do not count; the others count alike.",
        lambda pair: regions.f_measure(*regions.objects_and_parts(pair.overlaps)),
    ),
    "fb": Measure(
        "Boundary F (FB)",
        "How well the outlines follow the true ones, within 0.75% of the image's diagonal.",
        _boundary_f,
        only_2d=True,
    ),
}


def score(
    labels: ArrayLike,
    truth: Truth,
    measure: str = "bce",
    ignore: Ignore = None,
    mask: ArrayLike | None = None,
) -> float:
    """Score a partition against a ground truth.

    Parameters
    ----------
    labels
        The partition, such as a cut. Every value is a region, 0 included.
    truth
        A label image, or a list with one for each annotator. "fr" and "fop" pool them as
        SEISM does, and the other region measures average over them.
    measure
        "bce" (bidirectional consistency) [1]_, "hamming", "cut_covering", "covering", "rand", "vi"
        (variation of information), or the F-measure of regions ("fr"), of objects and parts
        ("fop") or, in 2D, of boundaries ("fb").
    ignore
        A label of the truth, or several, whose pixels are left out.
    mask
        The pixels that count. For the cut of a masked hierarchy, give ``labels > 0``.

    Returns
    -------
    float
        The best score is 0 for "vi", and 1 for all other measures.

    References
    ----------
    .. [1] Perret, Cousty, Guimarães and Maia, "Evaluation of hierarchical watersheds", 2016.
       https://hal.science/hal-01430865v2

    Examples
    --------
    >>> hws.score([1, 1, 1, 1], [1, 1, 2, 2])
    0.5
    """
    return scores(labels, truth, [measure], ignore, mask)[measure]


def scores(
    labels: ArrayLike,
    truth: Truth,
    measures: Iterable[str] | None = None,
    ignore: Ignore = None,
    mask: ArrayLike | None = None,
) -> dict[str, float]:
    """Score a partition by several measures, for about the price of one.

    Parameters
    ----------
    labels, truth, ignore, mask
        See `score`.
    measures
        Their names. By default, all that apply to the image.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> hws.scores([1, 1, 1, 1], [1, 1, 2, 2], ["bce", "vi"])
    {'bce': 0.5, 'vi': 1.0}
    """
    labels = numeric(labels, "labels")
    if measures is None:
        measures = [name for name, one in MEASURES.items() if labels.ndim == 2 or not one.only_2d]
    names = list(measures)
    for name in names:
        if name not in MEASURES:
            raise InputError(f"There is no measure {name!r}. Choose from {', '.join(MEASURES)}.")
    pair = LabelsAndTruth(labels, as_ground_truth(truth, labels.shape, ignore, mask))
    return {name: MEASURES[name].compute(pair) for name in names}
