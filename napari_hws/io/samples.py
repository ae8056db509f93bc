"""Sample images that need no download."""

from pathlib import Path

import numpy as np

from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.io.stored import Pixels

NUCLEI = Path(__file__).with_name("nuclei.png")
#: Strokes on the photograph, as a marker and the (x, y) corners of a line.
STROKES = (
    (
        FIRST_OBJECT,
        ((130, 150), (105, 220), (150, 310), (290, 360), (420, 300), (455, 200), (425, 140)),
    ),
    (FIRST_OBJECT, ((290, 28), (290, 140), (290, 240), (215, 275))),
    (FIRST_OBJECT, ((410, 80), (395, 180), (365, 290))),
    (BACKGROUND, ((30, 30), (150, 30), (45, 170), (50, 310), (150, 385))),
    (BACKGROUND, ((400, 25), (530, 100), (530, 260), (440, 380))),
)
BRUSH = 7


def photograph() -> Pixels:
    """A cup of coffee, 400 x 600 RGB. By Rachel Michetti, who released it under CC0."""
    from skimage import data

    return data.coffee()


def microscopy() -> Pixels:
    """Fluorescent nuclei, 512 x 512, as scripts/make_pictures.py draws them."""
    from PIL import Image

    with Image.open(NUCLEI) as image:
        return np.array(image)


def photograph_markers() -> Pixels:
    """The stored strokes on the photograph, which pick out the cup with its saucer."""
    from PIL import Image, ImageDraw

    canvas = Image.new("L", photograph().shape[1::-1])
    for marker, corners in STROKES:
        ImageDraw.Draw(canvas).line(corners, fill=marker, width=BRUSH, joint="curve")
    return np.array(canvas)
