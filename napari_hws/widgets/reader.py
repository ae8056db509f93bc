"""Opens saved work and images that are dropped on the window or chosen from napari's File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from napari_hws.storage.work_file import read_work
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import open_planes
from napari_hws.widgets.workspace.workspace import workspace_of


def get_image_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    """napari's entry point for images. It declines addresses, plain folders and stacks."""
    paths = [path] if isinstance(path, str) else path
    return read_image_layers if len(paths) == 1 and opening.is_image_file(Path(paths[0])) else None


def read_image_layers(path: str | list[str]) -> list[Any]:
    viewer = napari.current_viewer()
    planes = [] if viewer is None else open_planes(viewer)
    return opening.image_file(path if isinstance(path, str) else path[0], planes=planes)


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    """napari's entry point for .hws files."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Any]:
    """Hand the work to the workspace, which adds the layers. Without a window, give its labels."""
    file = Path(path if isinstance(path, str) else path[0])
    if (viewer := napari.current_viewer()) is None:
        work = read_work(file)
        axes = sorted(work.source.view.axes("time", "space"))
        names = ("scale", "translate", "units")
        options = {name: [getattr(work.image, name)[axis] for axis in axes] for name in names}
        return [(work.labels(), {"name": file.stem, **options}, "labels")]
    if not (workspace := workspace_of(viewer)).is_on:  # none of our docks is open
        viewer.window.add_plugin_dock_widget("napari-hws", "Objects")
    workspace.reopening.open(file)
    return [(None,)]
