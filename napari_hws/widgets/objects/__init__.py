"""The Objects dock: find, correct, measure and export the objects of an image or a folder."""

from napari_hws.widgets.objects.dock import ObjectsDock

__all__ = ["ObjectsDock"]
