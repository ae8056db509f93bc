"""The time of `LiveSegmentation.update` for brush-sized strokes."""

import time

import numpy as np

import napari_hws as hws

BRUSH, MOVE, MOVES = 20, 10, 8


def stroke_times(tree: hws.Hierarchy, strokes: int = 200) -> np.ndarray:
    """Seconds for each mouse move that changed labels beyond the pixels that it painted.

    Object and background strokes take turns at random places, and add up.
    """
    rng = np.random.default_rng(0)
    live, markers = hws.LiveSegmentation(tree), np.zeros(tree.shape, np.uint8)
    times, size = [], 0
    for stroke in range(strokes):
        margin = BRUSH + MOVE * MOVES
        start = rng.integers(margin, np.subtract(tree.shape, margin))
        heading = rng.integers(-MOVE, MOVE + 1, 2)
        for move in range(MOVES):
            corner = start[-2:] + move * heading
            box = (*(slice(z, z + 1) for z in start[:-2]), *(slice(c, c + BRUSH) for c in corner))
            markers[box] = 2 - stroke % 2
            before = time.perf_counter()
            live.update(markers, box)
            seconds = time.perf_counter() - before
            size, old = np.count_nonzero(live.labels), size
            if abs(size - old) > BRUSH**2:
                times.append(seconds)
    return np.array(times)
