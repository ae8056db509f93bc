"""A few thousand small pieces of the image, and the graph of their boundaries.

The image is divided into blocks. A patch is the part of one of the hierarchy's fine regions that
lies in one block, or in one tile of a block if the region is large. So patches follow the
contours, and none is large even where the image is flat.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import patches as kernel
from napari_hws.core.appearance import Appearance
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.grid import flat_offset
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.core.slabs import slabs
from napari_hws.core.threads import parallel

#: A block's first pixel and the one after its last, as (z, y, x).
Corners = tuple[tuple[int, ...], tuple[int, ...]]

#: The hierarchy is cut into this many regions, or twice the root of the pixel count if more.
MIN_REGIONS = 3000
#: A region is large at LARGE times the mean area. A tile is TILE mean regions wide.
LARGE, TILE = 4, 1.5
#: A block is two tiles wide, and at least this many pixels.
NARROWEST_BLOCK = 24
#: Colours are held as 16-bit integers, with this many steps to a unit of Lab.
COLOUR_STEPS = 64
#: The contours are walls if the weights correlate this well with the pixels' values. On the
#: GrabCut photographs they stay below 0.5, and with the boundary gradients above 0.9.
WALLS = 0.7
#: About this many edges are sampled to measure that correlation.
SAMPLE = 50_000


def in_3d(array: NDArray[Any]) -> NDArray[Any]:
    """A view with leading axes of length 1, as the kernels take it."""
    return array[(None,) * (3 - array.ndim)]


@dataclass(frozen=True)
class PatchGraph:
    """The patches' adjacency, with two arcs for each boundary.

    The arcs from starts[i] to starts[i + 1] leave patch i. An arc runs from its tail to its head,
    and its twin is its reverse. `lengths` counts the grid edges across the boundary, `means` is
    their mean weight, and `passes` their lowest.
    """

    starts: Ints
    tails: Ints
    heads: Ints
    twins: Ints
    lengths: Floats
    means: Floats
    passes: Floats

    @classmethod
    def from_rows(cls, rows: NDArray[np.float64], count: int) -> Self:
        """Pool rows of two patches, and the number, sum and least of the weights between them."""
        ends = rows[:, :2].astype(np.int64)
        keys, arcs = np.unique(np.append(ends @ [count, 1], ends @ [1, count]), return_inverse=True)
        tails, heads = np.divmod(keys, count)
        lengths, totals = (np.bincount(arcs, np.tile(rows[:, column], 2)) for column in (2, 3))
        passes = np.full(len(keys), np.inf)
        np.minimum.at(passes, arcs, np.tile(rows[:, 4], 2))
        starts = np.searchsorted(tails, np.arange(count + 1))
        twins = np.searchsorted(keys, heads * count + tails)
        columns: list[Any] = [array.astype(np.int32) for array in (starts, tails, heads, twins)]
        columns += [array.astype(np.float32) for array in (lengths, totals / lengths, passes)]
        return cls(*columns)

    def usual_range(self) -> tuple[float, float]:
        """The mean weights of a faint boundary and of a strong one, in the gradient's units."""
        if not len(self.means):
            return 0, 1
        low, high, top = np.quantile(
            self.means, [0.01, 0.99, 1], weights=self.lengths.astype(float), method="inverted_cdf"
        ).tolist()
        return low, next((end for end in (high, top) if end > low), low + max(1, abs(low)))


