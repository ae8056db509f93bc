"""The part of a hierarchy that the dendrogram shows, laid out for drawing."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from napari_hws.core.hierarchies.cut_views import colour_keys
from napari_hws.core.hierarchies.cuts import Cut, Region, level_for_at_least
from napari_hws.core.hierarchies.hierarchy import Hierarchy

#: The dendrogram has at least MIN_TWIGS twigs, and draws at most MAX_DRAWN of them apart.
MIN_TWIGS, MAX_DRAWN = 32, 60

#: A range of twigs: the index of the first, and the index after the last.
Span = tuple[int, int]


@dataclass(eq=False)
class Node:
    """A merge, a twig, or a bundle of twigs that are too close to tell apart."""

    span: Span  # the twigs below it that are in view
    count: float = math.inf  # a horizontal cut with at least this many regions splits a merge
    level: float = -math.inf
    children: list["Node"] = field(default_factory=list)

    @property
    def x(self) -> float:
        return sum(self.span) / 2

    @property
    def is_bundle(self) -> bool:
        return not self.children and self.span[1] - self.span[0] > 1


def twig_level(cut: Cut) -> float:
    """A level somewhat below a cut. It moves in large steps, so that the drawing stays put."""
    tree, doublings = cut.hierarchy, math.log2(1.25 * cut.n_regions / MIN_TWIGS)
    wanted = MIN_TWIGS << max(math.ceil(doublings), 0)
    level = level_for_at_least(tree, wanted)
    return tree.level_for(wanted) if tree.count_at(level) > 4 * wanted else level


@dataclass(frozen=True, eq=False)
class Twigs:
    """The regions at the foot of the dendrogram. Each lies within one region of the cut."""

    tree: Hierarchy
    level: float | None  # None unless they are a horizontal cut
    ends: np.ndarray  # twig i holds the leaves after ends[i], up to ends[i + 1]
    join_levels: np.ndarray  # entry i is the level at which twigs i - 1 and i join
    keys: np.ndarray  # the colour key of each leaf

    @classmethod
    def below(cls, cut: Cut, before: "Twigs | None" = None) -> Self:
        """Find the twigs of a cut, slowly. Colours are reused from `before`, of the same tree."""
        tree, level = cut.hierarchy, twig_level(cut)
        apart = tree.join_levels > level
        deeper = (cut.table[1:] != cut.table[:-1]) & ~apart[:-1]
        apart[:-1] |= deeper
        ends = np.flatnonzero(apart)
        keys = colour_keys(tree.n_leaves) if before is None else before.keys
        return cls(tree, None if deeper.any() else level, ends, tree.join_levels[ends], keys)

    def __len__(self) -> int:
        return len(self.ends) - 1

    def can_show(self, cut: Cut) -> bool:
        """Whether these twigs can be drawn for another cut too. It may say no to save time."""
        is_plain = cut.hierarchy is self.tree and cut.level is not None
        return is_plain and self.level == twig_level(cut)

    def span_of(self, region: Region) -> Span:
        """The twigs that overlap a region, or any other range of leaves."""
        start, stop = np.searchsorted(self.ends, region)
        return int(start) - 1, int(stop)

    def leaves_of(self, span: Span) -> Region:
        return Region(int(self.ends[span[0]]) + 1, int(self.ends[span[1]]))

    def region_of(self, node: Node) -> Region:
        """The whole region of a merge or a twig, which may reach out of view."""
        if not node.children:
            return self.leaves_of(node.span)
        at = node.children[1].span[0]
        before = int(np.argmax(self.join_levels[at::-1] > node.level))
        return self.leaves_of(
            (at - before, at + int(np.argmax(self.join_levels[at:] > node.level)))
        )

    def roots(self, view: Span) -> list[Node]:
        """The tree of each island in view. Twigs that crowd together are drawn as bundles."""
        inner = self.join_levels[view[0] + 1 : view[1]]
        step = math.ceil((view[1] - view[0]) / MAX_DRAWN)
        starts = [
            0,
            *range(-(view[0] + 1) % step or step, len(inner), step),
        ]  # the same after a pan
        bins = pairwise([*starts, len(inner)]) if len(inner) else ()
        ends = [view[0], *(view[0] + 1 + a + int(inner[a:b].argmax()) for a, b in bins), view[1]]
        levels = self.join_levels[ends].tolist()

        def parts(start: int, stop: int, level: float) -> list[Node]:
            gaps = [start, *(gap for gap in range(start + 1, stop) if levels[gap] == level), stop]
            return [node(*pair) for pair in pairwise(gaps)]

        def node(start: int, stop: int) -> Node:
            if stop - start == 1:
                return Node((ends[start], ends[stop]))
            level = max(levels[start + 1 : stop])
            count = self.tree.count_at(level) + 1
            return Node((ends[start], ends[stop]), count, level, parts(start, stop, level))

        return parts(0, len(ends) - 1, math.inf)
