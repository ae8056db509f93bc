"""From the strokes of one part of a picture to its solution, by either method."""

from dataclasses import replace
from math import inf
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.core.boxes import union, whole
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.refinement.prompts import PAINTED, Prompt
from napari_hws.core.refinement.refined import Refinement
from napari_hws.image.picture import Picture
from napari_hws.image.view import View
from napari_hws.objects.label_array import LabelArray, differences
from napari_hws.objects.patches import Stroke
from napari_hws.segmentation.layout import Part
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.solution import Solution
from napari_hws.segmentation.stages import start_live

#: An edit is small if it changes at most this many painted pixels and this many kept objects.
SMALL_PIXELS, SMALL_OBJECTS = 100_000, 200


class Engine:
    """The pixels and the hierarchy of one part. It remembers the last strokes that it solved.

    So a solve costs only as much as the strokes differ. A thread holds `turn` while it uses it.
    """

    def __init__(self, view: View, picture: Picture, tree: Hierarchy, settings: Settings) -> None:
        self.view, self.picture, self.tree = view, picture, tree
        self.settings = settings  # only their `frame` may be changed later
        self.turn = Lock()
        self._live: LiveSegmentation | None = None
        self._prompts: WeakKeyDictionary[Stroke, Prompt | None] = WeakKeyDictionary()
        self._forget()

    def _forget(self) -> None:
        self._markers, self._kept = LabelArray(self.view), LabelArray(self.view)
        self._strokes: tuple[Stroke, ...] = ()
        self._solution = Solution(self.view)
        self._outdated: Box | None = None  # where the solution lags behind the labels
        self._saved: Part | None = None
        self._stand_ins: list[Prompt] = []  # the prompts that give the saved result here

    @property
    def is_started(self) -> bool:
        return self._live is not None

    def is_small_step(self, part: Part) -> bool:
        """Whether a part differs so little from the last one that the window may wait for it."""
        if self._live is None or (part.saved and part.saved is not self._saved):
            return False
        kept = differences(self._kept.patches, part.kept)
        gone, new = differences(self._strokes, part.strokes)
        # The eraser replaces a stroke by the rest of it, and a drag replaces it by a longer one.
        sizes = [sum(one.n_pixels for one in some if one.is_paint) for some in (gone, new)]
        return abs(sizes[0] - sizes[1]) <= SMALL_PIXELS and max(map(len, kept)) <= SMALL_OBJECTS

    def solve(self, part: Part, seconds: float = inf) -> Solution | None:
        """The part's solution, or None if `seconds` were too few. The next call then goes on."""
        live, self._live = self._live, None  # after an error it is half done, and is not used again
        if live is None:
            self._forget()
            live = start_live(self.tree, self.picture, self.settings)
        kept = self._kept.show(part.kept)
        if live.refinement is None:
            marked, frame = self._markers.show(part.strokes), self.settings.frame
            is_due, live.frame, is_done = marked or frame != live.frame, frame, True
            changed = live.update(self._markers.array, marked or [slice(0)]) if is_due else None
        else:
            self._set_prompts(live.refinement, part, kept)
            is_done = live.refinement.advance(seconds)
            changed = live.refinement.take_changes()
        self._outdated = union(self._outdated, union(changed, kept))
        if is_done:
            self._solution = replace(
                self._solution,
                markers=frozenset([stroke.number for stroke in part.own]),
                is_stuck=live.stuck,
                uses_border=live.uses_border,
                proposed=live.refinement.proposed if live.refinement else {},
            ).updated(live.labels, self._outdated, self._kept)
            self._outdated = None
        self._live, self._strokes = live, part.strokes
        return self._solution if is_done else None

    def _set_prompts(self, refinement: Refinement, part: Part, kept: Box | None) -> None:
        """`kept` is a box around all changes of the kept objects."""
        saved = part.saved
        if saved is not self._saved:
            self._stand_ins = self._find_stand_ins(refinement, saved) if saved else []
            kept = whole(self.view.shape) if saved and saved.kept != part.kept else kept
        elif part.strokes == self._strokes and not kept:
            return  # setting the prompts again would forget the steps that can be repeated
        self._saved, prompts = saved, self._prompts_of(part.strokes)
        first = self._prompts_of(saved.strokes) if saved else []
        if [one.key for one in prompts[: len(first)]] == [one.key for one in first]:
            prompts[: len(first)] = self._stand_ins
        refinement.set_prompts(prompts, self._kept.array, kept)

    def _prompts_of(self, strokes: tuple[Stroke, ...]) -> list[Prompt]:
        for stroke in strokes:
            if stroke not in self._prompts:
                piece = stroke.piece(self.view)
                self._prompts[stroke] = piece and Prompt(stroke.number, *piece, stroke.kind)
        return [prompt for stroke in strokes if (prompt := self._prompts[stroke])]

    def _find_stand_ins(self, refinement: Refinement, saved: Part) -> list[Prompt]:
        """The saved prompts if they give the saved result, or else their paint and its outlines.

        Another processor or release may have made that result, and later strokes must edit it.
        """
        assert saved.solution is not None
        prompts, kept, everywhere = (
            self._prompts_of(saved.strokes),
            LabelArray(self.view),
            whole(self.view.shape),
        )
        kept.draw(saved.kept)
        refinement.set_prompts(prompts, kept.array, everywhere)
        refinement.advance()
        if np.array_equal(refinement.labels, saved.solution.labels(everywhere)):
            return prompts
        paint = [replace(one, kind="exact") for one in prompts if one.kind in PAINTED]
        pieces = ((one.number, one.piece(self.view)) for one in saved.solution.objects)
        return paint + [Prompt(number, *piece, "outline") for number, piece in pieces if piece]
