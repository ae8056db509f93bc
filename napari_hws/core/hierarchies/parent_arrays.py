"""From any array of parents to leaves in depth-first order, and their join levels."""

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.core.arrays import Doubles, Floats, Ints, check_whole_numbers, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.grid import check_shape
from napari_hws.core.hierarchies.nodes import add_down, count_labels, fold_up, per_node
from napari_hws.core.hierarchies.sorting import keys_of, weights_of


def order_nodes(
    parents: ArrayLike, altitudes: ArrayLike, leaves: ArrayLike
) -> tuple[Ints, Floats, Ints, float]:
    """A `Hierarchy`'s leaves, join levels, merges and floor. Leaves already in order stay so."""
    above, n_leaves = _checked_parents(parents)
    labels = _checked_leaves(leaves, n_leaves)
    levels, floor = _checked_altitudes(altitudes, above, n_leaves)

    numbers = np.arange(len(above), dtype=np.int32)
    sizes = fold_up(above, (numbers < n_leaves).astype(np.int32), "sum")
    firsts = fold_up(above, numbers, "min")
    children = np.lexsort((firsts[:-1], above[:-1]))
    before = np.cumsum(sizes[children], dtype=np.int64) - sizes[children]
    is_eldest = np.diff(above[children], prepend=-1) > 0
    offsets = np.zeros(len(above), np.int32)
    offsets[children] = before - np.maximum.accumulate(before * is_eldest)
    starts = add_down(above, offsets)

    younger = children[~is_eldest]
    younger = younger[np.argsort(levels[above[younger]], kind="stable")]
    join_levels = np.full(n_leaves + 1, np.inf, np.float32)
    join_levels[starts[younger]] = levels[above[younger]]
    new_numbers = np.concatenate([[0], starts[:n_leaves] + 1], dtype=np.int32)
    return new_numbers[labels], join_levels, starts[younger], floor


def _whole_numbers(values: ArrayLike, name: str) -> np.ndarray:
    array = numeric(values, name)
    check_whole_numbers(array, name)
    return array


def _checked_parents(parents: ArrayLike) -> tuple[Ints, int]:
    """The parents, and the number of leaves."""
    array = _whole_numbers(parents, "parents")
    if array.ndim != 1 or not array.size:
        raise InputError(f"The parents need one entry for each node, not the shape {array.shape}.")
    nodes, root = np.arange(len(array)), len(array) - 1
    for wrong, cause in [
        ((array < 0) | (array > root), f"but the nodes run from 0 to {root}"),
        ((array == nodes) & (nodes < root), "so it is a root. Only the last node may be one"),
        (
            array < nodes,
            "which comes before it. A tree has no cycle: each node comes before its parent, and "
            "the root is last and its own parent",
        ),
    ]:
        if wrong.any():
            node = wrong.argmax()
            raise InputError(f"The parent of node {node} is {int(array[node])}, {cause}.")
    above = array.astype(np.int32)
    is_leaf = np.bincount(above[:-1], minlength=len(above)) == 0
    n_leaves = int(is_leaf.sum())
    if not is_leaf[:n_leaves].all():
        raise InputError(
            f"Leaves must come first, but node {np.flatnonzero(is_leaf)[-1]} has no children and "
            f"comes after node {is_leaf.argmin()}, which has."
        )
    return above, n_leaves


def _checked_leaves(leaves: ArrayLike, n_leaves: int) -> Ints:
    """Each pixel's leaf from 1, or 0 outside the mask."""
    array = _whole_numbers(leaves, "leaves")
    check_shape(array.shape)
    for extreme in int(array.min()), int(array.max()):
        if not -1 <= extreme < n_leaves:
            raise InputError(
                f"A pixel has the leaf {extreme}, but the leaves are the nodes 0 to "
                f"{n_leaves - 1}, with -1 for a pixel outside the mask."
            )
    labels = array.astype(np.int32, order="C") + 1
    areas = count_labels(labels, n_leaves + 1)[1:]
    if not areas.all():
        raise InputError(f"Node {areas.argmin()} is a leaf, but no pixel has it in the leaves.")
    return labels


def _checked_altitudes(altitudes: ArrayLike, above: Ints, n_leaves: int) -> tuple[Floats, float]:
    """Each node's level, and the floor."""
    array = per_node(altitudes, len(above), "altitudes")
    if np.isnan(array).any():
        raise InputError(f"The altitude of node {np.isnan(array).argmax()} is NaN.")
    if ((np.abs(array) > np.finfo(np.float32).max) & (array < np.inf)).any():
        raise InputError("Some altitudes are beyond the range of 32-bit floats. Scale them down.")
    falls = array > array[above]
    falls[:n_leaves] &= array[:n_leaves] != 0  # Higra's leaves are at 0, whatever the weights
    if falls.any():
        raise InputError(
            f"The altitudes fall toward the root: {describe_fall(array, above, falls)}"
        )
    values, ranks = np.unique(np.append(array, 0), return_inverse=True)
    # Altitudes that would round to one float32 take the next ones, so that no node is lost.
    steps = np.arange(len(values))
    levels = weights_of(np.maximum.accumulate(keys_of(values) - steps) + steps)
    return levels[ranks[:-1]], float(levels[0])


def describe_fall(values: Doubles, parents: Ints, falls: np.ndarray) -> str:
    """The first node where `falls` is true, beside its parent, as the end of a message."""
    node = falls.argmax()
    parent = parents[node]
    return f"node {node} has {values[node]:g}, and its parent {parent} has {values[parent]:g}."
