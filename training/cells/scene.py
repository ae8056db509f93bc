"""The geometry of labelled objects, from which both looks and targets are made."""

from functools import cached_property

import cv2
import numpy as np

from training.cells.fields import Labels, Plane, Random
from training.cells.layouts import outlines


class Scene:
    """Labels, and maps that follow from them."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.side = len(labels)

    @cached_property
    def inside(self) -> Plane:
        """1 in the objects, 0 elsewhere."""
        return (self.labels > 0).astype(np.float32)

    @cached_property
    def distance(self) -> Plane:
        """The distance to the nearest outline, on both sides of it."""
        away = (~outlines(self.labels)).astype(np.uint8)
        return np.minimum(cv2.distanceTransform(away, cv2.DIST_L2, 5), self.side) + 0.5

    @cached_property
    def radius(self) -> Plane:
        """The radius of the largest disc in each pixel's object."""
        radii = np.ones(self.labels.max() + 1, np.float32)
        np.maximum.at(radii, self.labels.ravel(), self.distance.ravel())
        return radii[self.labels]

    @cached_property
    def depth(self) -> Plane:
        """From 0 on an object's outline, and outside, to 1 in its middle."""
        return self.inside * self.distance / self.radius

    @cached_property
    def dome(self) -> Plane:
        """The height, up to 1, of objects that are as round as a ball."""
        return np.sqrt(self.depth * (2 - self.depth))

    def each(self, rng: Random) -> Plane:
        """A normal random number for each object, and 0 for the background."""
        values = rng.standard_normal(self.labels.max() + 1, np.float32).clip(-2.2, 2.2)
        return values[self.labels] * self.inside

    def rim(self, width: float | Plane) -> Plane:
        """A ridge of height 1 along all outlines."""
        return np.exp(-np.minimum((self.distance / width) ** 2, 30))

    def cut_up(self, rng: Random, plane: Plane) -> Plane:
        """A texture that is shifted anew in each object, and so breaks at the outlines."""
        shifts = rng.integers(0, plane.size, self.labels.max() + 1)[self.labels]
        return plane.ravel()[(np.arange(plane.size).reshape(plane.shape) + shifts) % plane.size]
