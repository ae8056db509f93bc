"""Run the built-in networks on images of any size."""

import math
from typing import Any

import numpy as np

from napari_hws.core.arrays import Floats

#: The networks halve their input four times.
MULTIPLE = 16


def run(network: Any, planes: Floats, margin: int = 0) -> list[Floats]:
    """A network's outputs for channels of any size, which are mirrored `margin` pixels outward.

    Each output has its channels first, and covers the image without the margin. An output that
    is coarser than the image stays so. An axis before the channels holds a batch of images.
    Channels that the network takes beyond the given ones are 0.
    """
    shape = planes.shape[-2:]
    margins = [(margin, margin + -side % MULTIPLE) for side in shape]
    batch = planes.reshape(-1, *planes.shape[-3:])
    padded = np.pad(batch, [(0, 0), (0, 0), *margins], mode="symmetric")
    wanted = network.get_inputs()[0]
    if missing := wanted.shape[1] - padded.shape[1]:
        padded = np.pad(padded, [(0, 0), (0, missing), (0, 0), (0, 0)])
    results = []
    for output in network.run(None, {wanted.name: padded}):
        step = padded.shape[-1] // output.shape[-1]
        rows, columns = (slice(margin // step, math.ceil((margin + n) / step)) for n in shape)
        results.append((output if planes.ndim == 4 else output[0])[..., rows, columns])
    return results
