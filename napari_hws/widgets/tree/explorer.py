"""A hierarchy with the present strokes in it, kept up to date while the Tree dock is in sight."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_hws.core.arrays import Ints
from napari_hws.core.boxes import size_of, union
from napari_hws.core.extraction.marked_tree import MarkedTree, TreeMarker
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.flooding import ATTRIBUTES
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import LabelRanges
from napari_hws.core.hierarchies.minima import Minima
from napari_hws.objects.patches import Stroke
from napari_hws.widgets.tree.layout import TreeLayout
from napari_hws.widgets.workspace.workspace import Workspace

#: Markers that change within a larger box than this are taken in by a job.
_DIRECT_PIXELS = 300_000


class Explorer:
    """One hierarchy's `layout`, its `marked` tree, and on request its `minima`.

    It emits `changed` when any of these does. Making one is slow and reads no state, so do
    that in a job.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace, tree: Hierarchy) -> None:
        marker = TreeMarker(tree)
        self.workspace, self.tree, self.border = workspace, tree, marker.border
        self._marker, self._nowhere = marker, tuple(slice(0, 0) for _ in tree.shape)
        self.layout = TreeLayout(tree, marker.index)
        self.marked: MarkedTree = marker.update(tree.leaves, self._nowhere, False)
        self.minima: Minima | None = None
        self._ranks = np.empty(0, np.int32)  # the best rank of a minimum in each leaf
        self._outdated: Box | None = None
        self._is_dragging = False  # at the last change of the markers
        self._proposals: list[LabelRanges] = []
        self._stroke_pixels = WeakKeyDictionary[Stroke, NDArray[np.intp]]()
        self._marking, self._flooding = ("marking", id(self)), ("minima", id(self))

    @property
    def attribute(self) -> str | None:
        """The name of the attribute, if the hierarchy is one of the four watersheds."""
        resolved = self.workspace.resolved if self.tree is self.workspace.hierarchy else None
        return resolved.hierarchy if resolved and resolved.hierarchy in ATTRIBUTES else None

    @property
    def is_solved(self) -> bool:
        """Whether the result in view is that of the present strokes and hierarchy."""
        editor = self.workspace.editor
        return editor.shown.time_point not in editor.results.stale

    def proposals(self) -> list[LabelRanges]:
        """What Algorithm 1 proposed to the Refined method, when that last had a result."""
        editor = self.workspace.editor
        if self.is_solved:
            solutions = (
                part.solution for part in editor.results.parts if part.view == editor.shown
            )
            by_object = (own for one in solutions if one for own in one.proposed.values())
            self._proposals = [ranges for own in by_object for ranges in own]
        return self._proposals

    def pixels_of(self, stroke: Stroke) -> NDArray[np.intp]:
        """The flat indices of a stroke's pixels."""
        if stroke not in self._stroke_pixels:
            self._stroke_pixels[stroke] = np.empty(0, np.intp)
            if piece := stroke.piece(self.workspace.editor.shown):
                index = np.add(piece[1].nonzero(), [[part.start] for part in piece[0]])
                self._stroke_pixels[stroke] = np.ravel_multi_index(tuple(index), self.tree.shape)
        return self._stroke_pixels[stroke]

    def mark(self, box: Box | None = None) -> None:
        """Take in the markers within a box. Without one, only the setting of the border counts."""
        jobs, editor = self.workspace.jobs, self.workspace.editor
        self._outdated = union(self._outdated, box)
        if jobs.is_running(self._marking):
            self._outdated = self._outdated or self._nowhere
            return
        box, self._outdated = self._outdated or self._nowhere, None
        markers = editor.drawings.markers.array
        update = partial(self._marker.update, markers, box, editor.settings.frame)
        if size_of(box) <= _DIRECT_PIXELS:
            self._take_marked(update())
        else:  # Cancel must not stop it, or these markers would be missed
            jobs.run(self._marking, update, self._take_marked, lasting=True, then=self._go_on)

    def find_minima(self, title: str = "") -> None:
        """Rank the minima by the hierarchy's attribute, or else by dynamics."""
        jobs, levels = self.workspace.jobs, self.workspace.settings.levels
        if self.minima is None and not jobs.is_running(self._flooding):
            find = partial(_rank_minima, self.tree, self.attribute or "dynamics", levels)
            jobs.run(self._flooding, find, self._take_minima, title)

    def strongest_in(self, first: int, last: int) -> int:
        """The basin of the strongest minimum in a range of leaves. The minima must be ranked."""
        assert self.minima is not None
        return int(self.minima.ranked[self._ranks[first : last + 1].min()])

    def stop(self) -> None:
        for key in self._marking, self._flooding:
            self.workspace.jobs.cancel(key)

    def _go_on(self) -> None:
        if self._outdated is not None:
            self.mark()

    def _take_marked(self, marked: MarkedTree) -> None:
        before, self.marked = self.marked, marked
        is_same = np.array_equal(before.leaves, marked.leaves) and np.array_equal(
            before.owners, marked.owners
        )
        is_dragging, was_dragging = self.workspace.editor.is_dragging, self._is_dragging
        self._is_dragging = is_dragging
        if not (is_same and is_dragging and was_dragging):  # the brush often stays in marked leaves
            self.changed.emit()

    def _take_minima(self, ranked: tuple[Minima, Ints]) -> None:
        self.minima, self._ranks = ranked
        self.changed.emit()


def _rank_minima(tree: Hierarchy, attribute: str, levels: int | None) -> tuple[Minima, Ints]:
    minima = Minima.of(tree.weights, attribute, levels)
    best = np.full(tree.n_leaves + 1, len(minima.ranks) - 1, np.int32)
    np.minimum.at(best, tree.leaves.reshape(-1)[minima.pixels], minima.ranks)
    return minima, best
