"""Which pixels of an image are worked on, and every map between their coordinates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.arrays import whole_number
from napari_hws.core.boxes import covering, shape_of, whole
from napari_hws.core.checks import check_name, each
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.io.stored import named_axes

Shape = tuple[int, ...]
TimePoint = tuple[int, ...]

ROLES = ("space", "time", "channel")
#: The fields of a View that users choose.
CHOICES = ("roles", "level", "crop", "time_point", "channels")
ROLE_OF_LETTER = {"T": "time", "C": "channel", **dict.fromkeys("ZYX", "space")}
#: The axis labels that are understood, with the letter that a file would have for each.
_LETTER_OF_LABEL = {
    **dict.fromkeys(("t", "time", "frame"), "T"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "C"),
    **dict.fromkeys(("z", "depth", "plane"), "Z"),
    "y": "Y",
    "x": "X",
}


def rescale(coordinates: ArrayLike, old: Any, new: Any) -> np.ndarray:
    """Coordinates on a pyramid level of shape `old`, on the level of shape `new`.

    Whole numbers are the centres of pixels, and all levels cover the same area.
    """
    return np.asarray(np.add(coordinates, 0.5) * new / old - 0.5)


def nearest(coordinates: ArrayLike) -> np.ndarray:
    """The pixels that hold these coordinates."""
    return np.floor(np.add(coordinates, 0.5)).astype(np.intp)


def edges(box: Box, grid: Shape, other: Shape) -> list[np.ndarray]:
    """For each axis, where the pixels in the box start on another level, and the last ends."""
    axes = zip(box, grid, other, strict=True)
    return [first_within(np.arange(part.start, part.stop + 1), *sizes) for part, *sizes in axes]


def first_within(index: Any, old: int, new: int) -> Any:
    """On an axis of `new` pixels, the first whose centre is not before pixel `index` of `old`."""
    return -((old - 2 * index * new) // (2 * old))


@dataclass(frozen=True)
class View:
    """A part of an image, with the role of each axis. It holds no pixel.

    The *picture* is the space axes of one time point, on one level, within the crop. An array
    of *labels* holds the pictures of all time points, with the time axes first.
    """

    shapes: tuple[Shape, ...]  # of each pyramid level, finest first
    roles: tuple[str, ...]
    rgb: bool = False  # whether the array has one more axis, of colours, that `shapes` leave out
    level: int = 0
    crop: tuple[tuple[int, int], ...] | None = None  # on each space axis, at full resolution
    time_point: TimePoint = ()
    channels: tuple[int, ...] | None = None  # None is all of them
    sampled: Shape | None = None  # a grid in place of the level's, for a part of a large picture

    @classmethod
    def of(cls, shapes: Sequence[Shape], labels: Sequence[str], rgb: bool = False) -> Self:
        """All of an image, with the roles that its axis labels and its shape suggest."""
        known = "".join(_LETTER_OF_LABEL.get(str(label).lower(), "Q") for label in labels)
        roles = tuple(ROLE_OF_LETTER[letter] for letter in named_axes(known, shapes[0]))
        view = cls(tuple(shapes), roles, rgb)
        return replace(view, time_point=(0,) * len(view.axes("time")))

    def changed(self, **choices: Any) -> Self:
        """This view with other `CHOICES`. Raises InputError if they make no picture."""
        choices = checked_choices(choices)
        view, n_axes = self, len(self.full_shape)
        if (roles := choices.get("roles", self.roles)) != self.roles:
            if len(roles) != n_axes:
                raise InputError(
                    f"The settings give roles to {len(roles)} axes, but the image has "
                    f"{n_axes}{' besides RGB' * self.rgb}."
                )
            view = replace(self, roles=roles, channels=None)
            spans = dict(zip(self.axes("space"), self.crop or (), strict=False))
            crop = tuple(spans.get(a, (0, self.full_shape[a])) for a in view.axes("space"))
            view = replace(view, crop=crop, time_point=(0,) * roles.count("time"))
        view = replace(view, **{k: v for k, v in choices.items() if k != "roles"})
        view.check()
        is_whole = view.crop == tuple((0, view.full_shape[a]) for a in view.axes("space"))
        return replace(view, crop=None) if is_whole else view

    def check(self) -> None:
        """Raise InputError unless the choices make a picture."""
        space = self.of_space(self.full_shape)
        if len(space) not in (2, 3):
            raise InputError(f"Two or three axes must be space, not {len(space)}.")
        if 0 in self.full_shape:
            raise InputError(f"The image is empty: its shape is {self.full_shape}.")
        if self.level >= len(self.shapes):
            raise InputError(f"There is no level {self.level}: the last is {len(self.shapes) - 1}.")
        if self.crop is not None and not _below([stop - 1 for _, stop in self.crop], space):
            raise InputError(f"The crop {self.crop} does not fit an image of shape {space}.")
        if not _below(self.time_point, self.sizes("time")):
            raise InputError(
                f"There is no time point {self.time_point}: the image has {self.sizes('time')}."
            )
        if self.channels and max(self.channels) >= self.n_channels:
            raise InputError(
                f"There is no channel {max(self.channels)}: the image has {self.n_channels}, "
                "counted from 0."
            )

    def axes(self, *roles: str) -> tuple[int, ...]:
        """The axes with the first role, then those with the next, and so on."""
        return _axes_with(self.roles, roles)

    def sizes(self, *roles: str) -> Shape:
        """The lengths of `axes(*roles)` within the window."""
        return shape_of(tuple(self.window[axis] for axis in self.axes(*roles)))

    @property
    def full_shape(self) -> Shape:
        return self.shapes[0]

    @property
    def grid(self) -> Shape:
        """The shape of the chosen level, or of the grid that is sampled."""
        return self.sampled or self.shapes[self.level]

    def of_space(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Pick the space axes' entries from a sequence that has one for each axis."""
        return tuple(values[axis] for axis in self.axes("space"))

    def on_grid(self, grid: Shape) -> Self:
        """The same area at any resolution."""
        return replace(self, sampled=None if grid == self.shapes[self.level] else grid)

    def within(self, box: Box) -> Self:
        """This view with another crop: a box on the space axes of the grid."""
        axes = zip(box, self.of_space(self.grid), self.of_space(self.full_shape), strict=True)
        crop = tuple((-(-a.start * full // n), a.stop * full // n) for a, n, full in axes)
        return replace(self, crop=crop)

    @property
    def factors(self) -> np.ndarray:
        """How many full-resolution pixels a pixel of the grid spans, on each axis."""
        return np.divide(self.full_shape, self.grid)

    @cached_property
    def window(self) -> Box:
        """The crop, on every axis of the grid."""
        window = list(whole(self.full_shape))
        for axis, span in zip(self.axes("space"), self.crop or (), strict=False):
            window[axis] = slice(*span)
        return covering(tuple(window), self.full_shape, self.grid)

    @property
    def uncropped(self) -> Self:
        return replace(self, crop=None)

    @cached_property
    def space_window(self) -> Box:
        """The crop, on the space axes of the grid."""
        return self.of_space(self.window)

    @cached_property
    def shape(self) -> Shape:
        """The picture's shape."""
        return self.sizes("space")

    @property
    def n_pixels(self) -> int:
        """The number of pixels in the picture."""
        return prod(self.shape)

    @cached_property
    def geometry(self) -> tuple[Any, ...]:
        """A value that is equal for two views if their pictures lie on the same pixels of space."""
        return self.roles, self.grid, tuple((part.start, part.stop) for part in self.window)

    def is_same_picture(self, other: "View") -> bool:
        """Whether two views show the same pixels, whichever channels they use."""
        return (self.geometry, self.time_point) == (other.geometry, other.time_point)

    @property
    def n_channels(self) -> int:
        """How many channels the image offers. Alpha is not one."""
        return prod(self.sizes("channel")) * (3 if self.rgb else 1)

    @property
    def is_colour(self) -> bool:
        """Whether the chosen channels are red, green and blue."""
        return self.rgb and self.n_channels == 3 and self.channels in (None, (0, 1, 2))

    def without_channels(self, axis: int) -> Self:
        """The same picture in an array that lacks this axis of channels."""
        shapes = tuple(shape[:axis] + shape[axis + 1 :] for shape in self.shapes)
        roles = self.roles[:axis] + self.roles[axis + 1 :]
        sampled = self.sampled and self.sampled[:axis] + self.sampled[axis + 1 :]
        return replace(self, shapes=shapes, roles=roles, channels=None, sampled=sampled)

    def each_time_point(self) -> list[Self]:
        return [replace(self, time_point=at) for at in np.ndindex(self.sizes("time"))]

    def to_full(self, indices: ArrayLike) -> np.ndarray:
        """Indices into an array of labels, as full-resolution coordinates on all axes."""
        coordinates = np.zeros((*np.shape(indices)[:-1], len(self.roles)))
        coordinates[..., self.axes("time", "space")] = indices
        starts = [part.start for part in self.window]
        return rescale(coordinates + starts, self.grid, self.full_shape)

    def from_full(self, coordinates: ArrayLike) -> np.ndarray:
        """The inverse of `to_full`, in whole pixels. They may lie outside the array."""
        pixels = nearest(rescale(coordinates, self.full_shape, self.grid))
        return (pixels - [part.start for part in self.window])[..., self.axes("time", "space")]

    def holds(self, indices: np.ndarray) -> Any:
        """Whether indices lie within an array of labels."""
        return ((indices >= 0) & (indices < self.sizes("time", "space"))).all(axis=-1)

    def read(self, data: Any, box: Box | None = None) -> np.ndarray:
        """The picture, or a box of it, from the array of this level, with channels last.

        Of a lazy array, nothing else is read.
        """
        index: list[Any] = list(self.window)
        for axis, part in zip(self.axes("space"), box or (), strict=False):
            index[axis] = slice(index[axis].start + part.start, index[axis].start + part.stop)
        for axis, position in zip(self.axes("time"), self.time_point, strict=True):
            index[axis] = position
        stains, colours = self.axes("channel"), (3,) * self.rgb
        if not stains:
            pixels = np.asarray(data[(*index, *whole(colours))])
            pixels = pixels if self.rgb else pixels[..., None]
            return pixels if self.channels is None else pixels[..., list(self.channels)]
        planes = []
        for channel in self.channels or range(self.n_channels):
            positions = list(map(int, np.unravel_index(channel, self.sizes("channel") + colours)))
            for axis, position in zip(stains, positions, strict=False):
                index[axis] = position
            planes.append(np.asarray(data[(*index, *positions[len(stains) :])]))
        return np.stack(planes, axis=-1)

    def of_other(self, shape: Shape, rgb: bool) -> "View | None":
        """The same picture in another array, such as a mask, or None if its shape does not fit.

        The array may lack the channel axes, or those and the time axes, and may be cropped.
        """
        for lacking in ((), ("channel",), ("channel", "time")):
            axes = [axis for axis, role in enumerate(self.roles) if role not in lacking]
            time_point = () if "time" in lacking else self.time_point
            crop = tuple((part.start, part.stop) for part in self.space_window)
            for sizes, its_crop in (self.grid, crop), (shape_of(self.window), None):
                if shape == tuple(sizes[axis] for axis in axes):
                    roles = tuple(self.roles[axis] for axis in axes)
                    return View((shape,), roles, rgb, 0, its_crop, time_point)
        return None


@cache
def _axes_with(every: tuple[str, ...], roles: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(axis for role in roles for axis, its in enumerate(every) if its == role)


def checked_choices(choices: Mapping[str, Any]) -> dict[str, Any]:
    """`CHOICES` as users give them, in the types of View's fields."""
    checks: dict[str, Callable[[Any], Any]] = {
        "roles": lambda roles: each("roles", roles, _role),
        "level": lambda level: whole_number("level", level, 0),
        "crop": lambda crop: None if crop is None else each("crop", crop, _span),
        "time_point": lambda at: tuple(whole_number("A time point", n, 0) for n in np.ravel(at)),
        "channels": lambda used: None if used is None else each("channels", used, _channel),
    }
    return {name: checks[name](value) for name, value in choices.items()}


def _role(role: str) -> str:
    check_name("role", role, ROLES)
    return role


def _channel(channel: Any) -> int:
    return whole_number("A channel", channel, 0)


def _span(span: Any) -> tuple[int, int]:
    span = (span.start or 0, span.stop) if isinstance(span, slice) and not span.step else span
    ends = each("A crop's start and stop", span, lambda end: whole_number("A crop's end", end, 0))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"A crop needs a start and a larger stop on each axis, not {span!r}.")
    return ends[0], ends[1]


def _below(indices: Sequence[int], sizes: Shape) -> bool:
    return len(indices) == len(sizes) and all(map(int.__lt__, indices, sizes))
