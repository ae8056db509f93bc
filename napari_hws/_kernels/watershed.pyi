import numpy as np
from numpy.typing import NDArray

def seeded_watershed(
    starts: NDArray[np.int32],
    heads: NDArray[np.int32],
    passes: NDArray[np.float32],
    centres: NDArray[np.float32],
    is_open: NDArray[np.uint8],
    nodes: NDArray[np.int32],
    markers: NDArray[np.int32],
    heights: NDArray[np.float32],
    places: NDArray[np.float32],
) -> NDArray[np.int32]: ...
