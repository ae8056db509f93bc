"""The arrays that an annotation reads: its image, further channels, a mask, a boundary map."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hws.contours.channels import sample_pixels
from napari_hws.core import memory
from napari_hws.core.arrays import is_inside, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.slabs import slabs
from napari_hws.image.picture import (
    Picture,
    checked_spacing,
    looks_like_rgb,
    picture_of,
    spatial_shape,
)
from napari_hws.image.raster import Raster
from napari_hws.image.transform import Transform
from napari_hws.image.view import View
from napari_hws.io import units
from napari_hws.io.calibration import Calibration, as_matrix
from napari_hws.io.stored import MAX_CHANNELS

COLOURS = "Red", "Green", "Blue"


@dataclass(frozen=True)
class Source:
    """An image, the part of it that is worked on, and the other arrays in use."""

    image: Raster
    view: View
    transform: Transform
    more_channels: tuple[Raster, ...] = ()
    mask: Raster | None = None
    boundaries: Raster | None = None

    @classmethod
    def of_array(cls, array: Any, channel_axis: Any, spacing: Any, mask: Any, rgb: Any) -> Self:
        """An image from a script. Axes before the last three of space are time."""
        image = Raster.of("image", array)
        [data], n_axes = image.levels, len(spatial_shape(image.shapes[0], channel_axis))
        if np.ma.is_masked(array):
            hidden = np.ma.getmaskarray(array)
            shown = ~(hidden if channel_axis is None else hidden.any(axis=channel_axis))
            mask = shown if mask is None else shown & is_inside(numeric(mask, "mask", shown.shape))
        roles = ["time"] * (n_axes - 3) + ["space"] * min(n_axes, 3)
        n_spaced = n_axes if np.size(spacing) == n_axes else min(n_axes, 3)
        scale = [1.0] * (n_axes - n_spaced) + list(checked_spacing(spacing, n_spaced))
        if channel_axis is not None:
            axis = channel_axis % len(data.shape)
            if rgb or (rgb is None and _has_colours(image, axis)):
                if data.shape[axis] not in (3, 4):
                    raise InputError(f"A colour image has 3 or 4 channels, not {data.shape[axis]}.")
                image = image.with_colours(axis)
            else:
                roles.insert(axis, "channel")
                scale.insert(axis, 1.0)
        elif rgb:
            raise InputError("Say which axis holds the colours, as with channel_axis=-1.")
        view = View(image.shapes, tuple(roles), image.rgb, time_point=(0,) * roles.count("time"))
        transform = Transform(tuple(scale), (0.0,) * len(roles), ("pixel",) * len(roles))
        return cls(image, view, transform, mask=None if mask is None else Raster.of("mask", mask))

    @classmethod
    def of_file(cls, path: Path, series: int | None = None, **options: Any) -> Self:
        """An image of a file. The `options` are those of `Raster.of_file`."""
        image, stored = Raster.of_file(path, series, **options)
        view = View.of(image.shapes, stored.axes.rstrip("S"), image.rgb)
        return cls(image, view, Transform.of_file(stored.axes, stored.calibration))

    @property
    def other_roles(self) -> tuple[str, ...]:
        """What else the planes may be, if it is only a guess that they are slices."""
        if not (self.image.is_plain_stack and len(self.view.shape) == 3):
            return ()
        may_be_stains = self.view.full_shape[0] <= MAX_CHANNELS and not self.view.rgb
        return ("channel", "time") if may_be_stains else ("time",)

    @property
    def has_guessed_depth(self) -> bool:
        """Whether the slices lie a pixel's width apart only because the file does not say."""
        spacing = self.seen(level=0).spacing
        return self.image.lacks_depth and len(spacing) == 3 and spacing[0] == spacing[-1]

    @property
    def space_axes(self) -> str:
        """A letter for each axis of the picture, by the names in the file."""
        own, count = self.image.space_axes, len(self.view.shape)
        return own if len(own) == count else "ZYX"[-count:]

    @property
    def rasters(self) -> list[Raster]:
        """Every array that is read, the image first."""
        return list(filter(None, (self.image, *self.more_channels, self.mask, self.boundaries)))

    @cached_property
    def steps(self) -> np.ndarray:
        """A column for each axis of the picture: how far one of its pixels reaches, in `unit`."""
        space = self.view.axes("space")
        steps = (self.transform.steps() * self.view.factors)[np.ix_(space, space)]
        return steps * self.transform.conversions(space)[:, None]

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel of the picture."""
        # Rounded, so that turning the image does not seem to change it.
        return tuple(float(f"{size:.14g}") for size in np.hypot.reduce(self.steps))

    @property
    def unit(self) -> str | None:
        """The symbol of the spacing's unit, such as "µm", or None for pixels."""
        return self.transform.unit(self.view.axes("space"))

    @property
    def time_unit(self) -> str | None:
        """That of a movie's one axis of time. Slices that are taken as time points have none."""
        time = self.view.axes("time")
        unit = self.transform.unit(time) if len(time) == 1 else None
        return None if unit == self.unit or units.factor(unit, "µm") else unit

    def position(self, indices: Sequence[float]) -> tuple[float, ...]:
        """Where indices of time and of the picture lie along the axes of space, in `unit`."""
        space, world = self.view.axes("space"), self.transform.to_world(self.view.to_full(indices))
        return tuple((world[list(space)] * self.transform.conversions(space)).tolist())

    def calibration(self, *, all_times: bool = False) -> Calibration:
        """The calibration of labels of the picture, or of all time points."""
        view, time = self.view, self.view.axes("time") if all_times else ()
        origin = self.position(view.time_point + (0,) * len(view.shape))
        axes, letters = [*time, *view.axes("space")], "T" * len(time) + "ZYX"[-len(view.shape) :]
        first = view.to_full([0] * len(view.axes("time", "space")))[axes]
        on_image = Calibration(letters, tuple(view.factors[axes].tolist()), tuple(first.tolist()))
        spacing, origin = (1.0,) * len(time) + self.spacing, (0.0,) * len(time) + origin
        place = Calibration(letters, spacing, origin, self.unit, on_image=on_image)
        if len(time) == 1:
            interval, has_unit = abs(self.transform.scale[time[0]]), self.transform.unit(time)
            if self.time_unit or (interval != 1 and not has_unit):
                place = replace(place, interval=interval, time_unit=self.time_unit)
        if not np.allclose(directions := self.steps / self.spacing, np.eye(len(view.shape))):
            place = replace(place, directions=as_matrix(directions))
        return place

    @property
    def channel_names(self) -> list[str]:
        """What the dock calls each channel of the image, used or not."""
        count = self.view.n_channels
        if self.view.rgb and count == 3:
            return list(COLOURS)
        if len(self.image.channel_names) == count:
            return list(self.image.channel_names)
        return [self.image.name] if count == 1 else [f"Channel {n}" for n in range(count)]

    @property
    def is_grey(self) -> bool:
        """Whether the image's only channels are red, green and blue, and those are equal."""
        return self.view.n_channels == 3 and self.image.is_grey

    @property
    def n_channels(self) -> int:
        own = len(self.view.channels or range(self.view.n_channels))
        return own + sum(3 if other.rgb else 1 for other in self.more_channels)

    def seen(self, **choices: Any) -> Self:
        """This source with other fields in its view."""
        return replace(self, view=replace(self.view, **choices))

    def with_rasters(self, new: Any) -> Self:
        """This source with `new(raster)` for all but the image. None drops one."""
        mask, boundaries = (one and new(one) for one in (self.mask, self.boundaries))
        more = tuple(filter(None, map(new, self.more_channels)))
        return replace(self, more_channels=more, mask=mask, boundaries=boundaries)

    def check(self) -> None:
        """Raise InputError if the choices do not make a picture."""
        self.view.check()
        for other in self.rasters[1:]:
            other.under(self.view)

    def take_fingerprints(self) -> None:
        """Note which images the lazy files hold, while they are still there. This may be slow."""
        for raster in self.rasters:
            if raster.is_lazy:
                _ = raster.fingerprint

    def check_unchanged(self) -> None:
        """Raise InputError if a file in use is not the one that was opened. This may be slow."""
        for raster in self.rasters:
            if raster is self.image or raster.is_lazy:  # exports name the image's file
                raster.check_unchanged()

    @property
    def has_parts(self) -> bool:
        """Whether any part can be read, as it cannot of a mask that covers only the crop."""
        return all(other.under(self.view)[0].crop for other in self.rasters[1:])

    def check_fits(self) -> None:
        """Raise InputError if the picture, judged by its shape, is too large for a hierarchy."""
        size = self.view.n_pixels * self.n_channels * np.dtype(self.image.levels[0].dtype).itemsize
        memory.check_fits(self.view.shape, 1, size)

    def read_channels(self, box: Box | None = None) -> np.ndarray:
        """The stored values of the picture, or of a box of it, with the channels in use last."""
        return _joined(self._arrays(box, 1 + len(self.more_channels)))

    def read(self) -> tuple[Picture, list[int]]:
        """The picture with its boundary map, and their `checksums`. This may be slow."""
        arrays, n = self._arrays(), 1 + len(self.more_channels)
        checksums = list(map(_checksum, arrays))
        mask: Any = is_inside(arrays[n]).any(axis=-1) if self.mask else None
        picture = picture_of(
            _joined(arrays[:n]), self.spacing, mask, self.view.is_colour and n == 1
        )
        if self.boundaries is None:
            return picture, checksums
        is_colour = self.boundaries.rgb and arrays[-1].shape[-1] == 3
        boundaries = picture_of(arrays[-1], self.spacing, mask, is_colour)
        return replace(picture, boundaries=boundaries), checksums

    def checksums(self) -> list[int]:
        """A CRC-32 of the pixels under the picture, for each of the `rasters`."""
        return list(map(_checksum, self._arrays()))

    def _arrays(self, box: Box | None = None, n: int | None = None) -> list[np.ndarray]:
        arrays = [self.image.read_own(self.view, box)]
        for other in self.rasters[1:n]:
            arrays.append(other.read(self.view, box, has_walls=other is self.boundaries))
        return arrays


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(arrays, axis=-1) if len(arrays) > 1 else arrays[0]


def _checksum(array: np.ndarray) -> int:
    total = 0
    for rows in slabs(array.shape):
        total = zlib.crc32(array[rows].ravel().view(np.uint8).data, total)
    return total


def _has_colours(image: Raster, axis: int) -> bool:
    """Whether an axis holds RGB rather than stains. Of a lazy array, only a sample is read."""
    [data], is_last = image.levels, axis == len(image.shapes[0]) - 1
    if data.shape[axis] not in (3, 4):
        return False
    data = data if isinstance(data, np.ndarray) else image.sample(axis)
    sample = np.nan_to_num(sample_pixels(np.moveaxis(data, axis, -1), None), posinf=0, neginf=0)
    return looks_like_rgb(sample.astype(data.dtype), None, is_last)
