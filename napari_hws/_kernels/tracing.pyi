from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Tracer:
    def __init__(
        self,
        patches: NDArray[np.int32],
        colours: NDArray[np.int16],
        weights: NDArray[np.float32],
        low: float,
        contour_cost: float,
        colour_cost: float,
        reach: int,
    ) -> None: ...
    def draw(
        self,
        corners: tuple[tuple[int, ...], tuple[int, ...]],
        owners: NDArray[np.int32],
        contested: NDArray[np.uint8],
        markers: NDArray[Any],
        labels: NDArray[Any],
    ) -> bool: ...
