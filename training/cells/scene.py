"""The geometry of labelled objects, from which their looks are made."""

from functools import cached_property

import numpy as np

from napari_hws.contours.cell_targets import LabelGeometry
from training.cells.fields import Labels, Plane, Random


class Scene(LabelGeometry):
    """Labels, and maps that follow from them."""

    def __init__(self, labels: Labels) -> None:
        super().__init__(labels)
        self.side = len(labels)

    @cached_property
    def dome(self) -> Plane:
        """The height, up to 1, of objects that are as round as a ball."""
        return np.sqrt(self.depth * (2 - self.depth))

    def each(self, rng: Random) -> Plane:
        """A normal random number for each object, and 0 for the background."""
        values = rng.standard_normal(self.labels.max() + 1, np.float32).clip(-2.2, 2.2)
        return values[self.labels] * self.inside

    def per_object(self, plane: Plane) -> Plane:
        """A plane's mean over each object, and over the background."""
        labels = self.labels.ravel()
        means = np.bincount(labels, plane.ravel()) / np.bincount(labels).clip(1)
        return means.astype(np.float32)[self.labels]

    def rim(self, width: float | Plane) -> Plane:
        """A ridge of height 1 along all outlines."""
        return np.exp(-np.minimum((self.distance / width) ** 2, 30))

    def cut_up(self, rng: Random, plane: Plane) -> Plane:
        """A texture that is shifted anew in each object, and so breaks at the outlines."""
        shifts = rng.integers(0, plane.size, self.labels.max() + 1)[self.labels]
        return plane.ravel()[(np.arange(plane.size).reshape(plane.shape) + shifts) % plane.size]
