"""The proofreading tools borrow napari's brush. This finds what they have painted."""

from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box
from napari_hws.core.grid import Box

#: The label that these tools paint with. It shows in white, and the user never sees its number.
TOOL_LABEL = 65520


class ToolPaint(NamedTuple):
    """Pixels of the shown picture that a tool has painted."""

    box: Box
    mask: Bools


def tool_paint_in(painted: np.ndarray, box: Box, earlier: ToolPaint | None) -> ToolPaint | None:
    """What a tool has painted within a box, without an earlier stroke that is still on show."""
    if earlier is not None:
        painted[earlier.box][earlier.mask] = 0
    mask = painted[box] == TOOL_LABEL
    if earlier is not None:
        painted[earlier.box][earlier.mask] = TOOL_LABEL
    used = bounding_box(mask)
    return None if used is None else ToolPaint(absolute(used, box), mask[used])
