"""The Compare dock: several hierarchies of one image, side by side."""

from napari_hws.widgets.compare.dock import CompareDock

__all__ = ["CompareDock"]
