"""Opens napari, ready to paint."""

from os import PathLike
from pathlib import Path
from typing import Any

import napari

from napari_hws.io.work import SUFFIX
from napari_hws.widgets import opening
from napari_hws.widgets.objects.reopening import read_checked


def make_window(path: str | PathLike[str] | None = None) -> Any:
    """A viewer with an image, saved work or the sample photograph, and the Paint dock."""
    work = read_checked(Path(path)) if path and Path(path).suffix.lower() == SUFFIX else None
    images = [] if work else opening.photograph() if path is None else opening.image_file(path)
    viewer = napari.Viewer(title="napari-hws")
    opening.add_images(viewer, images)
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    if path and work:
        dock.model.reopening.take(Path(path), work)
    return viewer


def open_window(path: str | PathLike[str] | None = None) -> None:
    """Show that window until the user closes it. A file that cannot be read opens none."""
    viewer = make_window(path)
    napari.run()
    del viewer  # held until here, or Python would collect it
