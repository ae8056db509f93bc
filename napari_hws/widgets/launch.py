"""Opens napari, ready to paint."""

from os import PathLike
from pathlib import Path
from typing import Any

import napari
from napari.viewer import Viewer  # before Qt: PySide reads the source of every later import
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from napari_hws.io.file_names import images_in, is_folder
from napari_hws.storage.work import SUFFIX
from napari_hws.storage.work_file import read_with_digest
from napari_hws.widgets.controls.collector import collector_paused
from napari_hws.widgets.controls.workspace_widget import IS_SAMPLE
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight

_ROOMY = QSize(1366, 768)


@collector_paused()
def make_window(path: str | PathLike[str] | None = None, *, stack: bool = False) -> Any:
    """A viewer with an image, a folder, saved work or the sample photograph.

    A folder, or work with kept objects, opens with Objects. All else opens with Paint and Tree.
    """
    work = read_with_digest(Path(path)) if path and Path(path).suffix.lower() == SUFFIX else None
    folder = Path(path) if path and is_folder(Path(path)) and not stack else None
    if folder is not None:
        images_in(folder)  # it refuses one without images
    images = (
        [] if work or folder else opening.photograph() if path is None else opening.image_file(path)
    )
    with collector_paused(freeze=True):
        viewer = Viewer(title="napari-hws", show=False)  # or each addition would be drawn
    add_in_sight(viewer, images)
    if path is None:
        viewer.layers[0].metadata[IS_SAMPLE] = True
    is_analysis = folder is not None or (work is not None and work[0].contents.objects)
    name = "Objects" if is_analysis else "Paint"
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", name)
    if not is_analysis:
        dock.bar.show_dock("Tree")
    dock.bar.show_dock(name)
    viewer.show()
    _make_room(viewer)
    QApplication.processEvents()  # the canvas gets its final size
    viewer.reset_view()
    if path and work:
        dock.workspace.reopening.take(Path(path), *work)
    if folder is not None:
        dock.workspace.jobs.later(lambda: dock.bar.open_folder(folder))
    return viewer


def _make_room(viewer: Any) -> None:
    """Resize the window. With a dock, napari's first size is cramped or overhangs the screen."""
    size, screen = QSize(*viewer.window.geometry()[2:]), QApplication.primaryScreen()
    roomy = _ROOMY.boundedTo(screen.availableSize())
    wanted = size.expandedTo(roomy).boundedTo(screen.availableVirtualSize())
    if wanted != size:
        viewer.window.resize(wanted.width(), wanted.height())


def open_window(path: str | PathLike[str] | None = None, *, stack: bool = False) -> None:
    """Show that window until the user closes it. A file that cannot be read opens none."""
    viewer = make_window(path, stack=stack)
    napari.run()
    del viewer  # held until here, or Python would collect it
