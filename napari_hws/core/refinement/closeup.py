"""What a window shows of the picture and of the work on one object."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.colour import could_be_colours
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, points_of
from napari_hws.core.refinement.state import State
from napari_hws.core.refinement.window import Window


class CloseUp(NamedTuple):
    """The picture, the object and the paint, each resampled to the cells of a window.

    Attributes
    ----------
    colours
        Red, green and blue, the highest at 1. Grey is repeated, and stains are mixed into three.
    contours
        From 0 to about 1.
    mask, blocked
        The share of each cell that the object has, and that it cannot have.
    own, rival
        The cells under the object's paint, and under any other.
    """

    window: Window
    colours: Floats
    contours: Floats
    mask: Floats
    blocked: Floats
    own: Bools
    rival: Bools

    @classmethod
    def of(cls, state: State, marker: int, window: Window, last: Mark | None = None) -> Self:
        """Wide paint is only sampled, but the `last` mark is shown whole."""
        inputs, box, samples = state.inputs, window.box, window.samples
        is_object, is_blocked = state.labels(samples) == marker, state.is_blocked(marker, samples)
        planes = [_contours(inputs, window), is_object, is_blocked]
        valid = None if inputs.mask is None else inputs.mask[samples]
        colours = window.read(three_colours(inputs.image[samples], valid))
        points = points_of(state.paint(box) != 0, box)
        if last is not None:
            points = np.concatenate([points, last.points])
        is_own = state.arrays["paint"][tuple(points.T)] == marker
        paint = window.cover(points[is_own]), window.cover(points[~is_own])
        contours, mask, blocked = window.read(np.array(planes, np.float32))
        return cls(window, colours, contours, mask, blocked, *paint)

    def is_own(self, stroke: Bools) -> bool:
        """Whether the cells under a stroke are the object's paint, so that the stroke adds."""
        return bool(self.own[stroke].all())

    def without_mask(self) -> Self:
        return self._replace(mask=np.zeros_like(self.mask))


def has_flat_colours(plane: NDArray[Any]) -> bool:
    """Whether a plane with channels is made of a few flat colours, whose edges are exact."""
    rows = plane[:: 1 + len(plane) // REFINED.sampled_rows]
    equal = (rows[:, 1:] == rows[:, :-1]).all(axis=-1)
    is_flat = np.count_nonzero(equal) >= REFINED.flat_share * equal.size
    return is_flat and len(np.unique(rows[:, 1:][~equal].sum(axis=-1))) <= REFINED.flat_colours


def is_crisp(plane: NDArray[Any]) -> bool:
    """Whether the strong edges of a plane with channels are steps, which no lens has blurred."""
    rows = plane[:: 1 + len(plane) // REFINED.crisp_rows].astype(float)
    steps = np.nan_to_num(np.abs(np.diff(rows, axis=1)).sum(axis=-1), posinf=0)
    is_strong = steps[:, 1:-1] > steps.max(initial=0) / 2
    beside = np.maximum(steps[:, :-2], steps[:, 2:])[is_strong] / steps[:, 1:-1][is_strong]
    return len(beside) >= REFINED.min_crisp_edges and bool(
        np.quantile(beside, REFINED.crisp_quantile) < REFINED.crisp_share
    )


def three_colours(pixels: NDArray[Any], valid: Bools | None) -> Floats:
    """Three planes from 0 to 1, from any number of channels last. Only `valid` pixels count."""
    planes = np.moveaxis(pixels, -1, 0).astype(np.float32 if pixels.itemsize <= 2 else float, "C")
    if valid is not None:
        planes[:, ~valid] = np.median(planes[:, valid], axis=1, keepdims=True) if valid.any() else 0
    if len(planes) == 3 and planes.min() >= 0 and could_be_colours(planes.max(axis=(1, 2))):
        return (planes / (planes.max() or 1)).astype(np.float32)
    planes -= planes.min(axis=(1, 2), keepdims=True)
    peaks = planes.max(axis=(1, 2), keepdims=True)
    planes /= np.where(peaks > 0, peaks, 1)
    if len(planes) != 1:  # each stain counts as much as any other
        mixed = [planes[start::3].max(axis=0) for start in range(min(len(planes), 3))]
        planes = np.array([*mixed, np.mean(mixed, axis=0)][:3])
    return np.broadcast_to(planes.astype(np.float32, copy=False), (3, *planes.shape[1:]))


def _contours(inputs: RefinementInputs, window: Window) -> Floats:
    """The mean weight of each sample's edges."""
    low, strong = inputs.weight_range
    (rows, columns), (down, right) = window.samples, inputs.weights
    up = down[(np.r_[rows] - 1).clip(0), columns]
    left = right[rows, (np.r_[columns] - 1).clip(0)]
    edges = np.array([down[rows, columns], right[rows, columns], up, left])
    edges[edges == np.inf] = low
    shares = ((edges - low) / np.float32(strong)).clip(0, 1e6)
    # A hierarchy's levels span decades, where a gradient's values do not.
    return (shares**REFINED.level_power if inputs.are_levels else shares).mean(axis=0)