class Patches:
    """The patches of an image with up to three axes. Number 0 is the outside of the mask.

    Attributes
    ----------
    image, colours
        Each pixel's patch, and its appearance in COLOUR_STEPS. All positions here have three axes.
    weights, steps
        The flat edge weights, and the offset of each direction in the flat image.
    blocks, side
        The corners of each block, and the width of the mean region. Block i holds the patches
        from firsts[i] to firsts[i + 1].
    areas, centres, means
        Each patch's pixel count, mean position and mean colour.
    has_walls
        Whether the contours are bright or dark lines. Colour then tells a wall from a cell, but
        not one cell from another, and its steps lie beside the outline.
    """

    def __init__(self, tree: Hierarchy, appearance: Appearance) -> None:
        checkpoint("Preparing the refined method", 0)
        n_pixels = int(tree.areas[1:].sum())
        wanted = max(MIN_REGIONS, 2 * math.isqrt(n_pixels))
        self.ndim = max(1, sum(length > 1 for length in tree.shape))
        self.side: float = (n_pixels / wanted) ** (1 / self.ndim)
        self.weights = tree.weights.values.reshape(len(tree.offsets), -1)
        self.steps = np.array([flat_offset(way, tree.shape) for way in tree.offsets], np.int64)
        self.image: Ints = in_3d(np.empty(tree.shape, np.int32))

        tile = max(1, round(TILE * self.side))
        self._width = tile * max(2, -(-NARROWEST_BLOCK // tile))
        self._grid = tuple(-(-length // self._width) for length in self.image.shape)
        self.blocks = _blocks(self.image.shape, self._width)
        self.firsts = self._number(tree, wanted, tile)
        self.colours = _colours(appearance, tree.shape).reshape(*self.image.shape, -1)
        self.has_walls = self._follows_values()
        self._measure()

    def __len__(self) -> int:
        return self.firsts[-1]

    def blocks_near(self, patches: NDArray[Any], margin: int) -> list[int]:
        """The blocks that come within `margin` pixels of any of these patches."""
        first = (self._bounds[patches, 0] - margin).clip(0) // self._width
        last = np.minimum(
            (self._bounds[patches, 1] + margin) // self._width, np.add(self._grid, -1)
        )
        near = np.zeros(self._grid, bool)
        for step in np.ndindex(*((last - first).max(axis=0, initial=0) + 1)):
            near[tuple(np.minimum(first + step, last).T)] = True
        return np.flatnonzero(near).tolist()

    def dabs(self, block: int, markers: NDArray[Any]) -> NDArray[np.float64]:
        """A row for each marker in each of the block's patches.

        It holds the patch, the marker, the lowest edge at those pixels, their count, and the sums
        of their z, y and x.
        """
        return kernel.dabs(self.image, in_3d(markers), self.weights, self.steps, *self._span(block))

    def _span(self, block: int) -> tuple[Corners, int, int]:
        return self.blocks[block], self.firsts[block], self.firsts[block + 1]

    def _number(self, tree: Hierarchy, wanted: int, tile: int) -> list[int]:
        table, areas = _cut(tree, wanted)
        if np.median(areas[1:]) * 10 < areas[1:].sum() / wanted:
            # QFZ and WS-Dynamics spend their regions on specks, and leave the rest undivided.
            tree = build_hierarchy(tree.weights, "area")
            table, areas = _cut(tree, wanted)
        is_large = (areas > LARGE * areas[1:].sum() / wanted).view(np.uint8)
        leaves, latest, firsts = in_3d(tree.leaves), np.zeros(len(areas), np.int32), [1]
        for corners in self.blocks:
            checkpoint(fraction=len(firsts) / len(self.blocks))
            firsts.append(
                kernel.number(
                    leaves, table, is_large, corners, tile, firsts[-1], latest, self.image
                )
            )
        return firsts

    def _follows_values(self) -> bool:
        sample = slice(None, None, self.image.size // SAMPLE | 1)
        weights = self.weights[self.steps.argmax(), sample].astype(float)
        colours = self.colours.reshape(self.image.size, -1)[sample]
        weights, colours = weights[weights < np.inf], colours[weights < np.inf]
        if not len(weights):
            return False
        weights, colours = weights - weights.mean(), colours - colours.mean(axis=0)
        explained = colours @ np.linalg.lstsq(colours, weights)[0]
        return bool(np.square(explained).sum() > WALLS**2 * np.square(weights).sum())

    def _measure(self) -> None:
        sums = np.zeros((len(self), 4 + self.colours.shape[-1]), np.int64)
        self._bounds = np.zeros((len(self), 2, 3), np.int32)
        self._bounds[:, 0] = self.image.shape

        def measure(block: int) -> NDArray[np.float64]:
            kernel.measure(self.image, self.colours, self.blocks[block], sums, self._bounds)
            return kernel.boundaries(self.image, self.weights, self.steps, *self._span(block))

        rows = np.concatenate(parallel(measure, range(len(self.blocks))))
        self.graph = PatchGraph.from_rows(rows, len(self))
        self.areas = sums[:, 0].copy()
        self.centres: Floats = (sums[:, 1:4] / sums[:, :1].clip(1)).astype(np.float32)
        self.means = np.rint(sums[:, 4:] / sums[:, :1].clip(1)).astype(np.int16)


def _blocks(shape: tuple[int, ...], width: int) -> list[Corners]:
    starts = itertools.product(*(range(0, length, width) for length in shape))
    return [(start, tuple(map(min, (at + width for at in start), shape))) for start in starts]


def _cut(tree: Hierarchy, regions: int) -> tuple[Ints, NDArray[Any]]:
    """Each leaf's region, and each region's area. Unlike a horizontal cut, it splits ties."""
    is_open = np.zeros(tree.n_leaves + 1, bool)
    is_open[1 + tree.merges[max(0, tree.n_leaves - max(regions, tree.n_islands)) :]] = True
    is_open[1] = True
    table = is_open.cumsum(dtype=np.int32)
    return table, np.bincount(table, tree.areas)


def _colours(appearance: Appearance, shape: tuple[int, ...]) -> NDArray[np.int16]:
    colours = np.empty((*shape, appearance.n_channels), np.int16)

    def fill(rows: slice) -> None:
        colours[rows].reshape(-1, appearance.n_channels)[...] = appearance[rows].T * COLOUR_STEPS

    parallel(fill, slabs(shape))
    return colours
