"""Images to learn from, quick learning, and a model that is made without any."""

from dataclasses import replace

import numpy as np

import napari_hws as hws
from napari_hws.contours.tuned_network import WEIGHT_TYPE, TunedNetwork, built_in_weights
from napari_hws.segmentation.learning import check, examples, learn, lessons, tuning
from napari_hws.segmentation.learning.parameters import LEARNING


def model_of_smaller_objects(shift=3):
    """The built-in network, with a lower bias on the four outputs that make up the foreground."""
    tensors = built_in_weights()
    tensors[-1][4:8] -= shift
    weights = np.concatenate(tensors).astype(WEIGHT_TYPE).tobytes()
    return hws.Model(0.5, 0.6, 3, TunedNetwork(weights, diameter=22))


def use(patch, **changes):
    """Learn with other parameters, and on small crops."""
    for module in check, examples, learn, lessons, tuning:
        patch.setattr(module, "LEARNING", replace(LEARNING, **{"side": 64, **changes}))


def plate(seed, margin=0):
    """Twelve bright discs among twelve dark ones. Only the bright are labelled, with a margin."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[:168, :252]
    image, labels = rng.normal(0, 0.1, (168, 252)), np.zeros((168, 252), int)
    for number, (row, column) in enumerate(np.ndindex(4, 6), 1):
        centre = np.multiply((row, column), 42) + rng.integers(19, 24, 2)
        distance = np.hypot(y - centre[0], x - centre[1])
        is_bright = (row + column) % 2
        image[distance < 11] += 1 if is_bright else -1
        labels[distance < 11 + margin] = number * is_bright
    return image, labels
