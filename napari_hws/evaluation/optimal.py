"""The best cut of a hierarchy for each number of regions (Pont-Tuset and Marques 2012)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral

import numpy as np

from napari_hws._kernels import optimal_cuts as kernels
from napari_hws.core.arrays import Doubles, Ints, frozen, whole_number
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import table_from_starts
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.core.threads import spans
from napari_hws.evaluation import regions as region_measures
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.truth import Ignore, Truth, ground_truth_for

#: The measures that add up over the regions of a cut.
ADDITIVE_MEASURES = tuple(kernels.MEASURES)
#: This many table entries are kept to trace cuts back. Deeper tables are recomputed when needed.
KEPT_ENTRIES = 1 << 22
#: The dynamic programme tries at most this many sums between two checkpoints.
STEP = 1 << 28


def optimal_cuts(
    tree: Hierarchy,
    truth: Truth,
    measure: str = "bce",
    max_regions: int = 200,
    ignore: Ignore = None,
) -> OptimalCuts:
    """Find the best cut, horizontal or not, for each number of regions [1]_.

    Parameters
    ----------
    tree
        The hierarchy. Pixels outside its mask are left out.
    truth, ignore
        See `score`. With several annotators, the best cut has the highest mean score.
    measure
        "bce", "hamming" or "cut_covering".
    max_regions
        The most regions in a cut. Time grows with this times the number of leaves.

    Returns
    -------
    OptimalCuts
        ``cut(k)`` is the best cut with k regions, and ``scores[k - 1]`` is its score.

    References
    ----------
    .. [1] Pont-Tuset and Marques, "Upper-bound assessment of the spatial accuracy of
       hierarchical region-based image representations", ICASSP 2012.

    Examples
    --------
    >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 9, 9], "rgb"))
    >>> best = hws.optimal_cuts(tree, [1, 1, 2, 2])
    >>> best.scores.tolist(), best.cut(2).tolist()
    ([0.5, 1.0], [1, 1, 2, 2])
    """
    tables = ground_truth_for(tree, truth, ignore).leaf_overlaps(tree)
    return OptimalCuts(tree, tables, measure, max_regions)


class OptimalCuts:
    """The best cut of each size, beside the cuts that the hierarchy offers by itself.

    Entry k - 1 of each array is for k regions, up to `max_regions` or the finest cut. No cut
    joins two islands of a mask: for smaller k, the cut is the islands.

    Attributes
    ----------
    scores
        The best score of any cut with k regions: the upper bound.
    merging
        The score of the merging sequence, with its last k - 1 merges undone.
    horizontal
        The score of ``tree.cut(regions=k)``, which undoes only whole levels.
    """

    tree: Hierarchy
    measure: str
    scores: Doubles
    merging: Doubles
    horizontal: Doubles

    def __init__(
        self, tree: Hierarchy, tables: Sequence[Overlap], measure: str, max_regions: int
    ) -> None:
        if measure not in ADDITIVE_MEASURES:
            raise InputError(
                f"Optimal cuts exist for {', '.join(ADDITIVE_MEASURES)}, not for {measure!r}."
            )
        self.tree, self.measure = tree, measure
        self._tables: Sequence[Overlap] = tables
        self._root: int = 2 * tree.n_leaves - 2
        self._limit: int = min(whole_number("max_regions", max_regions, 1), tree.n_leaves)
        if self._limit <= tree.n_islands:
            best = merging = np.full(self._limit, self._islands_score())
        else:
            search = _Search(tree, tables, measure, self._root, self._limit, 0)
            counts = np.maximum(np.arange(self._limit), tree.n_islands - 1)
            best, merging = search.table(0)[counts], search.merging_sequence()[counts]
        self.scores, self.merging = frozen(best), frozen(merging)
        self.horizontal = frozen(merging[_whole_levels(tree, self._limit)])

    def cut(self, regions: int) -> Ints:
        """Make the best cut of one size.

        Parameters
        ----------
        regions
            The number of regions, from 1 to ``len(scores)``.

        Returns
        -------
        ndarray of int32
            Each pixel's label from 1, or 0 outside the mask.
        """
        return self.cut_table(regions)[self.tree.leaves]

    def cut_table(self, regions: int) -> Ints:
        """The label of each finest region in `cut(regions)`."""
        if self._checked(regions) <= self.tree.n_islands:
            return self.tree.cut_table(regions=regions)
        firsts, todo = [], [(self._search, 0, regions)]
        while todo:
            search, entry, count = todo.pop()
            node = int(search.nodes[entry])
            if count == 1:
                firsts.append(self.tree.binary_tree.first[node])
            elif search.kept(search.left[entry] + 1):
                todo += [(search, *part) for part in search.split(entry, count)]
            else:
                todo.append((self._solve(node, count), 0, count))
        return self._table_from(np.array(firsts))

    def merging_cut(self, regions: int) -> Ints:
        """The cut of the merging sequence with this many regions, as labels from 1."""
        return self.merging_table(regions)[self.tree.leaves]

    def merging_table(self, regions: int) -> Ints:
        """The label of each finest region in `merging_cut(regions)`."""
        undone = max(self._checked(regions), self.tree.n_islands) - 1
        return self._table_from(np.append(self.tree.merges[::-1][:undone] + 1, 1))

    def enough_regions(self, share: float = 0.99) -> int:
        """The fewest regions with which a cut reaches this share of the best score."""
        return int(np.argmax(self.scores >= share * self.scores.max())) + 1

    @cached_property
    def _search(self) -> _Search:
        return self._solve(self._root, self._limit)

    def _solve(self, root: int, limit: int) -> _Search:
        return _Search(self.tree, self._tables, self.measure, root, limit, KEPT_ENTRIES)

    def _checked(self, regions: int) -> int:
        if not isinstance(regions, Integral) or not 1 <= regions <= self._limit:
            raise InputError(f"There are cuts with 1 to {self._limit} regions, not {regions!r}.")
        return regions

    def _table_from(self, firsts: Ints) -> Ints:
        """The cut table whose regions start at these leaves."""
        starts = np.zeros(self.tree.n_leaves, bool)
        starts[firsts - 1] = True
        return table_from_starts(starts)

    def _islands_score(self) -> float:
        islands, measure = self.tree.cut_table(regions=1), getattr(region_measures, self.measure)
        return float(np.mean([measure(table.merged(islands)) for table in self._tables]))


class _Search:
    """The dynamic programme below one node, on the regions listed breadth first.

    An entry's table holds its best score for each number of regions. The tables of one depth
    have at most an entry for each leaf, and only the top ones are kept, so memory is linear.
    """

    def __init__(
        self,
        tree: Hierarchy,
        tables: Sequence[Overlap],
        measure: str,
        root: int,
        limit: int,
        budget: int,
    ) -> None:
        binary = tree.binary_tree
        leaves = binary.last[root] - binary.first[root] + 1
        self.nodes, self.left, depth = kernels.top_of_tree(binary.children, root, leaves, limit)
        first, end = binary.first[self.nodes], binary.last[self.nodes] + 1
        self._gains = np.zeros(len(first))
        for table in tables:
            cells = table.starts[first], table.starts[end], table.columns, table.counts
            self._gains += kernels.region_gains(
                self.left, depth, *cells, table.true_areas, kernels.MEASURES[measure]
            ) / (table.total * len(tables))
        joins_islands = self.nodes > 2 * tree.n_leaves - 1 - tree.n_islands
        gains = np.where(joins_islands, -np.inf, self._gains)
        self._sizes = np.minimum(end - first, limit - depth)
        self._tables = np.empty(self._lay_out(depth, budget))
        for span in reversed(spans(len(depth), max(1, STEP // (16 * limit)))):
            checkpoint()
            kernels.fill_tables(
                self.left, gains, self._starts, self._sizes, self._tables, span.start, span.stop
            )

    def _lay_out(self, depth: Ints, budget: int) -> int:
        """Give the top tables their own space, let deeper ones share two, and return the size."""
        bounds = np.concatenate([[0], self._sizes.cumsum(dtype=np.int64)])
        firsts = np.searchsorted(depth, np.arange(depth[-1] + 2, dtype=np.int32))
        rows = bounds[firsts]  # where each depth would start if all were kept
        kept = min(max(int(np.searchsorted(rows, budget, "right")) - 1, 2), len(rows) - 1)
        widest = int(np.diff(rows[kept:]).max(initial=0))
        row_starts = rows[kept] + np.arange(len(rows)) % 2 * widest
        row_starts[:kept] = rows[:kept]
        self._starts, self._n_kept = bounds[:-1] + (row_starts - rows)[depth], firsts[kept]
        return int(rows[kept]) + 2 * widest

    def kept(self, entry: int) -> bool:
        """Whether this entry's table was kept, and not overwritten by a deeper one."""
        return bool(entry < self._n_kept)

    def table(self, entry: int) -> Doubles:
        """The best score of this entry's region when cut into 1, 2 and more regions."""
        return self._tables[self._starts[entry] :][: self._sizes[entry]]

    def split(self, entry: int, count: int) -> list[tuple[int, int]]:
        """The two children, each with its best share of `count` regions."""
        child = int(self.left[entry])
        one, other = self.table(child), self.table(child + 1)
        shares = np.arange(max(1, count - len(other)), min(len(one), count - 1) + 1)
        share = int(shares[np.argmax(one[shares - 1] + other[count - shares - 1])])
        return [(child, share), (child + 1, count - share)]

    def merging_sequence(self) -> Doubles:
        """The scores as the last merges are undone in turn. The search must start at the root."""
        last = np.flatnonzero(self.nodes > self.nodes[0] - (self._sizes[0] - 1))
        last = last[np.argsort(-self.nodes[last])]
        gains, left = self._gains, self.left[last]
        return np.cumsum([gains[0], *(gains[left] + gains[left + 1] - gains[last])])


def _whole_levels(tree: Hierarchy, limit: int) -> Ints:
    """Entry i is the most merges, up to i, that can be undone without splitting a level."""
    levels = np.concatenate([[np.nan], tree.levels[::-1][:limit], [np.nan]])
    whole = (levels[1:] != levels[:-1])[:limit]
    return np.maximum.accumulate(np.arange(limit, dtype=np.int32) * whole)
