"""Make the pictures in docs/images, by following the tutorials with a real mouse.

It needs xdotool, and a screen of its own:

    xvfb-run -a -s "-screen 0 1366x768x24" .venv/bin/python scripts/make_pictures.py
"""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageGrab
from qtpy.QtWidgets import QWidget
from scipy.ndimage import gaussian_filter

from napari_hws.io.samples import NUCLEI

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
sys.path[:0] = str(ROOT), str(ROOT / "tests")

from widgets.user import Mouse, calm  # noqa: E402

from training.cells import fields, layouts, looks, scene  # noqa: E402

Line = Sequence[tuple[float, float]]  # rows and columns of the image

RIM = ((80, 188), (130, 185), (178, 228), (194, 300), (165, 370), (110, 398), (58, 375))
HANDLE = ((130, 280), (215, 280), (235, 230), (280, 218))
AROUND = ((140, 150), (240, 160), (330, 200), (340, 300), (280, 370), (200, 406), (85, 422))
SPECK, MISSED = (259, 208), (297, 503)  # the two mistakes of Find all objects on the drawn nuclei

MARGIN = 10  # pixels of the image around it in the animation
STEP = 9  # pixels of the image from one frame of the animation to the next
FRAME_MS, PAUSE_MS = 70, 900


class Visitor:
    """Uses the window as the tutorials say, and photographs the screen."""

    def __init__(self, viewer: Any) -> None:
        self.viewer, self.mouse = viewer, Mouse(viewer)
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []
        self.bar = next(iter(viewer.window.dock_widgets.values())).bar

    @property
    def dock(self) -> Any:
        """The dock that was last shown."""
        return self.bar.docks[-1]

    def wait(self) -> None:
        for _ in range(2):
            self.dock.workspace.jobs.wait()
            calm(self.viewer)

    def click(self, widget: QWidget) -> None:
        self.mouse.click(widget)
        self.wait()

    def go_to(self, name: str) -> None:
        """Hide the dock that was last shown, and show this one."""
        for toggle in self.dock.title, name:
            self.click(self.bar.toggles[toggle])

    def key(self, key: str) -> None:
        self.mouse.key(key)
        self.wait()

    def paint(self, line: Line) -> None:
        """Drag along a line, and film each step while the button is down."""
        self.mouse.down(line[0])
        for start, end in pairwise(np.array(line)):
            steps = max(1, round(np.linalg.norm(end - start) / STEP))
            for point in np.linspace(start, end, steps + 1)[1:]:
                self.mouse.move(point)
                self.film(FRAME_MS)
        self.mouse.up()
        self.film(PAUSE_MS)

    def film(self, milliseconds: int) -> None:
        """Add a frame that shows the photograph and the dock."""
        calm(self.viewer)
        screen = ImageGrab.grab()
        left, top = self.mouse.on_screen((-MARGIN, -MARGIN))
        _, bottom = self.mouse.on_screen((self.dock.workspace.work.view.shape[0] + MARGIN, 0))
        self.frames.append(screen.crop((left, top, screen.width, bottom)))
        self.durations.append(milliseconds)

    def save_film(self, name: str) -> None:
        """All frames share one palette, so that the file holds only the pixels that change."""
        some = np.vstack(self.frames[:: len(self.frames) // 5])[::2, ::2]
        palette = Image.fromarray(some).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1000)
        frames = [one.quantize(palette=palette, dither=Image.Dither.NONE) for one in self.frames]
        frames[0].save(
            IMAGES / name, save_all=True, append_images=frames[1:], duration=self.durations, loop=0
        )

    def photograph(self, name: str) -> None:
        self.mouse.move((-5 * MARGIN, 0))  # the brush can leave a dot where it was last
        self.mouse.send("mousemove", 700, 8)  # where no tooltip comes up
        self.wait()
        ImageGrab.grab().save(IMAGES / name, quality=82)


def cut_out_the_cup(visitor: Visitor) -> None:
    camera = visitor.viewer.scene.camera
    middle = camera.center
    # The film leaves out the empty canvas, so the photograph goes up beside the dock's buttons.
    camera.center = (visitor.mouse.canvas.height() / 2 / camera.zoom - MARGIN, middle[-1])
    visitor.film(PAUSE_MS)
    visitor.paint(RIM)
    visitor.paint(HANDLE)
    visitor.key("t")
    visitor.paint(AROUND)
    visitor.film(2 * PAUSE_MS)
    visitor.save_film("painting.gif")
    camera.center = middle


def keep_it(visitor: Visitor) -> None:
    visitor.key("c")
    visitor.photograph("keep.webp")


def compare_and_cut(visitor: Visitor) -> None:
    for name in "objects", "outlines":
        visitor.viewer.layers[name].visible = False
    visitor.go_to("Compare")
    visitor.photograph("compare.webp")
    visitor.go_to("Cuts")
    visitor.photograph("cuts.webp")


def find_the_best_cut(visitor: Visitor) -> None:
    visitor.go_to("Scores")
    visitor.click(visitor.dock.form.sample)
    visitor.dock.tabs.setCurrentWidget(visitor.dock.curves)
    visitor.wait()
    visitor.click(visitor.dock.curves.best)
    visitor.photograph("scores.webp")


def draw_nuclei() -> Path:
    """The sample of the tutorial for cells: fluorescent nuclei, as they are drawn for training."""
    rng, side, diameter = fields.Random(0), 512, 36
    labels = layouts.scatter(rng, side, diameter, layouts.ovals(rng), 0.3, 0.15, 0.15)
    image = gaussian_filter(looks.fluorescent(rng, scene.Scene(labels), diameter), 1)
    image = image / np.quantile(image, 0.998) + rng.normal(0, 0.015, image.shape)
    Image.fromarray((255 * image.clip(0, 1)).astype(np.uint8)).save(NUCLEI)
    return NUCLEI


def find_and_proofread(visitor: Visitor) -> None:
    visitor.go_to("Objects")
    visitor.click(visitor.dock.finder.button)
    visitor.photograph("cells.webp")
    work, found = visitor.dock.work, len(visitor.dock.work.kept)
    assert work.objects[SPECK] and not work.objects[MISSED], "the tutorial names other mistakes"
    for key, point in ("d", SPECK), ("t", MISSED):
        visitor.key(key)
        visitor.mouse.drag(point)
        visitor.wait()
    visitor.key("c")
    assert work.objects[MISSED] and not work.objects[SPECK] and len(work.kept) == found


def visit(path: Path | None, *steps: Callable[[Visitor], None]) -> None:
    """Take some steps in a new window."""
    from napari_hws.widgets.launch import make_window

    visitor = Visitor(make_window(path))
    visitor.wait()
    for step in steps:
        step(visitor)
    visitor.viewer.window.remove_dock_widget("all")
    visitor.viewer.close()


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        # A first visit, which neither sees nor changes the developer's own settings and work.
        os.environ.update(NAPARI_HWS_UNSAVED=folder, XDG_CONFIG_HOME=folder)
        visit(None, cut_out_the_cup, keep_it, compare_and_cut, find_the_best_cut)
        visit(draw_nuclei(), find_and_proofread)


if __name__ == "__main__":
    main()
