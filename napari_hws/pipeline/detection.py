"""Every object in a micrograph: a cut of WS-Dynamics within the network's foreground."""

import math
from dataclasses import dataclass

import numpy as np

from napari_hws.contours.cells import CellMaps, cell_weights, detect_cells
from napari_hws.contours.filters import add_gradient_magnitude, smooth
from napari_hws.core import memory
from napari_hws.core.arrays import Ints
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.pipeline.picture import Picture
from napari_hws.pipeline.settings import real_number, whole_number

#: The level of the cut at the default `splitting`. Its two ends multiply and divide it by 4.
LEVEL = 0.2
#: Unless a minimum size is given, an object fills at least a cube of this share of the diameter.
SMALLEST_SIDE = 0.17
#: A region in which the network's depth stays below this has no middle: it is a speck or a shred.
LEAST_DEPTH = 0.5
#: Objects that span this share of the picture need an outline so many times steeper than the mean.
HUGE, STEEP = 0.3, 2
#: A plane is seen a second time, turned over and as if its objects were this many times larger.
SECOND_VIEW = 1.3


@dataclass(frozen=True)
class Selection:
    """Which regions count as objects. `detect_objects` describes each field."""

    splitting: float = 0.5
    min_size: int | None = None
    keep_border: bool = True

    def __post_init__(self) -> None:
        if not 0 <= real_number("splitting", self.splitting) <= 1:
            raise InputError(f"splitting must be from 0 to 1, not {self.splitting!r}.")
        if self.min_size is not None:
            whole_number("min_size", self.min_size, 0)


class Detection:
    """The slow part of finding a picture's objects. Each selection then costs one look-up."""

    def __init__(self, picture: Picture, diameter: float | None = None) -> None:
        memory.check_fits(picture.shape)
        self.shape, self.diameter = picture.shape, diameter
        maps = _maps(picture, diameter or picture.diameter)
        inside = maps.foreground > 0.5
        inside = inside if picture.mask is None else inside & picture.mask
        self._tree = None
        if not inside.any() or _is_uneven_light(picture, diameter or picture.diameter, maps):
            return
        self._tree = tree = build_hierarchy(cell_weights(maps, 1, inside), "dynamics")
        self._is_deep, self._on_border = np.zeros((2, tree.n_leaves + 1), bool)
        self._is_deep[tree.leaves[maps.depth >= LEAST_DEPTH]] = True
        axes = [axis for axis, length in enumerate(picture.shape) if length > 1]
        for axis in axes:
            self._on_border[tree.leaves.take([0, -1], axis)] = True
        sides = picture.in_pixels(SMALLEST_SIDE * (diameter or picture.diameter))
        self._least_size = math.prod(max(1, sides[axis]) for axis in axes)

    def labels(self, selection: Selection) -> Ints:
        """The objects, numbered from 1, with 0 for the background."""
        if (tree := self._tree) is None:
            return np.zeros(self.shape, np.int32)
        regions = tree.cut_table(level=LEVEL * 4 ** (1 - 2 * selection.splitting))
        least = self._least_size if selection.min_size is None else selection.min_size
        is_object = np.bincount(regions, tree.areas) >= least
        is_object &= np.bincount(regions, self._is_deep) > 0
        if not selection.keep_border:
            is_object &= np.bincount(regions, self._on_border) == 0
        is_object[0] = False
        return tree.reconstruct((is_object.cumsum() * is_object)[regions])


def _is_uneven_light(picture: Picture, diameter: float, maps: CellMaps) -> bool:
    """Whether what seems one huge object has no edge, as the bright middle of an empty field."""
    extent = max(np.multiply(picture.shape, picture.spacing))
    if diameter < HUGE * extent or not (is_outline := maps.boundary > 0.5).any():
        return False
    slope, grey = np.zeros(picture.shape, np.float32), picture.grey()
    add_gradient_magnitude(
        slope, smooth(grey, picture.in_pixels(extent / 50)), picture.spacing, None
    )
    return bool(slope[is_outline].mean() < STEEP * slope.mean())


def _maps(picture: Picture, diameter: float) -> CellMaps:
    """The mean of two views of a plane. A volume has been seen from three sides already."""
    grey = picture.grey()
    maps = detect_cells(grey, picture.spacing, diameter)
    if sum(length > 1 for length in picture.shape) == 2:
        turned = np.ascontiguousarray(np.flip(grey))
        second = detect_cells(turned, picture.spacing, SECOND_VIEW * diameter)
        for plane, other in zip(maps, second, strict=True):
            plane += np.flip(other)
            plane /= 2
    return maps
