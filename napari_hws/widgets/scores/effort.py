"""When scoring may wait."""

import math

from napari_hws.widgets.controls.dock import Dock

#: Scoring a larger picture takes long enough to slow the brush and the slider down.
SMALL_PIXELS = 1_000_000


def can_wait(dock: Dock) -> bool:
    """Whether the picture is large, and the dock is out of sight behind another one's tab."""
    source = dock.model.source
    is_large = source is not None and math.prod(source.shape) > SMALL_PIXELS
    return is_large and dock.window().isVisible() and dock.visibleRegion().isEmpty()
