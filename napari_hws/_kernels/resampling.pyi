import numpy as np
from numpy.typing import NDArray

def mix_rows(
    weights: NDArray[np.float32], planes: NDArray[np.float32], out: NDArray[np.float32]
) -> None: ...
def resize_rows(
    plane: NDArray[np.float32],
    starts: NDArray[np.int32],
    taps: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None: ...
def resize_columns(
    plane: NDArray[np.float32],
    starts: NDArray[np.int32],
    taps: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None: ...
