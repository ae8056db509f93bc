"""From a frame's labels to its spots."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from napari_hws.core.tracks.spots import Spots, long_axes


def spots_of(labels: Any, spacing: Sequence[float], channels: Any = None) -> Spots:
    """The objects of one frame in the order of their labels. `channels` is its image, if known."""
    shape, spacing = long_axes(labels.shape, spacing)
    inside = np.flatnonzero(labels)
    own = np.unique(labels.reshape(-1)[inside], return_inverse=True)[1]
    counts = np.bincount(own)
    centres = [np.bincount(own, at) / counts for at in np.unravel_index(inside, shape)]
    brightness = np.ones(len(counts))
    if channels is not None and len(counts):
        grey = channels.reshape(labels.size, -1).mean(axis=1, dtype=np.float64)
        if (is_known := np.isfinite(grey)).any():
            # Objects may be bright or dark, and on any offset, so their contrast is what counts.
            around = is_known & (labels.reshape(-1) == 0)
            ground = np.median(grey[around][:: 1 + labels.size // 10**4]) if around.any() else 0
            contrast = np.where(is_known[inside], np.abs(grey[inside] - ground), 0)
            means = np.bincount(own, contrast) / counts
            brightness = means + (0.1 * np.median(means) or means.max() or 1)
    return Spots((np.transpose(centres) + 0.5) * spacing, counts * prod(spacing), brightness)


def spots_in_boxes(ends: np.ndarray, shape: Sequence[int], spacing: Sequence[float]) -> Spots:
    """Objects of which only the starts and stops of their boxes are known, taken for ellipses."""
    axes = long_axes(shape, range(len(shape)))[1]
    starts, stops = np.swapaxes(ends * spacing, 0, 1)[..., list(axes)]
    sizes = (stops - starts).prod(axis=1) * np.pi / (2 * len(axes))
    return Spots((starts + stops) / 2, sizes, np.ones(len(sizes)))
