"""How the current cut comes about: from the slider or by hand, with undo."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_hws.core.hierarchies.cuts import Cut, level_for_at_least, table_from_starts
from napari_hws.widgets.layers.cut_layers import CutLayers

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model

FIRST_REGIONS = 20
#: One press of a key changes the number of regions by about this factor.
KEY_STEP = 1.15
MAX_UNDOS = 100


class _Packed:
    """A cut in one bit for each leaf."""

    def __init__(self, cut: Cut) -> None:
        self._bits = np.packbits(cut.table[1:] != cut.table[:-1])
        self._cut = replace(cut, table=np.empty(0, np.int32))

    def unpack(self) -> Cut:
        starts = np.unpackbits(self._bits, count=self._cut.hierarchy.n_leaves)
        return replace(self._cut, table=table_from_starts(starts.view(bool)))


@dataclass
class _History:
    """The cuts of one picture. `interrupted` says that an edited cut was on show when it went."""

    past: deque[_Packed] = field(default_factory=lambda: deque(maxlen=MAX_UNDOS))
    future: deque[_Packed] = field(default_factory=deque)
    interrupted: bool = False


class Cutting:
    """Keeps the model's cut at the wanted number of regions or level, across rebuilds and frames.

    No edit by hand is lost: whatever replaces an edited cut can be undone, and each frame of a
    movie gets its edited cut back.
    """

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.layers = CutLayers(model)
        self.wish: dict[str, Any] = {"regions": FIRST_REGIONS}  # or a "level"
        self._wanted = False
        self._cut: Cut | None = None
        self._picture: tuple[Any, ...] | None = None  # the layer, source and shape
        self._history = _History()
        self._parked: dict[tuple[Any, ...], _History] = {}
        self._returning = False
        model.cut_changed.connect(self._on_cut)
        model.source_changed.connect(self._on_source)
        model.hierarchy_ready.connect(self._on_hierarchy)

    def start(self) -> None:
        """From now on, cut each hierarchy as soon as it is ready."""
        self._wanted = True
        if self._model.cut is None:
            self._on_hierarchy()

    def stop(self) -> None:
        self._wanted = False

    def cut_at(self, **wish: Any) -> None:
        """Cut the working hierarchy at `regions=` or `level=`."""
        self.wish, tree, cut = wish, self._model.hierarchy, self._model.cut
        if tree is None:
            return
        level = max(wish["level"], tree.floor) if "level" in wish else tree.level_for(**wish)
        if cut is None or (cut.hierarchy, cut.level) != (tree, level):
            self._model.set_cut(Cut.horizontal(tree, level))

    def coarser(self) -> None:
        if self._model.cut is not None:
            self.cut_at(regions=max(1, int(self._model.cut.n_regions / KEY_STEP)))

    def finer(self) -> None:
        tree, cut = self._model.hierarchy, self._model.cut
        if tree is not None and cut is not None:
            level = level_for_at_least(tree, math.ceil(cut.n_regions * KEY_STEP))
            self.cut_at(regions=tree.count_at(level))

    @property
    def can_undo(self) -> bool:
        return bool(self._history.past) and self._model.picture is not None

    @property
    def can_redo(self) -> bool:
        return bool(self._history.future) and self._model.picture is not None

    def undo(self) -> None:
        if self.can_undo:
            self._travel(self._history.past, self._history.future)

    def redo(self) -> None:
        if self.can_redo:
            self._travel(self._history.future, self._history.past)

    def _travel(self, towards: deque[_Packed], behind: deque[_Packed]) -> None:
        if self._cut is not None:
            behind.append(_Packed(self._cut))
        self._cut = towards.pop().unpack()
        self._model.set_cut(self._cut)

    def _on_cut(self) -> None:
        before, self._cut = self._cut, self._model.cut
        cut, history = self._cut, self._history
        if cut is not None:
            history.interrupted = False
        if cut is before or before is None:
            return
        if before.by_hand or (cut is not None and cut.by_hand):
            history.past.append(_Packed(before))
            history.future.clear()
            history.interrupted = cut is None

    def _on_source(self) -> None:
        layers, source = self._model.viewer.layers, self._model.source
        if self._picture is not None and (self._history.past or self._history.future):
            self._parked[self._picture] = self._history
        self._parked = {key: kept for key, kept in self._parked.items() if key[0] in layers}
        self._picture = None if source is None else (source.layer, source, source.shape)
        self._history = self._parked.pop(self._picture or (), _History())
        self._returning = self._history.interrupted

    def _on_hierarchy(self) -> None:
        if not self._wanted or self._model.hierarchy is None:
            return
        returning, self._returning = self._returning, False
        if self._history.interrupted and returning:
            self.undo()
            return
        if self._history.interrupted:
            self._model.status.say("The hierarchy changed. Undo brings back your edited cut.")
        self.cut_at(**self.wish)
