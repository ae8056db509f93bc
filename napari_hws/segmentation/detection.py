"""Every object in a micrograph: a cut of WS-Dynamics within the network's foreground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_hws.contours.cells import CellMaps, cell_weights, detect_cells
from napari_hws.contours.faint import add_faint_objects
from napari_hws.contours.filters import add_gradient_magnitude, smooth
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.slicing import Slicing, slicings
from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core import memory
from napari_hws.core.arrays import Bools, Floats, Ints, whole_number
from napari_hws.core.checks import real_number
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.picture import Picture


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

    @classmethod
    def taken_from(cls, values: dict[str, Any]) -> "Selection":
        """Take the fields out of the values of a file."""
        made = cls(**{name: values.pop(name) for name in vars(cls()) if name in values})
        if not isinstance(made.keep_border, bool):
            raise InputError(f"keep_border must be true or false, not {made.keep_border!r}.")
        return made

    def level(self, network: TunedNetwork | None) -> float:
        """The level at which the hierarchy is cut, for a tuned network or the built-in one."""
        middle = DETECTION.level if network is None else network.level
        return float(middle * DETECTION.splitting_range ** (1 - 2 * self.splitting))

    def takes(self, areas: Any, n_deep: Any, n_on_border: Any, least_size: float) -> Bools:
        """Which regions are objects. Region 0 is the background."""
        least = least_size if self.min_size is None else self.min_size
        is_object = (areas >= least) & (n_deep > 0)
        if not self.keep_border:
            is_object &= n_on_border == 0
        is_object[0] = False
        return np.asarray(is_object)


class Detection:
    """The slow part of finding a picture's objects. Each selection then costs one look-up."""

    def __init__(
        self,
        picture: Picture,
        diameter: float | None = None,
        network: TunedNetwork | None = None,
        *,
        with_doubts: bool = False,
    ) -> None:
        memory.check_fits(picture.shape)
        self.shape, self.network = picture.shape, network
        diameter, spacing = diameter or picture.diameter_with(network), picture.spacing
        planes = picture.planes()
        maps = detect_cells(planes, spacing, diameter, ways_to_see, network, picture.seen)
        is_empty = fills_picture(self.shape, spacing, diameter) and is_uneven_light(
            planes[0], spacing, maps
        )
        if picture.ndim == 2 and network is None:  # a learned one knows what the user wants
            add_faint_objects(maps, planes[0], picture.mask, spacing, diameter)
        del planes
        self._tree = tree = None if is_empty else foreground_hierarchy(maps, picture.mask)
        if tree is None:
            return
        self._is_deep, self._on_border = np.zeros((2, tree.n_leaves + 1), bool)
        self._is_deep[tree.leaves[maps.depth >= DETECTION.least_depth]] = True
        self._on_border[border_of(tree.leaves)] = True
        if with_doubts:
            self._unsure = np.bincount(tree.leaves.ravel(), unsureness(maps).ravel())
            self._depths = np.zeros(tree.n_leaves + 1, np.float32)
            np.maximum.at(self._depths, tree.leaves.ravel(), maps.depth.ravel())
        self._least_size = least_size(self.shape, spacing, diameter)

    def labels(self, selection: Selection) -> Ints:
        """The objects, numbered from 1, with 0 for the background."""
        if (tree := self._tree) is None:
            return np.zeros(self.shape, np.int32)
        return tree.reconstruct(self._numbers(tree, selection))

    def doubts(self, selection: Selection) -> list[float]:
        """By number, from 0 to 1, how likely each object is to be wrong. It needs `with_doubts`."""
        if (tree := self._tree) is None:
            return [0.0]
        numbers = self._numbers(tree, selection)
        means = np.bincount(numbers, self._unsure) / np.bincount(numbers, tree.areas).clip(1)
        depths = np.zeros(len(means), np.float32)  # a sure object has a clear middle
        np.maximum.at(depths, numbers, self._depths)
        return list(((means + 1 - depths) / 2).clip(0, 1).round(3).tolist())

    def _numbers(self, tree: Hierarchy, selection: Selection) -> Ints:
        """The number of each leaf's object, or 0."""
        regions = tree.cut_table(level=selection.level(self.network))
        areas, deep, border = (
            np.bincount(regions, one) for one in (tree.areas, self._is_deep, self._on_border)
        )
        is_object = selection.takes(areas, deep, border, self._least_size)
        return np.asarray((is_object.cumsum() * is_object)[regions])


def unsureness(maps: CellMaps) -> Floats:
    """How unsure the network is of each pixel: of the foreground, or of a boundary deep inside."""
    return np.asarray(1 - maps.foreground + maps.boundary * maps.depth)


def ways_to_see(shape: tuple[int, ...], spacing: Sequence[float], diameter: float) -> list[Slicing]:
    """The views that the network gets: two of a plane, and one across each axis of a volume."""
    ways = slicings(shape, spacing, diameter)
    if sum(length > 1 for length in shape) == 2:
        larger = slicings(shape, spacing, DETECTION.second_view * diameter)
        ways += [replace(way, is_turned=True) for way in larger]
    return ways


def border_of(labels: Ints) -> Ints:
    """The labels of the pixels on the picture's border."""
    sides = (labels.take([0, -1], axis) for axis, n in enumerate(labels.shape) if n > 1)
    return np.concatenate([labels.flat[:0], *sides], axis=None)


def foreground_of(maps: CellMaps, mask: Bools | None) -> Bools:
    is_volume = sum(length > 1 for length in maps.foreground.shape) > 2
    inside = maps.foreground > (DETECTION.volume_foreground if is_volume else 0.5)
    return inside if mask is None else inside & mask


def foreground_hierarchy(maps: CellMaps, mask: Bools | None) -> Hierarchy | None:
    """WS-Dynamics within the foreground, if there is any."""
    inside = foreground_of(maps, mask)
    return build_hierarchy(cell_weights(maps, 1, inside), "dynamics") if inside.any() else None


def least_size(shape: tuple[int, ...], spacing: Sequence[float], diameter: float) -> float:
    """The pixels of the smallest object, unless a minimum size is given."""
    steps = (step for step, length in zip(spacing, shape, strict=True) if length > 1)
    return math.prod(max(1, DETECTION.smallest_side * diameter / step) for step in steps)


def fills_picture(shape: tuple[int, ...], spacing: Sequence[float], diameter: float) -> bool:
    """Whether objects of this diameter are so large that one may be only uneven light."""
    return bool(diameter >= DETECTION.huge_share * max(np.multiply(shape, spacing)))


def is_uneven_light(grey: Floats, spacing: Sequence[float], maps: CellMaps) -> bool:
    """Whether the maps show one object with no steep outline: the bright middle of empty glass."""
    from scipy import ndimage  # it takes long to import

    _, n_objects = ndimage.label(maps.depth >= DETECTION.least_depth)
    if n_objects > 1:  # they may be cells between walls
        return False
    if not (is_outline := maps.boundary > 0.5).any():
        return True
    slope = np.zeros(grey.shape, np.float32)
    sigma = DETECTION.slope_sigma * max(np.multiply(grey.shape, spacing))
    add_gradient_magnitude(slope, smooth(grey, [sigma / step for step in spacing]), spacing, None)
    return bool(slope[is_outline].mean() < DETECTION.steep_outline * slope.mean())
