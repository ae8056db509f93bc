"""Time pointing and dragging with Paint, Tree and Scores or Compare open, in the real window.

    xvfb-run -a python benchmarks/explorer.py DATA [ROW...] [--cpu]

A move's time runs until the tree, its overlay and the layers hold the new state. As in window.py,
the canvas is not drawn. The time that Qt takes to paint the tree has a row of its own.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter, thread_time
from typing import Any

import numpy as np
from inputs import photographs
from qtpy.QtCore import QEvent
from tables import Row, Table
from window import PAUSE_MS, drag, painting, send_mouse, spin, volume

import napari_hws as hws
from napari_hws.core.live import METHODS
from napari_hws.widgets.tools.table import Tool

Times = Iterable[tuple[float, float]]  # the wall and the CPU time of each move


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = perf_counter(), thread_time()
    work()
    return perf_counter() - wall, thread_time() - cpu


def point(canvas: Any, places: Iterable[np.ndarray]) -> Times:
    for place in places:
        spin(PAUSE_MS)
        yield timed(partial(send_mouse, canvas, QEvent.Type.MouseMove, place, is_held=False))


def paint(dock: Any, canvas: Any, middle: np.ndarray, reach: float) -> Times:
    for index, height in enumerate((0, 0.8, -0.3, -0.9)):
        dock.workspace.tools.take(Tool.BACKGROUND if index % 2 else Tool.OBJECT)
        yield from drag(canvas, *(middle + reach * np.array([x, height]) for x in (-0.8, 0.8)))
        dock.workspace.jobs.wait()


def measure(image: np.ndarray, truth: np.ndarray) -> Iterator[tuple[str, Times]]:
    with painting(image) as (dock, canvas):
        workspace, viewer = dock.workspace, dock.viewer
        workspace.jobs.wait()
        tree, _ = (dock.bar.show_dock(name) for name in ("Tree", "Scores"))
        workspace.truth.tick([viewer.add_labels(truth, visible=False)])
        spin(500)
        viewer.reset_view()
        viewer.screenshot(flash=False)  # one drawing, to make the textures that strokes patch
        middle, reach = np.array([canvas.width(), canvas.height()]) / 2, canvas.height() * 0.3
        for name, method in METHODS.items():
            dock.work.change(method=name)
            workspace.jobs.wait()
            yield f"drag, {method.title}", paint(dock, canvas, middle, reach)
            places = middle + reach * np.random.default_rng(0).uniform(-1, 1, (200, 2))
            yield f"point, {method.title}", point(canvas, places)
            yield f"paint the tree, {method.title}", (timed(tree.view.grab) for _ in range(40))
            dock.work.paint(..., 0)
        workspace.truth.tick([])  # scoring five boundary curves takes minutes at 16 MP
        dock.bar.show_dock("Compare")
        for _ in range(3):  # the grid takes a new shape as the canvas does, and needs a drawing
            workspace.jobs.wait()
            spin(500)
            viewer.screenshot(flash=False)
        middle = np.array(viewer.canvas.viewbox_size(viewer.layers))[::-1] / 2  # of the first panel
        places = middle + middle.min() / 2 * np.random.default_rng(0).uniform(-1, 1, (200, 2))
        yield "point in Compare", point(canvas, places)
        yield "drag in Compare", paint(dock, canvas, middle, middle.min() / 2)


def bsds(data: Path) -> tuple[np.ndarray, np.ndarray]:
    folder = data / "BSDS500/data"
    truths = hws.read_truths(folder / "groundTruth/test/100007.mat")
    return hws.read_image(folder / "images/test/100007.jpg").data, truths[0]


def large(data: Path) -> tuple[np.ndarray, np.ndarray]:
    sample = photographs(data, 16e6)
    return sample.image, sample.truth


def cube(_data: Path) -> tuple[np.ndarray, np.ndarray]:
    image = volume(256)
    return image, (image > 100).view(np.uint8)


def main() -> None:
    table = Table("explorer", __doc__)

    def rows(make: Callable[[Path], tuple[np.ndarray, np.ndarray]], data: Path) -> Iterator[Row]:
        image, truth = make(data)
        for name, times in measure(image, truth):
            taken = 1e3 * np.array(list(times))[:, int(table.options.cpu)]
            figures = (f"{one:.1f}" for one in np.percentile(taken, (50, 95)))
            yield " x ".join(map(str, truth.shape)), name, *figures

    parts = {"bsds": bsds, "16 MP": large, "volume": cube}
    titles = "Image", "What", "Median, ms", "95th percentile, ms"
    table.run(titles, {name: partial(rows, make) for name, make in parts.items()})


if __name__ == "__main__":
    main()
