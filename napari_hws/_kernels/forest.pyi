import numpy as np
from numpy.typing import NDArray

def label_basins(
    values: NDArray[np.float32],
    directions: NDArray[np.int32],
    inside: NDArray[np.uint8] | None,
    start: int,
    labels: NDArray[np.int32],
    bottoms: NDArray[np.float32],
    scratch: NDArray[np.int32],
) -> int: ...
def span_basins(
    values: NDArray[np.float32],
    directions: NDArray[np.int32],
    start: int,
    labels: NDArray[np.int32],
    n_nodes: int,
    crossings: NDArray[np.float32],
    link_space: NDArray[np.uint32],
    best_space: NDArray[np.uint64],
    scratch: NDArray[np.int32],
    out: NDArray[np.uint32],
) -> int: ...
def name_saddles(
    band_saddles: NDArray[np.uint32],
    base: int,
    labels: NDArray[np.int32],
    bases: NDArray[np.int32],
    band_bits: int,
) -> None: ...
def list_descents(
    values: NDArray[np.float32],
    directions: NDArray[np.int32],
    start: int,
    labels: NDArray[np.int32],
    base: int,
    floor: float,
    scratch: NDArray[np.int32],
    out: NDArray[np.uint32],
) -> int: ...
