from typing import Any

import numpy as np
from numpy.typing import NDArray

def spread_regions(
    values: NDArray[Any], table: NDArray[np.int32], leaves: NDArray[np.int32], out: NDArray[Any]
) -> None: ...
def mark_range(
    leaves: NDArray[np.int32], first: int, last: int, out: NDArray[np.uint8]
) -> None: ...
def highest_keys(
    keys: NDArray[np.uint32], table: NDArray[np.int32], out: NDArray[np.uint16]
) -> None: ...
def mean_greys(
    greys: NDArray[np.float32],
    areas: NDArray[np.int64],
    table: NDArray[np.int32],
    out: NDArray[np.float32],
) -> None: ...
def mean_colours(
    colours: NDArray[np.uint8],
    areas: NDArray[np.int64],
    table: NDArray[np.int32],
    out: NDArray[np.uint8],
) -> None: ...
