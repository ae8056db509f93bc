from typing import final

import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]
_Picture = NDArray[np.uint64]

LONGEST_ROW: int

def thin(pixels: _Ints, picture: _Picture, width: int) -> _Ints: ...

@final
class Matching:
    def __init__(
        self, truth: _Ints, size: int, width: int, lows: _Ints, highs: _Ints, prefer_near: bool
    ) -> None: ...
    def update(self, found: _Ints, picture: _Picture, matched: _Picture) -> int: ...
