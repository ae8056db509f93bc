import numpy as np
from numpy.typing import NDArray

DIGIT_BITS: int
DIGITS: int
BUCKET_SHIFT: int
FEW: int
BUCKETS: int

def key_of(weight: float) -> int: ...
def weight_of(key: int) -> float: ...
def count_buckets(edges: NDArray[np.uint32], counts: NDArray[np.int64]) -> None: ...
def fill_buckets(
    edges: NDArray[np.uint32], cursors: NDArray[np.int64], out: NDArray[np.uint32]
) -> None: ...
def sort_buckets(
    edges: NDArray[np.uint32], bounds: NDArray[np.int64], spare: NDArray[np.uint32]
) -> None: ...
