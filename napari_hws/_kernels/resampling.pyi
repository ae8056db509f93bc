import numpy as np
from numpy.typing import NDArray

def mix_rows(
    weights: NDArray[np.float32], planes: NDArray[np.float32], out: NDArray[np.float32]
) -> None: ...
