from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS: dict[str, int]

def link_nodes(
    join_levels: NDArray[np.float32],
    merges: NDArray[np.int32],
    above: NDArray[np.int32],
    stack: NDArray[np.int32],
    parents: NDArray[np.int32],
    altitudes: NDArray[np.float64],
) -> int: ...
def count_labels(labels: NDArray[np.int32], counts: NDArray[np.int64]) -> None: ...
def fold_pixels(
    labels: NDArray[np.int32], values: NDArray[Any], how: int, totals: NDArray[np.float64]
) -> None: ...
def fold_nodes(parents: NDArray[np.int32], how: int, totals: NDArray[Any]) -> None: ...
def divide_rows(totals: NDArray[np.float64], areas: NDArray[np.int64]) -> None: ...
def add_ancestors(parents: NDArray[np.int32], totals: NDArray[Any]) -> None: ...
def bound_pixels(
    labels: NDArray[np.int32], rows: NDArray[np.int32], boxes: NDArray[np.int32]
) -> None: ...
def find_sides(
    sorted_edges: NDArray[np.uint32],
    parents: NDArray[np.int32],
    altitudes: NDArray[np.float64],
    attribute: NDArray[np.float64],
    sets: NDArray[np.int32],
    state: NDArray[np.int32],
    sides: NDArray[np.int32],
) -> None: ...
