import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]

def tabulate(
    rows: _Ints, columns: _Ints, counts: _Ints | None, n_rows: int, n_columns: int
) -> tuple[_Ints, _Ints, _Ints]: ...
