"""Opens saved work that is dropped on the window or chosen from napari's File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from napari_hws.widgets.objects.reopening import read_checked


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    """napari's entry point for .hws files."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Any]:
    """Hand the work to the Paint dock, which adds the layers. Without a window, give its labels."""
    file = Path(path if isinstance(path, str) else path[0])
    work, viewer = read_checked(file), napari.current_viewer()
    if viewer is None:
        axes = [axis for axis, role in enumerate(work.view.roles) if role != "channel"]
        names = ("scale", "translate", "units")
        options = {name: [getattr(work.image, name)[axis] for axis in axes] for name in names}
        return [(work.labels(), {"name": file.stem, **options}, "labels")]
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
    dock.switcher.come_forward()
    dock.model.reopening.take(file, work)
    return [(None,)]
