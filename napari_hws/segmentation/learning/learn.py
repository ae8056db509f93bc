"""`learn_model`: tune the network on most of the objects, check it on the rest, then use all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Ints, check_whole_numbers, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.image.picture import Picture
from napari_hws.segmentation.learning.check import held_out, overlaps, with_best_level
from napari_hws.segmentation.learning.examples import Example, Labelled, examples_of
from napari_hws.segmentation.learning.lessons import lesson_of
from napari_hws.segmentation.learning.model import Model, ModelOrPath, network_of
from napari_hws.segmentation.learning.parameters import LEARNING
from napari_hws.segmentation.learning.tuning import Tuner


def learn_model(
    images: Sequence[ArrayLike],
    labels: Sequence[ArrayLike],
    channel_axis: int | None = None,
    spacing: float | Sequence[float] | None = None,
    complete: bool = True,
) -> Model:
    """Tune the network for microscopy on labelled objects, so that it finds more of their kind.

    A quarter of the objects are held out at first. If the built-in network finds those better than
    the tuned one, the model keeps the built-in network. The same input gives the same model.

    Parameters
    ----------
    images
        A list of flat images or volumes. NaN and infinite pixels are left out.
    labels
        A list with an array for each image, of its spatial shape. Each object has a number of its
        own, and there must be at least two. A volume may be labelled in a few separate slices only.
    channel_axis, spacing
        As for `edge_weights`. They hold for all the images.
    complete
        True says that every object is labelled, so that 0 is background. False says that only the
        labelled objects are known.

    Returns
    -------
    Model
        With ``score_before`` and ``score_after`` on the objects that were held out.

    Examples
    --------
    >>> y, x = np.ogrid[:64, :96]
    >>> labels = 1 * (np.hypot(y - 30, x - 25) < 13) + 2 * (np.hypot(y - 34, x - 66) < 15)
    >>> model = hws.learn_model([labels > 0], [labels], complete=False)
    >>> int(hws.detect_objects(labels.T > 0, model=model).max())
    2
    """
    for name, given in ("images", images), ("labels", labels):
        if not isinstance(given, list | tuple):
            raise InputError(f"The {name} must be a list of arrays. Put a single one in brackets.")
    if len(images) != len(labels):
        raise InputError(f"The list of images has {len(images)} and that of labels {len(labels)}.")
    if not images:
        raise InputError("There are no images to learn from.")
    labelled = []
    for index, (image, own) in enumerate(zip(images, labels, strict=True)):
        try:
            picture = Picture.from_array(image, channel_axis, spacing)
            labelled.append(Labelled(picture, _checked_labels(own, picture), bool(complete)))
        except InputError as error:
            raise InputError(f"Image {index + 1} of {len(images)}: {error}") from error
    return learn(labelled)


def _checked_labels(labels: ArrayLike, picture: Picture) -> np.ndarray:
    if picture.ndim < 2:
        raise InputError(f"An image to learn from needs two axes. Its shape is {picture.shape}.")
    if not picture.has_channels and np.shape(labels) == picture.shape[:-1]:
        raise InputError(
            f"The shape of the labels is {np.shape(labels)}, but the image's is {picture.shape}. "
            "If its last axis holds colours, pass channel_axis=-1."
        )
    numbers = numeric(labels, "labels", picture.shape)
    check_whole_numbers(numbers, "labels")
    if numbers.min() < 0:
        raise InputError(f"The labels must be 0 or more, not {numbers.min():g}.")
    return numbers if picture.mask is None else numbers * picture.mask


def learn(labelled: Sequence[Labelled], earlier: ModelOrPath | None = None) -> Model:
    """As `learn_model`, for pictures that are ready. Some may be complete and others not.

    The score to beat is that of the `earlier` model. If it is not reached, the result has no
    weights.
    """
    checkpoint("Preparing to learn")
    examples = examples_of(labelled)
    held = held_out(examples)
    has_few = held[-1] < LEARNING.few_objects and not any(one.complete for one in examples)
    tuner = Tuner(LEARNING.few_share if has_few else 1)
    checked = [example for example in examples if np.isin(held, example.labels).any()]

    def score(find: Callable[[Example], Ints]) -> float:
        checkpoint("Checking")
        return float(np.concatenate([overlaps(one, find(one), held) for one in checked]).mean())

    def tuned(share: float) -> TunedNetwork:
        return replace(sizes, weights=tuner.result(share))

    sizes, rival = _sizes(examples), network_of(earlier)
    network = tuned(0)
    tuner.train([lesson_of(one, network, held) for one in examples], LEARNING.checked_share)
    before, best = score(lambda one: one.detect(rival)), 0.0
    for share in LEARNING.shares:
        network = tuned(share)
        best = max(best, score(lambda one: one.detect(network, one.diameter)))  # noqa: B023
        if best >= before and best > 0:
            tuner.train([lesson_of(one, network, held[:0]) for one in examples], 1)
            return Model(before, best, len(held), with_best_level(tuned(share), examples))
    return Model(before, best, len(held))


def _sizes(examples: Sequence[Example]) -> TunedNetwork:
    """A network without weights, which knows the size of the examples' objects."""
    with_objects = [example for example in examples if example.labels.any()]
    middle = sorted(with_objects, key=lambda one: one.diameter)[len(with_objects) // 2]
    ratios = [one.diameter / one.source.diameter for one in with_objects[: LEARNING.max_sized]]
    is_of_use = np.abs(np.log2(ratios)).max() < np.log2(LEARNING.size_error)
    pixel_size = middle.source.pixel_size
    ratio = float(np.median(ratios)) if is_of_use else None
    return TunedNetwork(b"", middle.diameter / pixel_size, pixel_size, ratio)
