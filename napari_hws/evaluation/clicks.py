"""A simulated user, who clicks in the deepest part of the present error, centrally or not."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools, Doubles
from napari_hws.core.boxes import bounding_box, grown
from napari_hws.core.grid import Box

Item = TypeVar("Item")

#: Each object gets this many clicks.
CLICKS = 5
#: About how many objects of a data set are tried, and the fewest pixels that one may have.
OBJECTS, SMALLEST = 32, 40
#: If a data set has more images than OBJECTS, about this many of them are used.
IMAGES = 8
#: A correction that lowers the IoU by more than this is a setback.
SETBACK = 0.1
#: An off-centre click lies more than this share as deep in the error as a central one would.
OFF_CENTRE_DEPTH = 0.25

#: A dab three pixels wide, and whether it is on the object.
Click = tuple[Box, bool]


def sample_images(images: Sequence[Item]) -> tuple[Sequence[Item], int]:
    """The images to use, and the number of objects to try in each."""
    chosen = images[:: len(images) // IMAGES] if len(images) > OBJECTS else images
    return chosen, math.ceil(OBJECTS / len(chosen))


def sample_objects(labels: NDArray[Any], count: int) -> list[Any]:
    """The labels of some objects, the same ones in every run. 0 is the background."""
    numbers, areas = np.unique(labels[labels > 0], return_counts=True)
    return np.random.default_rng(0).permutation(numbers[areas >= SMALLEST])[:count].tolist()


def play(
    respond: Callable[[list[Click]], Bools],
    truth: Bools,
    counted: Bools,
    rng: np.random.Generator | None = None,
) -> list[float]:
    """The IoU after each click. `respond` gives the object from all clicks so far.

    Each click is on the deepest pixel of the error. With `rng`, it is drawn at random around that
    pixel, as a person's is.
    """
    from scipy.ndimage import distance_transform_edt

    found, is_fresh, clicks, scores = np.zeros_like(truth), counted.copy(), list[Click](), []
    for _ in range(CLICKS):
        depths = np.zeros(truth.shape)
        for error in truth & ~found, found & ~truth:
            if box := bounding_box(error):
                inner = (slice(1, -1),) * truth.ndim
                depths[box] += distance_transform_edt(np.pad(error[box], 1))[inner] * is_fresh[box]
        if depths.any():
            pixel = _clicked_pixel(depths, rng)
            is_fresh[pixel] = False
            dab = grown(tuple(slice(at, at + 1) for at in pixel), 1, truth.shape)
            clicks.append((dab, bool(truth[pixel])))
            found = respond(clicks) & counted
        scores.append(float(np.count_nonzero(found & truth) / np.count_nonzero(found | truth)))
    return scores


def _clicked_pixel(depths: Doubles, rng: np.random.Generator | None) -> tuple[int, ...]:
    """The deepest pixel, or with `rng` any deep enough pixel of the same piece of the error."""
    from scipy.ndimage import label

    index = depths.argmax()
    if rng is not None:
        pieces = label(depths > OFF_CENTRE_DEPTH * depths.flat[index])[0]
        # Each pixel draws a lot, so a slightly different error seldom changes the click.
        index = (rng.random(depths.shape) * (pieces == pieces.flat[index])).argmax()
    return tuple(map(int, np.unravel_index(index, depths.shape)))
