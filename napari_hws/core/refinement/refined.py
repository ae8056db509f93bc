"""The refined method: each prompt in turn edits the result of those before it."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from time import perf_counter
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from napari_hws.core.boxes import overlap, union
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.hierarchies.label_ranges import LabelRanges
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.core.refinement import editing, regions
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.prompts import Prompt
from napari_hws.core.refinement.state import State, Step, TooSlow

#: At most this many changed boxes are kept apart. Further ones are merged.
MAX_BOXES = 32

_ACTIONS = {"box": editing.fill_box, "outline": editing.set_outline}


class Task(NamedTuple):
    """A step that is still to be taken. Steps that do the same have equal keys."""

    key: Hashable
    work: Callable[[], object]


class Refinement:
    """Labels that depend only on the prompts, their order, and the kept objects.

    When those change, the steps after the first difference are undone. Each is then repeated from
    its record, unless it read something that has changed.
    """

    def __init__(
        self,
        tree: Hierarchy,
        image: ArrayLike | None,
        spacing: Sequence[float] | None = None,
        *,
        is_photograph: bool = False,
    ) -> None:
        inputs = RefinementInputs(tree, image, spacing, is_photograph=is_photograph)
        self._state, self._shape = State(inputs), tree.shape
        self._steps: list[Step] = []
        self._undone: list[Step] = []  # steps that may be repeated, the next one last
        self._changes = _Changes()  # how the state differs from what the next undone step saw
        self._tasks: list[Task] = []
        self._filling: tuple[Hashable, bool] = None, False  # the last seeds, and `fills_volume`

    @property
    def labels(self) -> NDArray[Any]:
        return self._state.arrays["labels"].reshape(self._shape)

    @property
    def proposed(self) -> dict[int, list[LabelRanges]]:
        """For each marker, the regions from which the pieces of its object began."""
        proposed: dict[int, list[LabelRanges]] = {}
        for step in self._steps:
            for marker, ranges in step.proposed.items():
                proposed[marker] = (
                    [] if marker in step.remade else proposed.get(marker, [])
                ) + ranges
        return proposed

    def set_prompts(
        self, prompts: Sequence[Prompt], kept: NDArray[Any] | None = None, box: Box | None = None
    ) -> None:
        """Set the prompts that `advance` works towards.

        `kept` is not 0 on the finished objects. `box` holds all that changed in it since last time.
        """
        state = self._state
        state.kept = None if kept is None else kept.reshape(state.inputs.shape)
        self._tasks = list(self._plan(prompts))
        changed = box and tuple(box[axis] for axis in state.inputs.axes)
        count = 0
        for step, task in zip(self._steps, self._tasks, strict=False):
            if step.key != task.key or (changed and step.seen and overlap(step.seen, changed)):
                break
            count += 1
        self._undone, self._changes = self._steps[count:][::-1], _Changes(changed)
        del self._steps[count:]
        for step in self._undone:
            state.undo(step)

    def advance(self, seconds: float = math.inf) -> bool:
        """Take the steps that fit into this time, and return whether all are done."""
        self._state.deadline, first = perf_counter() + seconds, len(self._steps)
        due = {task.key for task in self._tasks[first:]}
        for key, work in self._tasks[first:]:
            checkpoint(fraction=(len(self._steps) - first) / (len(self._tasks) - first))
            while self._undone and self._undone[-1].key not in due:
                self._changes.add(self._undone.pop())
            old = self._undone[-1] if self._undone and self._undone[-1].key == key else None
            if old is not None and not self._changes.affect(old):
                self._state.repeat(self._undone.pop())
                self._steps.append(old)
                continue
            try:
                self._steps.append(self._take(key, work))
            except TooSlow:
                return False
            if old is not None and self._undone.pop().does_the_same_as(self._steps[-1]):
                continue
            if self._undone:  # the steps that may still be repeated must know the difference
                for step in filter(None, (old, self._steps[-1])):
                    self._changes.add(step)
        self._undone = []
        return True

    def take_changes(self) -> Box | None:
        """A box around the labels that may have changed since the last call."""
        changed, self._state.changed = self._state.changed, None
        return self._unsqueezed(changed)

    def _take(self, key: Hashable, work: Callable[[], object]) -> Step:
        step = self._state.step = Step(key)
        try:
            work()
        except BaseException:
            self._state.undo(step)
            raise
        return step

    def _plan(self, prompts: Sequence[Prompt]) -> Iterator[Task]:
        for kind, group in groupby(map(self._squeezed, prompts), lambda prompt: prompt.kind):
            run = list(group)
            if kind == "seed":
                yield from self._plan_seeds(run)
                continue
            for prompt in run:
                yield self._first_task(prompt)
                if kind == "stroke":
                    yield self._stroke_task(prompt)

    def _plan_seeds(self, seeds: list[Prompt]) -> Iterator[Task]:
        state, keys = self._state, tuple(seed.key for seed in seeds)
        yield from map(self._first_task, seeds)
        if self._filling[0] != keys:
            self._filling = keys, editing.fills_volume(state, seeds)
        if self._filling[1]:
            markers = sorted({seed.marker for seed in seeds if seed.marker >= FIRST_OBJECT})
            yield Task(("share", keys), partial(regions.share_all, state, markers))
        else:
            yield from map(self._stroke_task, seeds)

    def _first_task(self, prompt: Prompt) -> Task:
        action = _ACTIONS.get(prompt.kind, editing.put_down_paint)
        return Task(("first", prompt.key), partial(action, self._state, prompt))

    def _stroke_task(self, prompt: Prompt) -> Task:
        return Task(("stroke", prompt.key), partial(editing.apply_stroke, self._state, prompt))

    def _squeezed(self, prompt: Prompt) -> Prompt:
        axes = self._state.inputs.axes
        if len(axes) == len(self._shape):
            return prompt
        mask = prompt.mask.reshape([prompt.mask.shape[axis] for axis in axes])
        return replace(prompt, box=tuple(prompt.box[axis] for axis in axes), mask=mask)

    def _unsqueezed(self, box: Box | None) -> Box | None:
        along = dict(zip(self._state.inputs.axes, box or (), strict=False))
        return box and tuple(along.get(axis, slice(0, 1)) for axis in range(len(self._shape)))


class _Changes:
    """The boxes and the objects in which two states may differ."""

    def __init__(self, box: Box | None = None) -> None:
        self._boxes, self._markers = [box] if box else [], set[int]()

    def add(self, step: Step) -> None:
        """Note a step that only one of the two states has had."""
        self._boxes += [write.box for write in step.writes]
        self._boxes += [piece.box for new in step.pieces_after.values() for piece in new]
        self._markers |= step.pieces_after.keys()
        while len(self._boxes) > MAX_BOXES:
            self._boxes.append(union(self._boxes.pop(), self._boxes.pop()) or ())

    def affect(self, step: Step) -> bool:
        if not self._markers.isdisjoint(step.markers):
            return True
        return step.seen is not None and any(overlap(step.seen, box) for box in self._boxes)
