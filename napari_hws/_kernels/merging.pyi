import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

BOUNDARY_WORDS: int

@disjoint_base
class RegionGraph:
    def __init__(
        self,
        boundary_space: NDArray[np.uint64],
        heap: NDArray[np.uint64],
        slots: NDArray[np.int32],
        heads: NDArray[np.int32],
        degrees: NDArray[np.int32],
        colours: NDArray[np.float64] | None,
    ) -> None: ...
    def add_edges(
        self, first: NDArray[np.int32], second: NDArray[np.int32], weights: NDArray[np.float32]
    ) -> None: ...
    def merge(self, effort: int, out: NDArray[np.uint32]) -> int: ...
