import numpy as np
from numpy.typing import NDArray

ATTRIBUTES: dict[str, int]
WORDS: dict[str, int]

def find_spills(
    values: NDArray[np.float32],
    directions: NDArray[np.int32],
    start: int,
    labels: NDArray[np.int32],
    saddles: NDArray[np.uint32],
    base: int,
    spills: NDArray[np.float32],
    low: NDArray[np.float32],
) -> None: ...
def fill_basins(
    attribute: int,
    labels: NDArray[np.int32],
    low: NDArray[np.float32],
    bottoms: NDArray[np.float32],
    spills: NDArray[np.float32],
    base: int,
    steps: dict[str, float],
    late_are_listed: bool,
    component_space: NDArray[np.uint32],
    scratch: NDArray[np.uint32],
    out: NDArray[np.uint32],
) -> int: ...
def find_roots(
    queue: NDArray[np.uint32], node_space: NDArray[np.int32], roots: NDArray[np.int32]
) -> None: ...
def flood(
    attribute: int,
    queue: NDArray[np.uint32],
    root_pairs: NDArray[np.int32],
    component_space: NDArray[np.uint32],
    steps: dict[str, float],
    out: NDArray[np.uint32],
    fate_space: NDArray[np.uint32] | None = None,
) -> int: ...
