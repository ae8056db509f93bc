"""How Compare, Cuts and Scores save a table, a figure or a cut."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QWidget

from napari_hws.io.naming import titles_of
from napari_hws.io.writers.tables import write_csv
from napari_hws.widgets.controls.forms import ask_to_save
from napari_hws.widgets.workspace.workspace import Workspace


def save_as(
    parent: QWidget,
    workspace: Workspace,
    what: str,
    suggestion: str,
    kinds: str,
    write: Callable[[Path], object],
) -> bool:
    """Ask for a name, and have a job `write` the file. Returns False if the user gave none.

    The file of an open image, of a mask or of a ground truth is refused.
    """
    if (path := ask_to_save(parent, f"Save the {what}", suggestion, kinds)) is None:
        return False
    images = map(workspace.raster_of, workspace.user_layers(Image))
    truths = map(workspace.truth.raster_of, workspace.truth.layers)
    for raster in (*workspace.editor.source.rasters, *images, *truths):
        raster.protect(path)

    def report(_result: object) -> None:
        workspace.status.say(f"Saved the {what} as {path.name}.")

    title = f"Saving the {what}"
    workspace.jobs.run(("save", path), partial(write, path), report, title, lasting=True)
    return True


def save_table(
    parent: QWidget, workspace: Workspace, suggestion: str, rows: list[dict[str, object]]
) -> None:
    """Save rows about the image in sight as CSV, with a first column that names the image."""
    image = workspace.editor.source.image
    [title] = titles_of([image.location]) if image.location else [workspace.image_name]
    rows = [{"image": title} | row for row in rows]
    save_as(parent, workspace, "table", suggestion, "CSV (*.csv)", partial(write_csv, rows=rows))
