"""Clicks on the canvas, which napari does not tell from drags."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_CLICK_PIXELS = 4  # on screen; a pointer that moves further is panning


def is_drawing(viewer: Any) -> bool:
    """Whether the selected layer has a tool in hand."""
    active = viewer.layers.selection.active
    return active is not None and active.mode != "pan_zoom"


def on_click(action: Callable[[Any], object]) -> Callable[[Any, Any], Iterator[None]]:
    """A drag callback that calls `action(event)` after a left click with no tool in hand."""

    def callback(viewer: Any, event: Any) -> Iterator[None]:
        if event.button != 1 or is_drawing(viewer):
            return
        start = np.array(event.pos)
        yield
        while np.abs(event.pos - start).max() <= _CLICK_PIXELS:
            if event.type != "mouse_move":
                action(event)
                return
            yield

    return callback
