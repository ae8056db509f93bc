"""From labelled images and volumes to a bounded number of flat tiles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_hws.contours.cell_targets import typical_diameter
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.resampling import Resampling
from napari_hws.contours.slicing import directions, slicings
from napari_hws.contours.tuned_network import TunedNetwork, usual_or_own
from napari_hws.core import boxes
from napari_hws.core.arrays import Bools, Floats, Ints
from napari_hws.core.distance import distance_transform
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.image.picture import Picture
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.learning.parameters import LEARNING

_TOO_FEW = (
    "Learning needs at least two labelled objects, each with a number of its own: one to learn "
    "from, and one to check the result on."
)


class Labelled(NamedTuple):
    """A picture and its objects. If they are `complete`, 0 is background.

    Otherwise it is unknown, except in `ground`, where the user has deleted false objects.
    """

    picture: Picture
    labels: np.ndarray
    complete: bool
    ground: Bools | None = None


class _ScaledPicture(Picture):
    """A picture whose values are the network's input already, on the scale of the whole image."""

    def planes(self) -> Floats:
        return np.moveaxis(self.data, -1, 0)


@dataclass(frozen=True, eq=False)
class Example:
    """A tile of a flat image or of a slice, in the image's own pixels.

    Attributes:
        picture: The tile's planes, spacing and mask.
        labels: The user's objects, whose numbers hold across all examples.
        complete: Whether 0 is background.
        ground: Where it is background in any case.
        source: The picture that the tile was cut from.
        diameter: That of a typical object, in the units of the spacing.
        seen: The tile's shape when it is resized for the network.
    """

    picture: Picture
    labels: Ints
    complete: bool
    ground: Bools
    source: Picture
    diameter: float
    seen: tuple[int, ...]

    @cached_property
    def planes(self) -> Floats:
        """The tile as the network sees it."""
        resampling = Resampling(self.labels.shape, self.seen)
        return resampling.read(self.picture.planes(), boxes.whole(self.seen))

    def resized(self, values: np.ndarray) -> np.ndarray:
        """Labels or a mask of the tile, at the network's scale."""
        return boxes.picked(values.__getitem__, boxes.whole(self.seen), self.seen, values.shape)

    def detect(self, network: TunedNetwork | None, diameter: float | None = None) -> Ints:
        """What `detect_objects` finds in the tile, by default at the size that it would choose."""
        diameter = diameter or self.source.diameter_with(network)
        return Detection(self.picture, diameter, network).labels(Selection())

    def territory(self, numbers: Ints) -> Bools:
        """The pixels that are nearer to one of these objects than to any other labelled one."""
        is_own = np.isin(self.labels, numbers)
        is_other = (self.labels > 0) & ~is_own
        return distance_transform(is_own, (1, 1)) < distance_transform(is_other, (1, 1))


class _Plane(NamedTuple):
    """A flat image or a slice of a volume. `place` takes it from the picture."""

    place: tuple[int | slice, ...]
    labels: np.ndarray
    ground: Bools
    spacing: tuple[float, ...]


class _Tile(NamedTuple):
    """A box in a plane of the picture with the number `owner`, and its zoom along each axis."""

    owner: int
    plane: _Plane
    box: Box
    zooms: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.plane.labels[self.box]

    @property
    def seen(self) -> tuple[int, ...]:
        return tuple(max(1, round(side)) for side in self.zooms * self.labels.shape)


def examples_of(labelled: Sequence[Labelled]) -> list[Example]:
    """Tiles from all over the pictures. Objects are numbered from 1 in the order of appearance."""
    planes = [list(_planes(one)) for one in labelled]
    diameters = _diameters(planes)
    tiles = [
        tile
        for owner, one in enumerate(labelled)
        for plane in planes[owner]
        for tile in _tiles(owner, plane, diameters[owner], one.complete)
    ]
    numbers: dict[tuple[int, float], int] = {}
    examples: list[Example] = []
    for tile in _chosen(tiles):
        checkpoint()
        (source, _, complete, _), index = labelled[tile.owner], tile.plane.place
        if not examples or examples[-1].source is not source:
            values = np.moveaxis(source.planes(), 0, -1)
        mask = None if source.mask is None else source.mask[index][tile.box]
        picture = _ScaledPicture(values[index][tile.box].copy(), True, tile.plane.spacing, mask)
        own, firsts, places = np.unique(tile.labels, return_index=True, return_inverse=True)
        for value in own[firsts.argsort()]:
            if value:
                numbers.setdefault((tile.owner, value), len(numbers) + 1)
        labels = np.array([numbers.get((tile.owner, one), 0) for one in own], np.int32)[places]
        ground, diameter = tile.plane.ground[tile.box], diameters[tile.owner]
        examples.append(Example(picture, labels, complete, ground, source, diameter, tile.seen))
    if len(numbers) < 2:
        raise InputError(_TOO_FEW)
    return examples


