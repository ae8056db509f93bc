import numpy as np
from numpy.typing import NDArray

def lower_small_merges(
    sorted_edges: NDArray[np.uint32],
    node_space: NDArray[np.int32],
    min_area: int,
    floor: float,
    out: NDArray[np.uint32],
) -> int: ...
def merge(
    sorted_edges: NDArray[np.uint32],
    node_space: NDArray[np.int32],
    out: NDArray[np.uint32],
    offsets: NDArray[np.int32] | None,
    n_merges: int,
) -> int: ...
def place_roots(nodes: NDArray[np.int32], inside: NDArray[np.uint8] | None) -> int: ...
def place_rows(
    merged: NDArray[np.uint32], offsets: NDArray[np.int32] | None, places: NDArray[np.int32]
) -> None: ...
def fill_join_levels(
    merged: NDArray[np.uint32],
    places: NDArray[np.int32],
    offsets: NDArray[np.int32],
    join_levels: NDArray[np.float32],
    leaves: NDArray[np.int32],
) -> None: ...
