"""Which marker each patch belongs to.

The markers flood the patches, as in a seeded watershed. A minimum cut then moves the outline
between the objects and the background wherever the colours outweigh the cost of a new outline.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import mincut, watershed
from napari_hws.core.arrays import Bools, Floats, Ints
from napari_hws.core.markers import BACKGROUND
from napari_hws.core.refinement.palette import Palette
from napari_hws.core.refinement.patches import Patches

#: Contour strength runs from 0 for a faint boundary to 1 for a strong one. A new outline costs
#: exp(-SHARPNESS * strength) for each unit of its length.
SHARPNESS = 6
#: The weight of the colours: the gain for each unit of log odds over an object's whole area,
#: where an outline through flat ground as long as the object is wide costs 1.
COLOUR = 0.5
#: The log odds in favour of the side on which the seeded watershed put a patch.
TRUST = 0.5
#: Paint that lies wholly on a contour of this strength may belong to either side of it.
ON_CONTOUR = 0.5


class Seeds(NamedTuple):
    """Markers in patches. Each spreads from its position once the flood reaches its height."""

    patches: Ints
    markers: Ints
    heights: Floats
    positions: Floats

    @classmethod
    def from_dabs(cls, dabs: NDArray[np.float64]) -> Self:
        """Seeds from the rows of `Patches.dabs`."""
        patches, markers = dabs[:, :2].T.astype(np.int32, order="C")
        positions = (dabs[:, 4:] / dabs[:, 3:4]).astype(np.float32, order="C")
        return cls(patches, markers, dabs[:, 2].astype(np.float32), positions)

    def where(self, chosen: Bools) -> "Seeds":
        """The chosen seeds."""
        return Seeds._make(column[chosen] for column in self)


class GraphCut:
    """Gives each patch a marker. The answer depends only on the seeds and the image's border."""

    def __init__(self, patches: Patches) -> None:
        self._patches, self._graph, self._palette = patches, patches.graph, Palette(patches)
        low, high = self._graph.usual_range()
        self.on_contour = low + ON_CONTOUR * (high - low)
        strengths = ((self._graph.means.astype(float) - low) / (high - low)).clip(0)
        lengths = self._graph.lengths / max(1, np.count_nonzero(patches.steps) / patches.ndim)
        self._costs = (lengths * np.exp(-SHARPNESS * strengths)).astype(np.float32)

    def owners(self, painted: Seeds, border: Ints) -> Ints:
        """Each patch's marker. The patches of `border` are background unless they are painted."""
        everywhere = np.ones(len(self._patches), bool)
        if not (painted.markers > BACKGROUND).any():
            return np.full(len(everywhere), BACKGROUND, np.int32)
        border = border[~np.isin(border, painted.patches, kind="table")]
        seeds = self._seeds(painted, border)
        flood = self._flood(seeds, everywhere)
        held = flood[seeds.patches] == seeds.markers
        is_object = seeds.markers > BACKGROUND
        if is_object[held].any() and not is_object[held].all() and not self._patches.has_walls:
            is_border = np.arange(len(held)) >= len(painted.patches)
            inside = self._cut(flood, seeds.where(held), is_border[held])
            if not np.array_equal(inside, flood > BACKGROUND):
                # This also drops the pieces that no object's stroke is joined to.
                flood = self._flood(seeds.where(is_object), inside)
        return flood.clip(BACKGROUND)

    def _seeds(self, painted: Seeds, border: Ints) -> Seeds:
        heights = np.where(painted.heights > self.on_contour, painted.heights, -np.inf)
        return Seeds(
            np.append(painted.patches, border),
            np.append(painted.markers, np.full_like(border, BACKGROUND)),
            np.append(heights, np.full(len(border), -np.inf)).astype(np.float32),
            np.concatenate([painted.positions, self._patches.centres[border]]),
        )

    def _flood(self, seeds: Seeds, is_open: Bools) -> Ints:
        graph, centres = self._graph, self._patches.centres
        return watershed.seeded_watershed(
            graph.starts, graph.heads, graph.passes, centres, is_open.view(np.uint8), *seeds
        )

    def _cut(self, flood: Ints, seeds: Seeds, is_border: Bools) -> Bools:
        """The patches of all objects together. The flood's own outline costs nothing."""
        graph, areas, inside = self._graph, self._patches.areas, flood > BACKGROUND
        odds, n_objects = self._odds(flood, seeds, is_border)
        area = min(areas[inside].sum() / n_objects, areas[~inside].sum())
        width = area ** (1 / self._patches.ndim)
        gains = (odds + np.where(inside, TRUST, -TRUST)) * areas * (COLOUR / width)
        gains[seeds.patches] = np.where(seeds.markers > BACKGROUND, np.inf, -np.inf)
        costs = self._costs * (inside.take(graph.tails) == inside.take(graph.heads))
        return mincut.source_side(graph.starts, graph.heads, graph.twins, costs, gains)

    def _odds(self, flood: Ints, seeds: Seeds, is_border: Bools) -> tuple[NDArray[np.float64], int]:
        """The log odds that each patch's colour is an object's, and the number of objects.

        A patch is compared with the object that flooded it, or else with the one most like it.
        The background's colours come half from its strokes and half from the image's border.
        """
        markers = np.union1d([0, BACKGROUND], seeds.markers)  # 0 stands for the border
        groups = np.searchsorted(markers, seeds.markers * ~is_border)
        usual = self._palette.likelihoods(seeds.patches, groups, len(markers))
        background = np.logaddexp(usual[0], usual[1]) - np.log(2)
        usual[:2] = usual[2:].max(axis=0)
        rows = np.searchsorted(markers, flood).clip(max=len(markers) - 1)
        rows[markers[rows] != flood] = 0
        return (usual - background)[rows, self._palette.shades], len(markers) - 2
