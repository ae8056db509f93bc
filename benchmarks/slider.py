"""Time a step of the Cuts slider at 4 megapixels, in each view, from one region to the finest cut.

    xvfb-run -a python benchmarks/slider.py [--quick]

A step runs from the slider's move until the layer has its new pixels and the dock is repainted.
"With frame" adds the canvas's own drawing, which measures the graphics card. The peer is the
plain way: `tree.cut`, then new data for a Labels layer. `--quick` uses a small image.
"""

import sys
from collections.abc import Callable
from time import perf_counter, process_time
from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QApplication
from window import mosaic, spin

from napari_hws.widgets.cuts.slider import STEPS
from napari_hws.widgets.layers.cut_layers import STYLES

#: The default; then the most regions that a watershed can have, and that any hierarchy can.
SETTINGS = (
    {"gradient": "auto", "hierarchy": "parents"},
    {"gradient": "lab", "hierarchy": "area"},
    {"gradient": "lab", "hierarchy": "qfz", "min_area": 0},
)
POSITIONS = range(0, STEPS + 1, STEPS // 20)


def timed(step: Callable[[int], object], position: int, canvas: Any) -> tuple[float, float, float]:
    """Milliseconds for a step on the clock, of CPU in all threads, and with the frame."""
    canvas.setUpdatesEnabled(False)
    wall, cpu = perf_counter(), process_time()
    step(position)
    QApplication.processEvents()
    took = perf_counter() - wall, process_time() - cpu
    canvas.setUpdatesEnabled(True)
    QApplication.processEvents()
    return 1e3 * took[0], 1e3 * took[1], 1e3 * (perf_counter() - wall)


def sweep(step: Callable[[int], object], canvas: Any) -> np.ndarray:
    """Those three times for each position, as the median of three sweeps."""
    spin(200)
    return np.median([[timed(step, at, canvas) for at in POSITIONS] for _ in range(3)], axis=0).T


def plain_sweep(viewer: Any, tree: Any, canvas: Any) -> np.ndarray:
    layer = viewer.add_labels(tree.cut(regions=1))

    def step(position: int) -> None:
        layer.data = tree.cut(regions=round(tree.n_leaves ** (position / STEPS)))

    times = sweep(step, canvas)
    viewer.layers.remove(layer)
    return times


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    viewer.add_image(mosaic(500 if "--quick" in sys.argv else 2000))
    canvas = viewer.window._qt_viewer.canvas.native
    _, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Cuts")
    workspace = dock.workspace

    def step(position: int) -> None:
        dock.slider.slider.setValue(position)
        workspace.jobs.wait()

    print("| Hierarchy | Finest | View | Median, ms | Slowest | CPU | With frame | Plain / ours |")
    print("|---|---|---|---|---|---|---|---|")
    for settings in SETTINGS:
        workspace.work.change(**settings)
        workspace.jobs.wait()
        plain = plain_sweep(viewer, workspace.hierarchy, canvas)[0].max()
        for view in STYLES:
            dock.view.value = view
            workspace.jobs.wait()
            wall, cpu, with_frame = sweep(step, canvas)
            print(
                f"| {settings['hierarchy']}, {workspace.resolved.gradient} "
                f"| {workspace.hierarchy.n_leaves:,} | {view} | {np.median(wall):.0f} "
                f"| {wall.max():.0f} | {cpu.max():.0f} | {with_frame.max():.0f} "
                f"| {plain / wall.max():.1f} |"
            )
    viewer.close()


if __name__ == "__main__":
    main()
