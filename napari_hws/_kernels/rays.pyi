import numpy as np
from numpy.typing import NDArray

def cast(
    leaves: NDArray[np.int32],
    weights: NDArray[np.float32],
    shape: NDArray[np.int64],
    origins: NDArray[np.int64],
    directions: NDArray[np.float64],
    entered: NDArray[np.int32],
    crossed: NDArray[np.float32],
    steps: NDArray[np.int32],
) -> None: ...
