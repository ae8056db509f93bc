"""A segmentation that follows the markers, by either method."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.boxes import split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.core.extraction.algorithm1 import Algorithm1
from napari_hws.core.extraction.border import BorderMode, ImageBorder
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import Markers
from napari_hws.core.refinement.prompts import Prompt
from napari_hws.core.refinement.refined import Refinement


class Method(NamedTuple):
    """A method's title and a summary for users."""

    title: str
    summary: str


METHODS = {
    "refined": Method(
        "Refined",
        "One click gives the object, and each later stroke corrects the outline that you see.",
    ),
    "algorithm1": Method(
        "Algorithm 1",
        "Takes the largest regions of the hierarchy that hold the object's strokes and no others.",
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
        For "algorithm1", whether the image's border counts as background where it is not painted.
        "auto" counts it while a single object is painted, except where that object runs into it.
    spacing
        For "refined", the size of a pixel along each axis.
    is_photograph
        For "refined", whether a first click should also try objects that fill much of the picture.

    Attributes
    ----------
    labels
        0 for background and each object's marker elsewhere. It is uint16 and updated in place;
        only a marker above 65535 replaces it with a wider array.
    refinement
        For "refined", what `Annotation` gives the strokes to in their order. Otherwise None.
    stuck
        Whether rival markers share finest regions, so that only painted pixels are labelled.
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
        spacing: Sequence[float] | None = None,
        *,
        is_photograph: bool = False,
    ) -> None:
        if not isinstance(tree, Hierarchy):
            raise InputError(f"Objects come from a hierarchy, not from {type(tree).__name__}.")
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        self.tree, self.method, self.frame = tree, method, frame
        self.uses_border = self.stuck = False
        self._updated_frame: BorderMode | None = None
        self._markers, self.refinement = Markers(tree.shape, tree.mask), None
        if method == "refined":
            self.refinement = Refinement(tree, image, spacing, is_photograph=is_photograph)
        else:
            self._labels: NDArray[Any] = np.zeros(tree.shape, np.uint16)
            self._border, self._algorithm = ImageBorder(tree), Algorithm1(tree)

    @property
    def labels(self) -> NDArray[Any]:
        """The result of the last update."""
        return self._labels if self.refinement is None else self.refinement.labels

    @property
    def frame(self) -> BorderMode:
        """Whether the border is background: True, False or "auto". Read at each update."""
        return self._mode

    @frame.setter
    def frame(self, mode: BorderMode) -> None:
        if mode not in (True, False, "auto"):
            raise InputError(f'frame must be True, False or "auto", not {mode!r}.')
        self._mode = mode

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
        marked = self._markers.array
        if self.refinement is not None:
            numbers = sorted(self._markers.counts)
            parts = split_labels(marked, whole(marked.shape), numbers)
            self.refinement.set_prompts([Prompt(*part, "seed") for part in parts])
            self.refinement.advance()
            return self.refinement.take_changes()
        if not len(changed) and self._updated_frame == self.frame:
            return None
        self._updated_frame = self.frame
        if marked.itemsize > self._labels.itemsize:
            self._labels = self._labels.astype(marked.dtype)
        border = self._border.leaves(self.frame, self._markers, changed)
        updated = self._algorithm.update(self._markers, changed, border, self._labels)
        self.uses_border, self.stuck = bool(len(border)), self._algorithm.stuck
        return updated
