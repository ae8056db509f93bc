import numpy as np
from numpy.typing import NDArray

def spread_squares(
    squares: NDArray[np.float32],
    step: float,
    apexes: NDArray[np.int32],
    starts: NDArray[np.float64],
    out: NDArray[np.float32],
) -> None: ...
