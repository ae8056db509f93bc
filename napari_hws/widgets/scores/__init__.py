"""The Scores dock: how close the object, the cut and each hierarchy come to a truth."""

from napari_hws.widgets.scores.dock import ScoresDock

__all__ = ["ScoresDock"]
