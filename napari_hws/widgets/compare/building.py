"""Builds the hierarchies of the panels, in a worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_hws.core import memory
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.combine import combine
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.image.view import View
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages
from napari_hws.widgets.compare.maps import ContourMap
from napari_hws.widgets.compare.panels import (
    Blueprint,
    Combination,
    Imported,
)


@dataclass(frozen=True)
class Look:
    """How every panel is shown. `regions` is the most to show, or None for all."""

    transfer: str = "rank"
    regions: int | None = None
    over_image: bool = False
    objects: bool = True


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    """A finished panel. `resolved` are its settings with nothing left automatic, if it has any.

    `filters` are the sizes of the area filters that it, or its parts, went through.
    """

    tree: Hierarchy
    contours: ContourMap
    resolved: Settings | None
    filters: frozenset[int]

    def greys(self, look: Look) -> np.ndarray:
        return self.contours.brightness(look.transfer, look.regions)


def build_all(
    stages: Stages, view: View, titles: dict[Blueprint, str], known: dict[Blueprint, Hierarchy]
) -> Iterator[tuple[Blueprint, BuiltPanel | str]]:
    """Each blueprint with its outcome. One that cannot be built does not stop the others."""

    def build(blueprint: Blueprint) -> Hierarchy:
        if isinstance(blueprint, Combination):
            return combine(map(tree_of, blueprint.parts), blueprint.how)
        if isinstance(blueprint, Imported):
            return blueprint.imported.fitted(view, stages.picture, blueprint.min_area)
        return stages.hierarchy(blueprint)

    def tree_of(blueprint: Blueprint) -> Hierarchy:
        if blueprint not in known:
            memory.check_fits(stages.picture.shape)
            known[blueprint] = build(blueprint)
        return known[blueprint]

    def filters_of(blueprint: Blueprint) -> frozenset[int]:
        if isinstance(blueprint, Combination):
            return frozenset().union(*map(filters_of, blueprint.parts))
        size = (
            stages.resolve(blueprint) if isinstance(blueprint, Settings) else blueprint
        ).min_area
        return frozenset([size] if size and size > 1 else [])

    for blueprint, title in titles.items():
        try:
            tree = tree_of(blueprint)
        except InputError as error:
            yield blueprint, f"{title}: {error}"
        else:
            checkpoint(f"Drawing {title}")
            resolved = stages.resolve(blueprint) if isinstance(blueprint, Settings) else None
            yield blueprint, BuiltPanel(tree, ContourMap.of(tree), resolved, filters_of(blueprint))
