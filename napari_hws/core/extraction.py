"""Algorithm 1, kept up to date stroke by stroke."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.claims import Claims, GapIndex
from napari_hws.core.grid import Box
from napari_hws.core.hierarchy import Hierarchy
from napari_hws.core.leaf_pixels import LeafPixels
from napari_hws.core.markers import Markers, Pixels


class Extraction:
    """Each object is the union of the regions that hold its marker and no other."""

    def __init__(self, tree: Hierarchy, image: ArrayLike | None = None) -> None:
        self._tree = tree
        self._index, self._pixels = GapIndex(tree.gaps), LeafPixels(tree)
        self._marked: Ints = np.empty(0, np.int32)
        self._owners: Ints = np.empty(0, np.int32)
        self._claims = Claims()
        self.stuck = False

    def update(
        self, markers: Markers, changed: Pixels, frame: Ints, labels: NDArray[Any]
    ) -> Box | None:
        """Bring `labels` up to date, with the sorted leaves of `frame` as background."""
        touched = distinct(self._tree.leaves.reshape(-1)[changed])
        self._record(touched, self._pixels.owners(touched, markers))
        claims = self._index.claim(self._marked, self._owners, frame)
        changes = claims.changes_from(self._claims, self._tree.n_leaves)
        self._claims = claims

        touched_rows = np.stack([touched, touched + 1, claims.owners_of(touched)], axis=1)
        box = self._pixels.paint(np.concatenate([changes.rows, touched_rows]), labels)
        # A leaf that rivals share shows its painted pixels alone. Those just wiped get them back.
        wiped = np.append(touched, changes.freed(self._marked))
        self._pixels.paint_markers(wiped[claims.owners_of(wiped) == 0], markers, labels)
        self.stuck = bool(markers.objects) and not len(claims.rows)
        return box

    def _marked_as(self, leaves: Ints) -> Ints:
        """The marker on each of these leaves, or 0."""
        if not len(self._marked):
            return np.zeros_like(leaves)
        at = np.searchsorted(self._marked, leaves).clip(max=len(self._marked) - 1)
        return self._owners[at] * (self._marked[at] == leaves)

    def _record(self, leaves: Ints, owners: Ints) -> None:
        """Put these leaves' owners into the sorted list of marked leaves."""
        stale = np.searchsorted(self._marked, leaves[self._marked_as(leaves) != 0])
        marked, before = np.delete(self._marked, stale), np.delete(self._owners, stale)
        leaves, owners = leaves[owners != 0], owners[owners != 0]
        at = np.searchsorted(marked, leaves)
        self._marked, self._owners = np.insert(marked, at, leaves), np.insert(before, at, owners)
