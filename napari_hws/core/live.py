"""A segmentation that follows the markers. To add a method, give it an entry in METHODS."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import Ints
from napari_hws.core.errors import InputError
from napari_hws.core.extraction.algorithm1 import Algorithm1
from napari_hws.core.extraction.border import BorderMode, ImageBorder
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import FlatIndices, Markers
from napari_hws.core.refinement.refined import Refinement


class Method(Protocol):
    """Turns markers into labels."""

    stuck: bool

    def update(
        self, markers: Markers, changed: FlatIndices, border: Ints, labels: NDArray[Any]
    ) -> Box | None:
        """Bring `labels` up to date, and return a box around what changed.

        `changed` are the pixels whose marker changed since the last call, and `border` the sorted
        leaves that the image's border marks as background.
        """


@dataclass(frozen=True)
class MethodKind:
    """A method with its title and a summary for users."""

    title: str
    summary: str
    start: Callable[[Hierarchy, ArrayLike | None], Method]


METHODS = {
    "algorithm1": MethodKind(
        "Algorithm 1",
        "Takes the largest regions of the hierarchy that hold the object's strokes and no others.",
        Algorithm1,
    ),
    "refined": MethodKind(
        "Refined",
        "Also uses the colours under your strokes, and places the outline pixel by pixel.",
        Refinement,
    ),
}


class LiveSegmentation:
    """Objects from markers, kept up to date at a cost that follows what each stroke changes.

    Parameters
    ----------
    tree
        The hierarchy to take regions from.
    method
        "algorithm1" or "refined". See `segment`, which cites the paper.
    image
        The image, with any channels last. Only "refined" needs it.
    frame
        Whether the image's border counts as background where it is not painted. "auto" counts
        it while a single object is painted, except where that object runs into it.

    Attributes
    ----------
    labels
        0 for background and each object's marker elsewhere. It is uint16 and updated in place;
        only a marker above 65535 replaces it with a wider array.
    uses_border
        Whether any of the border counted as background in the last update.

    Examples
    --------
    >>> tree = hws.build_hierarchy(hws.edge_weights([0, 0, 9, 9], "rgb"))
    >>> live = hws.LiveSegmentation(tree, frame=False)
    >>> box = live.update([1, 0, 0, 2])
    >>> live.labels.tolist(), live.stuck, live.frame
    ([0, 0, 2, 2], False, False)
    """

    def __init__(
        self,
        tree: Hierarchy,
        method: str = "algorithm1",
        image: ArrayLike | None = None,
        frame: BorderMode = "auto",
    ) -> None:
        if not isinstance(tree, Hierarchy):
            raise InputError(f"Objects come from a hierarchy, not from {type(tree).__name__}.")
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        self.tree, self.method, self.frame = tree, method, frame
        self.labels: NDArray[Any] = np.zeros(tree.shape, np.uint16)
        self.uses_border = False
        self._markers, self._border = Markers(tree.shape, tree.mask), ImageBorder(tree)
        self._method = METHODS[method].start(tree, image)

    @property
    def frame(self) -> BorderMode:
        """Whether the border is background: True, False or "auto". Read at each update."""
        return self._mode

    @frame.setter
    def frame(self, mode: BorderMode) -> None:
        if mode not in (True, False, "auto"):
            raise InputError(f'frame must be True, False or "auto", not {mode!r}.')
        self._mode = mode

    @property
    def stuck(self) -> bool:
        """Whether rival markers share finest regions, so that only painted pixels are labelled."""
        return self._method.stuck

    def update(self, markers: ArrayLike, box: Sequence[slice] | None = None) -> Box | None:
        """Bring `labels` up to date with the markers.

        Parameters
        ----------
        markers
            An array of the image's shape: 0 unmarked, 1 background, 2 and up objects.
        box
            Slices that hold every change since the last call. Only these are read. None is all.

        Returns
        -------
        tuple of slice or None
            A box that holds every label that changed, or None if none did.
        """
        changed = self._markers.update(markers, box)
        if self._markers.array.itemsize > self.labels.itemsize:
            self.labels = self.labels.astype(self._markers.array.dtype)
        border = self._border.leaves(self.frame, self._markers, changed)
        self.uses_border = bool(len(border))
        return self._method.update(self._markers, changed, border, self.labels)
