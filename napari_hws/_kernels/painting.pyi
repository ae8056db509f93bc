from typing import Any

import numpy as np
from numpy.typing import NDArray

def list_pixels(
    leaves: NDArray[np.int32],
    start: int,
    stop: int,
    cursors: NDArray[np.int32],
    pixels: NDArray[np.int32],
) -> None: ...
def paint_ranges(
    starts: NDArray[np.int32],
    pixels: NDArray[np.int32],
    ranges: NDArray[np.int32],
    labels: NDArray[Any],
) -> tuple[int, int]: ...
def paint_markers(
    starts: NDArray[np.int32],
    pixels: NDArray[np.int32],
    markers: NDArray[Any],
    leaves: NDArray[np.int32],
    labels: NDArray[Any],
) -> None: ...
