import numpy as np
from numpy.typing import NDArray

FAN_OUT: int

def fill_tier(below: NDArray[np.float32], above: NDArray[np.float32]) -> None: ...
def levels_between(
    join_levels: NDArray[np.float32],
    upper: NDArray[np.float32],
    tier_starts: NDArray[np.int64],
    pairs: NDArray[np.int32],
    out: NDArray[np.float32],
) -> None: ...
def regions_below(
    join_levels: NDArray[np.float32],
    upper: NDArray[np.float32],
    tier_starts: NDArray[np.int64],
    leaves: NDArray[np.int32],
    levels: NDArray[np.float32],
    out: NDArray[np.int32],
) -> None: ...
def list_chain(
    join_levels: NDArray[np.float32],
    upper: NDArray[np.float32],
    tier_starts: NDArray[np.int64],
    leaf: int,
    out: NDArray[np.int32],
) -> int: ...
def label_ranges(
    join_levels: NDArray[np.float32],
    upper: NDArray[np.float32],
    tier_starts: NDArray[np.int64],
    marked: NDArray[np.int32],
    owners: NDArray[np.int32],
    blocked: NDArray[np.int32],
    out: NDArray[np.int32],
) -> int: ...
def fill_ranges(ranges: NDArray[np.int32], table: NDArray[np.int32]) -> None: ...
def compare_ranges(
    old: NDArray[np.int32], new: NDArray[np.int32], beyond: int, out: NDArray[np.int32]
) -> int: ...
