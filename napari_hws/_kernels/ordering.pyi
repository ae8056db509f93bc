import numpy as np
from numpy.typing import NDArray

AHEAD: int

def key_of(weight: float) -> int: ...
def weight_of(key: int) -> float: ...
def lower_small_merges(
    sorted_edges: NDArray[np.uint32], node_space: NDArray[np.int32], min_area: int, floor: int
) -> None: ...
def merge(
    sorted_edges: NDArray[np.uint32],
    start: int,
    stop: int,
    n_merges: int,
    node_space: NDArray[np.int32],
    offsets: NDArray[np.int32] | None,
) -> int: ...
def place_roots(nodes: NDArray[np.int32], inside: NDArray[np.uint8] | None) -> int: ...
def place_rows(
    done: NDArray[np.uint32], offsets: NDArray[np.int32] | None, places: NDArray[np.int32]
) -> None: ...
def fill_gaps(
    done: NDArray[np.uint32], merges: NDArray[np.int32], gaps: NDArray[np.float32]
) -> None: ...
