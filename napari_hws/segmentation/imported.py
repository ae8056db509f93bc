"""A hierarchy that was made elsewhere, and how it is fitted to the picture in use."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from napari_hws.core.boxes import overlap, relative
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.weights import EdgeWeights
from napari_hws.image.picture import Picture
from napari_hws.image.view import View
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages


@dataclass(frozen=True)
class ImportedHierarchy:
    """A hierarchy that the settings do not describe: one from a file, or a combination."""

    name: str = field(compare=False)
    tree: Hierarchy
    view: View  # the picture that it is of
    min_area: int = 0  # the area filter that it has had already
    #: Whether its boundaries are scored at 0.01 to 0.99, as those of another program's ucm2 are.
    has_official_thresholds: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, tree: Hierarchy, name: str, view: View, min_area: int = 0) -> Self:
        """A hierarchy of the view's whole image or of its picture, with its place."""
        for own in (view.uncropped, view):
            if own.shape == tree.shape:
                return cls(name, tree, own, min_area)
        raise InputError(
            f"{name} has shape {tree.shape}, but the image has {view.uncropped.shape}."
        )

    def covers(self, view: View) -> bool:
        """Whether a view's picture is this one, or a crop of it."""
        own = self.view
        is_same = (view.roles, view.grid, view.time_point) == (own.roles, own.grid, own.time_point)
        return is_same and overlap(view.window, own.window) == view.window

    def fitted(self, view: View, picture: Picture, min_area: int | None) -> Hierarchy:
        """The hierarchy within the crop and the mask, without regions below `min_area` pixels."""
        tree, mask = self.tree, picture.mask
        is_masked = mask is None or (tree.mask is not None and np.array_equal(tree.mask, mask))
        if tree.shape == view.shape and is_masked and (min_area or 0) <= max(self.min_area, 1):
            return tree
        box = relative(view.space_window, self.view.space_window)
        levels, weights = (
            EdgeWeights.adopt(whole.values[(slice(None), *box)].copy(), tree.offsets, mask)
            for whole in (tree.saliency(), tree.weights)
        )
        weights = replace(weights, are_levels=tree.weights.are_levels)
        return replace(build_hierarchy(levels, "qfz", min_area or 0), weights=weights)


def working_hierarchy(
    stages: Stages, view: View, settings: Settings, imported: ImportedHierarchy | None
) -> tuple[Hierarchy, Settings | None]:
    """The hierarchy to work with and, if the settings describe it, those with nothing left open."""
    if imported is not None and imported.covers(view):
        return imported.fitted(view, stages.picture, settings.min_area), None
    return stages.hierarchy(settings), stages.resolve(settings)
