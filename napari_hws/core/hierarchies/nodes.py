"""A hierarchy as an array of parents, and the attributes of its nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws._kernels import nodes as kernel
from napari_hws.core.arrays import Doubles, Floats, Ints, frozen, numeric
from napari_hws.core.errors import InputError
from napari_hws.core.markers import SEVERAL, UNMARKED, Markers
from napari_hws.core.threads import in_strides

#: The starting value of each kind of fold.
_NEUTRAL = {"sum": 0, "min": np.inf, "max": -np.inf}
#: Pixels of these types are read as they are.
_PIXEL_TYPES = (np.uint8, np.uint16, np.int32, np.int64, np.float32, np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Nodes:
    """The regions of a hierarchy, each once. Get them from `Hierarchy.nodes`.

    As in Higra, the leaves come first, the others follow by rising altitude, and the root is last.
    Every attribute has a row for each node. The parameters are read-only attributes.

    Parameters
    ----------
    parents
        Each node's parent. The root is its own.
    altitudes
        The level at which each node appears. A root that joins the islands of a mask is infinite.
    labels
        `leaves` + 1: a label image with 0 outside the mask.
    n_leaves
        The number of leaves.

    Examples
    --------
    >>> image = [0, 0, 2, 4, 9, 9]
    >>> nodes = hws.build_hierarchy(hws.edge_weights(image, "rgb"), "qfz").nodes()
    >>> nodes.parents.tolist(), nodes.altitudes.tolist()
    ([4, 4, 4, 5, 5, 5], [0.0, 0.0, 0.0, 0.0, 2.0, 5.0])
    >>> nodes.area[4:].tolist(), nodes.mean(image)[4:].tolist(), nodes.box[4:].tolist()
    ([4, 6], [1.5, 4.0], [[0, 4], [0, 6]])
    """

    parents: Ints
    altitudes: Doubles
    labels: Ints
    n_leaves: int

    def __post_init__(self) -> None:
        for array in (self.parents, self.altitudes, self.labels):
            frozen(array)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def leaves(self) -> Ints:
        """Each pixel's leaf node, or -1 outside the mask."""
        return frozen(self.labels - 1)

    @cached_property
    def area(self) -> NDArray[np.int64]:
        """The number of pixels."""
        counts = count_labels(self.labels, len(self) + 1)
        return frozen(fold_up(self.parents, counts[1:], "sum"))

    @cached_property
    def depth(self) -> Ints:
        """The number of steps up to the root."""
        steps = np.ones(len(self), np.int32)
        steps[-1] = 0
        return frozen(add_down(self.parents, steps))

    @cached_property
    def box(self) -> Ints:
        """The bounding box, as in scikit-image: the start along each axis, then each stop."""
        *outer, width = self.labels.shape
        ndim, labels = self.labels.ndim, self.labels.reshape(-1, width)
        rows = np.indices((*outer, 1), np.int32).reshape(ndim, -1).T.copy()
        boxes = np.full((len(self) + 1, 2 * ndim), np.iinfo(np.int32).max, np.int32)
        kernel.bound_pixels(labels, rows, boxes)
        fold_up(self.parents, boxes[1:], "min")
        return frozen(np.abs(boxes[1:], out=boxes[1:]))

    def sum(self, image: ArrayLike) -> Doubles:
        """Add up the pixels of each node.

        Parameters
        ----------
        image
            Any values of the image's shape. Channels come last, and give a column each.

        Returns
        -------
        ndarray of float64
        """
        return self._over_pixels(image, "sum")

    def mean(self, image: ArrayLike) -> Doubles:
        """Average the pixels of each node.

        Parameters
        ----------
        image
            See `sum`.

        Returns
        -------
        ndarray of float64
        """
        sums = self.sum(image)
        kernel.divide_rows(sums.reshape(len(self), -1), self.area)
        return sums

    def min(self, image: ArrayLike) -> Doubles:
        """Find the least pixel of each node, NaN aside.

        Parameters
        ----------
        image
            See `sum`.

        Returns
        -------
        ndarray of float64
        """
        return self._over_pixels(image, "min")

    def max(self, image: ArrayLike) -> Doubles:
        """Find the greatest pixel of each node, NaN aside.

        Parameters
        ----------
        image
            See `sum`.

        Returns
        -------
        ndarray of float64
        """
        return self._over_pixels(image, "max")

    def over_subtree(self, values: ArrayLike, how: str = "sum") -> Doubles:
        """Combine each node's value with those of all its descendants.

        Parameters
        ----------
        values
            A number for each node.
        how
            "sum", "min" or "max". The last two pass over NaN.

        Returns
        -------
        ndarray of float64
        """
        if how not in _NEUTRAL:
            raise InputError(f"how must be one of {', '.join(_NEUTRAL)}, not {how!r}.")
        own = per_node(values, len(self), "values")
        if how != "sum":
            own[np.isnan(own)] = _NEUTRAL[how]
        return fold_up(self.parents, own, how)

    def sum_to_root(self, values: ArrayLike) -> Doubles:
        """Add to each node's value those of all its ancestors.

        Parameters
        ----------
        values
            A number for each node.

        Returns
        -------
        ndarray of float64
        """
        return add_down(self.parents, per_node(values, len(self), "values"))

    def marker_labels(self, markers: ArrayLike) -> Ints:
        """Run the first pass of Algorithm 1, from the leaves to the root.

        Parameters
        ----------
        markers
            An array of the image's shape: 0 unmarked, 1 background, 2 and up objects.

        Returns
        -------
        ndarray of int32
            For each node, 0 if it holds no marker, its marker if it holds one kind, and -1 if it
            holds several. Markers outside the mask do not count.

        Examples
        --------
        >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 2, 4, 9, 9], "rgb"), "qfz")
        >>> tree.nodes().marker_labels([2, 0, 0, 0, 0, 1]).tolist()
        [2, 0, 0, 1, 2, -1]
        """
        checked = Markers(self.labels.shape, None)
        pixels = checked.update(markers)
        labels, values = self.labels.reshape(-1)[pixels], checked.flat[pixels].astype(np.int32)
        least, most = (self._folded(labels, values[:, None], how)[:, 0] for how in ("min", "max"))
        return np.select([least == most, least < most], [most, SEVERAL], UNMARKED).astype(np.int32)

    def ancestors(self, pixel: ArrayLike) -> Ints:
        """List the nodes that hold a pixel.

        Parameters
        ----------
        pixel
            Its index along each axis. As in NumPy, a negative one counts from the end.

        Returns
        -------
        ndarray of int32
            The pixel's leaf node, then each parent up to the root. It is empty outside the mask.

        Examples
        --------
        >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 2, 4, 9, 9], "rgb"), "qfz")
        >>> tree.nodes().ancestors([2]).tolist()
        [1, 4, 5]
        """
        index, shape = np.atleast_1d(numeric(pixel, "pixel")), np.array(self.labels.shape)
        is_index = index.shape == shape.shape and (index == np.round(index)).all()
        if not (is_index and ((-shape <= index) & (index < shape)).all()):
            raise InputError(f"{pixel!r} is no pixel of an image of shape {self.labels.shape}.")
        node, chain = int(self.labels[tuple(index.astype(np.intp))]) - 1, []
        while node >= 0:
            chain.append(node)
            node = self.parents.item(node) if node < len(self.parents) - 1 else -1
        return np.array(chain, np.int32)

    def on_pixels(self) -> Self:
        """Make each pixel a leaf. Higra's functions need that if they read its graph.

        Returns
        -------
        Nodes
            The pixels inside the mask in row-major order, then every node of more than one pixel.
        """
        inside, kept = self.labels > 0, self.area > 1
        count = np.count_nonzero(inside)
        numbers = np.cumsum(kept, dtype=np.int32) + np.int32(count - 1)
        holders = np.where(kept, numbers, numbers[self.parents])
        parents = np.concatenate([holders[self.leaves[inside]], numbers[self.parents[kept]]])
        altitudes = np.concatenate([np.full(count, self.altitudes[0]), self.altitudes[kept]])
        labels = inside.cumsum(dtype=np.int32).reshape(inside.shape) * inside
        return type(self)(parents, altitudes, labels, int(count))

    def _over_pixels(self, image: ArrayLike, how: str) -> Doubles:
        values, shape = numeric(image, "values"), self.labels.shape
        channels = values.shape[len(shape) :]
        if values.shape[: len(shape)] != shape or 0 in channels:
            raise InputError(
                f"The values have shape {values.shape}, but the image's is {shape}, with any "
                "channels last. For a value on each node, use over_subtree."
            )
        kind = values.dtype if values.dtype in _PIXEL_TYPES else np.float64
        flat = self.labels.reshape(-1)
        values = np.ascontiguousarray(values, kind).reshape(flat.size, -1)
        return self._folded(flat, values, how).reshape(-1, *channels)

    def _folded(self, labels: Ints, rows: NDArray[Any], how: str) -> Doubles:
        """Fold the rows of pixels with these labels into every node that holds them."""
        totals = np.full((len(self) + 1, rows.shape[1]), _NEUTRAL[how], np.float64)
        for span in in_strides(len(labels)):
            fold_pixels(labels[span], rows[span], how, totals)
        return fold_up(self.parents, totals[1:], how)

    def __repr__(self) -> str:
        return f"Nodes(shape={self.labels.shape}, nodes={len(self)}, leaves={self.n_leaves})"


