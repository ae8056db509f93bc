import numpy as np
from numpy.typing import NDArray

ROWS: int
BLOCK_SIZE: int

def fill_windows(
    join_levels: NDArray[np.float32], start: int, near: NDArray[np.float32]
) -> None: ...
def edge_saliency(
    first: NDArray[np.int32],
    second: NDArray[np.int32],
    near: NDArray[np.float32],
    middle: NDArray[np.float32],
    far: NDArray[np.float32],
    floor: float,
    out: NDArray[np.float32],
) -> None: ...
