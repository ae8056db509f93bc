"""One hierarchy from several, through their saliency maps."""

from collections.abc import Iterable, Mapping

import numpy as np

from napari_hws.core.arrays import Floats
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.weights import EdgeWeights

COMBINATIONS = {"mean": np.add, "minimum": np.minimum, "maximum": np.maximum}


def combine(
    trees: Iterable[Hierarchy] | Mapping[str, Hierarchy], how: str = "mean", normalise: bool = True
) -> Hierarchy:
    """Combine hierarchies through the mean, minimum or maximum of their saliency maps.

    Parameters
    ----------
    trees
        Hierarchies with one shape, connectivity and mask: a list, or `build_hierarchies`' result.
    how
        "mean", "minimum" (keeps the contours that all agree on) or "maximum" (keeps any).
    normalise
        Levels come in different units, such as pixels and contrast. So by default a contour that
        first shows in a cut of k regions counts as 1 / sqrt(k - 1), which is about the width of
        those regions. False combines the levels as they are.

    Returns
    -------
    Hierarchy
        The quasi-flat zones of the combined map.

    Examples
    --------
    >>> trees = hws.build_hierarchies(hws.edge_weights([0, 0, 9, 9], "rgb"))
    >>> hws.combine(trees, "minimum").cut(regions=2).tolist()
    [1, 1, 2, 2]
    """
    parts = list(trees.values() if isinstance(trees, Mapping) else trees)
    if how not in COMBINATIONS:
        raise InputError(f"There is no combination {how!r}. Choose from {', '.join(COMBINATIONS)}.")
    if not parts:
        raise InputError("There are no hierarchies to combine.")
    first = parts[0]
    for tree in parts[1:]:
        if (tree.shape, tree.offsets) != (first.shape, first.offsets) or not np.array_equal(
            tree.leaves > 0, first.leaves > 0
        ):
            raise InputError(
                "Only hierarchies with the same shape, connectivity and mask can be combined: "
                f"one is built on {first.weights} and another on {tree.weights}."
            )
    maps = ((_by_rank(tree) if normalise else tree).saliency().values for tree in parts)
    values = next(maps).copy()
    for other in maps:
        COMBINATIONS[how](values, other, out=values)
    if how == "mean":
        values /= len(parts)
    joined = build_hierarchy(EdgeWeights.adopt(values, first.offsets, first.mask), "qfz")
    return Hierarchy(joined.leaves, joined.join_levels, joined.merges, joined.floor, first.weights)


def _by_rank(tree: Hierarchy) -> Hierarchy:
    """The same hierarchy, with levels that depend only on the number of regions."""
    count = tree.n_leaves - tree.n_islands
    levels = tree.levels[:count]
    firsts = np.flatnonzero(levels != np.append(np.float32(np.nan), levels[:-1]))
    widths = ((count - firsts) ** -0.5).astype(np.float32)
    join_levels: Floats = tree.join_levels.copy()
    join_levels[tree.merges[:count]] = widths.repeat(np.diff(firsts, append=count))
    return Hierarchy(tree.leaves, join_levels, tree.merges, 0.0, tree.weights)
