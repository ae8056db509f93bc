"""From an image and settings to a result: what the window and the commands share."""

from napari_hws.pipeline.api import edge_weights, read_image, segment
from napari_hws.pipeline.gradients import GRADIENTS, Gradient
from napari_hws.pipeline.picture import Picture
from napari_hws.pipeline.recipe import Recipe
from napari_hws.pipeline.settings import Settings
from napari_hws.pipeline.stages import Stages

__all__ = [
    "GRADIENTS",
    "Gradient",
    "Picture",
    "Recipe",
    "Settings",
    "Stages",
    "edge_weights",
    "read_image",
    "segment",
]
