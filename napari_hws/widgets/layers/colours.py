"""The colours of markers and objects. Colour-blind users can tell green from magenta."""

from collections.abc import Iterable
from colorsys import hsv_to_rgb
from functools import cache

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_hws.widgets.tools.strokes import TOOL_LABEL

OBJECT_COLOUR, BACKGROUND_COLOUR = "#22dd55", "#ee33cc"
#: The colours of kept objects. Any two are clearly different, and none is haematoxylin's purple.
KEPT_COLOURS = ("#ff3b30", "#00d5ff", "#2ee65a", "#ffd400", "#3d6bff", "#ffa8d0", "#009e8a")

_N_COLOURS = 4096
_GOLDEN_RATIO = 0.618034


@cache
def _palette() -> np.ndarray:
    # Further objects step through the hues from orange to blue, well clear of magenta.
    steps = np.arange(_N_COLOURS) - 3
    hues = 0.03 + 0.65 * ((0.8 + steps * _GOLDEN_RATIO) % 1)
    saturations = 0.9 - 0.15 * (steps % 3)
    pairs = zip(hues.tolist(), saturations.tolist(), strict=True)
    palette = np.array([(*hsv_to_rgb(hue, saturation, 1), 1) for hue, saturation in pairs])
    palette[0] = 0
    palette[[1, 2, _row_of(TOOL_LABEL)]] = rgba((BACKGROUND_COLOUR, OBJECT_COLOUR, "#ffffff"))
    return palette


def marker_colormap() -> CyclicLabelColormap:
    """Magenta for 1, the background; green for 2, the first object; other hues from 3 on."""
    return CyclicLabelColormap(colors=_palette())


def rgba(colours: Iterable[str]) -> np.ndarray:
    """A row from 0 to 1 for each "#rrggbb"."""
    digits = "".join(f"{colour[1:]}ff" for colour in colours)
    return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 4) / np.float32(255)


def _row_of(label: int) -> int:
    return (label - 1) % (_N_COLOURS - 1) + 1


def colour_of(label: int) -> str:
    """A marker's colour as "#rrggbb"."""
    rgb = _palette()[_row_of(label), :3]
    return "#" + np.round(rgb * 255).astype(np.uint8).tobytes().hex()
