"""Builds the hierarchies of the panels, in a worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.compare.maps import ContourMap
from napari_hws.widgets.workspace.entries import Blueprint, BlueprintBuilder


@dataclass(frozen=True)
class Look:
    """How every panel is shown. `regions` is the most regions to show, or None for all."""

    transfer: str = "rank"
    regions: int | None = None
    over_image: bool = False
    objects: bool = True


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    """A finished panel. If settings describe it, `resolved` are those with nothing automatic."""

    tree: Hierarchy
    contours: ContourMap
    resolved: Settings | None
    area_filters: set[int]

    def greys(self, look: Look) -> np.ndarray:
        return self.contours.brightness(look.transfer, look.regions)


def build_all(
    builder: BlueprintBuilder, titles: dict[Blueprint, str]
) -> Iterator[tuple[Blueprint, BuiltPanel | str]]:
    """Yield each blueprint with its panel, or with the reason why it could not be built."""
    for blueprint, title in titles.items():
        try:
            tree = builder.tree(blueprint)
        except InputError as error:
            yield blueprint, f"{title}: {error}"
        else:
            checkpoint(f"Drawing {title}")
            resolved = (
                builder.stages.resolve(blueprint) if isinstance(blueprint, Settings) else None
            )
            filters = builder.area_filters(blueprint)
            yield blueprint, BuiltPanel(tree, ContourMap.of(tree), resolved, filters)
