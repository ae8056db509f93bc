"""What a panel of the grid can show, and the sets of panels that Compare offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import tree_settings
from napari_hws.widgets.workspace.workspace import Workspace

#: With the image, these fill a grid of four by three.
MAX_PANELS = 11
#: The filters that Perret et al. compare, and a stronger one, in thousandths of the image.
FILTERS = (0, 0.4, 0.8, 1.6, 6.4)

_N_OPENING = len(PAPER_HIERARCHIES)


@dataclass(frozen=True)
class Combination:
    """The arguments of `combine`, with each hierarchy given by its blueprint."""

    parts: tuple["Blueprint", ...]
    how: str


@dataclass(frozen=True)
class Imported:
    """A hierarchy of the whole image, to be cropped, masked and filtered like ours."""

    imported: ImportedHierarchy
    min_area: int


#: Where a hierarchy comes from. Equal blueprints give equal hierarchies.
Blueprint = Settings | Combination | Imported


@dataclass(frozen=True)
class Panel:
    """One hierarchy to compare.

    It is the working settings with one `change`, or `parts` combined in some way (`how`), or a
    hierarchy that was made elsewhere.
    """

    title: str = field(compare=False)
    summary: str = field(compare=False)
    change: tuple[str, Any] | None = None
    parts: tuple["Panel", ...] = ()
    how: str = ""
    imported: ImportedHierarchy | None = None

    def blueprint(self, settings: Settings) -> Blueprint:
        """This panel's hierarchy while `settings` are the working ones."""
        if self.imported is not None:
            return Imported(self.imported, settings.min_area or 0)
        if self.change is None:
            return Combination(tuple(part.blueprint(settings) for part in self.parts), self.how)
        return replace(tree_settings(settings), **dict([self.change]))

    @property
    def is_imported(self) -> bool:
        """Whether it rests on a hierarchy from elsewhere, which suits one picture only."""
        return self.imported is not None or any(part.is_imported for part in self.parts)


def hierarchy_panel(name: str) -> Panel:
    return Panel(HIERARCHIES[name].title, HIERARCHIES[name].summary, ("hierarchy", name))


def gradient_panel(name: str) -> Panel:
    return Panel(GRADIENTS[name].title, GRADIENTS[name].summary, ("gradient", name))


def filter_panel(pixels: int) -> Panel:
    if pixels <= 1:
        return Panel("No filter", "Every region counts, however small.", ("min_area", 0))
    summary = f"Regions of fewer than {pixels:,} pixels have joined a neighbour."
    return Panel(f"Filter {pixels:,} px", summary, ("min_area", pixels))


def imported_panel(imported: ImportedHierarchy) -> Panel:
    return Panel(imported.name, "A hierarchy from a file or a script.", imported=imported)


def combined_panel(parts: Sequence[Panel], how: str) -> Panel:
    names = (f"({part.title})" if part.parts else part.title.removeprefix("WS-") for part in parts)
    title = f"{how.capitalize()} of {' + '.join(names)}"
    summary = f"The {how} of the saliency maps of {', '.join(part.title for part in parts)}."
    return Panel(title, summary, parts=tuple(parts), how=how)


@dataclass(frozen=True)
class Variable:
    """One thing to vary from panel to panel.

    The grid starts with the first five panels of `offer`, and the panel of the `working` settings.
    """

    title: str
    summary: str
    offer: Callable[[Workspace], list[Panel]]
    working: Callable[[Settings], Panel] | None = None

    def opening(self, workspace: Workspace) -> list[Panel]:
        panels = self.offer(workspace)[:_N_OPENING]
        if self.working is not None and workspace.resolved is not None:
            panels.append(self.working(workspace.resolved))
        return list(dict.fromkeys(panels))


def _hierarchies(_workspace: Workspace) -> list[Panel]:
    return [hierarchy_panel(name) for name in dict.fromkeys([*PAPER_HIERARCHIES, *HIERARCHIES])]


def _gradients(workspace: Workspace) -> list[Panel]:
    return [gradient_panel(name) for name in workspace.work.builds.gradients if name != "auto"]


def _filters(workspace: Workspace) -> list[Panel]:
    assert workspace.picture is not None
    return [filter_panel(round(share / 1000 * workspace.picture.n_pixels)) for share in FILTERS]


VARIABLES = {
    "hierarchy": Variable(
        "Hierarchies",
        "Ways to rank the regions, all on the working gradient.",
        _hierarchies,
    ),
    "gradient": Variable(
        "Gradients",
        "Ways to find borders, all with the working hierarchy.",
        _gradients,
        lambda settings: gradient_panel(settings.gradient),
    ),
    "min_area": Variable(
        "Area filters",
        "The working hierarchy, with larger and larger specks removed.",
        _filters,
        lambda settings: filter_panel(settings.min_area or 0),
    ),
}
