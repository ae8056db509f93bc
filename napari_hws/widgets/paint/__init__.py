"""The Paint dock: paint markers, and the object follows the brush."""

from napari_hws.widgets.paint.dock import PaintDock

__all__ = ["PaintDock"]
