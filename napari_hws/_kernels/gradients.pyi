from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def look_up(
    pixels: NDArray[Any], black: float, white: float, table: _Floats, planes: _Floats
) -> None: ...
def linear_rgb_to_lab(first: _Floats, second: _Floats, third: _Floats) -> None: ...
def distances(planes: NDArray[Any], step: int, out: _Floats) -> None: ...
