"""Watershed levels: the extinction value of each saddle, for an attribute of the minima."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import flooding as kernel
from napari_hws.core.arrays import Floats, Ints
from napari_hws.core.hierarchies.forest import Forest
from napari_hws.core.hierarchies.sorting import PORTION, Edges, EdgeStore, Queue, new_edges
from napari_hws.core.threads import behind, parallel, spans

ATTRIBUTES = tuple(kernel.ATTRIBUTES)

#: The share of the weights at either end that is ignored for the width of WS-Parents' steps.
OUTLIERS = 0.01
#: That width is measured on about this many weights.
SAMPLE = 1 << 14


class _Flood:
    """One attribute of the components as the water rises, and the saddles that it has weighed."""

    def __init__(self, attribute: str, n_basins: int, steps: dict[str, float]) -> None:
        self.attribute, self.code, self.steps = attribute, kernel.ATTRIBUTES[attribute], steps
        self.components = np.empty((n_basins, kernel.WORDS[attribute]), np.uint32)
        self._out, self._count = new_edges(n_basins), 0
        self.fates: NDArray[np.uint32] | None = None

    def advance(self, stretch: tuple[Edges, Ints]) -> None:
        """Take the next entries of the queue, with their roots."""
        out = self._out[self._count :]
        self._count += kernel.flood(
            self.code, *stretch, self.components, self.steps, out, self.fates
        )

    @property
    def saddles(self) -> Edges:
        """The saddles that have been weighed so far."""
        return self._out[: self._count]


def extinction_edges(
    forest: Forest, attributes: Sequence[str], levels: int | None
) -> dict[str, Edges]:
    """For each attribute, the spanning tree of the basins, weighted by extinction values.

    One queue and one union-find serve all the attributes. `levels` is that of `build_hierarchy`.
    """
    steps = steps_of(forest.values, levels if "parents" in attributes else None)
    floods = [_Flood(name, forest.n_basins, steps) for name in ATTRIBUTES if name in attributes]
    _run(forest, floods)
    return {flood.attribute: flood.saddles for flood in floods}


def fates_of_basins(
    forest: Forest, attribute: str, levels: int | None
) -> tuple[Floats, Floats, Ints]:
    """Each basin's extinction value, the weight at which it goes extinct, and what absorbs it.

    The strongest basin of an island has infinity for the first two, and absorbs itself.
    """
    steps = steps_of(forest.values, levels if attribute == "parents" else None)
    flood = _Flood(attribute, forest.n_basins, steps)
    flood.fates = np.empty((forest.n_basins, 4), np.uint32)
    values, basins = flood.fates.view(np.float32)[:, :2], flood.fates.view(np.int32)[:, 2:]
    values[...], basins[...] = np.inf, np.arange(forest.n_basins)[:, None]
    _run(forest, [flood])
    return values[:, 0], values[:, 1], basins[:, 0]


def _run(forest: Forest, floods: list[_Flood]) -> None:
    queue = forest.queue(after=_fill_basins(forest, floods))
    behind([flood.advance for flood in floods], _with_roots(queue, forest.n_basins))


def _with_roots(queue: Queue, n_basins: int) -> Iterator[tuple[Edges, Ints]]:
    """The queue in portions, each with the two components that its entries concern."""
    nodes = np.full(n_basins, -1, np.int32)
    for stretch in queue.stretches():
        for span in spans(stretch.stop - stretch.start, PORTION):
            entries = queue.edges[stretch][span]
            roots = np.empty((len(entries), 2), np.int32)
            kernel.find_roots(entries, nodes, roots)
            yield entries, roots


def _fill_basins(forest: Forest, floods: list[_Flood]) -> list[Edges]:
    """Fill each basin until it spills. Return the higher pixels that the attributes still need."""
    size, scratch, store = forest.band_size, forest.scratch(), EdgeStore(len(forest.labels))
    needs_pixels = any(flood.attribute != "dynamics" for flood in floods)

    def fill(index: int) -> list[Edges]:
        band, saddles = forest.bands[index], forest.saddles[index]
        labels, (low, spills) = forest.labels[band.pixels], scratch.get("low", (2, size), "f4")
        spills = spills[: len(band.bottoms)]
        if needs_pixels:
            grid = forest.values, forest.directions, band.pixels.start
            kernel.find_spills(*grid, labels, saddles, band.base, spills, low)
        words, late = scratch.get("words", (size,), "u4"), scratch.get("late", (size, 3), "u4")
        basins, lists, listed = (labels, low, band.bottoms, spills, band.base), [], False
        for flood in floods:
            count = kernel.fill_basins(
                flood.code, *basins, flood.steps, listed, flood.components, words, late
            )
            lists.append(store.copy(late[:count]))
            listed |= flood.attribute in ("area", "volume")
        return lists

    bands = [index for index, band in enumerate(forest.bands) if len(band.bottoms)]
    return [late for lists in parallel(fill, bands) for late in lists]


def steps_of(values: Floats, levels: int | None) -> dict[str, float]:
    """`levels` equal steps across the bulk of the weights, judged from an even sample."""
    stride = max(1, values.size // SAMPLE)
    while math.gcd(stride, values.size) > 1:  # else it might visit only some columns
        stride += 1
    sample = np.sort(values.reshape(-1)[::stride])
    sample = sample[sample < np.inf]
    if levels is None or not len(sample) or sample[0] == sample[-1]:
        return {"origin": 0, "scale": 0}
    low, high = _bulk(sample)
    if low == high:  # most weights are equal, so the range comes from the few others
        others = _bulk(sample[sample != low])
        low, high = min(low, others[0]), max(high, others[1])
    return {"origin": low, "scale": (levels - 1) / (high - low)}


def _bulk(ordered: Floats) -> tuple[float, float]:
    trim = int(OUTLIERS * len(ordered))
    return float(ordered[trim]), float(ordered[-1 - trim])