def _planes(labelled: Labelled) -> Iterator[_Plane]:
    """A flat image, or some labelled slices of a volume in each direction that detection uses."""
    picture, labels, complete, ground = labelled
    ground = np.broadcast_to(False, labels.shape) if ground is None else ground
    is_known = (labels > 0) | ground
    if complete and not is_known.any():  # an empty volume teaches too
        is_known = np.broadcast_to(True, labels.shape)
    for axes in _drawn_direction(labels) or directions(picture.shape, picture.spacing):
        checkpoint()
        across = [axis for axis in range(labels.ndim) if axis not in axes]
        places = np.argwhere(is_known.any(axis=axes)) if across else np.zeros((1, 0), int)
        count = min(len(places), LEARNING.slices)
        for index in range(count):
            fixed = dict(
                zip(across, places[(2 * index + 1) * len(places) // (2 * count)], strict=True)
            )
            at = tuple(fixed.get(axis, slice(None)) for axis in range(labels.ndim))
            yield _Plane(at, labels[at], ground[at], tuple(picture.spacing[axis] for axis in axes))


def _drawn_direction(labels: np.ndarray) -> list[tuple[int, int]]:
    """The axes of the slices, if a volume's objects were drawn in single slices and end there."""
    for axis, axes in enumerate([(1, 2), (0, 2), (0, 1)] if labels.ndim == 3 else []):
        stack = np.moveaxis(labels, axis, 0)
        n_continued = np.count_nonzero((stack[1:] == stack[:-1]) & (stack[1:] > 0))
        if n_continued < LEARNING.continued_share * np.count_nonzero(labels):
            return [axes]
    return []


def _diameters(planes: Sequence[Sequence[_Plane]]) -> list[float]:
    """For the planes of each picture, the typical diameter in the units of the spacing."""

    def of_objects(plane: _Plane) -> Floats:
        areas = np.unique(plane.labels[plane.labels > 0], return_counts=True)[1]
        return np.sqrt(areas * math.prod(plane.spacing) * 4 / np.pi)

    each = [np.concatenate([[], *map(of_objects, own)]) for own in planes]
    if not any(map(len, each)):
        raise InputError(_TOO_FEW)
    usual = typical_diameter(np.concatenate(each))
    return [usual_or_own(usual, typical_diameter(own)) if len(own) else usual for own in each]


def _tiles(owner: int, plane: _Plane, diameter: float, complete: bool) -> Iterator[_Tile]:
    """Tiles that cover a plane, or only the surroundings of its objects if others are unknown."""
    shape = plane.labels.shape
    between_views = diameter * math.sqrt(DETECTION.second_view)
    zooms = np.divide(slicings(shape, plane.spacing, between_views)[0].seen, shape)
    margins = np.ceil(LEARNING.side / zooms).astype(int).tolist()
    sides = boxes.even_sides(shape, int(LEARNING.tile**2 / zooms.prod()))
    for box in boxes.tiled(boxes.whole(shape), sides):
        if complete:
            yield _Tile(owner, plane, box, zooms)
        elif (
            around := boxes.bounding_box((plane.labels[box] > 0) | plane.ground[box])
        ) is not None:
            yield _Tile(owner, plane, boxes.grown(boxes.absolute(around, box), margins, box), zooms)


def _chosen(tiles: Sequence[_Tile]) -> list[_Tile]:
    """Random tiles, up to `max_pixels` and in their old order. Those with objects come first."""
    shuffled = np.random.default_rng(0).permutation(len(tiles))
    ranked = sorted(shuffled, key=lambda index: not tiles[index].labels.any())
    pixels = np.cumsum([math.prod(tiles[index].seen) for index in ranked])
    count = np.searchsorted(pixels, LEARNING.max_pixels) + 1
    return [tiles[index] for index in sorted(ranked[:count])]
