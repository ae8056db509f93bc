import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]
_Doubles = NDArray[np.float64]

MEASURES: dict[str, int]

def top_of_tree(
    children: _Ints, root: int, leaves: int, limit: int
) -> tuple[_Ints, _Ints, _Ints]: ...
def region_gains(
    left: _Ints,
    depth: _Ints,
    first_cell: _Ints,
    end_cell: _Ints,
    columns: _Ints,
    counts: _Ints,
    true_areas: _Doubles,
    measure: int,
) -> _Doubles: ...
def fill_tables(
    left: _Ints,
    gains: _Doubles,
    starts: NDArray[np.int64],
    sizes: _Ints,
    tables: _Doubles,
    low: int,
    high: int,
) -> None: ...
