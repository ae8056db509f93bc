"""The picture and its hierarchy, as the refined method reads them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Doubles, with_channels
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import RangeMaxIndex
from napari_hws.core.refinement.parameters import REFINED


class RefinementInputs:
    """The image, weights and leaves without their axes of length 1, so that a slice is a plane.

    Attributes
    ----------
    axes
        The picture's axes that are left.
    weights
        A plane for each axis, for the edge from a pixel to the next one along it.
    image
        With the channels last, even if there is only one.
    spacing
        The size of a pixel along each axis, in units of the finest.
    """

    def __init__(
        self,
        tree: Hierarchy,
        image: ArrayLike | None,
        spacing: Sequence[float] | None,
        *,
        is_photograph: bool = False,
    ) -> None:
        if image is None:
            raise InputError("The refined method needs the image: pass it as image=.")
        pixels = with_channels(image, tree.shape)
        self.tree, self.index = tree, RangeMaxIndex(tree.join_levels)
        self.are_levels, self.is_photograph = tree.weights.are_levels, is_photograph
        self.axes = [axis for axis, length in enumerate(tree.shape) if length > 1] or [0]
        self.shape = shape = tuple(tree.shape[axis] for axis in self.axes)
        self.leaves, self.image = tree.leaves.reshape(shape), pixels.reshape(*shape, -1)
        self.mask = None if tree.mask is None else tree.mask.reshape(shape)
        planes = tree.weights.values[self.axes[0] : self.axes[-1] + 1]
        if len(planes) > len(shape):
            planes = tree.weights.values[self.axes]
        self.weights = planes.reshape(-1, *shape)
        steps = np.broadcast_to(1.0 if spacing is None else spacing, len(tree.shape))[self.axes]
        self.spacing: Doubles = steps / steps.min()

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        """The weight of flat ground, and how much higher that of a strong contour is."""
        stride = self.weights.size // REFINED.n_sampled_edges | 1
        sample = self.weights.reshape(-1)[::stride].astype(float)
        low = float(sample.min())
        raised = sample[(sample > low) & (sample < np.inf)] - low
        strong = float(np.quantile(raised, REFINED.strong_contour)) if len(raised) else 1
        return low if math.isfinite(low) else 0, strong

    @cached_property
    def pixels(self) -> NDArray[Any]:
        """The image as the kernel reads it: a row for each pixel, of one of three types."""
        dtype = self.image.dtype if self.image.dtype in (np.uint8, np.uint16) else np.float32
        return np.ascontiguousarray(self.image, dtype).reshape(self.leaves.size, -1)

    @cached_property
    def has_walls(self) -> bool:
        """Whether the contours are bright or dark lines: the weights then follow the values."""
        flat = np.arange(0, self.leaves.size, self.leaves.size // REFINED.n_sampled_edges | 1)
        index = np.unravel_index(flat, self.shape)
        samples = np.column_stack([self.weights[-1][index], self.image[index]]).astype(float)
        samples = samples[np.isfinite(samples).all(axis=1)]
        with np.errstate(all="ignore"):  # a flat image correlates with nothing
            correlations = np.corrcoef(samples.T)[0, 1:] if len(samples) > 2 else 0
        return bool(np.any(np.abs(correlations) > REFINED.wall_correlation))

    def section(self, axis: int, at: int) -> Self:
        """The image and the weights in one slice of a volume. It has no hierarchy."""
        index, plane = (slice(None),) * axis + (at,), object.__new__(type(self))
        plane.image, plane.weight_range = self.image[index], self.weight_range
        plane.are_levels = self.are_levels
        plane.shape, plane.mask = plane.image.shape[:-1], None
        plane.weights = np.delete(self.weights[(slice(None), *index)], axis, axis=0)
        if self.mask is not None:
            plane.mask = self.mask[index]
        return plane
