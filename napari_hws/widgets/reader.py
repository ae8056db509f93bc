"""Opens saved work that is dropped on the window or chosen from napari's File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from napari_hws.annotation.storage import read_with_digest


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    """napari's entry point for .hws files."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Any]:
    """Hand the work to the Paint dock, which adds the layers. Without a window, give its labels."""
    file = Path(path if isinstance(path, str) else path[0])
    (work, digest), viewer = read_with_digest(file), napari.current_viewer()
    if viewer is None:
        axes = sorted(work.source.view.axes("time", "space"))
        names = ("scale", "translate", "units")
        options = {name: [getattr(work.image, name)[axis] for axis in axes] for name in names}
        return [(work.labels(), {"name": file.stem, **options}, "labels")]
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    dock.switcher.come_forward()
    dock.workspace.reopening.take(file, work, digest)
    return [(None,)]
