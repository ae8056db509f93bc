import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Ints = NDArray[np.int32]
_Bytes = NDArray[np.uint8]

def thin(pixels: _Ints, picture: _Bytes, width: int, doomed: _Bytes) -> _Ints: ...

@disjoint_base
class Matching:
    def __init__(self, truth: _Ints, size: int, width: int, lows: _Ints, highs: _Ints) -> None: ...
    def update(self, found: _Ints, picture: _Bytes, matched: _Bytes) -> int: ...
