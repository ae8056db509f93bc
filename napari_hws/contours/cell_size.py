"""The typical size of the objects in a micrograph, as the network sees it.

The network looks at the image at twice its size, at full size, halved and so on. Wherever it sees
an object, it votes for that object's diameter. A vote counts most where the object appears at the
size that the network knows best.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from napari_hws.contours.networks import run
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.resampling import Resampling
from napari_hws.contours.resizing import Shape, resize, zoomed
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import covering, even_sides, tiled, whole
from napari_hws.core.grid import Box
from napari_hws.core.progress import checkpoint
from napari_hws.core.runtime import load
from napari_hws.core.threads import parallel

NETWORK = "contours/cells.onnx"
#: The network chooses among diameters of this many pixels, twice that, four times that and so on.
MIN_DIAMETER = 6.0
#: It makes one choice for each block of this many pixels a side.
BLOCK = 8
#: The width of the votes' bins, in octaves.
STEP = 0.05


def find_diameter(planes: Any, spacing: Sequence[float]) -> float:
    """Estimate the objects' size. The network's work hardly grows with the image.

    Parameters
    ----------
    planes
        The result of `input_planes`, for an image with any number of axes. It may be lazy.
    spacing
        The size of a pixel along each axis.

    Returns
    -------
    float
        The diameter of a disc as large as a typical object, in the units of the spacing.
    """
    checkpoint("Finding the objects' size")
    slices, steps = _slices(planes, spacing)
    extent = list(np.multiply(slices[0].shape[1:], steps) / min(steps))
    zooms = [DETECTION.first_zoom]
    while min(extent) * zooms[-1] / 2 >= DETECTION.smallest_view:
        zooms.append(zooms[-1] / 2)
    octaves = np.arange(0, len(zooms) + 5, STEP)

    views = parallel(lambda zoom: _windows(slices, zoomed(extent, zoom)), zooms)

    def count_votes(job: tuple[float, Floats, float]) -> Any:
        zoom, window, weight = job
        return _votes(window, zoom, len(octaves)) * weight / zoom**2

    jobs = [
        (zoom, window, weight)
        for zoom, (windows, weight) in zip(zooms, views, strict=True)
        for window in windows
    ]
    jobs.sort(key=lambda job: -job[1].size)  # or one thread would be left with the largest
    cover = np.sum(parallel(count_votes, jobs), axis=0)
    nearness = np.exp(-0.5 * ((octaves - octaves[:, None]) / DETECTION.vote_spread) ** 2)
    best = int((nearness @ (cover * 2 ** (-DETECTION.small_first * octaves))).argmax())
    return MIN_DIAMETER * 2 ** float(octaves[best]) * min(steps)


def _slices(planes: Any, spacing: Sequence[float]) -> tuple[list[Floats], list[float]]:
    """A few slices in the most finely sampled plane, or parts of them, and their spacing."""
    shape = planes.shape[1:]
    if len(shape) == 1:
        return [planes[:, None]], [spacing[0]] * 2
    order = sorted(range(len(shape)), key=lambda a: (-min(shape[a], 16), spacing[a], -a))
    axes, across = sorted(order[:2]), sorted(order[2:])
    stack, size = [shape[axis] for axis in across], [shape[axis] for axis in axes]
    middles = (np.arange(DETECTION.size_slices) + 0.5) * math.prod(stack) / DETECTION.size_slices
    picks = np.unique(middles.astype(int))
    count, sides = len(picks), tuple(size)
    if count * math.prod(size) > DETECTION.max_held:
        count = max(count, DETECTION.min_tiles)
        sides = even_sides(size, DETECTION.max_held // count)
    choices = list(itertools.product(picks, tiled(whole(size), sides)))

    def read(pick: int, tile: Box) -> Floats:
        box = [slice(at, at + 1) for at in np.unravel_index(pick, stack)]
        for axis, part, side in zip(axes, tile, sides, strict=True):
            box.insert(axis, slice(part.stop - side, part.stop))
        return np.asarray(planes[:, *box]).reshape(-1, *sides)

    shuffled = np.random.RandomState(0).permutation(len(choices))
    chosen = np.sort(shuffled[: DETECTION.tile_candidates * count])
    tiles: Iterator[Floats] = (read(*choices[index]) for index in chosen)
    if len(chosen) > count:
        tiles = iter(heapq.nlargest(count, tiles, key=lambda tile: tile[0, ::4, ::4].std()))
    return list(tiles), [spacing[axis] for axis in axes]


def _windows(slices: list[Floats], shape: Shape) -> tuple[list[Floats], float]:
    """The resized slices, or if they are too large, the windows on them that vary most.

    The number is how many windows each stands for. Empty ground does not count in that.
    """
    resampling = Resampling(slices[0].shape[1:], shape)
    if len(slices) * math.prod(shape) <= DETECTION.size_pixels:
        return [resampling.read(one, whole(shape)) for one in slices], 1
    size = min(shape[0], DETECTION.size_window), min(shape[1], DETECTION.size_window)
    spans = [
        [slice(at, at + side) for at in _even_starts(length, side)]
        for length, side in zip(shape, size, strict=True)
    ]

    def variation(choice: tuple[Floats, Box]) -> float:
        planes, window = choice
        part = planes[0][covering(window, shape, resampling.old)]
        return float(part[:: len(part) // 32 + 1, :: part.shape[1] // 32 + 1].std())

    choices = list(itertools.product(slices, itertools.product(*spans)))
    variations = np.array([variation(choice) for choice in choices])
    chosen = variations.argsort(kind="stable")[
        -math.ceil(DETECTION.size_pixels / math.prod(size)) :
    ]
    n_full = np.count_nonzero(variations >= DETECTION.content_share * variations.max())
    overlap = len(choices) * math.prod(size) / (len(slices) * math.prod(shape))
    weight = max(1, n_full / len(chosen)) / overlap
    return [resampling.read(*choices[index]) for index in chosen], weight


def _even_starts(length: int, side: int) -> list[int]:
    """Where windows of this side begin, so that they cover a length."""
    return [round(at) for at in np.linspace(0, length - side, math.ceil(length / side))]


def _votes(window: Floats, zoom: float, n_steps: int) -> Floats:
    """How many of the window's pixels vote for each diameter, in octaves above MIN_DIAMETER."""
    maps, shares = run(load(NETWORK), window)
    choices = np.arange(len(shares))
    mean = np.tensordot(choices, shares, 1)
    doubt = np.tensordot(choices**2, shares, 1) - mean**2
    away = (mean - math.log2(DETECTION.best_seen / MIN_DIAMETER)) / DETECTION.size_tolerance
    if zoom == DETECTION.first_zoom:  # no view is larger, so tiny nuclei must count in full here
        away = np.maximum(away, 0)
    foreground = resize(maps[1], (mean.shape[0], mean.shape[1])).clip(0, 1)
    trust = np.exp(-0.5 * away**2) / (1 + DETECTION.doubt_cost * doubt)
    weights = foreground**DETECTION.foreground_power * trust * BLOCK**2
    steps = ((mean - math.log2(zoom)) / STEP).round().astype(int).clip(0)
    return np.bincount(steps.ravel(), weights.ravel(), n_steps + 1)[:-1].astype(np.float32)
