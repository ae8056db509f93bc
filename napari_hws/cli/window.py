"""The command `open`, which is the default and opens the window."""

import itertools
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from napari_hws.core.errors import InputError
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.io import samples
from napari_hws.io.writers.labels import write_png
from napari_hws.segmentation.api import segment
from napari_hws.widgets.controls.collector import collector_paused

_STROKE_COLOURS = {FIRST_OBJECT: (0, 255, 0), BACKGROUND: (255, 0, 255)}


def window(
    image: Annotated[
        Path | None,
        typer.Argument(help="An image, saved work or a folder. Without one, a sample opens."),
    ] = None,
    stack: Annotated[
        bool, typer.Option("--stack", help="Open a folder's files as the slices of one volume.")
    ] = False,
) -> None:
    """Open the window, ready to paint. The word "open" may be left out."""
    if image is not None and not image.exists():
        raise InputError(f"There is no file or command {image}. See napari-hws --help.")
    if not has_display():
        if image is not None:
            raise InputError(
                "There is no display, so the window cannot open. "
                "The commands segment, detect, cut and saliency need none."
            )
        print("There is no display, so the window cannot open. Segmenting the sample instead.")
        print(f"Wrote {draw_sample()}: the stored strokes, and the object that they give.")
        return
    if not any(map(find_spec, ("PySide6", "PyQt6"))):
        raise InputError("The window needs a Qt binding. Install one with: pip install PySide6")
    with collector_paused(freeze=True):
        from napari_hws.widgets.launch import open_window

    open_window(image, stack=stack)


def has_display() -> bool:
    """Whether a window can open. Windows and macOS always have a screen."""
    names = ("DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, names))


def draw_sample() -> Path:
    """Write the sample with its strokes beside the cut-out object, under a name that is free."""
    photograph, markers = samples.photograph(), samples.photograph_markers()
    inside = segment(photograph, markers, channel_axis=-1) == FIRST_OBJECT
    painted = photograph.copy()
    for marker, colour in _STROKE_COLOURS.items():
        painted[markers == marker] = colour
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(f"napari-hws-sample{ending}.png") for ending in endings)
    path = next(path for path in paths if not path.exists())
    write_png(path, np.hstack([painted, np.where(inside[..., None], photograph, 255)]))
    return path
