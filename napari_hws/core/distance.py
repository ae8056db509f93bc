"""The Euclidean distance transform."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from napari_hws._kernels import distance as kernels
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.grid import Box
from napari_hws.core.slabs import line_blocks
from napari_hws.core.threads import parallel


def distance_transform(targets: Bools, spacing: Iterable[float]) -> Floats:
    """Each pixel's distance to the nearest target. Unlike scipy's, it needs no other memory."""
    squares = np.where(targets, np.float32(0), np.float32(np.inf))
    for axis, step in enumerate(spacing):
        _spread_along(squares, axis, step)
    return np.sqrt(squares, out=squares)


def _spread_along(squares: Floats, axis: int, step: float) -> None:
    length = squares.shape[axis]

    def spread(box: Box) -> None:
        view = squares[box].swapaxes(axis, -1)
        lines = np.ascontiguousarray(view).reshape(-1, length)
        out = np.empty_like(lines)
        kernels.spread_squares(lines, step, np.empty(length, np.int32), np.empty(length), out)
        view[...] = out.reshape(view.shape)

    parallel(spread, line_blocks(squares.shape, axis))


def ball_diameter(size: Any, ndim: int) -> Any:
    """The diameter of a disc with an area, or of a ball with a volume."""
    return (size * 2 * ndim / np.pi) ** (1 / ndim)
