"""The refined method. Each update labels all patches, and redraws pixels only near changes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws._kernels import tracing
from napari_hws.core.appearance import Appearance
from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.errors import InputError
from napari_hws.core.extraction.border import sides_of
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import BACKGROUND, FlatIndices, Markers
from napari_hws.core.refinement.graph_cut import GraphCut, Seeds
from napari_hws.core.refinement.patches import COLOUR_STEPS, Patches, in_3d
from napari_hws.core.threads import parallel

#: The outline may move by this share of a region's width, within these bounds in pixels.
REACH, MIN_REACH, MAX_REACH = 1 / 3, 1, 6
#: The upper bound in a volume, where the band along the outline holds far more pixels.
MAX_REACH_3D = 1
#: At the outline, a step of this size in Lab weighs as much as a strong contour.
STRONG_COLOUR = 25


class Refinement:
    """Objects from the contours and the colours under the strokes, with a pixel-level outline."""

    stuck = False

    def __init__(self, tree: Hierarchy, image: ArrayLike | None) -> None:
        if image is None:
            raise InputError("The refined method needs the image: pass it as image=.")
        if len(tree.shape) > 3:
            raise InputError(
                f"The refined method works on up to 3 axes, and this image has {len(tree.shape)}. "
                "Use Algorithm 1, or say which axes hold time and channels."
            )
        self._patches = patches = Patches(tree, Appearance(image, tree.shape, tree.mask))
        self._graph_cut = GraphCut(patches)
        self._border = _BorderPatches(tree, patches, self._graph_cut.on_contour)
        most = MAX_REACH_3D if patches.ndim == 3 else MAX_REACH
        self._reach = min(max(round(REACH * patches.side), MIN_REACH), most)
        self._tracer = _tracer(patches, len(tree.shape), self._reach)
        self._dabs: dict[int, NDArray[np.float64]] = {}  # the paint in each painted block
        self._owners = np.full(len(patches), BACKGROUND, np.int32)
        self._contested = np.zeros(len(patches), bool)  # holds paint that is not its owner's

    def update(
        self, markers: Markers, changed: FlatIndices, border: Ints, labels: NDArray[Any]
    ) -> Box | None:
        """Bring `labels` up to date, with the sorted leaves of `border` as background."""
        if not self._border.follow(border) and not len(changed):
            return None
        stale = np.zeros(len(self._patches), bool)
        stale[self._patches.image.reshape(-1)[changed]] = True
        seeds = self._seeds(markers, self._patches.blocks_near(np.flatnonzero(stale), 0))
        owners = self._graph_cut.owners(seeds, self._border.patches)
        contested = np.zeros_like(stale)
        contested[seeds.patches[owners[seeds.patches] != seeds.markers]] = True
        stale |= (owners != self._owners) | (contested != self._contested)
        self._owners, self._contested = owners, contested
        blocks = self._patches.blocks_near(np.flatnonzero(stale), 2 * self._reach)
        return self._draw(blocks, markers, labels)

    def _seeds(self, markers: Markers, repainted: list[int]) -> Seeds:
        """The seeds of all paint, in block order so that the order of strokes has no effect."""
        self._dabs |= {block: self._patches.dabs(block, markers.array) for block in repainted}
        dabs = [self._dabs[block] for block in sorted(self._dabs)]
        return Seeds.from_dabs(np.concatenate([np.empty((0, 7)), *dabs]))

    def _draw(self, blocks: list[int], markers: Markers, labels: NDArray[Any]) -> Box | None:
        corners = [self._patches.blocks[block] for block in blocks]
        arrays = self._owners, self._contested.view(np.uint8), in_3d(markers.array), in_3d(labels)
        differs = parallel(lambda block: self._tracer.draw(block, *arrays), corners)
        if not any(differs):
            return None
        starts, stops = np.array(corners)[differs].transpose(1, 0, 2)[..., 3 - labels.ndim :]
        return tuple(map(slice, starts.min(axis=0).tolist(), stops.max(axis=0).tolist()))


class _BorderPatches:
    """The patches that hold a pixel of the border whose leaf counts as background.

    Where a contour meets the border, it is chance which leaf has it. So pixels higher than
    `on_contour` count only for a leaf that has no others on the border.
    """

    def __init__(self, tree: Hierarchy, patches: Patches, on_contour: float) -> None:
        pixels = np.concatenate([np.empty(0, np.intp), *(side.pixels for side in sides_of(tree))])
        leaves = tree.leaves.reshape(-1)[pixels].astype(np.int64)
        is_low = np.zeros(len(pixels), bool)
        for plane, step in zip(patches.weights, patches.steps, strict=True):
            is_low |= np.minimum(plane[pixels], plane[pixels - step]) <= on_contour
        counts = is_low | ~np.isin(leaves, leaves[is_low], kind="table")
        pairs = distinct((leaves * len(patches) + patches.image.reshape(-1)[pixels])[counts])
        self._leaves, self._patches = np.divmod(pairs, len(patches))
        self._border: Ints = np.empty(0, np.int32)
        self.patches: Ints = np.empty(0, np.int32)

    def follow(self, border: Ints) -> bool:
        """Take these leaves as the border's, and say whether that is a change."""
        if np.array_equal(border, self._border):
            return False
        self._border = border
        self.patches = distinct(self._patches[np.isin(self._leaves, border)].astype(np.int32))
        return True


def _tracer(patches: Patches, n_axes: int, reach: int) -> tracing.Tracer:
    low, high = patches.graph.usual_range()
    return tracing.Tracer(
        patches.image,
        patches.colours.reshape(patches.image.size, -1),
        patches.weights[:n_axes],
        low,
        min(1 / (high - low), 1e30),
        0 if patches.has_walls else 1 / (STRONG_COLOUR * COLOUR_STEPS),
        reach,
    )
