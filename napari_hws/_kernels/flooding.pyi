import numpy as np
from numpy.typing import NDArray

ATTRIBUTES: dict[str, int]
COMPONENT_WORDS: int

def name_saddles(
    saddles: NDArray[np.uint32],
    labels: NDArray[np.int32],
    bases: NDArray[np.int32],
    band_bits: int,
    out: NDArray[np.uint32],
) -> None: ...
def fill_basins(
    values: NDArray[np.float32],
    directions: NDArray[np.int32],
    start: int,
    labels: NDArray[np.int32],
    bottoms: NDArray[np.float32],
    saddles: NDArray[np.uint32],
    base: int,
    steps: dict[str, float],
    component_space: NDArray[np.uint64],
    scratch: NDArray[np.int32],
    out: NDArray[np.uint32],
) -> int: ...
def flood(
    queue: NDArray[np.uint32],
    component_space: NDArray[np.uint64],
    steps: dict[str, float],
    attributes: NDArray[np.int32],
    out: NDArray[np.uint32],
    n_out: int,
) -> int: ...