def link_nodes(leaves: Ints, join_levels: Floats, merges: Ints, floor: float) -> Nodes:
    """The nodes of the `Hierarchy` with these fields."""
    n_leaves = len(join_levels) - 1
    above, stack = np.zeros(2 * n_leaves, np.int32), np.empty(n_leaves + 1, np.int32)
    parents, altitudes = np.empty_like(above), np.empty(len(above))
    altitudes[:n_leaves] = floor
    count = kernel.link_nodes(join_levels, merges, above, stack, parents, altitudes)
    return Nodes(parents[:count], altitudes[:count], leaves, n_leaves)


def count_labels(labels: Ints, size: int) -> NDArray[np.int64]:
    """The number of pixels with each label from 0 to `size` - 1."""
    counts, flat = np.zeros(size, np.int64), labels.reshape(-1)
    for span in in_strides(flat.size):
        kernel.count_labels(flat[span], counts)
    return counts


def per_node(values: ArrayLike, count: int, name: str) -> Doubles:
    """A new array of floats, with one for each of `count` nodes."""
    array = numeric(values, name)
    if array.shape != (count,):
        raise InputError(
            f"The {name} must have a length of {count:,}, one number for each node, "
            f"not the shape {array.shape}."
        )
    return array.astype(np.float64)


def fold_pixels(labels: Ints, values: NDArray[Any], how: str, totals: Doubles) -> None:
    """Fold each pixel's row of values into its label's row of totals, by "sum", "min" or "max"."""
    kernel.fold_pixels(labels, values, kernel.FOLDS[how], totals)


def fold_up(parents: Ints, totals: NDArray[Any], how: str) -> NDArray[Any]:
    """Fold each node's values into its ancestors', in place."""
    kernel.fold_nodes(parents, kernel.FOLDS[how], totals.reshape(len(parents), -1))
    return totals


def add_down(parents: Ints, totals: NDArray[Any]) -> NDArray[Any]:
    """Add each node's value to its descendants', in place."""
    kernel.add_ancestors(parents, totals)
    return totals
