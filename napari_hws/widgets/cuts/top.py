"""The top of a hierarchy, laid out for drawing."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from napari_hws.core.hierarchies.cut_views import colour_keys
from napari_hws.core.hierarchies.cuts import Region, level_for_at_least
from napari_hws.core.hierarchies.hierarchy import Hierarchy

#: The dendrogram goes down to about this many regions, and ties may take it up to the second.
TWIGS, MAX_TWIGS = 32, 400


@dataclass(eq=False)
class Node:
    """A region in the dendrogram. One at its foot, with no children, is a twig."""

    region: Region
    span: tuple[int, int]  # the twigs below it: the first, and the one after the last
    count: int  # a horizontal cut with at least this many regions splits it
    colour_key: int  # the highest among its leaves, which gives its colour
    children: list["Node"] = field(default_factory=list)

    @property
    def x(self) -> float:
        return sum(self.span) / 2


def top_of(tree: Hierarchy) -> list[Node]:
    """The root of each island. There are none if the top is too wide to draw."""
    level = level_for_at_least(tree, TWIGS)
    if tree.count_at(level) > MAX_TWIGS:
        level = tree.level_for(TWIGS)
    count = tree.count_at(level)
    if count > MAX_TWIGS:
        return []
    ends = np.flatnonzero(tree.join_levels > level)  # twig i holds the leaves after ends[i]
    join_levels = tree.join_levels[ends]
    keys = np.maximum.reduceat(colour_keys(tree.n_leaves), ends[:-1] + 1)

    def parts(start: int, stop: int, at: float) -> list[Node]:
        cuts = [
            start,
            *(start + 1 + np.flatnonzero(join_levels[start + 1 : stop] == at)).tolist(),
            stop,
        ]
        return [node(*span) for span in pairwise(cuts)]

    def node(start: int, stop: int) -> Node:
        region = Region(int(ends[start]) + 1, int(ends[stop]))
        colour_key = int(keys[start:stop].max())
        if stop - start == 1:
            return Node(region, (start, stop), count + 1, colour_key)
        own = float(join_levels[start + 1 : stop].max())
        return Node(
            region, (start, stop), tree.count_at(own) + 1, colour_key, parts(start, stop, own)
        )

    return parts(0, count, np.inf)
