"""What can differ from panel to panel of the grid."""

from typing import NamedTuple

from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES
from napari_hws.widgets.workspace.entries import Entry, varied_entry
from napari_hws.widgets.workspace.workspace import Workspace

#: The filters that Perret et al. compare, and a stronger one, in thousandths of the image.
FILTERS = (0, 0.4, 0.8, 1.6, 6.4)


class Variable(NamedTuple):
    title: str
    summary: str


#: The keys are the names of settings.
VARIABLES = {
    "hierarchy": Variable("Hierarchies", "Ways to rank the regions, all on the working gradient."),
    "gradient": Variable("Gradients", "Ways to measure contrast, all with the working hierarchy."),
    "min_area": Variable(
        "Area filters", "The working hierarchy, with larger and larger specks removed."
    ),
}


def entries_along(variable: str, workspace: Workspace) -> list[Entry]:
    """The ready-made entries that differ in one setting. The picture must have been read."""
    assert workspace.picture is not None
    if variable == "hierarchy":
        return [entry for entry in workspace.hierarchies.entries if entry.change]
    if variable == "gradient":
        names = workspace.editor.builds.gradients
        return [varied_entry(variable, name) for name in names if name != "auto"]
    sizes = (round(share / 1000 * workspace.picture.n_pixels) for share in FILTERS)
    return [varied_entry(variable, size) for size in sizes]


def first_entries(variable: str, workspace: Workspace) -> list[Entry]:
    """The entries that the grid starts with: five, and the working one."""
    if variable == "hierarchy":
        return workspace.hierarchies.featured
    entries = entries_along(variable, workspace)[: len(PAPER_HIERARCHIES)]
    if workspace.resolved is not None:
        entries.append(varied_entry(variable, getattr(workspace.resolved, variable)))
    return list(dict.fromkeys(entries))
