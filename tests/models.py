"""A model that finds other objects than the built-in network, made without any learning."""

import numpy as np

import napari_hws as hws
from napari_hws.contours.tuned_network import WEIGHT_TYPE, TunedNetwork, built_in_weights


def model_of_smaller_objects(shift=3):
    """The built-in network, with a lower bias on the four outputs that make up the foreground."""
    tensors = built_in_weights()
    tensors[-1][4:8] -= shift
    weights = np.concatenate(tensors).astype(WEIGHT_TYPE).tobytes()
    return hws.Model(0.5, 0.6, 3, TunedNetwork(weights, diameter=22))
