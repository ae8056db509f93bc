"""A tool that borrows napari's brush: what it paints is handed over, and then rubbed out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box
from napari_hws.core.grid import Box

#: What the brush paints meanwhile. It shows in white.
TOOL_LABEL = 65520


class ToolStroke(NamedTuple):
    """Pixels of the picture."""

    box: Box
    mask: Bools


@dataclass
class StrokeTool:
    """`act` gets a stroke and its first dab. If it returns True, the stroke stays, as `held`."""

    name: str
    act: Callable[[ToolStroke, ToolStroke], object]
    is_thin: bool  # whether it points, so that the width of the brush would only be in the way
    held: ToolStroke | None = field(default=None, init=False)
    first: ToolStroke | None = field(default=None, init=False)

    def mark_in(self, painted: np.ndarray, box: Box) -> ToolStroke | None:
        """What was painted within a box, besides the held stroke."""
        if self.held is not None:
            painted[self.held.box][self.held.mask] = 0
        mask = painted[box] == TOOL_LABEL
        if self.held is not None:
            painted[self.held.box][self.held.mask] = TOOL_LABEL
        used = bounding_box(mask)
        return None if used is None else ToolStroke(absolute(used, box), mask[used])
