"""What kind of image this is, and how noisy, from a look at a few flat tiles of it.

Otsu's threshold parts the tiles into a bright and a dark phase. Walls are a thin, connected phase
that encloses pieces of the other. A colour image is a photograph unless its colours are a dye's.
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
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.distance import distance_transform
from napari_hws.core.slabs import Image

#: The most tiles that are looked at, their longest side, and the shortest side of any use.
TILES, TILE_SIDE, SHORTEST_SIDE = 4, 512, 16
#: Pieces with fewer pixels are specks.
SPECK = 20
#: In stained tissue, green is the weakest colour in more than this share of the coloured pixels.
PURPLE_SHARE = 0.9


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

    PHOTOGRAPH = auto()  # in colour, and no micrograph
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
    is_colour: bool

    @cached_property
    def kind(self) -> ImageKind:
        """The kind of image."""
        if self.is_colour and not (self._is_micrograph() and self._sample):
            return ImageKind.PHOTOGRAPH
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

    def _is_micrograph(self) -> bool:
        """Whether a colour image shows stained tissue, or many pieces in a dye's colours."""
        rgb = sample_pixels(self.channels, self.mask)
        if _is_purple(rgb) or _is_brown_and_blue(rgb):
            return True
        is_on_black = np.quantile(rgb.max(axis=-1), 0.25) <= 0.1 * rgb.max()
        if not ((is_on_black or _is_one_stain(rgb)) and self._phases):
            return False
        # One bird against the sky is a photograph still. Stained cells come in numbers.
        objects = self._phases[0 if is_on_black else 1]
        return objects.pieces >= 8 and objects.unity <= 0.3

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


def _tiles(shape: Sequence[int], spacing: Sequence[float]) -> list[tuple[slice | int, ...]]:
    """Tiles in the most finely sampled plane, spread along the image's diagonal."""
    long = [axis for axis, length in enumerate(shape) if length >= SHORTEST_SIDE]
    plane = sorted(long, key=lambda axis: (spacing[axis], -axis))[:2]
    if len(plane) < 2:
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


def _is_purple(rgb: Image) -> bool:
    """Whether the colours are those of haematoxylin and eosin. Bare glass does not count."""
    tissue = rgb[np.ptp(rgb, axis=-1) > 0.05 * rgb.max()]
    is_purple = tissue[:, 1] < np.minimum(tissue[:, 0], tissue[:, 2])
    return len(tissue) > 0.05 * len(rgb) and bool(is_purple.mean() > PURPLE_SHARE)


def _is_brown_and_blue(rgb: Image) -> bool:
    """Whether the colours are mixtures of DAB and haematoxylin, with light shining through."""
    white = rgb.max()
    if (
        white <= 0 or np.quantile(rgb.max(axis=-1), 0.05) <= 0.41 * white
    ):  # a photograph has shadows
        return False
    from skimage.color import hdx_from_rgb  # it takes long to import

    density = -np.log(np.maximum(rgb / white, 1 / 255))
    density = density[density.sum(axis=-1) > 0.3]
    if len(density) < 0.05 * len(rgb) or np.quantile(rgb.min(axis=-1), 0.9) < 0.55 * white:
        return False
    amounts = density @ hdx_from_rgb  # of the two stains, and of what neither explains
    is_explained = np.abs(amounts[:, 2]).mean() < 0.2 * np.linalg.norm(density, axis=-1).mean()
    is_coloured = np.mean(np.ptp(rgb, axis=-1) > 0.05 * white) > 0.25
    return bool(
        is_explained and is_coloured and np.mean(amounts[:, :2].min(axis=-1) < -0.05) < 0.15
    )


def _is_one_stain(rgb: Image) -> bool:
    """Whether the colours are those of one stain on white."""
    variances = np.linalg.eigvalsh(np.cov(rgb.T, bias=True))
    is_one_hue = variances[-1] >= 0.95 * variances.sum()
    return bool(is_one_hue and np.quantile(rgb.min(axis=-1), 0.75) >= 0.7 * rgb.max())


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
