"""Edge weights from the trained contour detectors, and the pictures that they suit."""

from dataclasses import replace

import numpy as np

from napari_hws.contours import edges, filters
from napari_hws.contours.cell_input import filled
from napari_hws.contours.cells import cell_weights, detect_cells
from napari_hws.contours.channels import sample_pixels
from napari_hws.contours.gpb import detect_gpb
from napari_hws.contours.learned import detect_contours
from napari_hws.contours.photograph import as_photograph
from napari_hws.contours.sed import detect_structured_edges
from napari_hws.contours.sed_opencv import detect_with_opencv
from napari_hws.core.arrays import Floats
from napari_hws.core.slabs import Image
from napari_hws.core.weights import EdgeWeights
from napari_hws.image.picture import Picture
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.settings import Settings

#: What a picture must be for the detectors of photographs, as the end of a message.
ONE_PLANE = "one 2D image, grey or RGB. If an axis holds the colours, name it with channel_axis"

# The tuned numbers by which `auto` picks a gradient. Each case is a test that needs the rule.
#: In a picture with a shorter side, the network's ridges are as wide as the objects.
#: Case: a tiny photograph.
SHORTEST_SIDE = 100
#: In a drawing, so many colours fill more than this share. Case: a coloured rectangle.
FEW_COLOURS, FLAT_SHARE = 16, 0.95
#: A picture with a shorter side has no room for an object that `cells` knows. Case: a strip.
CELLS_SHORTEST_SIDE = 32
#: A mask or a plain drawing has at most so many values. Case: a mask keeps its corners.
FEW_VALUES = 4
#: In a mask, a third value fills at most this share. Case: a saturated patch.
RARE_SHARE = 0.002
#: Walls in a micrograph are smoothed by at least this many pixels. Case: walls in a volume.
WALL_SIGMA = 0.6

#: The gradients for a mask whose ground is dark, and for one whose ground is bright.
BLOBS = "blobs", "dark-blobs"


def is_one_plane(picture: Picture) -> bool:
    """Whether the picture is a 2D grey or colour image, as the detectors of photographs need."""
    return picture.ndim == 2 and (picture.rgb or picture.all_channels.shape[-1] in (1, 3))


def suits_network(picture: Picture) -> bool:
    """Whether a colour picture is 2D, and neither tiny nor a drawing."""
    if picture.ndim != 2 or min(picture.shape) < SHORTEST_SIDE:
        return False
    counts = _value_counts(picture)
    return bool(np.sort(counts)[-FEW_COLOURS:].sum() <= FLAT_SHARE * counts.sum())


def suits_cells(picture: Picture) -> bool:
    """Whether the picture has a plane that is large enough for the network for microscopy."""
    return sum(length >= CELLS_SHORTEST_SIDE for length in picture.shape) >= 2


def is_drawing(picture: Picture) -> bool:
    """Whether the picture is a mask, or a drawing in very few values."""
    return len(_value_counts(picture)) <= FEW_VALUES


def blobs_for(picture: Picture) -> str | None:
    """For a grey drawing that is a mask, the gradient that parts the objects which touch."""
    _, counts = np.unique(sample_pixels(picture.channels, picture.mask), return_counts=True)
    common = counts > RARE_SHARE * counts.sum()
    if picture.channels.shape[-1] > 1 or np.count_nonzero(common) != 2:
        return None
    if not common[0]:  # a small shape that is darker than both would be lost in the ground
        return None
    return BLOBS[int(counts[common].argmax())]


def _value_counts(picture: Picture) -> Image:
    """How often each value or colour occurs in a sample of the pixels."""
    pixels = np.ascontiguousarray(sample_pixels(picture.channels, picture.mask))
    if picture.channels.dtype == np.uint8 and pixels.shape[1] <= 6:  # numbers sort far faster
        pixels = np.einsum("pc,c->p", pixels, 256.0 ** np.arange(pixels.shape[1]))[:, None]
    keys = pixels if pixels.shape[1] == 1 else pixels.view(f"V{pixels[0].nbytes}")
    return np.unique(keys, return_counts=True)[1]


def learned(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from the built-in network."""
    return _weights(detect_contours(_filled(picture), -1), picture, settings)


def cells(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from the network for microscopy, built in or learned."""
    network = network_of(settings.model)
    diameter = settings.diameter or picture.diameter_with(network)
    maps = detect_cells(
        picture.planes(), picture.spacing, diameter, network=network, seen=picture.seen
    )
    if settings.sigma:
        for plane in maps:
            filters.smooth(plane, picture.in_pixels(settings.sigma), picture.mask)
    return cell_weights(maps, settings.connectivity, picture.mask)


def structured(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from the built-in structured forest, or from the user's own."""
    rgb = as_photograph(_filled(picture), -1)
    if settings.sed_model is None:
        return _weights(detect_structured_edges(rgb), picture, settings)
    return _weights(detect_with_opencv(rgb, settings.sed_model), picture, settings)


def gpb(picture: Picture, settings: Settings) -> EdgeWeights:
    """Weights from gPb, with its orientations."""
    contours, orientations = detect_gpb(as_photograph(_filled(picture), -1))
    return replace(_weights(contours, picture, settings), orientations=orientations)


def _filled(picture: Picture) -> Image:
    """The channels, with the nearest pixel of the mask in place of each one outside it."""
    return picture.channels if picture.mask is None else filled(picture.channels, picture.mask)


def _weights(contours: Floats, picture: Picture, settings: Settings) -> EdgeWeights:
    smooth = filters.smooth(contours, picture.in_pixels(settings.sigma or 0), picture.mask)
    return edges.boundary_weights(smooth, settings.connectivity, picture.mask)
