"""Watershed levels: the extinction value of each saddle, for an attribute of the minima."""

import math

import numpy as np

from napari_hws._kernels import flooding as kernel
from napari_hws.core.arrays import Floats
from napari_hws.core.forest import Forest, Scratch
from napari_hws.core.sorting import Edges, new_edges, sort_edges
from napari_hws.core.threads import in_strides, parallel

#: The share of the weights at either end that has no say in the width of WS-Parents' steps.
OUTLIERS = 0.01
SAMPLE = 1 << 14


class Flooding:
    """The basins filled up to their first saddle, and the sorted queue of all that follows."""

    def __init__(self, forest: Forest, levels: int | None) -> None:
        self._forest = forest
        self._steps = _steps(forest.values, levels)
        self._lakes = np.empty((forest.n_basins + 1, 4), np.uint64)
        scratch = Scratch()
        bands = parallel(lambda index: self._fill(index, scratch), range(len(forest.bands)))
        self._queue = sort_edges([band[kind] for kind in (0, 1) for band in bands])

    def _fill(self, index: int, scratch: Scratch) -> tuple[Edges, Edges]:
        """One band's saddles between basins, and its late pixels."""
        forest, band = self._forest, self._forest.bands[index]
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
            self._steps,
            self._lakes,
            scratch.get("pairs", (2, forest.band_size), np.int32),
            late,
        )
        return saddles, late[:n_late].copy()

    def saddles(self, attribute: str, *, last: bool = False) -> Edges:
        """The spanning tree of the basins, weighted by extinction values and not yet sorted.

        With `last` the lakes are used up instead of copied, and no other call may follow.
        """
        lakes = self._lakes if last else self._lakes.copy()
        out, count = new_edges(len(lakes)), 0
        for span in in_strides(len(self._queue)):
            count += kernel.flood(
                self._queue[span], lakes, kernel.ATTRIBUTES[attribute], self._steps, out[count:]
            )
        return out[:count]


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
    if low == high:  # nearly flat, so the few other weights are all there is to see
        others = _bulk(sample[sample != low])
        low, high = min(low, others[0]), max(high, others[1])
    return {"origin": low, "scale": (levels - 1) / (high - low)}


def _bulk(ordered: Floats) -> tuple[float, float]:
    trim = int(OUTLIERS * len(ordered))
    return float(ordered[trim]), float(ordered[-1 - trim])
