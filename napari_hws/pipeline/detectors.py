"""Edge weights from the trained contour detectors, and the pictures that they suit."""

import numpy as np

from napari_hws.contours import edges, filters
from napari_hws.contours.channels import sample_pixels
from napari_hws.contours.learned import detect_contours
from napari_hws.contours.sed import detect_structured_edges
from napari_hws.core.arrays import Floats
from napari_hws.core.errors import InputError
from napari_hws.core.slabs import Image
from napari_hws.core.weights import EdgeWeights
from napari_hws.pipeline.picture import Picture
from napari_hws.pipeline.settings import Settings

NEEDS = "one 2D image, grey or RGB. If an axis holds the colours, name it with channel_axis"
#: In a picture with a shorter side, the network's ridges are as wide as the objects.
SHORTEST_SIDE = 100
#: A drawing has flat colours, whose exact edges Lab finds better. Its commonest few colours...
FEW_COLOURS = 16
#: ...fill more than this share of it.
FLAT_SHARE = 0.95


def applies(picture: Picture) -> bool:
    """Whether a detector can be run on the picture."""
    return picture.ndim == 2 and (picture.rgb or picture.all_channels.shape[-1] in (1, 3))


def suits_network(picture: Picture) -> bool:
    """Whether a colour picture is 2D, and neither tiny nor a drawing."""
    if picture.ndim != 2 or min(picture.shape) < SHORTEST_SIDE:
        return False
    pixels = np.ascontiguousarray(sample_pixels(picture.channels, picture.mask))
    counts = np.unique(pixels.view(f"V{pixels[0].nbytes}"), return_counts=True)[1]
    return bool(np.sort(counts)[-FEW_COLOURS:].sum() <= FLAT_SHARE * len(pixels))


def learned(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from the built-in network."""
    return _weights(detect_contours(_filled(picture), -1), picture, settings)


def structured(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from OpenCV's structured forest."""
    if settings.sed_model is None:
        raise InputError(
            "The sed gradient needs a model file, such as OpenCV's model.yml.gz. Choose one under "
            "Model in the dock, or with --sed-model in a command."
        )
    contours = detect_structured_edges(_filled(picture), settings.sed_model, -1)
    return _weights(contours, picture, settings)


def _filled(picture: Picture) -> Image:
    """The channels, with the nearest pixel of the mask in place of each one outside it."""
    if picture.mask is None:
        return picture.channels
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(
        ~picture.mask, return_distances=False, return_indices=True
    )
    return picture.channels[tuple(nearest)]


def _weights(contours: Floats, picture: Picture, settings: Settings) -> EdgeWeights:
    smooth = filters.smooth(contours, picture.in_pixels(settings.sigma or 0), picture.mask)
    return edges.boundary_weights(smooth, settings.connectivity, picture.mask)
