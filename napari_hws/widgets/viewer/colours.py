"""The colours of markers and objects. Colour-blind users can tell green from magenta."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from skimage.color import hsv2rgb

OBJECT_COLOUR, BACKGROUND_COLOUR = "#22dd55", "#ee33cc"

_N_COLOURS = 4096
_GOLDEN_RATIO = 0.618034


@cache
def _palette() -> np.ndarray:
    # Further objects step through the hues from orange to blue, well clear of magenta.
    steps = np.arange(_N_COLOURS) - 3
    hues = 0.03 + 0.65 * ((0.8 + steps * _GOLDEN_RATIO) % 1)
    hsv = np.stack([hues, 0.9 - 0.15 * (steps % 3), np.ones(_N_COLOURS)], axis=-1)
    palette = np.column_stack([hsv2rgb(hsv), np.ones(_N_COLOURS)])
    palette[0] = 0
    for label, colour in enumerate((BACKGROUND_COLOUR, OBJECT_COLOUR), start=1):
        palette[label, :3] = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
    return palette


def marker_colormap() -> CyclicLabelColormap:
    """Magenta for 1, the background; green for 2, the first object; other hues from 3 on."""
    return CyclicLabelColormap(colors=_palette())


def kept_colormap(in_white: Iterable[int]) -> CyclicLabelColormap:
    """The markers' colours at half strength, and full white for some numbers."""
    palette = _palette() * (1, 1, 1, 0.5)
    palette[[_row_of(label) for label in in_white]] = 1
    return CyclicLabelColormap(colors=palette)


def _row_of(label: int) -> int:
    return (label - 1) % (_N_COLOURS - 1) + 1


def colour_of(label: int) -> str:
    """A marker's colour as "#rrggbb"."""
    rgb = _palette()[_row_of(label), :3]
    return "#" + np.round(rgb * 255).astype(np.uint8).tobytes().hex()
