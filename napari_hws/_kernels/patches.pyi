from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Corners = tuple[tuple[int, ...], tuple[int, ...]]

@disjoint_base
class Rows:
    def __init__(self, first: int, stop: int, columns: int) -> None: ...

def number(
    leaves: NDArray[np.int32],
    table: NDArray[np.int32],
    is_large: NDArray[np.uint8],
    corners: _Corners,
    tile: int,
    count: int,
    latest: NDArray[np.int32],
    patches: NDArray[np.int32],
) -> int: ...
def measure(
    patches: NDArray[np.int32],
    colours: NDArray[np.int16],
    corners: _Corners,
    sums: NDArray[np.int64],
    bounds: NDArray[np.int32],
) -> None: ...
def boundaries(
    patches: NDArray[np.int32],
    weights: NDArray[np.float32],
    steps: NDArray[np.int64],
    corners: _Corners,
    first: int,
    stop: int,
) -> NDArray[np.float64]: ...
def dabs(
    patches: NDArray[np.int32],
    markers: NDArray[Any],
    weights: NDArray[np.float32],
    steps: NDArray[np.int64],
    corners: _Corners,
    first: int,
    stop: int,
) -> NDArray[np.float64]: ...
