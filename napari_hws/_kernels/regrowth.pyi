from typing import Any

import numpy as np
from numpy.typing import NDArray

FREE: int
CLOSED: int

def regrow(
    rows: NDArray[Any],
    row_pixels: NDArray[np.int64],
    strides: NDArray[np.int64],
    weights: NDArray[np.float32],
    colours: NDArray[Any],
    low: float,
    for_weight: float,
    for_colour: float,
) -> None: ...
