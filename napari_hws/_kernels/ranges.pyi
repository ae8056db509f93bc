import numpy as np
from numpy.typing import NDArray

def number_regions(
    join_levels: NDArray[np.float32], level: float, table: NDArray[np.int32]
) -> None: ...
def look_up(
    table: NDArray[np.int32], indices: NDArray[np.int32], out: NDArray[np.int32]
) -> None: ...
def link_merges(
    merges: NDArray[np.int32],
    node_at: NDArray[np.int32],
    children: NDArray[np.int32],
    first: NDArray[np.int32],
    last: NDArray[np.int32],
) -> None: ...
