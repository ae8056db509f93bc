"""Where an image lies in the world, and what its pixels measure there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_hws.io import units
from napari_hws.io.calibration import Calibration, Matrix
from napari_hws.pipeline.inputs import on_all_axes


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
        scale = list(on_all_axes(axes, place.spacing, 1.0))
        origin, letters = on_all_axes(axes, place.origin, 0.0), axes.rstrip("S")
        names = [(place.unit or "pixel") if one in "ZYX" else "pixel" for one in letters]
        if place.interval and letters.count("T") == 1:
            scale[letters.index("T")] = place.interval
            names[letters.index("T")] = place.time_unit or "pixel"
        if place.directions is None:
            return cls(tuple(scale), origin, tuple(names))
        space = [axis for axis, letter in enumerate(letters) if letter in "ZYX"]
        affine = np.eye(len(letters) + 1)
        affine[np.ix_(space, space)], affine[:-1, -1] = place.directions, origin
        matrix = tuple(map(tuple, affine.tolist()))
        return cls(tuple(scale), (0.0,) * len(letters), tuple(names), affine=matrix)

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
        """
        unit, width = self.unit(axes), np.linalg.norm(self.steps()[:, axes[-1]])
        symbols = (units.symbol(self.units[axis]) for axis in axes)
        return np.array([units.factor(own, unit) or (1 if own else width) for own in symbols])
