"""An image file as the commands see it through a recipe."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_hws.core.boxes import whole
from napari_hws.core.errors import InputError
from napari_hws.image.picture import Picture, checked_spacing, picture_of
from napari_hws.image.transform import on_all_axes
from napari_hws.image.view import TimePoint, View
from napari_hws.io import units
from napari_hws.io.calibration import Calibration
from napari_hws.io.stored import Pixels, StoredImage, without_channels
from napari_hws.segmentation.recipe import Recipe


class InputImage:
    """A file's header with its view. Making one checks the recipe, and reads no pixel.

    A *result* has the image's time and space axes, in their order, within the crop.
    """

    def __init__(self, stored: StoredImage, recipe: Recipe) -> None:
        self.stored = stored
        # Settings from a window that did not know the file's spacing hold ones. Those say nothing.
        self.has_given_size = bool(recipe.unit) or set(recipe.spacing or [1]) != {1}
        self.unit = units.symbol(recipe.unit) if recipe.unit else stored.calibration.unit
        letters = stored.axes.removesuffix("S")
        view = View.of([stored.shape[: len(letters)]], letters, stored.axes.endswith("S"))
        self.view = view.changed(**recipe.view)
        spacing = recipe.spacing or self._own_spacing()
        self.spacing = checked_spacing(spacing, len(self.view.shape))

    def in_result(self, time: tuple[Any, ...], space: tuple[Any, ...]) -> tuple[Any, ...]:
        """Values for the time axes and for the space axes, in the order of a result's axes."""
        values = {"time": iter(time), "space": iter(space)}
        return tuple(next(values[role]) for role in self.view.roles if role != "channel")

    def picture(self, data: Pixels, time_point: TimePoint, mask: Pixels | None = None) -> Picture:
        """One time point of the decoded image, as the window would work on it."""
        channels = replace(self.view, time_point=time_point).read(data)
        return picture_of(channels, self.spacing, mask, self.view.is_colour)

    def overlay(self, array: Pixels, name: str) -> Pixels:
        """Markers or a mask, broadcast to a result's shape.

        They may cover the whole image or just the crop, and every time point or one for all.
        """
        view = self.view
        times, full = view.sizes("time"), tuple(view.grid[axis] for axis in view.axes("space"))
        for space, window in (full, view.space_window), (view.shape, whole(view.shape)):
            for lengths in (self.in_result(one, space) for one in (times, (1,) * len(times))):
                if _squeezed(array.shape) == _squeezed(lengths):
                    part = array.reshape(lengths)[self.in_result(whole(times), window)]
                    return np.broadcast_to(part, self.in_result(times, view.shape))
        raise InputError(
            f"The shape of the {name} is {array.shape}, but the image's is "
            f"{self.in_result(times, full)}."
        )

    @property
    def n_channels(self) -> int:
        """The number of channels in use."""
        return len(self.view.channels or range(self.view.n_channels))

    @property
    def axes(self) -> str:
        """The letters of a result's axes."""
        time, space = "T" * len(self.view.time_point), "ZYX"[-len(self.view.shape) :]
        return "".join(self.in_result(tuple(time), tuple(space)))

    def calibration(self, zoom: int = 1) -> Calibration:
        """Where a result lies, if it has `zoom` cells to a pixel along each axis of space."""
        own = self.stored.calibration
        steps = self.spacing if self.has_given_size else self._own_spacing()
        corner = tuple(part.start for part in self.view.space_window)
        moves = np.multiply(corner, steps)
        directions = own.directions if len(own.directions or ()) == len(steps) else None
        start = np.multiply(self._of_space(own.origin, 0.0), units.factor(own.unit, self.unit) or 1)
        origin = start + (directions or np.eye(len(steps))) @ moves
        letters = [self.stored.axes[axis] for axis in self.view.axes("time")]
        return Calibration(
            self.in_result((1.0,) * len(letters), tuple(step / zoom for step in steps)),
            self.in_result((0.0,) * len(letters), tuple(origin.tolist())),
            self.unit,
            *((own.interval, own.time_unit) if letters == ["T"] else (None, None)),
            directions,
            Calibration((1.0,) * len(self.axes), self.in_result((0.0,) * len(letters), corner)),
        )

    def _own_spacing(self) -> tuple[float, ...]:
        """Time points or stains that are taken as slices are as far apart as a pixel is wide."""
        own, letters = self.stored.calibration, without_channels(self.stored.axes)
        width = own.spacing[letters.index("X")] if own.unit else 1.0
        sizes = zip(letters, own.spacing, strict=True)
        return self._of_space(tuple(width if one == "T" else size for one, size in sizes), width)

    def _of_space(self, values: tuple[float, ...], default: float) -> tuple[float, ...]:
        every = on_all_axes(self.stored.axes, values, default)
        return tuple(every[axis] for axis in self.view.axes("space"))


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    """The lengths other than 1, since file formats drop such axes."""
    return [length for length in shape if length != 1]
