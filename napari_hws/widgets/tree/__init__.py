"""The Tree dock: the working hierarchy, and what Algorithm 1 makes of the strokes in it."""

from napari_hws.widgets.tree.dock import TreeDock

__all__ = ["TreeDock"]
