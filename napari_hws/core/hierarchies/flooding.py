"""Watershed levels: the extinction value of each saddle, for an attribute of the minima."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import flooding as kernel
from napari_hws.core.arrays import Floats
from napari_hws.core.hierarchies.forest import Forest, Scratch
from napari_hws.core.hierarchies.sorting import Edges, Queue
from napari_hws.core.threads import parallel

ATTRIBUTES = tuple(kernel.ATTRIBUTES)

#: The share of the weights at either end that has no say in the width of WS-Parents' steps.
OUTLIERS = 0.01
SAMPLE = 1 << 14


def extinction_edges(
    forest: Forest, attributes: Sequence[str], levels: int | None
) -> dict[str, Edges]:
    """For each attribute, the spanning tree of the basins, weighted by extinction values.

    One flooding serves all the attributes. `levels` is that of `build_hierarchy`.
    """
    steps = _steps(forest.values, levels)
    components = np.empty((forest.n_basins + 1, kernel.COMPONENT_WORDS), np.uint64)
    queue = Queue(_fill_basins(forest, components, steps))
    codes = np.array([kernel.ATTRIBUTES[attribute] for attribute in attributes], np.int32)
    out, count = np.empty((len(codes), len(components), 3), np.uint32), 0
    for span in queue.stretches():
        count = kernel.flood(queue.edges[span], components, steps, codes, out, count)
    return dict(zip(attributes, out[:, :count], strict=True))


def _fill_basins(
    forest: Forest, components: NDArray[np.uint64], steps: dict[str, float]
) -> list[Edges]:
    """Fill each basin until it spills. Return the saddles, then the pixels not yet flooded."""
    scratch = Scratch()

    def fill(index: int) -> tuple[Edges, Edges]:
        band = forest.bands[index]
        saddles = np.empty_like(band.saddles)
        kernel.name_saddles(band.saddles, forest.labels, forest.bases, forest.band_bits, saddles)
        late = scratch.get("late", (forest.band_size, 3), np.uint32)
        n_late = kernel.fill_basins(
            forest.values,
            forest.directions,
            band.pixels.start,
            forest.labels[band.pixels],
            band.bottoms,
            saddles,
            forest.bases[index],
            steps,
            components,
            scratch.get("pairs", (2, forest.band_size), np.int32),
            late,
        )
        return saddles, late[:n_late].copy()

    bands = parallel(fill, range(len(forest.bands)))
    return [band[kind] for kind in (0, 1) for band in bands]


def _steps(values: Floats, levels: int | None) -> dict[str, float]:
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
