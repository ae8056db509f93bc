"""One image, checked and ready to work on."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.contours.cell_input import input_planes
from napari_hws.contours.cell_size import find_diameter
from napari_hws.contours.cells import Seen
from napari_hws.contours.channels import ChannelScaling, sample_pixels
from napari_hws.contours.image_kind import ImageAnalysis
from napari_hws.contours.tuned_network import TunedNetwork, diameter_for, finest_spacing
from napari_hws.core.arrays import Bools, Floats, checked_mask, frozen, is_inside, numeric
from napari_hws.core.boxes import shape_of, whole
from napari_hws.core.colour import could_be_colours
from napari_hws.core.errors import EmptyPicture, InputError
from napari_hws.core.grid import Box
from napari_hws.core.memory import check_fits
from napari_hws.core.slabs import Image, slabs, value_range
from napari_hws.core.threads import parallel

#: Sums and differences of larger values would overflow the 32-bit weights.
LARGEST_VALUE = 1e36
#: If all values are smaller than this, 32-bit weights round them to 0.
SMALLEST_VALUE = 1e-45


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """An image with what is known about it. Make one with `from_array`.

    `data` is a read-only view of the image, with channels last if it `has_channels`. `spacing`,
    `mask` and `rgb` are as in `edge_weights`. The mask also leaves out the `n_invalid` pixels that
    are NaN or infinite. `boundaries` is another program's boundary map of the same pixels.
    """

    data: Image
    has_channels: bool
    spacing: tuple[float, ...]
    mask: Bools | None = None
    n_invalid: int = 0
    rgb: bool = False
    boundaries: "Picture | None" = None

    @classmethod
    def from_array(
        cls,
        image: Any,
        channel_axis: int | None = None,
        spacing: float | Sequence[float] | None = None,
        mask: ArrayLike | None = None,
        rgb: bool | None = None,
    ) -> Self:
        """Check an image, and read it if it is lazy and fits in memory.

        `rgb=True` says that the channels are colours, and drops a fourth as alpha. False says
        that they are stains. None decides from their number and content.
        """
        if isinstance(image, str | os.PathLike):
            raise InputError(f"The image must be an array. Read {image} with read_image first.")
        image = image if hasattr(image, "shape") else np.asarray(image)
        shape = spatial_shape(tuple(image.shape), channel_axis)
        is_read = isinstance(image, np.ndarray)
        itemsize = getattr(image.dtype, "itemsize", 8)
        check_fits(shape, bytes_to_read=0 if is_read else math.prod(image.shape) * itemsize)
        data = numeric(image, "image").view()
        channels = data[..., None] if channel_axis is None else np.moveaxis(data, channel_axis, -1)
        if np.ma.is_masked(image):
            hidden = np.ma.getmaskarray(image)
            shown = ~(hidden if channel_axis is None else hidden.any(axis=channel_axis))
            mask = shown if mask is None else shown & is_inside(numeric(mask, "mask", shape))
        if rgb:
            if channel_axis is None:
                raise InputError("Say which axis holds the colours, as with channel_axis=-1.")
            if channels.shape[-1] not in (3, 4):
                raise InputError(f"A colour image has 3 or 4 channels, not {channels.shape[-1]}.")
            channels = channels[..., :3]
        inside, n_invalid = _finite_part(channels, checked_mask(mask, shape))
        if rgb is None:
            rgb = looks_like_rgb(channels, inside, channel_axis in (-1, len(shape)))
        return cls(
            frozen(channels[..., 0] if channel_axis is None else channels),
            channel_axis is not None,
            checked_spacing(spacing, len(shape)),
            inside,
            n_invalid,
            rgb,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.data.shape[:-1] if self.has_channels else self.data.shape

    @property
    def ndim(self) -> int:
        """The number of spatial axes."""
        return len(self.shape)

    @property
    def n_pixels(self) -> int:
        """How many pixels take part."""
        return math.prod(self.shape) if self.mask is None else int(np.count_nonzero(self.mask))

    @property
    def all_channels(self) -> Image:
        """The data with a channel axis last, of length 1 if it has none."""
        return self.data if self.has_channels else self.data[..., None]

    @property
    def without_alpha(self) -> Image:
        """The data, without the fourth channel of a colour image."""
        return self.data[..., :3] if self.rgb else self.data

    @cached_property
    def channels(self) -> Image:
        """As `all_channels`, without alpha, and with one channel for grey saved as colour."""
        if not self.rgb:
            return self.all_channels
        for rows in slabs(self.shape):
            slab = self.data[rows]
            differs = (slab[..., 0] != slab[..., 1]) | (slab[..., 0] != slab[..., 2])
            if (differs if self.mask is None else differs & self.mask[rows]).any():
                return self.data[..., :3]
        return self.data[..., :1]

    @property
    def is_colour(self) -> bool:
        """Whether it is an RGB image that is not grey."""
        return self.rgb and self.channels.shape[-1] == 3

    @property
    def has_stains(self) -> bool:
        """Whether there are several channels, each on a scale of its own."""
        return not self.rgb and self.channels.shape[-1] > 1

    @cached_property
    def scaling(self) -> ChannelScaling:
        """How to put `channels` on one scale."""
        return ChannelScaling.of(self.channels, self.mask, self.has_stains)

    @cached_property
    def analysis(self) -> ImageAnalysis:
        """The image's kind and its noise."""
        return ImageAnalysis(self.channels, self.mask, self.spacing, self.scaling)

    def planes(self) -> Floats:
        """A new array of the planes that the network for microscopy takes."""
        return input_planes(self.channels, self.mask)

    @cached_property
    def seen(self) -> Seen:
        """What the network for microscopy last gave for `planes`."""
        return {}

    @cached_property
    def diameter(self) -> float:
        """A typical object's diameter in physical units, found by the built-in network."""
        return find_diameter(self.planes(), self.spacing)

    def diameter_with(self, network: TunedNetwork | None) -> float:
        """The diameter for a learned network, or with None for the built-in one."""
        return diameter_for(network, self.pixel_size, lambda: self.diameter)

    @property
    def pixel_size(self) -> float:
        """The finest spacing among the axes that are longer than one pixel."""
        return finest_spacing(self.shape, self.spacing)

    def cropped(self, box: Box) -> "Picture":
        """The picture within a box. Raises EmptyPicture if the mask leaves nothing there."""
        if box == whole(self.shape):
            return self
        mask = None if self.mask is None else checked_mask(self.mask[box], shape_of(box))
        boundaries = self.boundaries and self.boundaries.cropped(box)
        return replace(self, data=self.data[box], mask=mask, boundaries=boundaries)

    def in_pixels(self, length: float) -> tuple[float, ...]:
        """A physical length, as a number of pixels along each axis."""
        return tuple(length / step for step in self.spacing)

    def __repr__(self) -> str:
        return f"Picture(shape={self.shape}, channels={self.all_channels.shape[-1]})"


