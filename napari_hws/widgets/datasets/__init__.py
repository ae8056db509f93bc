"""The Data sets dock: step through a data set, and look into a run of `evaluate`."""

from napari_hws.widgets.datasets.dock import DatasetsDock

__all__ = ["DatasetsDock"]
