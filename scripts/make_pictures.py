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

from napari_hws.io.samples import NUCLEI

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
sys.path[:0] = str(ROOT), str(ROOT / "tests")

from widgets.user import Mouse, calm  # noqa: E402

Line = Sequence[tuple[float, float]]  # rows and columns of the image

RIM = ((80, 188), (130, 185), (178, 228), (194, 300), (165, 370), (110, 398), (58, 375))
HANDLE = ((130, 280), (215, 280), (235, 230), (280, 218))
AROUND = ((140, 150), (240, 160), (330, 200), (340, 300), (280, 370), (200, 406), (85, 422))
FOOT = 258, 290  # the part of the cup that those strokes miss
LONE = 312, 276  # the nucleus that the tutorial for cells deletes and clicks again

STEP = 14  # pixels of the image from one frame of the animation to the next
FRAME_MS, PAUSE_MS = 100, 900


class Visitor:
    """Uses the window as the tutorials say, and photographs the screen."""

    def __init__(self, viewer: Any) -> None:
        self.viewer, self.mouse = viewer, Mouse(viewer)
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []
        self.bar = next(iter(viewer.window.dock_widgets.values())).bar

    def dock(self, title: str) -> Any:
        return next(one for one in self.bar.docks if one.title == title)

    def wait(self) -> None:
        for _ in range(2):
            self.bar.workspace.jobs.wait()
            calm(self.viewer)

    def click(self, widget: QWidget) -> None:
        self.mouse.click(widget)
        self.wait()

    def show(self, *titles: str) -> None:
        """Press the buttons of the bar, so that just these docks are in sight."""
        for title in titles:
            if not self.bar.toggles[title].isChecked():
                self.click(self.bar.toggles[title])
        for title, toggle in self.bar.toggles.items():
            if toggle.isChecked() and title not in titles:
                self.click(toggle)

    def open_tab(self, title: str) -> None:
        tabs = self.dock("Tree").tabs
        tabs.setCurrentIndex([tabs.tabText(n) for n in range(tabs.count())].index(title))
        self.wait()

    def key(self, key: str) -> None:
        self.mouse.key(key)
        self.wait()

    def paint(self, line: Line, button: int = 1) -> None:
        """Drag along a line, and film each step while the button is down."""
        self.mouse.move(line[0])
        self.mouse.send("mousedown", button)
        for start, end in pairwise(np.array(line)):
            steps = max(1, round(np.linalg.norm(end - start) / STEP))
            for point in np.linspace(start, end, steps + 1)[1:]:
                self.mouse.move(point)
                self.film(FRAME_MS)
        self.mouse.send("mouseup", button)
        self.film(PAUSE_MS)

    def film(self, milliseconds: int) -> None:
        self.wait()
        self.frames.append(self.canvas_and_tree())
        self.durations.append(milliseconds)

    def canvas_and_tree(self) -> Image.Image:
        canvas, tree = self.mouse.canvas, self.dock("Tree")
        first = canvas.mapToGlobal(canvas.rect().topLeft())
        last = tree.mapToGlobal(tree.rect().bottomRight())
        return ImageGrab.grab((first.x(), first.y(), last.x(), last.y()))

    def save_film(self, name: str) -> None:
        """All frames share one palette, so that the file holds only the pixels that change."""
        some = np.vstack(self.frames[:: len(self.frames) // 5])[::2, ::2]
        palette = Image.fromarray(some).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1000)
        frames = [one.quantize(palette=palette, dither=Image.Dither.NONE) for one in self.frames]
        frames[0].save(
            IMAGES / name, save_all=True, append_images=frames[1:], duration=self.durations, loop=0
        )

    def leave_canvas(self) -> None:
        self.mouse.move((-5, -5))  # the brush can leave a dot where it was last
        self.mouse.send("mousemove", 700, 8)  # where no tooltip comes up
        self.wait()

    def photograph(self, name: str) -> None:
        self.leave_canvas()
        ImageGrab.grab().save(IMAGES / name, quality=82)


def cut_out_the_cup(visitor: Visitor) -> None:
    visitor.key("a")
    visitor.film(PAUSE_MS)
    visitor.paint(RIM)
    visitor.paint(HANDLE)
    visitor.paint(AROUND, button=3)
    visitor.film(2 * PAUSE_MS)
    visitor.save_film("painting.gif")


def ask_why(visitor: Visitor) -> None:
    visitor.mouse.move(FOOT)
    visitor.wait()
    ImageGrab.grab().save(IMAGES / "why.webp", quality=82)
    assert not visitor.bar.work.result[FOOT], "the tutorial says that it is missed"


def flood(visitor: Visitor) -> None:
    work, markers, pictures = visitor.bar.work, visitor.viewer.layers["markers"], []
    markers.visible = visitor.viewer.layers["outlines"].visible = False
    visitor.leave_canvas()
    visitor.open_tab("Flooding")
    for name in "area", "dynamics", "parents":
        work.change(hierarchy=name)
        visitor.dock("Tree").player.slider.setValue(60)
        visitor.wait()
        pictures.append(visitor.canvas_and_tree())
    Image.fromarray(np.hstack(pictures[:2])).save(IMAGES / "flooding.webp", quality=82)
    markers.visible = visitor.viewer.layers["outlines"].visible = True
    visitor.open_tab("Regions")


def keep_it(visitor: Visitor) -> None:
    visitor.key("a")
    visitor.key("c")
    visitor.show("Paint", "Objects", "Tree")
    visitor.photograph("keep.webp")


def compare_and_cut(visitor: Visitor) -> None:
    for name in "objects", "outlines":
        visitor.viewer.layers[name].visible = False
    visitor.show("Paint", "Compare")
    visitor.photograph("compare.webp")
    visitor.show("Paint", "Cuts", "Tree")
    visitor.photograph("cuts.webp")


def find_the_best_cut(visitor: Visitor) -> None:
    visitor.show("Scores")
    scores = visitor.dock("Scores")
    visitor.click(scores.form.sample)
    visitor.click(visitor.bar.notice.buttons["OK"])
    scores.tabs.setCurrentWidget(scores.curves)
    visitor.wait()
    visitor.click(scores.curves.best)
    visitor.photograph("scores.webp")


def find_and_proofread(visitor: Visitor) -> None:
    visitor.show("Objects")
    visitor.viewer.reset_view()
    visitor.click(visitor.dock("Objects").finder.button)
    visitor.photograph("cells.webp")
    work, found = visitor.bar.work, len(visitor.bar.work.kept)
    for key in "dp":
        visitor.key(key)
        visitor.mouse.drag(LONE)
        visitor.wait()
        assert not work.objects[LONE]
    visitor.key("c")
    assert work.objects[LONE] and len(work.kept) == found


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
        visit(None, cut_out_the_cup, ask_why, flood, keep_it, compare_and_cut, find_the_best_cut)
        visit(NUCLEI, find_and_proofread)


if __name__ == "__main__":
    main()
