"""Filters that leave masked pixels out, and work slab by slab so that they can be cancelled."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.grid import Box
from napari_hws.core.slabs import Image, line_blocks, slabs
from napari_hws.core.threads import parallel


def map_pixels(
    function: Callable[[NDArray[np.float64]], Image], channels: Image, mask: Bools | None = None
) -> Floats:
    """One number for each pixel, from its channels as float64. Masked pixels get 0."""
    out = np.empty(channels.shape[:-1], np.float32)

    def fill(rows: slice) -> None:
        values = channels[rows].astype(np.float64, order="C")
        if mask is not None:
            values[~mask[rows]] = 0
        out[rows] = function(values) if mask is None else function(values) * mask[rows]

    parallel(fill, slabs(out.shape))
    return out


def rescaled(plane: Image, low: float, extent: float, mask: Bools | None = None) -> Floats:
    """A float32 copy of one channel, in which `low` becomes 0 and `low + extent` becomes 1."""
    return map_pixels(lambda values: (values[..., 0] - low) / extent, plane[..., None], mask)


def smooth(plane: Floats, sigmas: Sequence[float], mask: Bools | None = None) -> Floats:
    """Blur `plane` in place with a Gaussian, given in pixels for each axis, and return it.

    With a mask, a pixel becomes the weighted mean of the pixels inside it, or 0 outside.
    """
    if mask is None or not any(sigmas):
        return _blur(plane, sigmas)
    plane[~mask] = 0
    share = _blur(mask.astype(np.float32), sigmas)
    np.divide(_blur(plane, sigmas), share, out=plane, where=mask)
    plane[~mask] = 0
    return plane


def smooth_channels(
    channels: Image, sigmas: Sequence[float], mask: Bools | None = None, low: float = 0
) -> Image:
    """A blurred float32 copy of the channels, less `low`. With nothing to do, the same array."""
    if not any(sigmas) and not low:
        return channels
    planes = np.empty((channels.shape[-1], *channels.shape[:-1]), np.float32)
    for index, plane in enumerate(planes):
        plane[...] = rescaled(channels[..., index], low, 1, mask)
        smooth(plane, sigmas, mask)
    return np.moveaxis(planes, 0, -1)


def add_gradient_magnitude(
    total: Floats, plane: Floats, spacing: Sequence[float], mask: Bools | None
) -> None:
    """Add the gradient magnitude of `plane` to `total`, as the root of the sum of squares."""

    def add(rows: slice) -> None:
        wider = slice(max(rows.start - 1, 0), rows.stop + 1)
        values = plane[wider].astype(np.float64)
        inside = None if mask is None else mask[wider]
        squares = sum(
            (_derivative(values, axis, inside) / step) ** 2 for axis, step in enumerate(spacing)
        )
        own = slice(rows.start - wider.start, rows.stop - wider.start)
        total[rows] = np.sqrt(np.asarray(squares)[own] + np.square(total[rows], dtype=np.float64))

    parallel(add, slabs(plane.shape, min_rows=4))


def _derivative(values: Image, axis: int, inside: Bools | None) -> Image:
    """The mean of a pixel's differences with the neighbours that it has along `axis`."""
    if values.shape[axis] == 1:
        return np.zeros_like(values)
    if inside is None:
        return np.gradient(values, axis=axis)
    values, inside = values.swapaxes(0, axis), inside.swapaxes(0, axis)
    linked = inside[1:] & inside[:-1]
    steps = (values[1:] - values[:-1]) * linked
    total, count = np.zeros_like(values), np.zeros_like(values)
    for side in slice(1, None), slice(None, -1):
        total[side] += steps
        count[side] += linked
    return (total / np.maximum(count, 1)).swapaxes(0, axis)


def _blur(plane: Floats, sigmas: Sequence[float]) -> Floats:
    for axis, sigma in enumerate(sigmas):
        _blur_along(plane, axis, sigma)
    return plane


def _blur_along(plane: Floats, axis: int, sigma: float) -> None:
    radius = int(min(4 * sigma + 0.5, plane.shape[axis] - 1))
    if radius:
        from scipy.ndimage import gaussian_filter1d

        def blur(box: Box) -> None:
            # Lines are gathered from a compact copy much faster than across a whole volume.
            plane[box] = gaussian_filter1d(plane[box].copy(), sigma, axis, radius=radius)

        parallel(blur, line_blocks(plane.shape, axis))
