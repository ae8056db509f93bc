"""The part of the picture that a panel of a figure shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_hws.core.boxes import centres, whole
from napari_hws.core.errors import InputError
from napari_hws.widgets.compat.camera import box_in_sight
from napari_hws.widgets.figures.drawing import draw
from napari_hws.widgets.scene.scene import Scene

SIDE = 960  # the dots along a panel's longer side


@dataclass(frozen=True)
class Plane:
    """A slice of the picture, as dots that are square in the world."""

    axes: tuple[int, ...]  # the axes of the picture that run down and across
    window: tuple[slice, ...]  # the slice; along `axes` it counts dots
    size: tuple[int, ...]  # the picture's shape, with dots along `axes`

    def pixels(self, shape: Sequence[int]) -> list[np.ndarray]:
        """Along each axis of a picture of this shape, the pixel under each dot."""
        return centres(self.window, self.size, shape[: len(self.size)])

    def pick(self, array: np.ndarray) -> np.ndarray:
        """The pixel under each dot, from an array whose first axes are the picture's."""
        pixels = self.pixels(array.shape)
        block = array[tuple(slice(at[0], at[-1] + 1) for at in pixels)]
        for axis in sorted(self.axes):
            block = block.take(pixels[axis] - pixels[axis][0], axis)
        return self.flat(block)

    def lines(self, steps: np.ndarray) -> np.ndarray:
        return self.flat(draw(steps, self.size, sorted(self.axes), self.window))

    def flat(self, block: np.ndarray) -> np.ndarray:
        """A block of dots with the picture's axes, as rows and columns."""
        block = np.moveaxis(block, self.axes, (0, 1))
        return block.reshape(*block.shape[:2], *block.shape[len(self.size) :])


def plane_in_view(
    scene: Scene, *, zoomed: bool, side: Callable[[float], float] = lambda _: SIDE
) -> Plane:
    """The slice on the canvas: all of it, or the pixels that are in sight.

    `side` gives the number of dots along the longer side, from its length in the world.
    """
    place, dims = scene.placement, scene.viewer.dims
    axes, shape = place.seen_axes(dims)[-2:], place.view.shape
    if len(axes) < 2:
        raise InputError("Turn the view so that it shows two axes of space, then export again.")
    box = box_in_sight(scene.viewer, place) if zoomed else whole(shape)
    sides = [(box[axis].stop - box[axis].start) * place.spacing[axis] for axis in axes]
    if not all(sides):
        raise InputError("No part of the picture is in sight. Pan to it, or export the whole.")
    point = place.indices_at(dims.point)[len(place.view.time_point) :]
    window, size = [], []
    for axis, length in enumerate(shape):
        if axis in axes:
            dots = max(1, round(side(max(sides)) * sides[axes.index(axis)] / max(sides)))
            per_pixel = dots / (box[axis].stop - box[axis].start)
            size.append(round(length * per_pixel))
            start = min(round(box[axis].start * per_pixel), size[-1] - dots)
        else:
            size.append(length)
            start, dots = int(np.clip(point[axis], 0, length - 1)), 1
        window.append(slice(start, start + dots))
    return Plane(axes, tuple(window), tuple(size))
