"""The chain of regions around a pixel, and why Algorithm 1 puts the pixel in or out."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.markers import BACKGROUND, SEVERAL, UNMARKED
from napari_hws.core.words import plural, short_number
from napari_hws.objects.patches import Stroke, near
from napari_hws.widgets.tree.explorer import Explorer
from napari_hws.widgets.tree.sample import Drawing, Sample, outlines

SHOWN_COLOUR, RIVAL_COLOUR = "#ff5ce1", "#ff9500"
#: Without strokes, the region shown at first is the largest with up to this share of the pixels.
_FIRST_SHARE = 0.05
#: The image shows at most this many of the chain's other regions.
_N_NESTED = 6
_N_SEARCHED_FIRST = 50_000


class Witness(NamedTuple):
    """What brings a marker into a region: a stroke, or without one the image's border."""

    stroke: Stroke | None
    words: str


class Chain:
    """The regions that hold a leaf, from the smallest. One of them, at index `step`, is shown.

    `meeting` is the index of the first region that holds rival markers, if any does.
    """

    def __init__(self, explorer: Explorer, leaf: int) -> None:
        self._explorer, self.leaf, layout = explorer, leaf, explorer.layout
        self.regions = layout.index.chain(leaf)
        self.areas, labels = layout.areas(self.regions), explorer.marked.first_pass(self.regions)
        self.label = int(labels[(labels != UNMARKED).argmax()])
        self.meeting = int((labels == SEVERAL).argmax()) if labels[-1] == SEVERAL else None
        small = np.searchsorted(self.areas, _FIRST_SHARE * self.areas[-1], "right")
        self.step = max((int(small) if self.meeting is None else self.meeting) - 1, 0)
        self._first_step = self.step

    @property
    def shown(self) -> Ints:
        return self.regions[self.step]

    @property
    def is_climbed(self) -> bool:
        return self.step != self._first_step

    def climb(self, steps: int) -> None:
        """Go up or down. Regions that differ by under 2% of their area are passed over."""
        for _ in range(abs(steps)):
            area = self.areas[self.step]
            if steps > 0:
                self.step = min(int(np.searchsorted(self.areas, 1.02 * area)), len(self.areas) - 1)
            else:
                self.step = max(int(np.searchsorted(self.areas, area / 1.02, "right")) - 1, 0)

    def keep_step_of(self, before: "Chain | None") -> None:
        """Go on showing the region that the user climbed to, while the pointer stays in it."""
        if before is not None and before.is_climbed:
            same = np.flatnonzero((self.regions == before.shown).all(axis=1))
            self.step = int(same[0]) if len(same) else self.step

    @cached_property
    def witnesses(self) -> list[Witness]:
        """What brings the rival into the meeting region. If two rivals come at once, both."""
        if self.meeting is None:
            return []
        marked, (first, last) = self._explorer.marked, self.regions[self.meeting]
        markers = distinct(marked.owners[slice(*marked.leaves.searchsorted((first, last + 1)))])
        rivals = markers[markers != self.label][: 2 if self.label == SEVERAL else 1]
        return [self._witness(int(marker), first, last) for marker in rivals[::-1]]

    def why(self) -> tuple[str, str]:
        """Algorithm 1's verdict on the leaf, and the reason."""
        rivals = " and ".join(one.words for one in self.witnesses)
        if self.label == UNMARKED:
            return "No marker", "No region around this pixel holds a stroke."
        if self.label == SEVERAL and self.meeting:
            text = "The smallest marked region around this pixel is the orange one."
            return "In no object", f"{text} It holds both {rivals}, so it counts as background."
        if self.label == SEVERAL:
            return "In no object", f"Its finest region holds both {rivals}, and cannot be divided."
        name = "background" if self.label == BACKGROUND else f"object {self.label}"
        verdict = "Background" if self.label == BACKGROUND else f"In {name}"
        text = f"The smallest marked region around this pixel holds only {name}."
        if self.meeting is None:
            return verdict, f"{text} No rival ever enters."
        return verdict, f"{text} A rival first enters the orange region, by {rivals}."

    def draw(self, sample: Sample, *, is_faint: bool) -> Drawing:
        """Tint the shown region, outline others of the chain, and light up the witnesses.

        A faint drawing has only thin lines, around the shown region and for the rival.
        """
        top = len(self.areas) - 1 if self.meeting is None else self.meeting
        by_size = np.searchsorted(self.areas, self.areas[top] / 2.5 ** np.arange(_N_NESTED + 1))
        steps = np.unique([*by_size, self.step])
        counts = sample.count_holders(self.regions[steps])
        inside = counts >= len(steps) - np.searchsorted(steps, self.step)
        codes, outline = np.zeros_like(counts), partial(outlines, is_thick=not is_faint)
        if not is_faint:
            codes = np.maximum(inside.view(np.uint8), 2 * (outlines(counts) > 0).view(np.uint8))
        if self.meeting is not None:
            met = counts >= len(steps) - np.searchsorted(steps, self.meeting)
            codes[outline(met)] = 4
        codes[outline(inside)] = 3
        for witness in self.witnesses:
            if witness.stroke is None:
                border, (first, last) = self._explorer.marked.border, self.regions[top]
                codes.flat[sample.border_dots(border[(first <= border) & (border <= last)])] = 4
            elif piece := witness.stroke.piece(self._explorer.workspace.editor.shown):
                codes[outline(sample.patch(*piece))] = 4
        if not is_faint:  # a dark casing makes the lines show on any colour
            is_line = codes >= 3
            codes[outline(is_line) & ~is_line] = 5
        pinks = ((SHOWN_COLOUR, opacity) for opacity in (0.2, 0.7, 1))
        return Drawing(codes, [*pinks, (RIVAL_COLOUR, 1), ("black", 0.45)])

    def _witness(self, marker: int, first: int, last: int) -> Witness:
        """The earliest stroke of a marker within a range of leaves, or else the border."""
        editor, leaves = self._explorer.workspace.editor, self._explorer.tree.leaves.reshape(-1)
        view, markers = editor.shown, editor.drawings.markers.array.reshape(-1)
        strokes = [one for one in editor.contents.strokes if one.number == marker and one.is_paint]
        for stroke, pixels in self._searches(near(strokes, view)):
            own = leaves[pixels]
            if len(found := pixels[(first <= own) & (own <= last) & (markers[pixels] == marker)]):
                is_background = marker == BACKGROUND
                words = "a background stroke" if is_background else f"a stroke of object {marker}"
                if len(view.shape) > 2:  # the stroke may lie in another slice
                    pixel = np.unravel_index(found[len(found) // 2], view.shape)
                    place = view.of_space(view.to_full((*view.time_point, *pixel)).tolist())
                    words += f" at {', '.join(f'{at:.0f}' for at in place)}"
                return Witness(stroke, words)
        is_part = view.geometry != editor.view.geometry
        return Witness(None, "the edge of the part in view" if is_part else "the image's border")

    def _searches(self, strokes: Iterable[Stroke]) -> Iterator[tuple[Stroke, NDArray[np.intp]]]:
        """The pixels of each stroke. Some of a large one come first, and usually suffice."""
        for stroke in strokes:
            if len(pixels := self._explorer.pixels_of(stroke)) > 2 * _N_SEARCHED_FIRST:
                yield stroke, pixels[:: len(pixels) // _N_SEARCHED_FIRST | 1]
            yield stroke, pixels


def describe_region(explorer: Explorer, region: Ints) -> str:
    """A region's area and levels, and the extinction value of its strongest minimum."""
    tree, minima, (first, last) = explorer.tree, explorer.minima, region
    level = max(explorer.layout.index.levels_between([region])[0], tree.floor)
    end = min(tree.join_levels[first - 1], tree.join_levels[last])
    unit = "voxel" if len(tree.shape) > 2 else "pixel"
    text = f"{plural(int(explorer.layout.areas(region)), unit)}, from level {short_number(level)}"
    text += f" to {short_number(end)}." if end < np.inf else " up."
    if minima is not None and explorer.attribute:
        value = minima.extinctions[explorer.strongest_in(first, last)]
        words = short_number(value) if value < np.inf else "the highest"
        text += f" Extinction by {explorer.attribute}: {words}."
    return text
