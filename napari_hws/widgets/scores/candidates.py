"""The hierarchies that Scores ranks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.segmentation.stages import tree_settings
from napari_hws.widgets.scene.mat_files import hierarchy_in
from napari_hws.widgets.workspace.workspace import Workspace


class Candidate(NamedTuple):
    """A hierarchy to assess. An equal `blueprint` gives the same hierarchy."""

    title: str
    blueprint: Any
    build: Callable[[], Hierarchy]


def candidates_of(workspace: Workspace) -> dict[str, Candidate]:
    """The paper's five under the working settings, the working hierarchy, and opened ones."""
    work, candidates = workspace.annotation, {}
    if work is None or (stages := work.builds.stages) is None:
        return {}
    opened = workspace.hierarchy_layers.offered()
    if workspace.image not in opened:  # otherwise there is no image to build on
        for name in dict.fromkeys([*PAPER_HIERARCHIES, work.settings.hierarchy]):
            settings = tree_settings(replace(work.settings, hierarchy=name))
            build = partial(stages.hierarchy, settings)
            candidates[name] = Candidate(HIERARCHIES[name].title, settings, build)
    imported = {str(one.unique_id): work.imported_as(hierarchy_in(one), one.name) for one in opened}
    if work.builds.in_use is not None and work.builds.in_use not in imported.values():
        imported["imported"] = work.builds.in_use
    for key, one in imported.items():
        build = partial(one.fitted, work.shown, stages.picture, work.settings.min_area)
        candidates[key] = Candidate(one.name, (one, work.settings.min_area), build)
    return candidates
