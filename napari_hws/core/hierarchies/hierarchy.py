"""A hierarchy of partitions, and all that can be read from it."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws._kernels import ranges
from napari_hws.core.arrays import Bools, Floats, Ints, distinct, frozen, numeric, whole_number
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Offset, neighbour_offsets
from napari_hws.core.hierarchies.label_ranges import RangeMaxIndex
from napari_hws.core.hierarchies.nodes import Nodes, count_labels, link_nodes
from napari_hws.core.hierarchies.parent_arrays import order_nodes
from napari_hws.core.hierarchies.saliency import saliency_values
from napari_hws.core.slabs import SLAB
from napari_hws.core.threads import parallel, spans
from napari_hws.core.weights import EdgeWeights


class BinaryTree(NamedTuple):
    """A hierarchy as a binary tree. With n leaves, node i < n is leaf i + 1, and n + j is merge j.

    `children` holds the two nodes that each merge joins. `first` and `last` hold each node's first
    and last leaf, inclusive.
    """

    children: Ints
    first: Ints
    last: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested partitions of an image. Make one with `build_hierarchy` or `from_nodes`.

    The finest regions, or leaves, are numbered from 1 in depth-first order. So every region is
    a range of leaves, and two leaves join at the highest of the `join_levels` between them.
    The parameters are read-only attributes.

    Parameters
    ----------
    leaves
        Each pixel's leaf, or 0 outside the mask.
    join_levels
        Entry i is the level at which leaves i and i + 1 join. It is infinite at both ends, and
        between islands: the parts of the image that a mask or missing edges keep apart.
    merges
        The inner indices of `join_levels` in merge order, which settles ties.
    floor
        The level at which the pixels of a leaf join: 0, unless QFZ is built on negative weights.
    weights
        The edge weights that the hierarchy was built on.

    Examples
    --------
    >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 2, 2, 9, 9], "rgb"), "qfz")
    >>> tree.n_leaves, tree.levels.tolist(), tree.count_at(2), tree.level_for(1)
    (3, [2.0, 7.0], 2, 7.0)
    >>> tree.cut(regions=2).tolist(), tree.coarsened(level=2).areas.tolist()
    ([1, 1, 1, 1, 2, 2], [0, 4, 2])
    >>> tree.reconstruct(10 * tree.cut_table(regions=2)).tolist()
    [10, 10, 10, 10, 20, 20]
    >>> tree.saliency().along(0).tolist()
    [0.0, 2.0, 0.0, 7.0, 0.0]
    >>> tree.extract([1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]).tolist()
    [True, True, True, True, False, False]
    """

    leaves: Ints
    join_levels: Floats
    merges: Ints
    floor: float
    weights: EdgeWeights

    def __post_init__(self) -> None:
        for array in (self.leaves, self.join_levels, self.merges):
            frozen(array)

    @classmethod
    def from_nodes(
        cls,
        parents: ArrayLike,
        altitudes: ArrayLike,
        leaves: ArrayLike,
        weights: EdgeWeights | None = None,
    ) -> Hierarchy:
        """Make a hierarchy from a tree in Higra's arrays. This is the inverse of `nodes`.

        Parameters
        ----------
        parents
            Each node's parent. Leaves come first, each node comes before its parent, and the
            root is last and its own parent.
        altitudes
            The level at which each node appears. It never falls toward the root. Leaves that
            join at 0 become one finest region.
        leaves
            An image with each pixel's leaf node, or -1 outside the mask. If the leaves are the
            pixels, that is ``np.arange(size).reshape(shape)``.
        weights
            The edge weights behind the tree, which give its connectivity and guide the refined
            method. By default its own saliency stands in, without diagonals.

        Returns
        -------
        Hierarchy

        Examples
        --------
        >>> tree = hws.Hierarchy.from_nodes([4, 3, 3, 4, 4], [0, 0, 0, 1, 5], [0, 0, 1, 2])
        >>> tree.saliency().along(0).tolist()
        [0.0, 5.0, 1.0]
        """
        labels, join_levels, merges, floor = order_nodes(parents, altitudes, leaves)
        if weights is None:
            offsets = neighbour_offsets(labels.ndim)
            values = saliency_values(labels, join_levels, floor, offsets)
            weights = replace(EdgeWeights.adopt(values, offsets, labels), are_levels=True)
        elif not isinstance(weights, EdgeWeights) or weights.shape != labels.shape:
            raise InputError(
                f"The weights must be edge weights of the leaves' shape {labels.shape}."
            )
        elif ((labels > 0) != (True if weights.mask is None else weights.mask)).any():
            raise InputError("The leaves must be -1 outside the weights' mask, and only there.")
        return cls(labels, join_levels, merges, floor, weights).coarsened(level=floor)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the image, without channels."""
        return self.leaves.shape

    @property
    def offsets(self) -> tuple[Offset, ...]:
        """The directions of the grid's edges."""
        return self.weights.offsets

    @property
    def mask(self) -> Bools | None:
        """The pixels that take part, or None for all."""
        return self.weights.mask

    @property
    def n_leaves(self) -> int:
        """The number of regions in the finest cut."""
        return len(self.join_levels) - 1

    @property
    def n_islands(self) -> int:
        """The number of regions in the coarsest cut: 1, unless a mask splits the image."""
        return self.count_at(math.inf)

    @cached_property
    def levels(self) -> Floats:
        """The level of each merge, in rising order."""
        return frozen(self.join_levels[self.merges])

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        """The number of pixels in each leaf. Entry 0 counts those outside the mask."""
        return frozen(count_labels(self.leaves, len(self.join_levels)))

    @cached_property
    def binary_tree(self) -> BinaryTree:
        """The hierarchy as a binary tree. Its last merges join any islands, at infinity."""
        count = self.n_leaves
        children = np.empty((count - 1, 2), np.int32)
        first, last = np.empty((2, 2 * count - 1), np.int32)
        ranges.link_merges(self.merges, np.empty(count + 1, np.int32), children, first, last)
        return BinaryTree(frozen(children), frozen(first), frozen(last))

    def nodes(self) -> Nodes:
        """List every region once, in Higra's order. Merges that meet at one level are one node.

        Returns
        -------
        Nodes
            The tree as arrays, and the attributes of its nodes. Node i is leaf i + 1.
        """
        return link_nodes(self.leaves, self.join_levels, self.merges, self.floor)

    def count_at(self, level: float) -> int:
        """Count the regions of a horizontal cut.

        Parameters
        ----------
        level
            The level of the cut, at least `floor`.

        Returns
        -------
        int
        """
        n_merged = bisect.bisect_right(self.merges, self._finite(level), key=self._join_level)
        return self.n_leaves - n_merged

    def level_for(self, regions: int) -> float:
        """Find the level of the finest horizontal cut with at most `regions` regions.

        Parameters
        ----------
        regions
            The most regions that the cut may have. Islands stay apart even so.

        Returns
        -------
        float
        """
        regions = whole_number("The number of regions", regions, 1)
        n_merged = self.n_leaves - max(regions, self.n_islands)
        return self._join_level(self.merges[n_merged - 1]) if n_merged > 0 else self.floor

    def cut(self, regions: int | None = None, level: float | None = None) -> Ints:
        """Cut the hierarchy horizontally. Give either `regions` or `level`.

        Parameters
        ----------
        regions
            Take the finest cut with at most this many regions. Islands stay apart even so.
        level
            Join every edge whose saliency is at most this.

        Returns
        -------
        ndarray of int32
            Each pixel's label from 1, or 0 outside the mask.
        """
        if self._level(regions, level) >= self.floor:
            return self.reconstruct(self.cut_table(regions, level))
        inside = self.leaves > 0
        return inside.cumsum(dtype=np.int32).reshape(self.shape) * inside

    def cut_table(self, regions: int | None = None, level: float | None = None) -> Ints:
        """Cut the hierarchy horizontally, without visiting the pixels.

        Parameters
        ----------
        regions, level
            See `cut`.

        Returns
        -------
        ndarray of int32
            Each leaf's label. Entry 0, for the outside of the mask, is 0.
        """
        table = np.empty(len(self.join_levels), np.int32)
        ranges.number_regions(self.join_levels, self._level(regions, level), table)
        return table

    def reconstruct(self, table: ArrayLike) -> Ints:
        """Give each pixel the value of its leaf.

        Parameters
        ----------
        table
            An integer for the outside of the mask, then one for each leaf.

        Returns
        -------
        ndarray of int32
            ``table[leaves]``, computed on all threads.
        """
        entries = np.ascontiguousarray(table, np.int32)
        if entries.shape != self.join_levels.shape:
            raise InputError(f"The table needs {self.n_leaves + 1} entries, not {entries.shape}.")
        flat = self.leaves.reshape(-1)
        out = np.empty_like(flat)
        parallel(lambda span: ranges.look_up(entries, flat[span], out[span]), spans(out.size, SLAB))
        return out.reshape(self.shape)

    def coarsened(self, regions: int | None = None, level: float | None = None) -> Hierarchy:
        """Keep only the top of the hierarchy.

        Parameters
        ----------
        regions, level
            The horizontal cut whose regions become the leaves. See `cut`.

        Returns
        -------
        Hierarchy
        """
        table = self.cut_table(regions, level)
        kept = self.merges[self.n_leaves - table[-1] :]
        join_levels = np.full(table[-1] + 1, np.inf, np.float32)
        join_levels[table[kept]] = self.join_levels[kept]
        leaves = self.reconstruct(table)
        return Hierarchy(leaves, join_levels, table[kept], self.floor, self.weights)

    def saliency(self) -> EdgeWeights:
        """Compute the saliency map, also known as the ultrametric contour map.

        Returns
        -------
        EdgeWeights
            The level at which the two ends of each edge join.
        """
        values = saliency_values(self.leaves, self.join_levels, self.floor, self.offsets)
        return EdgeWeights.adopt(values, self.offsets, self.mask)

    def extract(self, object_mask: ArrayLike, background_mask: ArrayLike) -> Bools:
        """Extract one object from two markers, by Algorithm 1 of [1]_.

        Parameters
        ----------
        object_mask, background_mask
            Arrays of the image's shape that are not 0 on the marked pixels.

        Returns
        -------
        ndarray of bool
            The union of the regions that meet the object marker and miss the background marker.
            Single pixels count as regions.

        References
        ----------
        .. [1] Perret, Cousty, Guimarães and Maia, "Evaluation of hierarchical watersheds", 2016.
           https://hal.science/hal-01430865v2
        """
        wanted = numeric(object_mask, "object marker", self.shape).astype(bool, copy=False)
        unwanted = numeric(background_mask, "background marker", self.shape).astype(bool)
        wanted = wanted & ~unwanted & (self.leaves > 0)
        blocked = distinct(self.leaves[unwanted])
        marked = distinct(self.leaves[wanted])
        owners = np.full_like(marked, 2)
        found = RangeMaxIndex(self.join_levels).label_ranges(marked, owners, blocked)
        return (self.reconstruct(found.table(self.n_leaves)) > 0) | wanted

    def _join_level(self, index: int) -> float:
        return float(self.join_levels[index])

    def _level(self, regions: int | None, level: float | None) -> float:
        if level is None and regions is not None:
            return self.level_for(regions)
        if regions is None and level is not None:
            return self._finite(level)
        raise InputError("Give either a number of regions or a level to cut at.")

    @staticmethod
    def _finite(level: float) -> float:
        """The level rounded as the weights were, so that 0.1 joins an edge of weight 0.1."""
        if math.isnan(level):
            raise InputError("The level to cut at is NaN.")
        largest = float(np.finfo(np.float32).max)
        return float(np.float32(min(max(float(level), -largest), largest)))

    def __repr__(self) -> str:
        return f"Hierarchy(shape={self.shape}, leaves={self.n_leaves})"
