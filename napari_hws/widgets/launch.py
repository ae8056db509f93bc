"""Opens napari, ready to paint."""

from os import PathLike
from typing import Any

import napari

from napari_hws.widgets import opening


def make_window(path: str | PathLike[str] | None = None) -> Any:
    """A viewer with an image, or the sample photograph, and the Paint dock."""
    images = opening.photograph() if path is None else opening.image_file(path)
    viewer = napari.Viewer(title="napari-hws")
    opening.add_images(viewer, images)
    viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    return viewer


def open_window(path: str | PathLike[str] | None = None) -> None:
    """Show that window until the user closes it. A file that cannot be read opens none."""
    viewer = make_window(path)
    napari.run()
    del viewer  # held until here, or Python would collect it
