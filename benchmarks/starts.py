"""What a user waits for in a new process. Nothing is imported before the clock starts.

    python benchmarks/starts.py NAME FILE [INDEX...]

Prints, as JSON, the wall and CPU seconds at each stage of the function NAME.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple


class Seconds(NamedTuple):
    """Since the process began."""

    wall: float
    cpu: float


def stages(name: str, path: Path, pixel: tuple[int, ...] = ()) -> dict[str, Seconds]:
    """Run a function of this file in a new process, with cached bytecode and no preferences."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with TemporaryDirectory() as folder:
        environment |= {"NAPARI_HWS_UNSAVED": folder, "XDG_CONFIG_HOME": folder}
        words, began = [sys.executable, __file__, name, path, *map(str, pixel)], time.time()
        said = subprocess.run(words, env=environment, check=True, stdout=subprocess.PIPE).stdout
    marks = json.loads(said.splitlines()[-1])
    return {stage: Seconds(moment - began, cpu) for stage, (moment, cpu) in marks.items()}


def script(path: str, pixel: tuple[int, ...]) -> Iterator[str]:
    """From a file to the first object, in Python."""
    import napari_hws as hws

    yield "imported"
    work = hws.Annotation.open(path)
    work.paint(pixel, 2)
    assert work.result[pixel] == 2
    yield "object"


def command(path: str, pixel: tuple[int, ...]) -> Iterator[str]:
    """`napari-hws FILE`, up to where it would wait for the user, who may click at once."""
    import napari  # it loads its parts only when they are used

    from napari_hws.cli import window

    shown = []
    napari.run = lambda: shown.append(napari.current_viewer())
    window.window(Path(path))
    _draw(viewer := shown[0])
    yield "shown"
    workspace = _paint_dock(viewer).workspace
    if not pixel:
        workspace.jobs.wait()
        yield "ready"
        return
    layer = workspace.labels.markers.layer
    viewer.dims.point = layer.data_to_world(pixel)
    layer.paint(pixel, 2)
    while workspace.editor.results.stale:  # a large picture's own hierarchy may come later
        workspace.jobs.deliver()
        time.sleep(0.01)
    _draw(viewer)
    assert workspace.work.result[pixel] == 2
    yield "object"


def bare(path: str, _pixel: tuple[int, ...]) -> Iterator[str]:
    """Bare napari on the image."""
    _bare(path)
    yield "bare"


def menu(path: str, _pixel: tuple[int, ...]) -> Iterator[str]:
    """Bare napari on the image, and then the Paint dock from its menu."""
    viewer = _bare(path)
    yield "bare"
    dock = _paint_dock(viewer)
    _draw(viewer)
    yield "shown"
    dock.workspace.jobs.wait()
    yield "ready"


def labels(path: str, _pixel: tuple[int, ...]) -> Iterator[str]:
    """Bare napari, and then what it takes by itself to add Labels layers."""
    viewer = _bare(path)
    yield "bare"
    for count in range(1, 5):
        viewer.add_labels(viewer.layers[0].data[..., 0] * 0)
        yield str(count)


def _bare(path: str) -> Any:
    import napari

    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.open(path, plugin="napari")
    _draw(viewer)
    return viewer


def _paint_dock(viewer: Any) -> Any:
    return viewer.window.add_plugin_dock_widget("napari-hws", "Paint")[1]


def _draw(viewer: Any) -> None:
    from qtpy.QtWidgets import QApplication

    QApplication.processEvents()
    viewer.window._qt_window.repaint()


if __name__ == "__main__":
    steps = globals()[sys.argv[1]](sys.argv[2], tuple(map(int, sys.argv[3:])))
    print(json.dumps({stage: (time.time(), time.process_time()) for stage in steps}), flush=True)
    os._exit(0)  # closing the window would ask about the click
