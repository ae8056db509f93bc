"""The Cuts dock: slide through a hierarchy's cuts, edit one by hand, and keep it."""

from napari_hws.widgets.cuts.dock import CutsDock

__all__ = ["CutsDock"]
