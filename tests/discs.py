"""A lazy image of any size."""

import numpy as np


class Discs:
    """Bright discs or balls, each given as its centre and its radius. It counts what is read."""

    dtype = np.dtype(np.uint8)

    def __init__(self, shape, *discs):
        self.shape, self.ndim, self.discs, self.n_read = shape, len(shape), discs, 0

    def __getitem__(self, box):
        inside = np.any([self.mask(disc, box) for disc in self.discs], axis=0)
        self.n_read += inside.size
        return np.where(inside, 200, 20).astype(self.dtype)

    def mask(self, disc, box=None):
        spans = zip(self.shape, box or [slice(None)] * self.ndim, strict=True)
        along = np.ix_(*(np.arange(size)[part] for size, part in spans))
        return sum((one - at) ** 2 for one, at in zip(along, disc, strict=False)) < disc[-1] ** 2

    def share(self, labels, disc, number):
        """The intersection over union of a disc and a label around it."""
        box = tuple(slice(max(0, at - 2 * disc[-1]), at + 2 * disc[-1]) for at in disc[:-1])
        true, found = self.mask(disc, box), np.asarray(labels[box]) == number
        return (true & found).sum() / (true | found).sum()
