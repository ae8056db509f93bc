"""The colours of strokes and objects. None is the red, pink or purple of an H&E stain."""

from collections import defaultdict
from collections.abc import Iterable
from colorsys import hsv_to_rgb
from itertools import count
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.widgets.tools.strokes import TOOL_LABEL

BACKGROUND_COLOUR = "#0a5cff"
#: Objects take these colours in turn, from number 2 on.
OBJECT_COLOURS = ("#22ee55", "#ffe600", "#00e0ff", "#ff9000", "#00b394", "#b4ff3c")
#: Numbers that differ by this much share a row of a palette.
N_ROWS = 8191
_FIRST_SPARE_COLOURS = ("#0086b8", "#ffd9a0", "#9c7400", "#a0ffe8")
_N_SPARE_COLOURS = 256
_GOLDEN_RATIO = 0.618034


def rgba(colours: Iterable[str]) -> np.ndarray:
    """A row from 0 to 1 for each "#rrggbb"."""
    digits = "".join(f"{colour[1:]}ff" for colour in colours)
    return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 4) / np.float32(255)


def row_of(numbers: Any) -> Any:
    """The rows of a palette for objects' numbers."""
    return (numbers - 1) % N_ROWS + 1


def _spare_colour(index: int) -> str:
    """A colour from orange to cyan, for an object whose neighbours have all the usual ones."""
    hue = 0.1 + 0.45 * ((0.75 + index * _GOLDEN_RATIO) % 1)
    rgb = hsv_to_rgb(hue, *((0.55, 1), (1, 0.7))[index % 2])
    return "#" + bytes(round(255 * share) for share in rgb).hex()


_COLOURS = (*OBJECT_COLOURS, *_FIRST_SPARE_COLOURS, *map(_spare_colour, range(_N_SPARE_COLOURS)))


class ObjectColours:
    """A colour for each number, painted or kept. It changes only if a neighbour has the same."""

    def __init__(self) -> None:
        self._indices = (np.arange(N_ROWS + 1) - FIRST_OBJECT) % len(OBJECT_COLOURS)
        self._neighbours: defaultdict[int, set[int]] = defaultdict(set)

    def of(self, number: int) -> str:
        """An object's colour as "#rrggbb"."""
        return _COLOURS[self._indices[row_of(number)]]

    def of_marker(self, marker: int) -> str:
        """The colour of a marker's strokes as "#rrggbb"."""
        return BACKGROUND_COLOUR if marker == BACKGROUND else self.of(marker)

    def palette(self) -> np.ndarray:
        """A row of red, green, blue and opacity for each number. Row 0 is clear."""
        palette = rgba(_COLOURS)[self._indices]
        palette[0] = 0
        return palette

    def marker_palette(self) -> np.ndarray:
        """The `palette`, with the colours of background strokes and of the tools' trails."""
        palette = self.palette()
        palette[[BACKGROUND, row_of(TOOL_LABEL)]] = rgba((BACKGROUND_COLOUR, "#ffffff"))
        return palette

    def separate(self, pairs: list[list[int]]) -> bool:
        """Note pairs of rows as neighbours, and say if any colour has changed.

        Of two with one colour, the first gets a colour that none of its neighbours has.
        """
        indices, neighbours, has_changed = self._indices, self._neighbours, False
        pairs = [[row, other] for row, other in pairs if other not in neighbours[row]]
        for row, other in pairs:
            neighbours[row].add(other)
            neighbours[other].add(row)
        for row, other in pairs:
            if indices[row] == indices[other]:
                taken, n = set(indices[list(neighbours[row])].tolist()), len(OBJECT_COLOURS)
                choices = ((row + step) % n if step < n else step for step in count())
                indices[row] = next(one for one in choices if one not in taken) % len(_COLOURS)
                has_changed = True
        return has_changed


def marker_colormap() -> CyclicLabelColormap:
    """Blue for 1, the background; green for 2, the first object; other colours from 3 on."""
    return CyclicLabelColormap(colors=ObjectColours().marker_palette())
