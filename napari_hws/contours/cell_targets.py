"""What the network for microscopy should make of labelled objects.

Its training (training/cells) and `learn_model` both take their targets and their loss from here.
"""

from functools import cached_property

import numpy as np

from napari_hws.core.arrays import Bools, Floats, Ints
from napari_hws.core.distance import distance_transform

#: A missed boundary merges two objects, so it costs more than a false one.
POSITIVE_WEIGHT = 2.5
#: What the cross-entropies of boundary, foreground and depth count for in the loss.
MAP_SHARES = (2.0, 1.0, 1.0)


def outlines(labels: Ints) -> Bools:
    """The pixels with a 4-neighbour of another label: two pixels across an outline."""
    found = np.zeros(labels.shape, bool)
    rows, columns = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    found[1:] |= rows
    found[:-1] |= rows
    found[:, 1:] |= columns
    found[:, :-1] |= columns
    return found


class LabelGeometry:
    """The labels of a plane, and maps that follow from them."""

    def __init__(self, labels: Ints) -> None:
        self.labels = labels

    @cached_property
    def inside(self) -> Floats:
        """1 in the objects, 0 elsewhere."""
        return (self.labels > 0).astype(np.float32)

    @cached_property
    def distance(self) -> Floats:
        """The distance to the nearest outline, on both sides of it."""
        distance = distance_transform(outlines(self.labels), (1, 1))
        return np.minimum(distance, len(self.labels)) + np.float32(0.5)

    @cached_property
    def radius(self) -> Floats:
        """The radius of the largest disc in each pixel's object."""
        radii = np.ones(self.labels.max() + 1, np.float32)
        np.maximum.at(radii, self.labels.ravel(), self.distance.ravel())
        return radii[self.labels]

    @cached_property
    def depth(self) -> Floats:
        """From 0 on an object's outline, and outside, to 1 in its middle."""
        return self.inside * self.distance / self.radius

    def targets(self) -> Floats:
        """The boundary, foreground and depth that the network should give."""
        return np.array([outlines(self.labels), self.inside, self.depth], np.float32)


def typical_diameter(diameters: Floats) -> float:
    """The median of the objects' diameters, with each object counted by its diameter."""
    ordered = np.sort(diameters)
    return float(ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)])
