"""What kind of image this is, and how noisy, from a look at a few flat tiles of it.

Otsu's threshold parts the tiles into a bright and a dark phase. Walls are a thin, connected phase
that encloses pieces of the other. `subjects` tells photographs and contour maps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_hws.contours.channels import ChannelScaling, otsu_threshold, sample_pixels
from napari_hws.contours.filters import map_pixels, smooth
from napari_hws.contours.subjects import Subject, subject_of
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.distance import distance_transform
from napari_hws.core.slabs import Image

#: The most tiles that are looked at, their longest side, and the shortest side of any use.
TILES, TILE_SIDE, SHORTEST_SIDE = 4, 512, 16
#: Pieces with fewer pixels are specks.
SPECK = 20
#: A grey image with a shorter side shows too little to be told from a micrograph.
SHORTEST_GREY = 100


@dataclass(frozen=True)
class WallParameters:
    """The tuned numbers that tell a net of walls from a background. `_Phase` defines the terms."""

    #: Walls have at least this unity and sprawl, and the cells have less than `cell_sprawl`.
    unity: float = 0.8
    sprawl: float = 4
    cell_sprawl: float = 8
    #: Their depth is under `thin` times the cells', or `uneven_thin` at a spread over `uneven`.
    thin: float = 0.7
    uneven_thin: float = 1.5
    uneven: float = 0.28
    #: A tissue has this many cells for each piece of wall, and at most this unity of the cells.
    tissue: tuple[float, float] = 4, 0.5
    #: Walls no deeper than `outline_depth` pixels need only meet these looser two.
    outlines: tuple[float, float] = 2, 0.9
    outline_depth: float = 4


WALL = WallParameters()


class ImageKind(Enum):
    """The kinds of image that call for different gradients."""

    PHOTOGRAPH = auto()
    BRIGHT_CONTOURS = auto()
    DARK_CONTOURS = auto()
    BRIGHT_WALLS = auto()
    DARK_WALLS = auto()
    OTHER = auto()


@dataclass(frozen=True, eq=False)
class ImageAnalysis:
    """A look at an image with channels last. Its cost does not grow with the image."""

    channels: Image
    mask: Bools | None
    spacing: Sequence[float]
    scaling: ChannelScaling

    @property
    def is_photograph(self) -> bool:
        """Whether that is its `kind`, which may take longer to tell."""
        return self._subject is Subject.PHOTOGRAPH

    @cached_property
    def kind(self) -> ImageKind:
        """The kind of image."""
        if self.is_photograph:
            return ImageKind.PHOTOGRAPH
        if self._subject is Subject.CONTOUR_MAP:
            values = sample_pixels(self.channels, self.mask)
            is_bright = np.median(values) < (values.min() + values.max()) / 2
            return ImageKind.BRIGHT_CONTOURS if is_bright else ImageKind.DARK_CONTOURS
        if self._phases:
            bright, dark = self._phases
            if bright.walls_in(dark):
                return ImageKind.BRIGHT_WALLS
            if dark.walls_in(bright):
                return ImageKind.DARK_WALLS
        return ImageKind.OTHER

    def smoothing(self, least: float) -> float:
        """A sigma in pixels: `least`, and half a pixel more for each 8% of noise, up to 3 more."""
        noise = 0.0 if self._sample is None else self._sample.noise
        return least + min(int(noise / 0.08), 6) / 2

    @cached_property
    def _subject(self) -> Subject:
        """That of the middle plane. Three channels may be colours, whatever the file calls them."""
        *shape, n_channels = self.channels.shape
        is_plane = len(shape) == 2 and min(shape) >= SHORTEST_GREY
        if not (n_channels == 3 or (n_channels == 1 and is_plane)):
            return Subject.MICROGRAPH
        if not (axes := _plane(shape, self.spacing)):
            return Subject.PHOTOGRAPH  # the gradients for colours work at any size
        at = tuple(slice(None) if axis in axes else n // 2 for axis, n in enumerate(shape))
        return subject_of(self.channels[at], None if self.mask is None else self.mask[at])

    @cached_property
    def _phases(self) -> "tuple[_Phase, ...]":
        """The bright and the dark phase, or none if no tile holds both."""
        if self._sample is None:
            return ()
        tiles, counted, _ = self._sample
        above = tiles > otsu_threshold(tiles[counted])
        high, low = counted & above, counted & ~above
        mixed = high.any(axis=(1, 2)) & low.any(axis=(1, 2))
        sides = [(high, low), (low, high)] if mixed.any() else []
        return tuple(_Phase.measure(tiles[mixed], own[mixed], other[mixed]) for own, other in sides)

    @cached_property
    def _sample(self) -> "_Sample | None":
        boxes = _tiles(self.channels.shape[:-1], self.spacing)
        if not boxes:
            return None
        valid = None if self.mask is None else np.stack([self.mask[box] for box in boxes])
        tiles = map_pixels(
            self.scaling.brightness, np.stack([self.channels[box] for box in boxes]), valid
        )
        counted = np.ones(tiles.shape, bool) if valid is None else valid
        if np.count_nonzero(counted) < SHORTEST_SIDE**2:
            return None
        grain = _grain(tiles, counted)
        smooth(tiles, (0, 1.5, 1.5), valid)
        contrast = float(np.ptp(np.quantile(tiles[counted], [0.001, 0.999])))
        return _Sample(tiles, counted, grain / contrast if contrast else 0.0)


class _Sample(NamedTuple):
    """Smoothed tiles, their pixels inside the mask, and their noise as a share of the contrast."""

    tiles: Floats
    counted: Bools
    noise: float


def _plane(shape: Sequence[int], spacing: Sequence[float]) -> list[int]:
    """The two most finely sampled axes that are long enough, or none."""
    long = [axis for axis, length in enumerate(shape) if length >= SHORTEST_SIDE]
    return sorted(long, key=lambda axis: (spacing[axis], -axis))[:2] if len(long) > 1 else []


def _tiles(shape: Sequence[int], spacing: Sequence[float]) -> list[tuple[slice | int, ...]]:
    """Tiles in the most finely sampled plane, spread along the image's diagonal."""
    if not (plane := _plane(shape, spacing)):
        return []
    sides = [min(length, TILE_SIDE) if axis in plane else 1 for axis, length in enumerate(shape)]
    count = min(TILES, math.prod(shape) // math.prod(sides))
    tiles = []
    for share in (np.arange(count) + 0.5) / count:
        starts = [round(share * (length - side)) for length, side in zip(shape, sides, strict=True)]
        spans = zip(starts, sides, strict=True)
        tiles.append(tuple(slice(at, at + side) if side > 1 else at for at, side in spans))
    return tiles


def _grain(tiles: Floats, counted: Bools) -> float:
    """The deviation of white noise that would give these second differences in both axes."""
    bends = np.diff(np.diff(tiles.astype(np.float64), 2, axis=1), 2, axis=2)
    whole = counted[:, 2:] & counted[:, 1:-1] & counted[:, :-2]
    usable = bends[whole[..., 2:] & whole[..., 1:-1] & whole[..., :-2]]
    return float(np.abs(usable).mean()) * math.sqrt(math.pi / 2) / 6 if usable.size else 0.0


@dataclass(frozen=True)
class _Phase:
    """The pixels on one side of the threshold.

    Attributes:
        pieces: How many connected pieces a tile has, specks aside.
        unity: The share of the phase that lies in each tile's largest piece.
        depth: The mean distance to the other phase, in pixels.
        sprawl: A piece's area over that of the largest disc in it, averaged over the pixels.
        spread: The deviation of its brightness, over the contrast between the phases.
    """

    pieces: float
    unity: float
    depth: float
    sprawl: float
    spread: float

    @classmethod
    def measure(cls, tiles: Floats, own: Bools, other: Bools) -> "_Phase":
        from scipy import ndimage

        pieces = largest = depths = sprawl = 0.0
        for part, rest in zip(own, other, strict=True):
            labels = ndimage.label(part)[0][part]
            depth = distance_transform(rest, (1, 1))[part]
            areas = np.bincount(labels)[1:]
            radii = np.zeros(len(areas), np.float32)
            np.maximum.at(radii, labels - 1, depth)
            pieces += np.count_nonzero(areas >= SPECK)
            largest += areas.max()
            depths += depth.sum()
            sprawl += (areas**2 / (np.pi * radii**2)).sum()
        size = np.count_nonzero(own)
        values = tiles[own].astype(np.float64)
        spread = values.std() / abs(values.mean() - tiles[other].mean(dtype=np.float64))
        return cls(pieces / len(own), largest / size, depths / size, sprawl / size, spread)

    def walls_in(self, cells: "_Phase") -> bool:
        """Whether this is a thin net around the other phase, rather than an even background."""
        thinness = self.depth / cells.depth
        is_thin = thinness < (WALL.uneven_thin if self.spread > WALL.uneven else WALL.thin)
        is_net = self.unity >= WALL.unity and self.sprawl >= WALL.sprawl and is_thin
        is_tissue, is_outline = (
            cells.pieces >= pieces * self.pieces and cells.unity <= unity
            for pieces, unity in (WALL.tissue, WALL.outlines)
        )
        are_cells = is_tissue or (is_outline and self.depth <= WALL.outline_depth)
        return is_net and are_cells and cells.sprawl < WALL.cell_sprawl
