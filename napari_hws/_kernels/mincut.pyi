import numpy as np
from numpy.typing import NDArray

def source_side(
    starts: NDArray[np.int32],
    heads: NDArray[np.int32],
    twins: NDArray[np.int32],
    capacities: NDArray[np.float32],
    gains: NDArray[np.float64],
) -> NDArray[np.bool_]: ...
