"""The pictures that a recipe takes from an image file: one for each frame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.io.stored import Calibration, Pixels, StoredImage
from napari_hws.pipeline.picture import Picture, checked_spacing
from napari_hws.pipeline.recipe import Recipe

Frame = tuple[int, ...]

ROLE_OF_LETTER = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}


@dataclass(frozen=True)
class Frames:
    """An image's header seen through a recipe. Making one checks that they fit, and reads no pixel.

    A *result* has the image's time and space axes, in their order, within the crop.
    """

    stored: StoredImage
    recipe: Recipe

    def __post_init__(self) -> None:
        recipe, sizes = self.recipe, self.sizes("space")
        letters = self.stored.axes.removesuffix("S")
        if recipe.roles is not None and len(recipe.roles) != len(letters):
            raise InputError(
                f"The settings give roles to {len(recipe.roles)} axes, but the image has "
                f"{len(letters)} ({letters}){' besides RGB' * self.stored.axes.endswith('S')}."
            )
        if len(sizes) not in (2, 3):
            raise InputError(f"Two or three axes must be space, not {len(sizes)}.")
        if max(self.channels) >= self.n_channels:
            raise InputError(
                f"There is no channel {max(self.channels)}: the image has {self.n_channels}, "
                "counted from 0."
            )
        if recipe.crop is not None and (
            len(recipe.crop) != len(sizes)
            or any(stop > size for (_, stop), size in zip(recipe.crop, sizes, strict=True))
        ):
            raise InputError(f"The crop {recipe.crop} does not fit an image of shape {sizes}.")
        checked_spacing(recipe.spacing, len(sizes))

    @property
    def roles(self) -> tuple[str, ...]:
        """The role of each axis of the file's array, its colours included."""
        letters = self.stored.axes.removesuffix("S")
        roles = self.recipe.roles or tuple(ROLE_OF_LETTER[letter] for letter in letters)
        return roles + ("channel",) * self.stored.axes.endswith("S")

    def sizes(self, role: str) -> tuple[int, ...]:
        """The lengths of the axes with this role, before any crop."""
        pairs = zip(self.stored.shape, self.roles, strict=False)
        return tuple(size for size, its_role in pairs if its_role == role)

    @property
    def n_channels(self) -> int:
        """How many channels the file offers."""
        return math.prod(self.sizes("channel"))

    @property
    def channels(self) -> tuple[int, ...]:
        """The channels that are used."""
        return self.recipe.channels or tuple(range(self.n_channels))

    @property
    def window(self) -> tuple[slice, ...]:
        """The crop, on each space axis."""
        spans = self.recipe.crop or [(0, size) for size in self.sizes("space")]
        return tuple(slice(*span) for span in spans)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one picture."""
        return tuple(span.stop - span.start for span in self.window)

    def in_result(self, time: tuple[Any, ...], space: tuple[Any, ...]) -> tuple[Any, ...]:
        """Values for the time axes and for the space axes, in the order of a result's axes."""
        values = {"time": iter(time), "space": iter(space)}
        return tuple(next(values[role]) for role in self.roles if role != "channel")

    def picture(self, data: Pixels, frame: Frame, mask: Pixels | None = None) -> Picture:
        """One frame of the decoded image, as the window would work on it."""

        def plane(channel: int) -> Pixels:
            position = np.unravel_index(channel, self.sizes("channel"))
            along: dict[str, Any] = {
                "time": iter(frame),
                "space": iter(self.window),
                "channel": iter(position),
            }
            return np.asarray(data[tuple(next(along[role]) for role in self.roles)])

        spacing = self.recipe.spacing or self._of_space(self.stored.calibration.spacing, 1.0)
        planes = [plane(channel) for channel in self.channels]
        if len(planes) == 1:
            return Picture.from_array(planes[0], None, spacing, mask)
        rgb = self.stored.axes.endswith("S") and self.n_channels == 3 and self.channels == (0, 1, 2)
        return Picture.from_array(np.stack(planes, axis=-1), -1, spacing, mask, rgb)

    def overlay(self, array: Pixels, name: str) -> Pixels:
        """Markers or a mask as a view with a result's shape.

        They may cover the whole image or just the crop, and every frame or just one for all.
        """
        times, everything = self.sizes("time"), (slice(None),) * len(self.sizes("time"))
        whole = (slice(None),) * len(self.shape)
        for space, window in (self.sizes("space"), self.window), (self.shape, whole):
            if _squeezed(array.shape) == _squeezed(self.in_result(times, space)):
                lengths = self.in_result(times, space)
            elif _squeezed(array.shape) == _squeezed(space):
                lengths = self.in_result((1,) * len(times), space)
            else:
                continue
            part = array.reshape(lengths)[self.in_result(everything, window)]
            return np.broadcast_to(part, self.in_result(times, self.shape))
        raise InputError(
            f"The shape of the {name} is {array.shape}, but the image's is "
            f"{self.in_result(times, self.sizes('space'))}."
        )

    @property
    def axes(self) -> str:
        """The letters of a result's axes."""
        time, space = "T" * len(self.sizes("time")), "ZYX"[-len(self.shape) :]
        return "".join(self.in_result(tuple(time), tuple(space)))

    def calibration(self, zoom: int = 1) -> Calibration:
        """Where a result lies, if it has `zoom` cells to a pixel along each axis of space."""
        own, asked = self.stored.calibration, self.recipe.spacing
        # A window that never learnt the file's spacing exports ones, which are no calibration.
        steps = asked if asked and set(asked) != {1} else self._of_space(own.spacing, 1.0)
        places = zip(self._of_space(own.origin, 0.0), self.window, steps, strict=True)
        n_times = len(self.sizes("time"))
        return Calibration(
            self.in_result((1.0,) * n_times, tuple(step / zoom for step in steps)),
            self.in_result(
                (0.0,) * n_times, tuple(at + span.start * step for at, span, step in places)
            ),
            own.unit,
        )

    def _of_space(self, values: tuple[float, ...], default: float) -> tuple[float, ...]:
        """The space axes' share of values that the file gives for all but its channel axis."""
        given = iter(values)
        every = [default if letter in "CS" else next(given) for letter in self.stored.axes]
        return tuple(
            value for value, role in zip(every, self.roles, strict=True) if role == "space"
        )


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    """The lengths other than 1, since file formats drop such axes."""
    return [length for length in shape if length != 1]
