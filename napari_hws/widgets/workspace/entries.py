"""The hierarchies that the docks can list, and how each is built."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from napari_hws.core import memory
from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.core.hierarchies.combine import combine
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.view import View
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, tree_settings

#: Names an entry and holds no pixels: a setting and its value, a way to combine and the keys of
#: the parts, "layer" and a layer's id, or "imported" and a name.
Key = tuple[str, Any]
#: The settings in which an entry may differ from the working ones.
VARIED_SETTINGS = ("hierarchy", "gradient", "min_area")


class Combination(NamedTuple):
    """The arguments of `combine`, with each hierarchy given by its blueprint."""

    parts: tuple["Blueprint", ...]
    how: str


class Imported(NamedTuple):
    """A finished hierarchy, which still has to be cropped, masked and filtered."""

    imported: ImportedHierarchy
    min_area: int


#: Says how to build a hierarchy. On one picture, equal blueprints give equal hierarchies.
Blueprint = Settings | Combination | Imported


@dataclass(frozen=True)
class Entry:
    """A hierarchy under its name.

    It combines `parts`, or it is `imported`, or else it has the working settings with the one
    change that its key names.
    """

    key: Key
    title: str = field(compare=False)
    summary: str = field(compare=False)
    parts: tuple["Entry", ...] = field(default=(), compare=False)
    imported: ImportedHierarchy | None = field(default=None, compare=False)

    @property
    def change(self) -> dict[str, Any]:
        """The setting that differs from the working ones, if the entry is of that kind."""
        return dict([self.key]) if self.key[0] in VARIED_SETTINGS else {}

    @property
    def is_featured(self) -> bool:
        """Whether it is one of the paper's five hierarchies, or one that the user added."""
        return not self.change or self.change.get("hierarchy") in PAPER_HIERARCHIES

    def blueprint(self, settings: Settings) -> Blueprint:
        """How to build this hierarchy while `settings` are the working ones."""
        if self.imported is not None:
            return Imported(self.imported, settings.min_area or 0)
        if self.parts:
            return Combination(tuple(part.blueprint(settings) for part in self.parts), self.key[0])
        return replace(tree_settings(settings), **self.change)


def varied_entry(setting: str, value: Any) -> Entry:
    """The entry for the working settings with another hierarchy, gradient or area filter."""
    if setting != "min_area":
        kind = HIERARCHIES[value] if setting == "hierarchy" else GRADIENTS[value]
        return Entry((setting, value), kind.title, kind.summary)
    if value <= 1:
        return Entry((setting, 0), "No filter", "Every region counts, however small.")
    summary = f"Regions of fewer than {value:,} pixels have joined a neighbour."
    return Entry((setting, value), f"Filter {value:,} px", summary)


def imported_entry(key: Key, imported: ImportedHierarchy) -> Entry:
    return Entry(key, imported.name, "A hierarchy from a file or a script.", imported=imported)


def combined_entry(parts: Sequence[Entry], how: str) -> Entry:
    names = (f"({part.title})" if part.parts else part.title.removeprefix("WS-") for part in parts)
    title = f"{how.capitalize()} of {' + '.join(names)}"
    summary = f"The {how} of the saliency maps of {', '.join(part.title for part in parts)}."
    return Entry((how, tuple(part.key for part in parts)), title, summary, tuple(parts))


@dataclass(frozen=True)
class BlueprintBuilder:
    """Builds hierarchies of one picture in a worker. Those in `built` are not built again."""

    stages: Stages
    view: View
    built: dict[Blueprint, Hierarchy]

    def tree(self, blueprint: Blueprint) -> Hierarchy:
        if blueprint not in self.built:
            memory.check_fits(self.stages.picture.shape)
            if isinstance(blueprint, Combination):
                tree = combine(map(self.tree, blueprint.parts), blueprint.how)
            elif isinstance(blueprint, Imported):
                tree = blueprint.imported.fitted(self.view, self.stages.picture, blueprint.min_area)
            else:
                tree = self.stages.hierarchy(blueprint)
            self.built[blueprint] = tree
        return self.built[blueprint]

    def area_filters(self, blueprint: Blueprint) -> set[int]:
        """The sizes of the area filters that a hierarchy, or its parts, go through."""
        if isinstance(blueprint, Combination):
            return {size for part in blueprint.parts for size in self.area_filters(part)}
        resolved = self.stages.resolve(blueprint) if isinstance(blueprint, Settings) else blueprint
        return {resolved.min_area} if resolved.min_area and resolved.min_area > 1 else set()