def checked_spacing(spacing: float | Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    """One positive number for each spatial axis."""
    steps = numeric(1 if spacing is None else spacing, "spacing")
    if steps.shape not in ((), (ndim,)) or not (np.isfinite(steps) & (steps > 0)).all():
        raise InputError(
            f"The spacing must be {ndim} positive numbers, one for each spatial axis, "
            f"not {spacing}."
        )
    return tuple(float(step) for step in np.broadcast_to(steps, ndim))


def spatial_shape(shape: tuple[int, ...], channel_axis: int | None) -> tuple[int, ...]:
    if channel_axis is None:
        return shape
    if not isinstance(channel_axis, Integral) or not -len(shape) <= channel_axis < len(shape):
        raise InputError(f"An image of shape {shape} has no axis {channel_axis!r} for channels.")
    if not shape[channel_axis]:
        raise InputError(f"The image is empty: its shape is {shape}.")
    return tuple(length for axis, length in enumerate(shape) if axis != channel_axis % len(shape))


def _finite_part(channels: Image, mask: Bools | None) -> tuple[Bools | None, int]:
    """The mask without the pixels that are NaN or infinite, and the number of those."""
    if channels.dtype.kind != "f":
        return mask, 0
    inside = np.ones(channels.shape[:-1], bool) if mask is None else mask.copy()
    before = np.count_nonzero(inside)

    def leave_out(rows: slice) -> None:
        finite = np.isfinite(channels[rows])
        if not finite.all():
            inside[rows] &= finite.all(axis=-1)

    parallel(leave_out, slabs(inside.shape))
    n_invalid = int(before - np.count_nonzero(inside))
    if n_invalid == before:
        where = "" if mask is None else " inside the mask"
        raise EmptyPicture(f"Every pixel of the image{where} is NaN or infinite.")
    mask = frozen(inside) if n_invalid else mask
    largest = max(map(abs, value_range(channels, mask)))
    if largest > LARGEST_VALUE:
        raise InputError(
            f"The image holds values as large as {largest:.3g}, too large for 32-bit weights. "
            "Scale it down, or mask those pixels."
        )
    if 0 < largest < SMALLEST_VALUE:
        raise InputError(
            f"The image's values reach only {largest:.3g}, too small for 32-bit weights. "
            "Scale it up."
        )
    return mask, n_invalid


def looks_like_rgb(channels: Image, mask: Bools | None, came_last: bool) -> bool:
    """Three channels of like brightness are colours. So are four, if the last can be alpha."""
    if channels.shape[-1] not in (3, 4):
        return False
    pixels = sample_pixels(channels, mask)
    if channels.shape[-1] == 4:
        often_opaque = np.mean(pixels[:, 3] == pixels[:, 3].max()) >= 0.25
        if not (often_opaque or (came_last and channels.dtype == np.uint8)):
            return False
    peaks = np.abs(pixels[:, :3]).max(axis=0)
    return could_be_colours(peaks)


def picture_of(
    channels: Image, spacing: tuple[float, ...], mask: ArrayLike | None, rgb: bool
) -> Picture:
    """The picture of what `View.read` gives."""
    if channels.shape[-1] == 1:
        return Picture.from_array(channels[..., 0], None, spacing, mask)
    return Picture.from_array(channels, -1, spacing, mask, rgb)
