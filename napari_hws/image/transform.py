"""Where an image lies in the world, and what its pixels measure there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_hws.io import units
from napari_hws.io.calibration import Calibration, Matrix, as_matrix
from napari_hws.io.stored import CHANNEL_AXES

#: Stands for the unit of a time interval that has none, so that it is never taken for a length.
FRAME = "frame"


@dataclass(frozen=True)
class Transform:
    """Where an image lies in the world, in napari's terms, with an entry for each axis."""

    scale: tuple[float, ...]
    translate: tuple[float, ...]
    units: tuple[str, ...]
    rotate: Matrix | None = None
    shear: Matrix | None = None
    affine: Matrix | None = None

    @classmethod
    def of_file(cls, axes: str, place: Calibration) -> Self:
        """From a file's axis letters and its calibration."""
        letters, scale = place.axes, list(place.spacing)
        names = [(place.unit or "pixel") if one in "ZYX" else "pixel" for one in letters]
        if place.interval and letters.count("T") == 1:
            scale[letters.index("T")] = place.interval
            names[letters.index("T")] = place.time_unit or FRAME
        transform = cls(tuple(scale), place.origin, tuple(names))
        if place.directions is not None:
            space = [axis for axis, letter in enumerate(letters) if letter in "ZYX"]
            affine = np.eye(len(letters) + 1)
            affine[np.ix_(space, space)], affine[:-1, -1] = place.directions, place.origin
            transform = replace(
                transform, translate=(0.0,) * len(letters), affine=as_matrix(affine)
            )
        for axis, letter in enumerate(axes.rstrip("S")):
            if letter in CHANNEL_AXES:
                transform = transform.with_axis(axis)
        return transform

    @property
    def is_upright(self) -> bool:
        """Whether `scale` and `translate` say it all."""
        matrices = filter(None, (self.rotate, self.shear, self.affine))
        return all(np.array_equal(matrix, np.eye(len(matrix))) for matrix in matrices)

    def with_sizes(self, axes: Sequence[int], sizes: Sequence[float], unit: str | None) -> Self:
        """With pixels of other sizes along some axes. The first pixel stays where it is."""
        factors = np.ones(len(self.scale))
        factors[list(axes)] = [units.factor(units.symbol(self.units[a]), unit) or 1 for a in axes]
        names = [(unit or "pixel") if a in axes else name for a, name in enumerate(self.units)]
        moved = self.converted(factors, tuple(names))
        scale = np.array(moved.scale)
        scale[list(axes)] /= np.hypot.reduce(moved.steps()[np.ix_(axes, axes)], initial=0)
        scale[list(axes)] *= sizes
        return replace(moved, scale=tuple(scale.tolist()))

    def converted(self, factors: Any, names: tuple[str, ...]) -> Self:
        """In other units, for which each axis of the world is multiplied by a factor."""
        if not self.is_upright:
            affine = np.diag([*factors, 1]) @ (self.affine or np.eye(len(factors) + 1))
            return replace(self, units=names, affine=as_matrix(affine))
        scale, translate = (np.multiply(one, factors) for one in (self.scale, self.translate))
        return replace(
            self, scale=tuple(scale.tolist()), translate=tuple(translate.tolist()), units=names
        )

    def with_axis(self, axis: int) -> Self:
        """With one more axis, of plain pixels."""

        def widened(matrix: Matrix | None) -> Matrix | None:
            if matrix is None:
                return None
            wider = np.insert(np.insert(matrix, axis, 0, 0), axis, 0, 1)
            wider[axis, axis] = 1
            return as_matrix(wider)

        rows = zip((self.scale, self.translate, self.units), (1.0, 0.0, "pixel"), strict=True)
        values: list[Any] = [(*old[:axis], new, *old[axis:]) for old, new in rows]
        return type(self)(*values, *map(widened, (self.rotate, self.shear, self.affine)))

    def without_axis(self, axis: int) -> Self:
        rows = self.scale, self.translate, self.units
        values: list[Any] = [(*old[:axis], *old[axis + 1 :]) for old in rows]
        for matrix in self.rotate, self.shear, self.affine:
            values.append(matrix and as_matrix(np.delete(np.delete(matrix, axis, 0), axis, 1)))
        return type(self)(*values)

    def from_world(self, points: Any) -> np.ndarray:
        """The inverse of `to_world`."""
        origin = self.to_world(np.zeros(len(self.scale)))
        return (points - origin) @ np.linalg.inv(self.steps().T)

    def to_world(self, coordinates: Any) -> np.ndarray:
        """Full-resolution coordinates in the world."""
        affine = np.array(self.affine or np.eye(len(self.scale) + 1))
        start = affine[:-1, :-1] @ self.translate + affine[:-1, -1]
        return np.asarray(np.asarray(coordinates) @ self.steps().T + start)

    def steps(self) -> np.ndarray:
        """A column for each axis: how far one pixel along it moves in the world."""
        steps = np.diag(self.scale).astype(float)
        for matrix in filter(None, (self.shear, self.rotate)):
            steps = matrix @ steps
        return np.array(self.affine)[:-1, :-1] @ steps if self.affine else steps

    def unit(self, axes: Sequence[int]) -> str | None:
        """The symbol of the unit in which some axes are measured together, or None for pixels."""
        return units.symbol(self.units[axes[-1]])

    def conversions(self, axes: Sequence[int]) -> np.ndarray:
        """What brings each of these axes of the world into their `unit`.

        Where an axis has no unit and the last has one, its pixel counts as wide as the last one's.
        So does a pixel whose unit is of another kind, as a time point that is taken as a slice.
        """
        unit, sizes = self.unit(axes), np.hypot.reduce(self.steps(), initial=0)

        def conversion(axis: int) -> float:
            own, width = units.symbol(self.units[axis]), sizes[axes[-1]]
            if self.units[axis] == FRAME:
                return float(width / sizes[axis])
            return units.factor(own, unit) or width / (sizes[axis] if own else 1)

        return np.array([conversion(axis) for axis in axes])
