"""Hierarchical watersheds: build a hierarchy once, then cut it or paint on it.

Importing this package loads neither Qt nor napari.
"""

from napari_hws.core.build import build_hierarchies, build_hierarchy
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.threads import using_threads
from napari_hws.core.weights import EdgeWeights
from napari_hws.io.labels import write_labels
from napari_hws.io.markers import read_markers
from napari_hws.pipeline.api import edge_weights, read_image, segment

__all__ = [
    "EdgeWeights",
    "Hierarchy",
    "InputError",
    "LiveSegmentation",
    "build_hierarchies",
    "build_hierarchy",
    "edge_weights",
    "read_image",
    "read_markers",
    "segment",
    "using_threads",
    "write_labels",
]
