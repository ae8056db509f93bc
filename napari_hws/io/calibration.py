"""The size and position of an image's pixels."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from napari_hws.io import units

Matrix = tuple[tuple[float, ...], ...]
#: A size and the name of its unit, by the letter of an axis, as a file states them.
Sizes = Mapping[str, tuple[Any, str | None]]

_HANDY_UNITS = ("nm", "µm", "mm", "m")


@dataclass(frozen=True)
class Calibration:
    """The size and position of the pixels. `ImageFile` describes `spacing` to `time_unit`.

    `axes` has a letter of TZYX for each axis that is not one of channels.

    `directions` is None unless the image is mirrored, turned or sheared. Each of its columns is
    then the direction in the world of one axis of space, with length 1.

    `on_image` places a result on its image, with a spacing and an origin in that image's pixels.
    """

    axes: str
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    directions: Matrix | None = None
    on_image: "Calibration | None" = field(default=None, compare=False)
    lacks_depth: bool = field(default=False, compare=False, kw_only=True)  # Z has the size of X

    @classmethod
    def of(cls, axes: str, sizes: Sizes, offsets: Mapping[str, float] | None = None) -> Self:
        """Make it from a file's sizes, and from the first pixel's offsets in pixels.

        Every size is converted to the unit of X. A missing size is taken from X, so that it does
        not depend on the unit.
        """
        stated = {
            axis: (abs(float(size)), units.symbol(name))
            for axis, (size, name) in sizes.items()
            if isinstance(size, Real) and 0 < abs(float(size)) < math.inf
        }
        width, unit = stated.get("X", (1.0, None))

        def step(axis: str) -> float:
            size, its_unit = stated.get(axis, (width, unit))
            return size * (units.factor(its_unit, unit) or 1) if axis in "ZYX" else 1.0

        origin = tuple(0.0 + (offsets or {}).get(axis, 0) * step(axis) for axis in axes)
        time = stated.get("T", (None, None)) if "T" in axes else (None, None)
        lacks_depth = unit is not None and "Z" in axes and "Z" not in stated
        return cls(axes, tuple(map(step, axes)), origin, unit, *time, lacks_depth=lacks_depth)

    def in_order(self, axes: str) -> Self:
        """With the axes of space in another order. Those of time stay where they are."""
        order = [at if a == "T" else self.axes.index(a) for at, a in enumerate(axes)]
        spacing, origin = (tuple(one[at] for at in order) for one in (self.spacing, self.origin))
        space = np.argsort(np.argsort([at for at in order if self.axes[at] != "T"]))
        directions = self.directions and as_matrix(np.array(self.directions)[np.ix_(space, space)])
        return replace(self, axes=axes, spacing=spacing, origin=origin, directions=directions)

    def in_handy_unit(self) -> Self:
        """Convert extreme sizes to a closer unit, since TIFF holds a size as two 32-bit numbers."""
        width = self.spacing[self.axes.index("X")]
        if 1e-4 < width < 1e4 or not units.if_length(self.unit):
            return self
        ratios = {unit: units.factor(self.unit, unit) or 1 for unit in _HANDY_UNITS}
        unit = min(ratios, key=lambda unit: abs(math.log(width * ratios[unit])))
        scales = [ratios[unit] if axis in "ZYX" else 1 for axis in self.axes]
        spacing, origin = (np.multiply(one, scales).tolist() for one in (self.spacing, self.origin))
        return replace(self, spacing=tuple(spacing), origin=tuple(origin), unit=unit)


def as_matrix(array: Any) -> Matrix:
    return tuple(map(tuple, np.array(array, float).tolist()))


def directions_in(values: Any, ndim: int) -> Matrix | None:
    """`Calibration.directions` from a file's numbers or JSON, or None if that is no matrix."""
    with suppress(TypeError, ValueError, np.linalg.LinAlgError):
        matrix = np.array(json.loads(values) if isinstance(values, str) else values, float)
        matrix = matrix.reshape(ndim, ndim)
        if np.isfinite(matrix).all() and np.linalg.det(matrix):
            return as_matrix(matrix)
    return None
