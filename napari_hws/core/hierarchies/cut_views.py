"""Pictures of a cut, written into arrays that are already on screen."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import cut_views as kernel
from napari_hws.core.arrays import Floats
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.nodes import fold_pixels
from napari_hws.core.threads import STRIDE, in_strides, parallel, spans

#: A thread takes about this many leaves at a time.
_LEAVES = 1 << 18


def colour_keys(n_leaves: int) -> NDArray[np.uint32]:
    """The odd numbers in a random order, one for each leaf and the same on every run.

    A region takes its colour from the highest key among its leaves. So when it splits, the
    part with most leaves is likeliest to keep the colour, and no other region changes.
    """
    keys = np.arange(1, 2 * n_leaves + 2, 2, dtype=np.uint32)
    np.random.default_rng(0).shuffle(keys)
    return keys


def draw_labels(cut: Cut, keys: NDArray[np.uint32], out: NDArray[np.uint16]) -> None:
    """Give each region the low 16 bits of its highest key, and the outside of the mask 0."""
    values = np.zeros(cut.n_regions + 1, np.uint16)
    _by_region(cut, kernel.highest_keys, (keys,), values)
    _spread(cut, values, out)


def draw_outlines(cut: Cut, axes: Iterable[int], width: int, out: NDArray[np.uint8]) -> None:
    """Write 1 on lines `width` pixels wide where the label changes along one of `axes`.

    A line of odd width lies half a pixel before the boundary that it marks.
    """
    labels, lines = cut.labels(), out.view(bool)
    lines[...] = False
    for axis in axes:
        along, marks = np.moveaxis(labels, axis, 0), np.moveaxis(lines, axis, 0)
        reach = min(width, len(along) - 1)
        if reach:
            marks[reach // 2 :][: len(along) - reach] |= along[reach:] != along[:-reach]


def shade_outlines(axes: Iterable[int], width: int, out: NDArray[np.uint8]) -> None:
    """Write 2 just after the lines of `draw_outlines`, along each of `axes`."""
    lines = out.view(bool)
    shade = np.zeros_like(lines)
    for axis in axes:
        np.moveaxis(shade, axis, 0)[width:] |= np.moveaxis(lines, axis, 0)[:-width]
    out += np.greater(shade, lines, out=shade).view(np.uint8) * np.uint8(2)


def draw_region(tree: Hierarchy, region: Region, out: NDArray[np.uint8]) -> None:
    """Write 1 on one region, and 0 elsewhere."""
    leaves, flat = tree.leaves.reshape(-1), out.reshape(-1)
    parallel(lambda span: kernel.mark_range(leaves[span], *region, flat[span]), spans(flat.size))


class MeanColours:
    """Draws each region of a cut of `tree` in its mean colour, from the means of the leaves.

    `channels` is the image, with its channels last. `to_rgb` turns rows of channel values into RGB
    from 0 to 1. Without it the image has one channel, whose own values are drawn.
    """

    def __init__(
        self,
        tree: Hierarchy,
        channels: NDArray[Any],
        to_rgb: Callable[[Floats], NDArray[Any]] | None = None,
    ) -> None:
        sums = np.zeros((tree.n_leaves + 1, 1 if to_rgb is None else 3))
        rows = max(1, STRIDE * len(channels) // tree.leaves.size)
        for slab in spans(len(channels), rows):
            leaves = tree.leaves[slab].reshape(-1)
            pixels = channels[slab].reshape(len(leaves), -1).astype(np.float32)
            pixels[leaves == 0] = 0  # these may be NaN
            for span in in_strides(len(leaves)):
                values = pixels[span] if to_rgb is None else 255 * to_rgb(pixels[span]).clip(0, 1)
                fold_pixels(leaves[span], np.ascontiguousarray(values, np.float32), "sum", sums)
        sums /= np.maximum(tree.areas, 1)[:, None]
        self._means: NDArray[Any] = (
            sums[:, 0].astype(np.float32) if to_rgb is None else sums.round().astype(np.uint8)
        )

    def mean_of(self, tree: Hierarchy, region: Region) -> NDArray[Any]:
        """The grey or the red, green and blue that `draw` gives a region."""
        leaves = slice(region.first, region.last + 1)
        return np.average(self._means[leaves], axis=0, weights=tree.areas[leaves])

    def draw(self, cut: Cut, out: NDArray[Any]) -> None:
        """Fill float32 with greys, NaN outside the mask; or uint8 with RGBA, clear outside it."""
        areas, count = cut.hierarchy.areas, cut.n_regions + 1
        if self._means.ndim == 1:
            greys = np.full(count, np.nan, np.float32)
            _by_region(cut, kernel.mean_greys, (self._means, areas), greys)
            _spread(cut, greys, out)
        else:
            colours = np.zeros((count, 4), np.uint8)
            _by_region(cut, kernel.mean_colours, (self._means, areas), colours)
            _spread(cut, colours.view(np.uint32)[:, 0], out.view(np.uint32))


def _by_region(
    cut: Cut, reduce: Callable[..., None], by_leaf: Iterable[NDArray[Any]], out: NDArray[Any]
) -> None:
    """Run a kernel on all threads. Each gets whole regions, after one leaf that it skips."""
    ends = [cut.region_of(span.stop).last for span in spans(cut.hierarchy.n_leaves, _LEAVES)]
    parts = [slice(start, end + 1) for start, end in pairwise([0, *ends]) if start < end]
    parallel(lambda part: reduce(*(one[part] for one in (*by_leaf, cut.table)), out), parts)


def _spread(cut: Cut, values: NDArray[Any], out: NDArray[Any]) -> None:
    leaves, flat = cut.hierarchy.leaves.reshape(-1), out.reshape(-1)
    parallel(
        lambda span: kernel.spread_regions(values, cut.table, leaves[span], flat[span]),
        spans(flat.size),
    )
