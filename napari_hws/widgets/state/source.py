"""Which pixels of which layers are worked on, and how to read them."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, Self

import numpy as np
from napari.layers import Image, Layer

from napari_hws.core.errors import InputError
from napari_hws.core.kept import Canvas
from napari_hws.pipeline import Picture, Recipe, Settings

Role = Literal["time", "channel", "space"]

#: The key of a layer's metadata that holds the scale which its file gave it.
FILE_SCALE = "file_scale"

_ROLE_OF_LABEL: dict[str, Role] = {
    **dict.fromkeys(("t", "time", "frame"), "time"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "channel"),
    **dict.fromkeys(("z", "y", "x", "depth", "plane"), "space"),
}
_PYRAMID_PIXELS = 2**25  # a pyramid opens at its finest level that has no more than this


@dataclass(frozen=True)
class Source:
    """A part of an image layer, with what the user said about it. Making one reads no pixel.

    The *picture* is what `read` gives: the space axes of one frame, in the layer's order.
    """

    layer: Image
    roles: tuple[Role, ...]  # one for each axis of the layer; RGB is not an axis
    level: int = 0
    crop: tuple[tuple[int, int], ...] | None = None  # start and stop on every axis, at level 0
    frame: tuple[int, ...] = ()  # one index for each time axis
    channels: tuple[int, ...] | None = None  # None is all of them
    more_channels: tuple[Image, ...] = ()
    mask: Layer | None = None
    boundaries: Image | None = None

    @classmethod
    def of(cls, layer: Image) -> Self:
        """All of a layer, with the likeliest role for each axis."""
        source = cls(layer, guess_roles(layer))
        space = source.axes("space")
        sizes = [prod(int(shape[axis]) for axis in space) for shape in layer.level_shapes]
        level = next((i for i, size in enumerate(sizes) if size <= _PYRAMID_PIXELS), len(sizes) - 1)
        return replace(source, level=level)

    def axes(self, role: Role) -> tuple[int, ...]:
        return tuple(axis for axis, its_role in enumerate(self.roles) if its_role == role)

    @property
    def layers(self) -> list[Layer]:
        """Every layer that is read."""
        named = (self.layer, *self.more_channels, self.mask, self.boundaries)
        return [layer for layer in named if layer is not None]

    @property
    def full_shape(self) -> tuple[int, ...]:
        """The layer's shape at level 0."""
        return shape_of(self.layer)

    @property
    def factors(self) -> np.ndarray:
        """How many pixels of level 0 a pixel of the chosen level spans, on each axis."""
        return np.divide(self.full_shape, shape_of(self.layer, self.level))

    @property
    def window(self) -> tuple[slice, ...]:
        """The crop, on every axis of the chosen level. Only space is cropped."""
        window = [slice(0, size) for size in shape_of(self.layer, self.level)]
        if self.crop is not None:
            for axis in self.axes("space"):
                start, stop = np.divide(self.crop[axis], self.factors[axis])
                window[axis] = slice(int(start), min(int(np.ceil(stop)), window[axis].stop))
        return tuple(window)

    def sizes(self, role: Role) -> tuple[int, ...]:
        window = self.window
        return tuple(window[axis].stop - window[axis].start for axis in self.axes(role))

    @property
    def shape(self) -> tuple[int, ...]:
        """The picture's shape."""
        return self.sizes("space")

    @property
    def spacing(self) -> tuple[float, ...]:
        scale = np.abs(self.layer.scale) * self.factors
        return tuple(float(scale[axis]) for axis in self.axes("space"))

    @property
    def unit(self) -> str | None:
        """The symbol of the spacing's unit, such as "µm", or None for pixels."""
        unit = self.layer.units[self.axes("space")[-1]]
        return None if str(unit) == "pixel" else f"{unit:~}".replace("\u03bc", "µ")

    @property
    def canvas(self) -> Canvas:
        """Where an array of all frames lies, with the time axes first."""
        axes = self.axes("time") + self.axes("space")
        return Canvas(shape_of(self.layer, self.level), self.window, axes)

    @property
    def n_own_channels(self) -> int:
        """How many channels the layer itself offers. Alpha is not one."""
        return prod(self.sizes("channel")) * (3 if self.layer.rgb else 1)

    @property
    def n_channels(self) -> int:
        own = self.n_own_channels if self.channels is None else len(self.channels)
        return own + sum(3 if layer.rgb else 1 for layer in self.more_channels)

    @property
    def n_bytes(self) -> int:
        """The most that reading the picture takes."""
        return prod(self.shape) * self.n_channels * np.dtype(self.layer.dtype).itemsize

    @property
    def grid(self) -> tuple[Any, ...]:
        """Equal for two sources exactly when the same marker array serves both."""
        return (self.layer, self.roles, self.full_shape, self.level, self.window)

    def at(self, point: tuple[float, ...]) -> Self:
        """This source at the frame that a point of the world falls in."""
        position = np.round(self.layer.world_to_data(point) / self.factors)
        frame = zip(self.axes("time"), self.sizes("time"), strict=True)
        return replace(self, frame=tuple(int(np.clip(position[a], 0, n - 1)) for a, n in frame))

    def recipe(self, settings: Settings) -> Recipe:
        """What makes the commands treat files as this source is treated. See `beyond_recipe`."""
        space, scale = self.axes("space"), tuple(self.layer.scale)
        as_in_file = self.layer.metadata.get(FILE_SCALE) == scale  # then each file keeps its own
        return Recipe(
            settings,
            roles=self.roles,
            channels=self.channels,
            spacing=None if as_in_file else tuple(abs(scale[axis]) for axis in space),
            crop=None if self.crop is None else tuple(self.crop[axis] for axis in space),
        )

    @property
    def beyond_recipe(self) -> list[str]:
        """The choices in use that the commands cannot repeat. They take a mask apart."""
        in_use = {
            "the pyramid level": self.level > 0,
            "channels from other layers": bool(self.more_channels),
            "the boundary map": self.boundaries is not None,
        }
        return [name for name, used in in_use.items() if used]

    def check(self) -> None:
        """Raise InputError if the choices do not make a picture."""
        if len(self.shape) not in (2, 3):
            raise InputError(f"Two or three axes must be space, not {len(self.shape)}.")
        if min(self.shape) < 1:
            raise InputError("The crop holds no pixel.")
        if self.channels == ():
            raise InputError(f'Keep a channel of "{self.layer.name}", or choose another image.')
        for layer in self.layers[1:]:
            self._axes_of(layer)

    def read(self) -> Picture:
        """Read the picture, and of a lazy array nothing else. This may be slow."""
        pixels = self.read_channels()
        if self.more_channels or self.channels is not None:
            return self._picture(pixels, rgb=False)
        return self._picture(pixels, rgb=self.layer.rgb and not self.axes("channel"))

    def read_channels(self) -> np.ndarray:
        """The picture's pixels as they are stored, with the chosen channels on a last axis."""
        parts = [self._read(self.layer, self.channels), *map(self._read, self.more_channels)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def read_boundaries(self) -> Picture | None:
        if self.boundaries is None:
            return None
        pixels = self._read(self.boundaries)
        return self._picture(pixels, rgb=self.boundaries.rgb and pixels.shape[-1] == 3)

    def read_mask(self) -> np.ndarray | None:
        return None if self.mask is None else np.asarray(self._read(self.mask).any(axis=-1))

    def read_layer(self, layer: Layer) -> np.ndarray:
        """The part of another one-channel layer, such as a ground truth, under the picture."""
        return self._read(layer)[..., 0]

    def _picture(self, pixels: np.ndarray, *, rgb: bool) -> Picture:
        grey = pixels.shape[-1] == 1
        return Picture.from_array(
            pixels[..., 0] if grey else pixels,
            channel_axis=None if grey else -1,
            spacing=self.spacing,
            mask=self.read_mask(),
            rgb=rgb,
        )

    def _axes_of(self, layer: Layer) -> tuple[tuple[int, ...], int, bool]:
        """Which of our axes a layer has, at which of its levels, and if it is already cropped.

        It may lack the channel axes, or those and the time axes.
        """
        if layer is self.layer:
            return tuple(range(layer.ndim)), self.level, False
        sizes = shape_of(self.layer, self.level)
        cropped = tuple(part.stop - part.start for part in self.window)
        for lacking in ((), ("channel",), ("channel", "time")):
            axes = tuple(axis for axis, role in enumerate(self.roles) if role not in lacking)
            for level in range(len(layer.level_shapes)):
                for wanted in (sizes, cropped):
                    if shape_of(layer, level) == tuple(wanted[axis] for axis in axes):
                        return axes, level, wanted is cropped
        raise InputError(
            f'"{layer.name}" has shape {shape_of(layer)}, but "{self.layer.name}" has {sizes}.'
        )

    def _read(self, layer: Layer, channels: tuple[int, ...] | None = None) -> np.ndarray:
        """One frame of a layer within the crop, with all its channels on one last axis."""
        axes, level, is_cropped = self._axes_of(layer)
        data = layer.data[level] if layer.multiscale else layer.data
        index: list[Any] = [slice(None)] * len(self.roles) if is_cropped else list(self.window)
        for axis, position in zip(self.axes("time"), self.frame, strict=True):
            index[axis] = position
        colours = [slice(0, 3)] if getattr(layer, "rgb", False) else []
        stains = [axis for axis in self.axes("channel") if axis in axes]
        if not stains:
            pixels = np.asarray(data[(*(index[axis] for axis in axes), *colours)])
            pixels = pixels if colours else pixels[..., None]
            return pixels if channels is None else pixels[..., list(channels)]
        counts = self.sizes("channel") + (3,) * len(colours)
        planes = []
        for channel in range(prod(counts)) if channels is None else channels:
            positions = [int(position) for position in np.unravel_index(channel, counts)]
            for axis, position in zip(stains, positions, strict=False):
                index[axis] = position
            planes.append(np.asarray(data[(*(index[a] for a in axes), *positions[len(stains) :])]))
        return np.stack(planes, axis=-1)


def shape_of(layer: Layer, level: int = 0) -> tuple[int, ...]:
    """A layer's shape at one level of its pyramid, without the RGB axis."""
    return tuple(int(size) for size in layer.level_shapes[level][: layer.ndim])


def guess_roles(layer: Image) -> tuple[Role, ...]:
    """Go by the axis labels. Without them the last three axes are space, if longer than one."""
    shape = shape_of(layer)
    roles = [_ROLE_OF_LABEL.get(str(label).lower()) for label in layer.axis_labels]
    for axis in reversed(range(layer.ndim)):
        if roles[axis] is None:
            n_space = roles.count("space")
            if n_space < 2 or (n_space == 2 and shape[axis] > 1):
                roles[axis] = "space"
            else:
                is_channel = axis > 0 and 1 < shape[axis] <= 8 and "channel" not in roles
                roles[axis] = "channel" if is_channel else "time"
    return tuple(role or "time" for role in roles)
